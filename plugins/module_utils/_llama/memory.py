"""What a server will take of each card's memory, by llama.cpp's own estimate. No weights are loaded."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core.process import run
from .._models.spec import parts_of
from .options import SWITCHES, Options, shares, split_mode

# An allowance for each process's CUDA context, which the estimate leaves out.
PROCESS_MIB = 512
# A server with no context set shrinks it to fit, but no further.
_SMALLEST_CONTEXT = "4096"
_TIMEOUT = 60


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


def parse_estimate(text: str) -> dict[str, tuple[int, int]]:
    """For each device, the MiB of model and context, and of compute buffers."""
    rows = re.findall(r"^(CUDA[0-9]+) ([0-9]{1,12}) ([0-9]{1,12}) ([0-9]{1,12}) *$", text, re.MULTILINE)
    return {device: (int(model) + int(context), int(compute)) for device, model, context, compute in rows}


def needs(load: Load, user: str, alone: bool) -> dict[str, int] | None:
    """MiB by card. None if llama.cpp cannot tell. With no context set, a server takes what its neighbours need."""
    program = load.binary.with_name("llama-fit-params")
    if not load.cards or load.places_itself or not program.is_file():
        return None
    options = {"n-gpu-layers": "all", **({"ctx-size": _SMALLEST_CONTEXT} if alone else {}), **load.options}
    by_tensor = split_mode(options) == "tensor"
    if by_tensor:
        # llama.cpp shows a tensor split as one device, so its total is taken from a layer split.
        options["split-mode"] = "layer"
    words = [word for name, value in options.items() for word in (f"--{name}", value)[: 1 if name in SWITCHES else 2]]
    argv = [str(program), "--model", load.files["model"], "--device", ",".join(load.devices), *words]
    result = run([*argv, "--fit-print", "on"], _TIMEOUT, environment=load.environment, user=user)
    if not result.ok or not (estimate := parse_estimate(result.output)):
        return None
    rows = [estimate.get(device, (0, 0)) for device in load.devices]
    if by_tensor:
        total, compute = sum(row[0] for row in rows), max(row[1] for row in rows)
        rows = [(round(total * share), compute) for share in shares(options, len(rows)) or [1 / len(rows)] * len(rows)]
    mib = [resident + compute + PROCESS_MIB + _file_mib(load, "draft") // len(rows) for resident, compute in rows]
    mib[0] += _file_mib(load, "mmproj")
    return dict(zip(load.cards, mib))


def _file_mib(load: Load, key: str) -> int:
    """llama-fit-params takes neither a projector nor a draft model, so their weights stand in for them."""
    paths = map(Path, parts_of(load.files[key])) if key in load.files else ()
    return sum(path.stat().st_size for path in paths if path.is_file()) >> 20
