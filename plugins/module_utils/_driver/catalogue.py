"""Which packages make one whole driver, and what takes the place of each part of an old one. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._host.distributions import Distribution, DriverNames
from .._host.packages import Package, Transaction, is_driver_package
from . import pins
from .plan import flavours_of

_KERNEL_PART = re.compile(
    r"dkms|kmod-nvidia|kernel-source|^nvidia-firmware-[0-9]|^linux-(modules|objects|signatures)-nvidia"
)


@dataclass(frozen=True)
class DriverOffer:
    """A driver that a repository has by name. Only a simulation tells whether that name is merely transitional."""

    branch: int
    flavour: str
    series: str  # the branch as the names carry it; empty if they do not
    module: Package
    names: DriverNames

    @property
    def source(self) -> str:
        return self.module.source

    def __str__(self) -> str:
        origin = "NVIDIA" if self.source == "nvidia" else "the distribution"
        return f"{self.flavour} {self.module.version} from {origin}{', with signed modules' * bool(self.names.signed)}"


def is_kernel_part(name: str) -> bool:
    return bool(_KERNEL_PART.search(name)) and "no-dkms" not in name


def driver_packages(installed: Mapping[str, str]) -> list[str]:
    """Those that belong to one version of the driver. Helpers that serve any are left out."""
    return [
        name
        for name, version in installed.items()
        if is_driver_package(name) and (Package(name, version).branch or is_kernel_part(name) or "pinning" in name)
    ]


def offers(distribution: Distribution, available: Sequence[Package]) -> Iterator[DriverOffer]:
    for package in available:
        if not (branch := package.branch):
            continue
        for names in (names for names in distribution.drivers if names.source == package.source):
            for series in (str(branch), f"{branch}-server") if "{series}" in names.module else ("",):
                for flavour in flavours_of(branch):
                    if (filled := names.of(series, flavour == "open")).module == package.name:
                        yield DriverOffer(branch, flavour, series, package, filled)


def alone(offer: DriverOffer) -> Transaction:
    """The module's package and nothing else, with the pins that make its dependencies follow its version."""
    preferences = pins.apt_origin(offer.source, offer.branch, offer.module.version)
    return Transaction([offer.module], of_driver=True, preferences=preferences)


def transaction(
    offer: DriverOffer, installed: Mapping[str, str], available: Sequence[Package], optional: Sequence[str]
) -> Transaction:
    """The new driver, with every part of the old one either moved along or removed: half of each cannot be resolved."""

    def find(name: str) -> Package | None:
        base = name.partition(":")[0]
        fitting = [package for package in available if (package.name, package.source) == (base, offer.source)]
        if offer.source == "nvidia":
            fitting = [package for package in fitting if package.branch in (None, offer.branch)]
        best = max(
            fitting,
            key=lambda p: (p.version == offer.module.version, p.upstream == offer.module.upstream, p.order),
            default=None,
        )
        return best and Package(name, best.version, best.source)

    old = driver_packages(installed)
    moved = [_successor(name, offer) for name in old if not is_kernel_part(name) and "pinning" not in name]
    wanted = [offer.module, *(find(name) or Package(name) for name in offer.names.libraries)]
    wanted += filter(None, map(find, (offer.names.smi, *optional, *filter(None, moved))))
    install = {package.name: package for package in reversed(wanted)}
    return Transaction(
        [install[name] for name in sorted(install)],
        sorted(set(old) - set(install)),
        of_driver=True,
        preferences=alone(offer).preferences,
    )


def _successor(name: str, offer: DriverOffer) -> str | None:
    """The same part under the new driver's name, so that a desktop keeps its graphics."""
    if re.fullmatch(r"(nvidia-open|cuda-drivers)(-[0-9]{3})?", name):
        return None  # these name a flavour; the parts that they pulled in move by themselves
    if "tesla" in name + offer.module.name:
        return None  # the packages of that branch share no name with the others
    suffix = f"-{offer.series}" if offer.series else ""
    if suffix and offer.flavour == "open" and re.match(r"nvidia-(driver|headless)", name):
        suffix += "-open"
    return re.sub(r"-[3-9][0-9]{2}(-server)?(-open)?(?=$|:)", suffix, name)
