"""Find every CUDA toolkit and GCC on the host, and ask each what it is."""

from __future__ import annotations

import os
import platform
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from .._core.files import read_text
from .._core.paths import CUDA_PREFIXES
from .._core.process import last_lines, run
from .._core.versions import parse_version
from .._host.conda import CONDA_MARKER
from .._host.system import open_to_all, search_path
from .._model.facts import Compiler, NvccOnPath, Toolkit
from .sources import target_folder

_TOOLKIT_GLOBS = ("usr/local/cuda*", "opt/cuda*")


def parse_nvcc_version(text: str) -> str | None:
    match = re.search(r"release [0-9.]+, V([0-9]+\.[0-9]+\.[0-9]+)", text)
    return match[1] if match else None


def find_toolkits(extra: Sequence[str], timeout: float) -> tuple[list[Toolkit], NvccOnPath | None, list[str]]:
    """The toolkits, the nvcc that PATH finds, and warnings."""
    roots = [root for pattern in _TOOLKIT_GLOBS for root in sorted(Path("/").glob(pattern))]
    # A prefix without its marker is a half-finished installation.
    roots += [marker.parent for marker in sorted(CUDA_PREFIXES.glob(f"[0-9]*/{CONDA_MARKER}"))]
    roots += [Path(root) for root in (*extra, os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")) if root]
    candidates = [root / "bin/nvcc" for root in roots] + [folder / "nvcc" for folder in search_path()]

    real = {str(path): _behind_wrapper(path, timeout) for path in candidates if os.access(path, os.X_OK)}
    toolkits: dict[Path, Toolkit] = {}
    warnings = []
    for nvcc in dict.fromkeys(real.values()):
        answer = run([nvcc, "--version"], timeout)
        if version := parse_nvcc_version(answer.output):
            toolkits[nvcc] = _describe(nvcc, version, timeout)
        else:
            warnings.append(f"{nvcc} is left out, since it does not tell its version: {last_lines(answer.output, 1)}")

    path = shutil.which("nvcc")
    found = toolkits.get(real.get(path or "", Path()), {})
    on_path = NvccOnPath(path=path, root=found.get("root"), version=found.get("version")) if path else None
    return list(toolkits.values()), on_path, warnings


def _behind_wrapper(path: Path, timeout: float) -> Path:
    nvcc = path.resolve()
    try:
        with nvcc.open("rb") as file:
            is_script = file.read(2) == b"#!"
    except OSError:
        return nvcc
    # Debian's and Ubuntu's wrapper is the real entry point: their toolkit is spread over /usr.
    if not is_script or nvcc == Path("/usr/bin/nvcc"):
        return nvcc
    here = re.search(r"_HERE_=(/.+)", run([nvcc, "--dryrun", "-E", "-x", "cu", os.devnull], timeout).output)
    return Path(here[1].strip(), "nvcc").resolve() if here else nvcc


def _describe(nvcc: Path, version: str, timeout: float) -> Toolkit:
    root, machine = nvcc.parent.parent, platform.machine()
    target = root / target_folder(machine)
    include = _holding("cuda_runtime.h", target / "include", root / "include")
    lib = _holding("libcudart.so*", target / "lib", root / "lib64", root / f"lib/{machine}-linux-gnu", root / "lib")
    limit = include and re.search(r"#if __GNUC__ > ([0-9]+)", read_text(include / "crt/host_config.h") or "")
    listed = re.findall(r"^sm_([0-9]+)([0-9])\s*$", run([nvcc, "--list-gpu-code"], timeout).output, re.MULTILINE)
    bundled = root / f"bin/{machine}-conda-linux-gnu-g++"
    return {
        "root": str(root),
        "nvcc": str(nvcc),
        "version": version,
        "include": str(include) if include else None,
        "lib": str(lib) if lib else None,
        "capabilities": sorted((f"{major}.{minor}" for major, minor in listed), key=float) or None,
        "max_gcc": int(limit[1]) if limit else None,
        "conda": (root / "conda-meta").is_dir(),
        "compiler": _describe_compiler(bundled, timeout) if bundled.exists() else None,
        "open_to_all": open_to_all(nvcc),
    }


def _holding(pattern: str, *folders: Path) -> Path | None:
    return next((folder.resolve() for folder in folders if any(folder.glob(pattern))), None)


def find_compilers(timeout: float) -> list[Compiler]:
    """Each GCC C++ compiler once, under its versioned name, which stays put when the default changes."""
    folders = [*search_path(), *sorted(Path("/opt/rh").glob("gcc-toolset-*/root/usr/bin"))]
    paths = [path for pattern in ("g++-[0-9]*", "g++") for folder in folders for path in sorted(folder.glob(pattern))]
    by_program: dict[Path, Path] = {}
    for path in filter(open_to_all, paths):
        if path.resolve().name != "ccache":
            by_program.setdefault(path.resolve(), path)
    default = Path("/usr/bin/g++").resolve()
    described = [(_describe_compiler(path, timeout), program == default) for program, path in by_program.items()]
    return [{**compiler, "default": is_default} for compiler, is_default in described if compiler]


def _describe_compiler(path: Path, timeout: float) -> Compiler | None:
    version = run([path, "-dumpfullversion"], timeout).output.strip()
    return {"path": str(path), "version": version} if parse_version(version) else None
