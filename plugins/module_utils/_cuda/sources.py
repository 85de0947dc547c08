"""Where toolkits and compilers can be installed from.

What NVIDIA's repositories hold is a hint, used to decide whether to ask them. The package manager has the last word.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._core.versions import Version, dotted, parse_version
from .rules import NEWEST_RELEASE

CONDA_ROOT = "/opt/gpufleet/cuda"
CONDA_MARKER = "gpufleet.json"


@dataclass(frozen=True)
class Key:
    file: str
    fingerprint: str | None  # None where we know of no published one, so the user has to supply it


_KEY_2022_DEB = Key("3bf863cc.pub", "EB693B3035CD5710E231E123A4B469963BF863CC")
_KEY_2022_RPM = Key("D42D0685.pub", "610C7B14E068A878070DA4E99CD0A493D42D0685")


@dataclass(frozen=True)
class Distribution:
    repository: str
    manager: str
    key: Key
    first_toolkit: Version
    gccs: tuple[int, ...]  # the default first
    last_toolkit: Version = NEWEST_RELEASE

    def compiler_package(self, major: int) -> str:
        if self.manager == "apt":
            return f"g++-{major}"
        if major == self.gccs[0]:
            return "gcc-c++"
        return f"gcc-toolset-{major}-gcc-c++" if self.repository.startswith("rhel") else f"gcc{major}-c++"

    def toolkit_packages(self, release: Version) -> list[str]:
        """The least that builds llama.cpp. The `cuda` and `cuda-runtime` metapackages would pull in a driver."""
        dev = "dev" if self.manager == "apt" else "devel"
        names = ("cuda-nvcc", f"cuda-cudart-{dev}", f"cuda-driver-{dev}", f"libcublas-{dev}")
        return [f"{name}-{release[0]}-{release[1]}" for name in names]


DISTRIBUTIONS = {
    ("debian", "12"): Distribution("debian12", "apt", _KEY_2022_DEB, (12, 3), (12, 11)),
    ("debian", "13"): Distribution(
        "debian13", "apt", Key("8793F200.pub", "02182E60104FCDC26EAE1B8597A5D4CB8793F200"), (13, 1), (14, 13, 12)
    ),
    ("ubuntu", "22.04"): Distribution("ubuntu2204", "apt", _KEY_2022_DEB, (11, 7), (11, 12, 10)),
    ("ubuntu", "24.04"): Distribution("ubuntu2404", "apt", _KEY_2022_DEB, (12, 5), (13, 14, 12, 11)),
    ("ubuntu", "26.04"): Distribution(
        "ubuntu2604", "apt", Key("60DF8A40.pub", "14BAFBC7562AD710CA04E69905FBB6DA60DF8A40"), (13, 3),
        (15, 16, 14, 13, 12, 11),
    ),
    ("el", "9"): Distribution("rhel9", "dnf", _KEY_2022_RPM, (11, 7), (11, 15, 14, 13, 12)),
    ("el", "10"): Distribution("rhel10", "dnf", Key("CDF6BA43.pub", None), (13, 0), (14, 15)),
    ("fedora", "42"): Distribution("fedora42", "dnf", _KEY_2022_RPM, (13, 0), (15, 14), (13, 1)),
    ("fedora", "43"): Distribution("fedora43", "dnf", Key("1940C73E.pub", None), (13, 2), (15, 14), (13, 2)),
    ("fedora", "44"): Distribution(
        "fedora44", "dnf", Key("73CD9B30.pub", "129994480EC63D2789BC98E490DFED2F73CD9B30"), (13, 3), (16, 15)
    ),
}  # fmt: skip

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


def nvidia_machine(machine: str) -> str:
    return "sbsa" if machine == "aarch64" else machine


def nvidia_repository(host: Mapping[str, Any], fingerprint: str | None) -> dict[str, Any] | None:
    """NVIDIA's repository for this system, if one is known. `fingerprint` is the user's, and outranks ours."""
    if not (distribution := DISTRIBUTIONS.get((host.get("distribution", ""), host.get("release", "")))):
        return None
    return {
        "path": f"{distribution.repository}/{nvidia_machine(host.get('machine') or 'x86_64')}",
        "manager": distribution.manager,
        "key_file": distribution.key.file,
        "key_fingerprint": fingerprint or distribution.key.fingerprint,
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
        *stub,
        f"libcublas-dev={CONDA_TOOLKITS[build][0]}",
        f"gxx_{platform}={gcc}",
        f"sysroot_{platform}={sysroot}",
        "openssl=3",
    ]
