"""All that differs between distributions. No other code asks for one by name.

This file is data: a new release is one more row. What NVIDIA's repositories hold is a hint, used to decide whether to
ask them. The package manager has the last word.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .._core.versions import Version
from .._model.facts import Host


@dataclass(frozen=True)
class DriverNames:
    """The packages of one whole driver.

    {series} is a branch as names carry it, such as 580 or 580-server. {open} is "-open" or nothing.
    """

    source: str  # distribution or nvidia
    module: str  # the package that stands for the kernel module, and has the driver's version
    libraries: tuple[str, ...]
    smi: str
    desktop: str = "nvidia-driver"
    signed: str = ""  # how the names of prebuilt, signed modules begin, where those take the place of DKMS
    nvapi: str = ""  # holds libnvidia-api.so.1, which low_power_idle calls

    def of(self, series: str, is_open: bool) -> DriverNames:
        def fill(name: str) -> str:
            return name.format(series=series, open="-open" * is_open, open_or_latest="-open" if is_open else "-latest")

        libraries, others = tuple(map(fill, self.libraries)), (self.smi, self.desktop, self.signed, self.nvapi)
        return DriverNames(self.source, fill(self.module), libraries, *map(fill, others))


@dataclass(frozen=True)
class Distribution:
    name: str
    ids: tuple[str, ...]  # its names in ID and ID_LIKE of /etc/os-release
    manager: str
    install_command: str  # for advice
    headers: str  # a kernel's headers, by its {release} or its {package}
    compiler: str  # a GCC of this {major} beside the default one
    renamed: Mapping[str, str]  # where a tool's package is not called what the roles call it
    drivers: tuple[DriverNames, ...] = ()
    driver_components: tuple[str, ...] = ()  # the parts of its archive that hold the driver
    dkms_certificate: str = "/var/lib/dkms/mok.pub"
    dkms_key_command: str = "dkms generate_mok"
    major_releases: bool = False  # 9.6 counts as 9
    codenames: Mapping[str, str] = field(default_factory=dict)  # by which its derivatives tell their base
    pwner_releases: tuple[str, ...] = ()  # those that cmp90hx_pwner lists

    @property
    def has_signed_modules(self) -> bool:
        return any(names.signed for names in self.drivers)

    def headers_package(self, release: str, package: str = "linux") -> str:
        if release.endswith("-pve"):
            return f"proxmox-headers-{release}"
        return self.headers.format(release=release, package=package)


DEBIAN = Distribution(
    name="debian",
    ids=("debian",),
    manager="apt",
    install_command="apt install",
    headers="linux-headers-{release}",
    compiler="g++-{major}",
    renamed={"ninja": "ninja-build"},
    drivers=(
        DriverNames("distribution", "nvidia{open}-kernel-dkms", ("libcuda1",), "nvidia-smi", nvapi="libnvidia-api1"),
        DriverNames(
            "distribution",
            "nvidia-tesla-470{open}-kernel-dkms",
            ("libnvidia-tesla-470-cuda1",),
            "nvidia-tesla-470-smi",
            "nvidia-tesla-470-driver",
        ),
        DriverNames(
            "nvidia", "nvidia-kernel{open}-dkms", ("nvidia-driver-cuda",), "nvidia-driver-cuda", nvapi="libnvidia-api1"
        ),
    ),
    driver_components=("contrib", "non-free", "non-free-firmware"),
    pwner_releases=("11", "12"),
)
_UTILS, _DESKTOP, _GL = "nvidia-utils-{series}", "nvidia-driver-{series}{open}", "libnvidia-gl-{series}"
UBUNTU = replace(
    DEBIAN,
    name="ubuntu",
    ids=("ubuntu",),
    drivers=(
        DriverNames(
            "distribution",
            "nvidia-dkms-{series}{open}",
            ("nvidia-headless-{series}{open}",),
            _UTILS,
            _DESKTOP,
            nvapi=_GL,
        ),
        DriverNames(
            "distribution",
            "nvidia-kernel-common-{series}",
            ("nvidia-headless-no-dkms-{series}{open}",),
            _UTILS,
            _DESKTOP,
            signed="linux-modules-nvidia-{series}{open}",
            nvapi=_GL,
        ),
        DriverNames(
            "nvidia", "nvidia-dkms-{series}{open}", ("libnvidia-compute-{series}",), _UTILS, _DESKTOP, nvapi=_GL
        ),
        DriverNames("nvidia", "nvidia-dkms{open}", ("libnvidia-compute",), "nvidia-smi", nvapi="libnvidia-gl"),
    ),
    driver_components=("restricted",),
    dkms_certificate="/var/lib/shim-signed/mok/MOK.der",
    dkms_key_command="update-secureboot-policy --new-key",
    codenames={"jammy": "22.04", "noble": "24.04", "resolute": "26.04"},
    pwner_releases=("20.04", "22.04", "24.04"),
)
FEDORA = Distribution(
    name="fedora",
    ids=("fedora",),
    manager="dnf",
    install_command="dnf install",
    headers="kernel-devel-{release}",
    compiler="gcc{major}-c++",
    renamed={"ninja": "ninja-build", "g++": "gcc-c++", "libssl-dev": "openssl-devel", "gnupg": "gnupg2"},
    drivers=(
        DriverNames(
            "nvidia",
            "kmod-nvidia{open_or_latest}-dkms",
            ("nvidia-driver-cuda",),
            "nvidia-driver-cuda",
            nvapi="nvidia-driver-libs",
        ),
    ),
)
EL = replace(FEDORA, name="el", ids=("rhel",), compiler="gcc-toolset-{major}-gcc-c++", major_releases=True)
ARCH = Distribution(
    name="arch",
    ids=("arch",),
    manager="pacman",
    install_command="pacman -S",
    headers="{package}-headers",
    compiler="gcc{major}",
    renamed={"g++": "gcc", "python3": "python", "python3-pip": "python-pip", "libssl-dev": "openssl"},
)
# Each stands before the one that it names in its own ID_LIKE.
DISTRIBUTIONS = (UBUNTU, DEBIAN, EL, FEDORA, ARCH)
OTHER = Distribution("other", (), "", "", "", "", {})


@dataclass(frozen=True)
class Key:
    file: str
    fingerprint: str | None  # None where we know of no published one, so the user has to supply it


@dataclass(frozen=True)
class DistributionRelease:
    """A release for which NVIDIA has a repository."""

    distribution: Distribution
    version: str
    repository: str
    key: Key
    first_toolkit: Version
    gccs: tuple[int, ...]  # the default first
    last_toolkit: Version = (99, 0)
    renamed: Mapping[str, str] = field(default_factory=dict)
    builds_gpu_unlock: bool = True
    first_driver: int = 0  # the oldest branch in NVIDIA's repository
    # The newest Linux that its own driver builds on, without and with backports.
    last_kernels: tuple[Version, Version] | None = None

    def compiler_package(self, major: int) -> str:
        default = self.distribution.renamed.get("g++") if major == self.gccs[0] else None
        return default or self.distribution.compiler.format(major=major)

    def toolkit_packages(self, release: Version) -> list[str]:
        """The least that builds llama.cpp. The `cuda` and `cuda-runtime` metapackages would pull in a driver."""
        dev = "dev" if self.distribution.manager == "apt" else "devel"
        names = ("cuda-nvcc", f"cuda-cudart-{dev}", f"cuda-driver-{dev}", f"cuda-nvml-{dev}", f"libcublas-{dev}")
        return [f"{name}-{release[0]}-{release[1]}" for name in names]


_KEY_2022_DEB = Key("3bf863cc.pub", "EB693B3035CD5710E231E123A4B469963BF863CC")
_KEY_2022_RPM = Key("D42D0685.pub", "610C7B14E068A878070DA4E99CD0A493D42D0685")
_KEY_DEBIAN_13 = Key("8793F200.pub", "02182E60104FCDC26EAE1B8597A5D4CB8793F200")
_KEY_UBUNTU_26 = Key("60DF8A40.pub", "14BAFBC7562AD710CA04E69905FBB6DA60DF8A40")
_KEY_FEDORA_44 = Key("73CD9B30.pub", "129994480EC63D2789BC98E490DFED2F73CD9B30")

RELEASES = (
    DistributionRelease(DEBIAN, "12", "debian12", _KEY_2022_DEB, (12, 3), (12, 11)),
    DistributionRelease(
        DEBIAN,
        "13",
        "debian13",
        _KEY_DEBIAN_13,
        (13, 1),
        (14, 13, 12),
        first_driver=590,
        last_kernels=((6, 15), (6, 17)),
    ),
    DistributionRelease(
        UBUNTU, "22.04", "ubuntu2204", _KEY_2022_DEB, (11, 7), (11, 12, 10), renamed={"dh-dkms": "dkms"}
    ),
    DistributionRelease(UBUNTU, "24.04", "ubuntu2404", _KEY_2022_DEB, (12, 5), (13, 14, 12, 11)),
    DistributionRelease(UBUNTU, "26.04", "ubuntu2604", _KEY_UBUNTU_26, (13, 3), (15, 16, 14, 13, 12, 11)),
    DistributionRelease(EL, "9", "rhel9", _KEY_2022_RPM, (11, 7), (11, 15, 14, 13, 12), builds_gpu_unlock=False),
    DistributionRelease(EL, "10", "rhel10", Key("CDF6BA43.pub", None), (13, 0), (14, 15)),
    DistributionRelease(FEDORA, "42", "fedora42", _KEY_2022_RPM, (13, 0), (15, 14), (13, 1)),
    DistributionRelease(FEDORA, "43", "fedora43", Key("1940C73E.pub", None), (13, 2), (15, 14), (13, 2)),
    DistributionRelease(FEDORA, "44", "fedora44", _KEY_FEDORA_44, (13, 3), (16, 15)),
)


def identify(os_release: Mapping[str, str]) -> tuple[str | None, str | None]:
    """The name and release, from the fields of /etc/os-release. A derivative counts as the system under it."""
    ids, version = [os_release.get("ID", ""), *os_release.get("ID_LIKE", "").split()], os_release.get("VERSION_ID")
    if not (found := next((known for known in DISTRIBUTIONS if set(known.ids) & set(ids)), None)):
        return ids[0] or None, version
    version = found.codenames.get(os_release.get(f"{found.name.upper()}_CODENAME", ""), version)
    return found.name, version.split(".")[0] if version and found.major_releases else version


def distribution_of(host: Host) -> Distribution:
    """An unknown system gets a row with no package manager."""
    return next((known for known in DISTRIBUTIONS if known.name == host.get("distribution")), OTHER)


def release_of(host: Host) -> DistributionRelease | None:
    wanted = (host.get("distribution"), host.get("release"))
    return next((release for release in RELEASES if (release.distribution.name, release.version) == wanted), None)


def nvidia_machine(machine: str) -> str:
    return "sbsa" if machine == "aarch64" else machine


def repository_path(host: Host) -> str | None:
    """How the address of NVIDIA's repository ends, if one is known for this system."""
    release, machine = release_of(host), nvidia_machine(host.get("machine") or "x86_64")
    return f"{release.repository}/{machine}" if release else None


def package_name(host: Host, tool: str) -> str:
    release = release_of(host)
    return {**distribution_of(host).renamed, **(release.renamed if release else {})}.get(tool, tool)


def describe(host: Host) -> str:
    return f"{host.get('distribution') or 'this system'} {host.get('release') or ''}".strip()
