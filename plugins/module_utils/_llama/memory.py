"""What a server will take of each card's memory, by llama.cpp's own estimate. No weights are loaded."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._core.errors import FleetError
from .._core.process import last_lines, run
from .._gpu.access import device_groups
from .._models.shape import read_shape
from .._models.spec import parts_of
from .options import MICRO_BATCH, MTP, PLACING, SPECULATION, Options, as_words, shares, split_mode

# An allowance for each process's CUDA context, which the estimate leaves out.
PROCESS_MIB = 512
# A card's own compute buffers, beside its CUDA context.
FURTHER_CARD_MIB = PROCESS_MIB + 256
# A server with no context set shrinks it to fit, but no further.
SMALLEST_CONTEXT = 4096
HOST = "Host"
NEWER_BUILD = "The model is newer: give llama_cpp_source a later tag, or the instance a build from llama_cpp_builds."
_TIMEOUT = 60
_ONLY_THE_SERVERS = ("spec-", "backend-sampling")
# On each card, for the context and the buffers of prediction layers. Owners of P40s report that much.
_PREDICTION_MIB = 1024


@dataclass(frozen=True)
class Load:
    """A model on its cards, as a server would run it."""

    binary: Path
    files: Mapping[str, str]
    cards: Sequence[str]
    options: Options
    environment: Mapping[str, str]

    @property
    def devices(self) -> list[str]:
        return [f"CUDA{index}" for index in range(len(self.cards))]

    @property
    def places_itself(self) -> bool:
        """It moves layers to the CPU until the rest fits."""
        return self.options.get("n-gpu-layers") in ("auto", "-1")


class NoEstimate(FleetError):
    pass


class UnknownArchitecture(FleetError):
    pass


def parse_estimate(text: str) -> dict[str, tuple[int, int]]:
    """For each device and the host, the MiB of model and context, and of compute buffers."""
    rows = re.findall(r"^(CUDA[0-9]+|Host) ([0-9]{1,12}) ([0-9]{1,12}) ([0-9]{1,12}) *$", text, re.MULTILINE)
    return {device: (int(model) + int(context), int(compute)) for device, model, context, compute in rows}


def needs(load: Load, user: str, alone: bool) -> dict[str, int] | None:
    """MiB by card. None if llama.cpp cannot tell."""
    if load.cards and not load.places_itself:
        with contextlib.suppress(FleetError):
            return {uuid: mib for uuid, mib in estimate(load, user, alone).items() if uuid != HOST}
    return None


def estimate(load: Load, user: str, alone: bool) -> dict[str, int]:
    """MiB by card, and in the host's memory. With no context set, a server takes what its neighbours need."""
    options = {"n-gpu-layers": "all", **({"ctx-size": str(SMALLEST_CONTEXT)} if alone else {}), **load.options}
    by_tensor = split_mode(options) == "tensor"
    if by_tensor:
        # llama.cpp shows a tensor split as one device, so its total is taken from a layer split.
        options["split-mode"] = "layer"
    load = replace(load, options=options)
    found = _ask(load, user)
    rows = _without_logits(load, user, [found.get(device, (0, 0)) for device in load.devices])
    if by_tensor and rows:
        total, compute = sum(row[0] for row in rows), max(row[1] for row in rows)
        rows = [(round(total * share), compute) for share in shares(options, len(rows)) or [1 / len(rows)] * len(rows)]
    drafting = _drafting_mib(load, user)
    mib = [resident + compute + PROCESS_MIB + drafting // len(rows) for resident, compute in rows]
    mib.append(sum(found.get(HOST, ())) + drafting * (not rows))
    mib[0] += file_mib(load, "mmproj")
    return dict(zip([*load.cards, HOST], mib))


def _ask(load: Load, user: str) -> dict[str, tuple[int, int]]:
    if not (program := load.binary.with_name("llama-fit-params")).is_file():
        raise NoEstimate(f"{program.parent} has no {program.name}. Add it to the build's targets.")
    options = {name: value for name, value in load.options.items() if not name.startswith(_ONLY_THE_SERVERS)}
    argv = [str(program), "--model", load.files["model"], "--device", ",".join(load.devices) or "none"]
    argv += [*as_words(options), "--fit-print", "on"]
    result = run(argv, _TIMEOUT, environment=load.environment, user=user, groups=device_groups())
    if unknown := re.search(r"unknown model architecture: '(.*)'", result.output):
        raise UnknownArchitecture(f"this llama.cpp does not know the architecture '{unknown[1]}'. {NEWER_BUILD}")
    if not result.ok or not (found := parse_estimate(result.output)):
        errors = [line for line in result.output.splitlines() if re.search(r"(?i)error|failed", line)]
        raise NoEstimate(f"{program.name} gave no estimate: {last_lines(next(iter(errors), result.output), 1)}")
    return found


def _without_logits(load: Load, user: str, rows: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Correct the compute buffers of a mixture with a large micro-batch.

    The estimate has logits for every token of a micro-batch, which take gigabytes, and a server only for the last.
    So it is made again with the output on the CPU and all experts on the cards, and one layer's upload is added.
    """
    size, is_placed = load.options.get("ubatch-size", ""), load.options.keys() & set(PLACING)
    is_large = size.isdigit() and int(size) > MICRO_BATCH
    if not (rows and is_placed and is_large and (shape := read_shape(load.files["model"])) and shape.experts):
        return rows
    options = {name: value for name, value in load.options.items() if name not in (*PLACING, "moe-cache-mib")}
    options |= {"override-tensor": r"^(output|token_embd)\.weight=CPU", "no-op-offload": "on"}
    layers, upload = _ask(replace(load, options=options), user), round(max(shape.experts.values()))
    return [
        (resident, min(compute, layers.get(device, (0, compute))[1] + upload))
        for device, (resident, compute) in zip(load.devices, rows)
    ]


def _drafting_mib(load: Load, user: str) -> int:
    """Return what speculation takes on all its cards, which llama-fit-params has no flags for."""
    kinds, extra = load.options.get(SPECULATION, "").split(","), _PREDICTION_MIB * len(load.cards)
    if "draft" not in load.files:
        shape = read_shape(load.files["model"]) if MTP in kinds else None
        return round(shape.prediction) + extra if shape else 0
    # An ordinary model has a context of its own, as long as the main one's. Other drafts cannot be loaded alone.
    options = {name: value for name, value in load.options.items() if name in ("ctx-size", "ubatch-size", "batch-size")}
    options |= {f"cache-type-{part}": load.options.get(f"spec-draft-type-{part}", "f16") for part in "kv"}
    with contextlib.suppress(FleetError):
        found = estimate(replace(load, files={"model": load.files["draft"]}, options=options), user, False)
        return sum(found[uuid] - PROCESS_MIB for uuid in load.cards) if load.cards else found[HOST]
    return file_mib(load, "draft") + extra


def together(needed: Iterable[Mapping[str, int]], count: int) -> dict[str, int]:
    """The most that so many of these can take of each card at once."""
    by_card: dict[str, list[int]] = {}
    for uuid, mib in (item for one in needed for item in one.items()):
        by_card.setdefault(uuid, []).append(mib)
    return {uuid: sum(sorted(sizes)[-count:]) for uuid, sizes in by_card.items()}


def file_mib(load: Load, key: str) -> int:
    """llama-fit-params takes no projector, and not every draft, so their weights stand in for them."""
    paths = map(Path, parts_of(load.files[key])) if key in load.files else ()
    return sum(path.stat().st_size for path in paths if path.is_file()) >> 20
