"""A stored result as a table for the terminal. No I/O."""

from __future__ import annotations

from collections.abc import Iterator

from .._llama.options import describe
from .._llama.tuning_results import TuningResult
from .choice import Workload, crossover
from .sweep import cost, name_of, per_joule


def summary(title: str, record: TuningResult) -> str:
    request, results = record["request"], record["results"]
    width = max(len(describe(result["options"])) for result in results)
    lines = [f"{title}: {request['prompt_tokens']} prompt and {request['output_tokens']} reply tokens"]
    lines[0] += f", from each of {request['clients']} clients at once" if "clients" in request else ""
    lines += [f"    {'':{width}}  {'prefill/s':>10}  {'decode/s':>9}  {'request':>10}"]
    for result in results:
        figures = result.get("failure") or "{prefill:10.1f}  {decode:9.1f}  {seconds:8.3f} s".format(**result)
        mark = "*" if result["options"] == record["options"] else " "
        lines += [f"  {mark} {describe(result['options']):{width}}  {figures}"]
    return "\n".join([*lines, *(f"  {remark}" for remark in _remarks(record)), *_sweep(record)])


def _sweep(record: TuningResult) -> Iterator[str]:
    if not (sweep := record.get("sweep")):
        return
    workload = Workload(record["request"]["prompt_tokens"], record["request"]["output_tokens"])
    width = max(len(name_of(point)) for point in sweep["points"])
    yield f"    {'':{width}}  {'prefill/s':>10}  {'a joule':>8}  {'decode/s':>9}  {'a joule':>8}  {'request':>10}"
    for index, point in enumerate(sweep["points"]):
        prefill, decode, (seconds, joules) = point["prefill"], point["decode"], cost(point, workload)
        figures = (
            f"{prefill['speed']:10.1f}  {per_joule(prefill):8.2f}  {decode['speed']:9.1f}  {per_joule(decode):8.3f}"
        )
        mark = "*" if index == sweep["chosen"] else " "
        yield f"  {mark} {name_of(point):{width}}  {figures}  {seconds:8.3f} s, {joules:.0f} J"
    if not sweep["chosen"]:
        yield "  No lower limit serves the goal better."
        return
    yield "  To keep the limit marked *, add this to gpu_cooling_cards, and run `make up`:"
    for uuid, one in sweep["points"][sweep["chosen"]]["cards"].items():
        setting = f"power_limit_watts: {one['watts']}" if one["watts"] else f"clock_limit_mhz: {one['mhz']}"
        yield f"    {uuid}: {{{setting}}}"


def _remarks(record: TuningResult) -> Iterator[str]:
    if record["request"]["explicit"]:
        yield f"Set in the inventory, and so not varied: {describe(record['request']['explicit'])}."
    yield from record["notes"]
    # The first of each mode, which differ in nothing else.
    modes = {result["options"].get("split-mode"): result for result in record["results"][::-1] if "prefill" in result}
    if len(modes) == 2 and (ratio := crossover(modes[None], modes["tensor"])):
        yield f"Layer split wins once the prompt is {ratio:.1f} times as long as the reply."
    if not record["complete"]:
        yield "Not everything was measured. Raise llama_tune_budget, and tune again."
    ending = (
        "The setting stays." if record["options"] == record["previous"] else "`make up` applies the setting marked *."
    )
    yield f"{record['reason']} {ending}"
