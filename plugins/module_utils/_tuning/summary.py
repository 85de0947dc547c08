"""A stored result as a table for the terminal. No I/O."""

from __future__ import annotations

from collections.abc import Iterator

from .._llama.options import describe
from .._llama.tuning_results import Result
from .choice import crossover


def summary(title: str, record: Result) -> str:
    request, results = record["request"], record["results"]
    width = max(len(describe(result["options"])) for result in results)
    lines = [f"{title}: {request['prompt_tokens']} prompt and {request['output_tokens']} reply tokens"]
    lines += [f"    {'':{width}}  {'prefill/s':>10}  {'decode/s':>9}  {'request':>10}"]
    for result in results:
        figures = result.get("failure") or "{prefill:10.1f}  {decode:9.1f}  {seconds:8.3f} s".format(**result)
        mark = "*" if result["options"] == record["options"] else " "
        lines += [f"  {mark} {describe(result['options']):{width}}  {figures}"]
    return "\n".join([*lines, *(f"  {remark}" for remark in _remarks(record))])


def _remarks(record: Result) -> Iterator[str]:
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
        "The setting stays." if record["options"] == record["previous"] else "site.yml applies the setting marked *."
    )
    yield f"{record['reason']} {ending}"
