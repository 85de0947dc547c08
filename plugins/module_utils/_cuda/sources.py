"""Where toolkits can be installed from: NVIDIA's repositories, and conda-forge."""

from __future__ import annotations

from .._core.versions import Version, dotted, parse_version
from .._host.distributions import nvidia_machine, release_of, repository_path
from .._model.facts import Host
from .plan_types import Repository

# nvcc build: cuBLAS build and GCC. conda-forge's 13.2 is a miscompiling build, and its 13.3 has no cuBLAS headers.
CONDA_TOOLKITS: dict[Version, tuple[str, int]] = {
    (12, 0, 76): ("12.0.1.189", 12),
    (12, 1, 105): ("12.1.3.1", 12),
    (12, 2, 140): ("12.2.5.6", 12),
    (12, 4, 131): ("12.4.5.8", 12),
    (12, 6, 85): ("12.6.4.1", 13),
    (12, 8, 93): ("12.8.4.1", 13),
    (12, 9, 86): ("12.9.2.10", 13),
    (13, 0, 88): ("13.1.0.3", 13),
    (13, 1, 115): ("13.2.1.1", 13),
}


def nvidia_repository(host: Host, fingerprint: str | None) -> Repository | None:
    """NVIDIA's repository for this system, if one is known. `fingerprint` is the user's, and outranks ours."""
    if not (release := release_of(host)):
        return None
    return {
        "path": repository_path(host),
        "manager": release.distribution.manager,
        "key_file": release.key.file,
        "key_fingerprint": fingerprint or release.key.fingerprint,
    }


def target_folder(machine: str) -> str:
    return f"targets/{nvidia_machine(machine)}-linux"


def conda_packages(build: Version, gcc: int, machine: str, glibc: str | None) -> list[str]:
    platform = "linux-aarch64" if machine == "aarch64" else "linux-64"
    # Old glibc headers avoid the clash with CUDA's maths header, and the result runs on any newer glibc.
    sysroot = "2.28" if (parse_version(glibc) or (2, 28)) >= (2, 28) else "2.17"
    # In 12.0 the driver stub comes with nvcc, and has no package of its own.
    stub = [] if build[:2] == (12, 0) else ["cuda-driver-dev"]
    return [
        f"cuda-version={dotted(build[:2])}",
        f"cuda-nvcc={dotted(build)}",
        "cuda-cudart-dev",
        "cuda-nvml-dev",
        *stub,
        f"libcublas-dev={CONDA_TOOLKITS[build][0]}",
        f"gxx_{platform}={gcc}",
        f"sysroot_{platform}={sysroot}",
        "openssl=3",
    ]
