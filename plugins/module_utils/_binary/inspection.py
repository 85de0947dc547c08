"""Judge a program, a library or a build folder against cards and a driver."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from .._core import records
from .._core.errors import FleetError
from .._core.files import read_text
from .._core.versions import Version, dotted, parse_pair, parse_version
from .._cuda.verdicts import VERDICTS, Code, native_architecture, verdict
from .attention import LIBRARY
from .elf import is_elf, open_elf
from .fatbin import read_modules

# NVIDIA's own libraries hold code for many cards, which says nothing about the program's kernels.
_VENDOR_LIBRARY = re.compile(r"lib(cuda|cublas|cudnn|cufft|curand|cusolver|cusparse|nccl|nv)")


class BinaryInfo(TypedDict, total=False):
    path: str
    built_with: str | None
    verdicts: dict[str, str]  # by compute capability
    problems: list[str]
    cubins: list[str]
    ptx: list[str]
    toolkit_at_least: str | None
    files: list[str]


def inspect(path: Path, capabilities: Sequence[object], driver_cuda: object) -> BinaryInfo:
    cards = [_capability(value) for value in capabilities]
    driver = None if driver_cuda in (None, "") else parse_pair(driver_cuda)
    if driver_cuda not in (None, "") and not (driver and driver[0] < 100):
        raise FleetError(f"driver_cuda must be the driver's CUDA version, such as \"13.2\", not '{driver_cuda}'.")
    files = _read(path)
    modules = {module for found in files.values() for module in found}
    codes = sorted({code for module in modules for code in module})
    # The worst module decides: one source file without code for the card crashes when its kernel is launched.
    verdicts = {
        card: max((verdict(module, card, driver) for module in modules), key=VERDICTS.index, default="no_code")
        for card in cards
    }
    toolkit = max((code.toolkit for code in codes), default=(0, 0))
    with_code = sorted(file for file, found in files.items() if found)
    return {
        "path": str(path),
        "built_with": next(filter(None, map(_built_with, with_code)), None),
        "verdicts": {dotted(card): word for card, word in verdicts.items()},
        "problems": [_problem(c, word, codes, driver) for c, word in verdicts.items() if word not in ("native", "jit")],
        "cubins": list(dict.fromkeys(code.name for code in codes if code.kind == "cubin")),
        "ptx": list(dict.fromkeys(code.name for code in codes if code.kind == "ptx")),
        "toolkit_at_least": dotted(toolkit) if toolkit[0] else None,
        "files": [str(file) for file in with_code],
    }


def _built_with(file: Path) -> str | None:
    """The exact nvcc, from our manifest or from the CMake folder that the file still lies in."""
    build = file.parent.parent
    if toolkit := (records.BUILD_MANIFEST.read(build / "manifest.json") or {}).get("inputs", {}).get("toolkit"):
        return str(toolkit)
    texts = " ".join(read_text(path) or "" for path in build.glob("CMakeFiles/*/CMakeCUDACompiler.cmake"))
    match = re.search(r'CMAKE_CUDA_COMPILER_VERSION "([0-9.]+)"', texts)
    return match[1] if match else None


def _capability(value: object) -> Version:
    version = parse_version(str(value).strip().lower().removeprefix("sm_").rstrip("af"))
    if version and len(version) == 1:
        return divmod(version[0], 10) if version[0] >= 20 else (version[0], 0)
    if not version or len(version) != 2:
        raise FleetError(f'compute_capabilities must hold values such as "8.6" or "12.0", not \'{value}\'.')
    return version


def _read(path: Path) -> dict[Path, list[frozenset[Code]]]:
    """The device code of the path, and of the project's own libraries that it loads."""
    if not path.exists():
        raise FleetError(f"path: {path} does not exist. Give a program, a library or the folder that holds them.")
    pending = [path]
    if path.is_dir():
        inside = [*path.iterdir(), *path.glob("bin/*"), *path.glob("lib*/*")]
        pending = [file for file in inside if file.is_file() and not _VENDOR_LIBRARY.match(file.name) and is_elf(file)]
    files: dict[Path, list[frozenset[Code]]] = {}
    while pending:
        file = pending.pop().resolve()
        if file in files:
            continue
        with open_elf(file) as elf:
            files[file] = read_modules(elf)
            names = [name for name in elf.needed if not _VENDOR_LIBRARY.match(name)]
            search_path = [folder.replace("${ORIGIN}", "$ORIGIN") for folder in elf.search_path]
        folders = [Path(folder.replace("$ORIGIN", str(file.parent))) for folder in search_path]
        if any(name.startswith("libggml.so") for name in names):
            names.append(LIBRARY)
        for name in names:
            places = [folder / name for folder in (*folders, file.parent, file.parent.parent / "lib")]
            pending += [place for place in places if place.is_file() and is_elf(place)][:1]
    return files


def _problem(card: Version, word: str, codes: Sequence[Code], driver: Version | None) -> str:
    subject, entry = f"Compute capability {dotted(card)}", native_architecture(card)
    toolkit = dotted(max((code.toolkit for code in codes), default=()))
    driver_name = f"the driver (CUDA {dotted(driver or ())})"
    if word == "driver_too_old":
        return f"{subject}: CUDA {toolkit} or newer built it, a major version above {driver_name}. Upgrade the driver."
    if word == "ptx_too_new":
        return f"{subject} has no machine code, and {driver_name} refuses PTX from CUDA {toolkit}. Build for {entry}."
    names = ", ".join(dict.fromkeys(code.name for code in codes)) or "no CUDA code"
    return f"{subject} has no code, in some or all kernels: the binary holds {names}. Build for {entry}."
