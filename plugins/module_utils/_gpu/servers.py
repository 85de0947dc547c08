"""Running llama-server processes, ours or not. Their command lines may hold keys, so only a few values are taken."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

from .._core.files import read_record, read_text

_CPU_BY_CHOICE = {("--device", "none"), ("-dev", "none"), ("-ngl", "0"), ("--gpu-layers", "0"), ("--n-gpu-layers", "0")}
_CPU_BY_VARIABLE = {("LLAMA_ARG_DEVICE", "none"), ("LLAMA_ARG_N_GPU_LAYERS", "0"), ("CUDA_VISIBLE_DEVICES", "")}


def maps_a_gpu(maps: str) -> bool:
    # A failed CUDA start may leave /dev/nvidiactl mapped. Only a working context maps these.
    return any(name in maps for name in ("/dev/nvidia-uvm", "/dev/dxg", "libdxcore"))


def read_servers(root: Path, compute_pids: Collection[int]) -> list[dict[str, Any]]:
    processes = [path for path in root.glob("proc/[0-9]*") if read_text(path / "comm") == "llama-server"]
    return [_describe(root, path, compute_pids) for path in sorted(processes, key=lambda path: int(path.name))]


def _describe(root: Path, process: Path, compute_pids: Collection[int]) -> dict[str, Any]:
    words = (read_text(process / "cmdline") or "").split("\0")
    variables = dict(entry.partition("=")[::2] for entry in (read_text(process / "environ") or "").split("\0"))
    maps = read_text(process / "maps")
    # A router, which has no model of its own, leaves the GPU to its children.
    has_model = "LLAMA_ARG_MODEL" in variables or bool({"-m", "--model", "-hf", "--hf-repo"} & set(words))
    on_cpu_by_choice = _CPU_BY_CHOICE & set(zip(words, words[1:])) or _CPU_BY_VARIABLE & variables.items()
    modes = [mode for flag, mode in zip(words, words[1:]) if flag in ("-sm", "--split-mode")]
    by_tensor = (modes[-1] if modes else variables.get("LLAMA_ARG_SPLIT_MODE")) == "tensor"
    return {
        "pid": int(process.name),
        "program": _program(process),
        "wants_gpu": has_model and not on_cpu_by_choice,
        "cuda_build": "libcuda" in maps if maps else None,
        "on_gpu": True if int(process.name) in compute_pids else maps_a_gpu(maps) if maps else None,
        "visible_devices": variables.get("CUDA_VISIBLE_DEVICES"),
        "device_order": variables.get("CUDA_DEVICE_ORDER"),
        "tensor_split": ("tuned" if _is_tuned(root, int(process.name)) else "set") if by_tensor else None,
    }


def _is_tuned(root: Path, pid: int) -> bool:
    """It is one of our instances, and tuning found tensor split the faster."""
    for noted in root.glob("run/gpufleet-llama/*/process.json"):
        if (read_record(noted) or {}).get("pid") == pid:
            result = read_record(root / "var/lib/gpufleet/tuning" / f"{noted.parent.name}.json") or {}
            return bool(result.get("options", {}).get("split-mode") == "tensor")
    return False


def _program(process: Path) -> str | None:
    """None where the path does not lead to the running file: it was rebuilt since, or runs in a container."""
    try:
        path = (process / "exe").readlink()
        return str(path) if path.samefile(process / "exe") else None
    except OSError:
        return None
