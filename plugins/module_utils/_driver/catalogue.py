"""What driver packages are called, and which of them make one whole driver. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._core.versions import Version, parse_version
from .plan import flavours_of

# Every name that a part of the driver goes by, in any repository.
DRIVER_GLOBS = (
    "*nvidia*",
    "libcuda1",
    "libcudadebugger1",
    "libnvcuvid1",
    "libnvoptix1",
    "libxnvctrl*",
    "cuda-drivers*",
)
_DRIVER_NAME = re.compile(r"nvidia|^libcuda(debugger)?1|^libnv(cuvid|optix)1|^libxnvctrl|^cuda-drivers")
_OTHER_PRODUCTS = re.compile(
    r"container|docker|nvidia-(cuda-(toolkit|dev|gdb)|(visual-)?profiler|cudnn|open(jdk|cl-dev))|firmware-nvidia-graphics"
    r"|nvidia-gpu-firmware|^linux-(image|headers|tools|nvidia|modules-[0-9e])|python"
)
_KERNEL_PART = re.compile(r"dkms|kmod-nvidia|kernel-source|^linux-(modules|objects|signatures)-nvidia")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    source: str = ""  # distribution or nvidia

    @property
    def upstream(self) -> Version:
        """The driver's own version. Empty for a helper that is numbered otherwise."""
        match = re.match(r"(?:[0-9]+:)?([3-9][0-9]{2}(?:\.[0-9]+){1,2})", self.version)
        return (parse_version(match[1]) or ()) if match else ()

    @property
    def branch(self) -> int | None:
        return self.upstream[0] if self.upstream else None

    @property
    def order(self) -> list[int]:
        return [int(number) for number in re.findall(r"[0-9]+", self.version)]


@dataclass(frozen=True)
class Offer:
    source: str
    branch: int
    flavour: str
    kernel: Package
    companions: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"{self.flavour} {self.kernel.version} from {'NVIDIA' if self.source == 'nvidia' else 'the distribution'}"
        )


@dataclass(frozen=True)
class Transaction:
    install: Sequence[Package]
    remove: Sequence[str]


# Distribution and source: the kernel package, and the others that compute needs. {open} is "-open" or nothing.
_SETS: dict[tuple[str, str], dict[str, tuple[str, ...]]] = {
    ("debian", "distribution"): {
        "nvidia{open}-kernel-dkms": ("libcuda1", "nvidia-smi"),
        "nvidia-tesla-470{open}-kernel-dkms": ("libnvidia-tesla-470-cuda1", "nvidia-tesla-470-smi"),
    },
    ("debian", "nvidia"): {"nvidia-kernel{open}-dkms": ("nvidia-driver-cuda",)},
    ("ubuntu", "distribution"): {
        "nvidia-dkms-{branch}{open}": ("nvidia-headless-{branch}{open}", "nvidia-utils-{branch}")
    },
    ("ubuntu", "nvidia"): {
        "nvidia-dkms-{branch}{open}": ("libnvidia-compute-{branch}", "nvidia-utils-{branch}"),
        "nvidia-dkms{open}": ("libnvidia-compute",),
    },
    ("el", "nvidia"): {"kmod-nvidia{open_or_latest}-dkms": ("nvidia-driver-cuda",)},
    ("fedora", "nvidia"): {"kmod-nvidia{open_or_latest}-dkms": ("nvidia-driver-cuda",)},
}


def is_driver_package(name: str) -> bool:
    return bool(_DRIVER_NAME.search(name)) and not _OTHER_PRODUCTS.search(name)


def offers(distribution: str, available: Sequence[Package]) -> Iterator[Offer]:
    """Judged by version, since an old name may be a transitional package for a later branch."""
    for package in available:
        if not (branch := package.branch):
            continue
        for flavour in flavours_of(branch):
            is_open = flavour == "open"
            words = {"branch": branch, "open": "-open" * is_open, "open_or_latest": "-open" if is_open else "-latest"}
            for kernel, companions in _SETS.get((distribution, package.source), {}).items():
                if kernel.format(**words) == package.name:
                    yield Offer(package.source, branch, flavour, package, tuple(n.format(**words) for n in companions))


