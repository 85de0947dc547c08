"""An NCCL for the build's toolkit: the host's own if it is for the same major version of CUDA, or else NVIDIA's."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterable
from pathlib import Path

from .._core.errors import FleetError
from .._core.files import remove_tree, require_space
from .._core.jobs import Report
from .._core.process import require, run
from .._host.system import find_tool
from .build_types import Inputs

VERSION = "2.27.7"
# Of the wheels for x86_64 and aarch64, by CUDA's major version.
_SHA256 = {
    "12": (
        "de5ba5562f08029a19cb1cd659404b18411ed0d6c90ac5f52f30bf99ad5809aa",
        "4617839f3bb730c3845bf9adf92dbe0e009bc53ca5022ed941f2e23fb76e6f17",
    ),
    "13": (
        "b28a524abd8389b76a4a3f133c76a7aaa7005e47fcaa9d9603b90103927a3f93",
        "5e3cc863e52bf9dd1e3ab1941bddb414098f489ae7342f6b3a274602303da123",
    ),
}


def cuda_of(library: Path) -> str | None:
    """The major version in its banner, such as "NCCL version 2.27.7+cuda12.9"."""
    if not (library.is_file() and library.stat().st_size):
        return None
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = re.search(rb"NCCL version [0-9.]+\+cuda([0-9]+)\.", data)
        return found[1].decode() if found else None


def find(roots: Iterable[Path], major: str) -> Path | None:
    for root in roots:
        for library in (*root.glob("lib*/libnccl.so.2"), *root.glob("lib/*/libnccl.so.2")):
            if (root / "include/nccl.h").is_file() and cuda_of(library) == major:
                return library
    return None


def cmake_options(inputs: Inputs, cache: Path, report: Report) -> dict[str, str]:
    cmake = inputs["cmake"]
    if cmake.get("GGML_CUDA_NCCL") != "ON" or any(name.startswith("NCCL_") for name in cmake):
        return {}
    major = str(inputs["toolkit"]).partition(".")[0]
    folder = cache / f"nccl-{VERSION}-cuda{major}"
    ours = folder / "nvidia/nccl"
    if not (library := find([Path(cmake["CUDAToolkit_ROOT"]), Path("/usr"), Path("/usr/local"), ours], major)):
        report(f"downloading NCCL {VERSION}")
        _download(folder, major)
        library = ours / "lib/libnccl.so.2"
    root = next(parent for parent in library.parents if (parent / "include/nccl.h").is_file())
    options = {"NCCL_LIBRARY": str(library), "NCCL_INCLUDE_DIR": str(root / "include")}
    if root == Path("/usr"):
        return options
    # By this the library is found, and put into the build.
    return {**options, "CMAKE_INSTALL_RPATH": f"{cmake['CMAKE_INSTALL_RPATH']};{library.parent}"}


def _download(folder: Path, major: str) -> None:
    if major not in _SHA256:
        raise FleetError(
            f"llama_cpp_nccl: no NCCL is known for CUDA {major}. Install one, and give its folder as NCCL_ROOT in "
            "llama_cpp_cmake_options."
        )
    require_space(folder, 10**9, "NCCL")
    unfinished, pin = folder.with_name(".nccl"), folder.with_name(".nccl.txt")
    for stale in (folder, unfinished):
        remove_tree(stale)
    pin.write_text(" --hash=sha256:".join([f"nvidia-nccl-cu{major}=={VERSION}", *_SHA256[major]]))
    pip = [find_tool("python3") or "python3", "-m", "pip", "install", "--no-deps", "--only-binary=:all:"]
    words = [*pip, "--no-cache-dir", f"--target={unfinished}", f"--requirement={pin}"]
    require(run(words, 3600), "llama_cpp_nccl: downloading NCCL")
    unfinished.rename(folder)
