"""Running llama-server processes, ours or not. Their command lines may hold keys, so only a few values are taken."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from .._binary.attention import LIBRARY, compiled_pairs
from .._core import paths, records
from .._core.files import read_text
from .._gpu.processes import maps_a_gpu
from .._llama.cache_types import PLAIN, kernel_for, pair_on_card
from .._llama.options import canonical
from .._model.facts import MissingKernel, ServerProcess
from .._models.gguf import Cut, Damaged, read_header

_CPU_BY_CHOICE = {("--device", "none"), ("-dev", "none"), ("-ngl", "0"), ("--gpu-layers", "0"), ("--n-gpu-layers", "0")}
_CPU_BY_VARIABLE = {("LLAMA_ARG_DEVICE", "none"), ("LLAMA_ARG_N_GPU_LAYERS", "0"), ("CUDA_VISIBLE_DEVICES", "")}
_PREFIX = "LLAMA_ARG_"
_DRAFTING = {"--spec-type", "LLAMA_ARG_SPEC_TYPE", "-md", "--model-draft", "--spec-draft-model"}
# Options that count cards by their place in CUDA's order: short form, variable, and the parts of the value to keep.
_BY_POSITION = {
    "--tensor-split": ("-ts", "LLAMA_ARG_TENSOR_SPLIT", r"[0-9]*\.?[0-9]+"),
    "--main-gpu": ("-mg", "LLAMA_ARG_MAIN_GPU", r"[0-9]+"),
    "--device": ("-dev", "LLAMA_ARG_DEVICE", r"CUDA[0-9]+"),
    "--device-draft": ("-devd", None, r"CUDA[0-9]+"),
    "--override-tensor": ("-ot", "LLAMA_ARG_OVERRIDE_TENSOR", r"CUDA[0-9]+"),
}


def read_servers(root: Path, compute_pids: Collection[int]) -> list[ServerProcess]:
    processes = [path for path in root.glob("proc/[0-9]*") if read_text(path / "comm") == "llama-server"]
    return [_describe(root, path, compute_pids) for path in sorted(processes, key=lambda path: int(path.name))]


def _describe(root: Path, process: Path, compute_pids: Collection[int]) -> ServerProcess:
    words = (read_text(process / "cmdline") or "").split("\0")
    environment = read_text(process / "environ")
    variables = dict(entry.partition("=")[::2] for entry in (environment or "").split("\0"))
    instance = _instance(root, int(process.name))
    maps = read_text(process / "maps")
    # A router, which has no model of its own, leaves the GPU to its children.
    has_model = "LLAMA_ARG_MODEL" in variables or bool({"-m", "--model", "-hf", "--hf-repo"} & set(words))
    on_cpu_by_choice = _CPU_BY_CHOICE & set(zip(words, words[1:])) or _CPU_BY_VARIABLE & variables.items()
    modes = [mode for flag, mode in zip(words, words[1:]) if flag in ("-sm", "--split-mode")]
    by_tensor = (modes[-1] if modes else variables.get("LLAMA_ARG_SPLIT_MODE")) == "tensor"
    options = _options(words, variables)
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
        "by_position": None if environment is None else _by_position(words, variables),
        "instance": instance,
        "unused_prediction_layers": _could_predict(root, words, variables),
        "cache_types": pair_on_card(options),
        "missing_kernel": _missing_kernel(root, kernel_for(options) or PLAIN, maps or ""),
    }


def _options(words: Sequence[str], variables: Mapping[str, str]) -> dict[str, str]:
    """Return its flags with their values, the last of each. They outrank the variables."""
    flags = [(name.removeprefix(_PREFIX).lower(), text) for name, text in variables.items() if name.startswith(_PREFIX)]
    for flag, value in zip(words, [*words[1:], ""]):
        flags += [(flag.lstrip("-"), "" if value.startswith("-") else value)] if flag.startswith("-") else []
    return {name: text for flag, value in flags for name, text in canonical({flag.replace("_", "-"): value}).items()}


def _missing_kernel(root: Path, pair: str, maps: str) -> MissingKernel | None:
    library = re.search(rf"(?m) (/.*{re.escape(LIBRARY)}[.0-9]*)$", maps) if pair != PLAIN else None
    compiled = compiled_pairs(paths.under(root, Path(library[1]))) if library else []
    return {"pair": pair, "compiled": compiled} if compiled and pair not in compiled else None


def _could_predict(root: Path, words: Sequence[str], variables: Mapping[str, str]) -> bool:
    """Its model has layers that predict further tokens, and it drafts neither with them nor with another model."""
    given = {**variables, **dict(zip(words, words[1:]))}
    model = given.get("--model") or given.get("-m") or given.get("LLAMA_ARG_MODEL") or ""
    if not model.startswith("/") or _DRAFTING & given.keys():
        return False
    file = paths.under(root, Path(model))
    try:
        return file.is_file() and read_header(file).number("nextn_predict_layers") > 0
    except (OSError, Cut, Damaged):
        return False


def _by_position(words: Sequence[str], variables: Mapping[str, str]) -> dict[str, list[str]]:
    found = {}
    for name, (short, variable, part) in _BY_POSITION.items():
        given = [value for flag, value in zip(words, words[1:]) if flag.replace("_", "-") in (name, short)]
        # Each --override-tensor adds to the others. Of any other option, the last one counts.
        value = ",".join(given if name == "--override-tensor" else given[-1:]) or variables.get(variable or name, "")
        if parts := re.findall(part, value[:4096]):
            found[name] = parts
    return found


def _instance(root: Path, pid: int) -> str | None:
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