def transaction(
    offer: Offer, installed: Mapping[str, str], available: Sequence[Package], optional: Sequence[str]
) -> Transaction:
    """The new driver, with every part of the old one either moved along or removed: half of each cannot be resolved."""

    def find(name: str) -> Package | None:
        base = name.partition(":")[0]
        fitting = [package for package in available if (package.name, package.source) == (base, offer.source)]
        if offer.source == "nvidia":
            fitting = [package for package in fitting if package.branch in (None, offer.branch)]
        best = max(fitting, key=lambda p: (p.upstream == offer.kernel.upstream, p.order), default=None)
        return best and Package(name, best.version, best.source)

    wanted = [offer.kernel, *(find(name) or Package(name, "") for name in offer.companions)]
    wanted += filter(None, map(find, optional))
    old = [name for name, version in installed.items() if is_driver_package(name)]
    old = [
        name for name in old if Package(name, installed[name]).branch or _KERNEL_PART.search(name) or "pinning" in name
    ]
    for name in old:
        if not _KERNEL_PART.search(name) and "pinning" not in name and (successor := _successor(name, offer)):
            wanted += filter(None, [find(successor)])
    install = {package.name: package for package in reversed(wanted)}
    return Transaction(sorted(install.values(), key=lambda package: package.name), sorted(set(old) - set(install)))


def _successor(name: str, offer: Offer) -> str | None:
    """The same part under the new driver's name, so that a desktop keeps its graphics."""
    if re.fullmatch(r"(nvidia-open|cuda-drivers)(-[0-9]{3})?", name):
        return None  # these name a flavour; the parts that they pulled in move by themselves
    if "tesla" in name + offer.kernel.name:
        return None  # Debian's packages of that branch share no name with the others
    suffix = f"-{offer.branch}" if f"-{offer.branch}" in offer.kernel.name else ""
    if suffix and offer.flavour == "open" and re.match(r"nvidia-(driver|headless)", name):
        suffix += "-open"
    return re.sub(r"-[3-9][0-9]{2}(-server)?(-open)?(?=$|:)", suffix, name)


def desktop_package(offer: Offer) -> str:
    return "nvidia-tesla-470-driver" if "tesla" in offer.kernel.name else _successor("nvidia-driver-580", offer) or ""


def is_kernel_part(name: str) -> bool:
    return bool(_KERNEL_PART.search(name))


def header_packages(manager: str, installed: Mapping[str, str], releases: Sequence[str]) -> list[str]:
    """Headers for these kernels, and the packages that bring headers along with each later kernel."""
    if manager == "dnf":
        # A newer one would bring a kernel's core along, without its modules.
        matched = f"kernel-devel-matched-{installed.get('kernel-core', '')}".rstrip("-")
        return [
            *([] if "kernel-devel-matched" in installed else [matched]),
            *(f"kernel-devel-{release}" for release in releases),
        ]
    following = [
        re.sub(r"^linux-image|(?<=^proxmox-)kernel|(?<=^proxmox-default-)kernel", _headers_word, name)
        for name in installed
        if re.fullmatch(r"linux-image-[a-z][\w.-]*|proxmox-default-kernel|proxmox-kernel-[0-9]+\.[0-9]+", name)
        and not re.search(r"-(unsigned|extra|dbg)", name)
    ]
    return [*following, *(f"{'proxmox' if r.endswith('-pve') else 'linux'}-headers-{r}" for r in releases)]


def _headers_word(match: re.Match[str]) -> str:
    return "headers" if match[0] == "kernel" else "linux-headers"


def prebuilt_packages(installed: Mapping[str, str], releases: Sequence[str]) -> list[str]:
    """Ubuntu's signed modules for these kernels, if that is how the host gets its module."""
    stems = {m[0] for name in installed if (m := re.match(r"linux-modules-nvidia-[0-9]{3}(-server)?(-open)?", name))}
    return [f"{max(stems)}-{release}" for release in releases] if stems else []
