"""Running llama-server processes, ours or not. Their command lines may hold keys, so only a few values are taken."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from .._binary.attention import LIBRARY, compiled_pairs
from .._core import paths, records
from .._core.files import read_text
from .._core.inputs import as_list
from .._gpu.processes import maps_a_gpu
from .._llama.cache_types import PLAIN, kernel_for, pair_on_card
from .._llama.command_line import FlagValues, read_command
from .._llama.options import SPECULATION, canonical
from .._model.facts import MissingKernel, ServerProcess
from .._models.gguf import Cut, Damaged, read_header

# Options that count cards by their place in CUDA's order: the name in the facts, and the parts of the value to keep.
_BY_POSITION = {
    "tensor-split": ("--tensor-split", r"[0-9]*\.?[0-9]+"),
    "main-gpu": ("--main-gpu", r"[0-9]+"),
    "device": ("--device", r"CUDA[0-9]+"),
    "spec-draft-device": ("--device-draft", r"CUDA[0-9]+"),
    "override-tensor": ("--override-tensor", r"CUDA[0-9]+"),
}


def read_servers(root: Path, compute_pids: Collection[int]) -> list[ServerProcess]:
    return [_describe(root, path, compute_pids) for path in server_processes(root)]


def server_processes(root: Path) -> list[Path]:
    processes = [path for path in root.glob("proc/[0-9]*") if read_text(path / "comm") == "llama-server"]
    return sorted(processes, key=lambda path: int(path.name))


def started_with(process: Path) -> tuple[list[str], dict[str, str] | None]:
    """Return a process's words, and its environment if that can be read."""
    words, environment = (read_text(process / "cmdline") or "").removesuffix("\0"), read_text(process / "environ")
    variables = dict(entry.partition("=")[::2] for entry in (environment or "").split("\0"))
    return words.split("\0"), None if environment is None else variables


def _describe(root: Path, process: Path, compute_pids: Collection[int]) -> ServerProcess:
    words, environment = started_with(process)
    variables = environment or {}
    flags = read_command(words, variables)
    instance = instance_of(root, int(process.name))
    maps = read_text(process / "maps")
    # A router, which has no model of its own, leaves the GPU to its children.
    has_model = bool(flags.keys() & {"model", "hf-repo"})
    limits = (flags.get("device") == "none", flags.get("n-gpu-layers") == "0")
    on_cpu_by_choice = any(limits) or variables.get("CUDA_VISIBLE_DEVICES") == ""
    by_tensor = flags.get("split-mode") == "tensor"
    options = canonical(flags)
    return {
        "pid": int(process.name),
        "program": _program(process),
        "wants_gpu": has_model and not on_cpu_by_choice,
        "cuda_build": "libcuda" in maps if maps else None,
        "on_gpu": True if int(process.name) in compute_pids else maps_a_gpu(maps) if maps else None,
        "visible_devices": variables.get("CUDA_VISIBLE_DEVICES"),
        "device_order": variables.get("CUDA_DEVICE_ORDER"),
        "tensor_split": ("tuned" if _is_tuned(root, instance) else "set") if by_tensor else None,
        # Without its environment, nobody can say whether the order is pinned.
        "by_position": None if environment is None else _by_position(flags),
        "instance": instance,
        "unused_prediction_layers": _could_predict(root, flags),
        "cache_types": pair_on_card(options),
        "missing_kernel": _missing_kernel(root, kernel_for(options) or PLAIN, maps or ""),
    }


def _missing_kernel(root: Path, pair: str, maps: str) -> MissingKernel | None:
    library = re.search(rf"(?m) (/.*{re.escape(LIBRARY)}[.0-9]*)$", maps) if pair != PLAIN else None
    compiled = compiled_pairs(paths.under(root, Path(library[1]))) if library else []
    return {"pair": pair, "compiled": compiled} if compiled and pair not in compiled else None


def _could_predict(root: Path, flags: FlagValues) -> bool:
    """Its model has layers that predict further tokens, and it drafts neither with them nor with another model."""
    model = str(flags.get("model"))
    if not model.startswith("/") or flags.keys() & {SPECULATION, "model-draft"}:
        return False
    file = paths.under(root, Path(model))
    try:
        return file.is_file() and read_header(file).number("nextn_predict_layers") > 0
    except (OSError, Cut, Damaged):
        return False


def _by_position(flags: FlagValues) -> dict[str, list[str]]:
    found = {}
    for name, (shown, part) in _BY_POSITION.items():
        if parts := re.findall(part, ",".join(map(str, as_list(flags.get(name))))[:4096]):
            found[shown] = parts
    return found


def instance_of(root: Path, pid: int) -> str | None:
    """Its name, if it is one of our instances. A head notes its llama-server in a file of its own."""
    noted = paths.under(root, paths.SERVER_RUN).glob("*/*.json")
    return next((path.parent.name for path in noted if (records.PROCESS.read(path) or {}).get("pid") == pid), None)


def _is_tuned(root: Path, instance: str | None) -> bool:
    """Tuning found tensor split the faster."""
    result = records.TUNING.read(paths.under(root, paths.TUNING) / f"{instance}.json") if instance else None
    return bool((result or {}).get("options", {}).get("split-mode") == "tensor")


def _program(process: Path) -> str | None:
    """None where the path does not lead to the running file: it was rebuilt since, or runs in a container."""
    try:
        path = (process / "exe").readlink()
        return str(path) if path.samefile(process / "exe") else None
    except OSError:
        return None
