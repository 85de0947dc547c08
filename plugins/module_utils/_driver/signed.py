"""Prebuilt modules that the distribution has signed. Each is for one kernel and one version of the driver. No I/O."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence

from .._host.kernel_packages import kernel_metapackages, new_kernels
from .._host.packages import Actions, Package, Transaction
from .catalogue import DriverOffer
from .survey import DriverSurvey

_NAME = re.compile(r"linux-(?:modules|objects)-nvidia-([0-9]{3}(?:-server)?(?:-open)?)-(.+)")


def in_use(installed: Mapping[str, str]) -> bool:
    return any(map(_NAME.fullmatch, installed))


def belongs_to(offer: DriverOffer, name: str) -> bool:
    match = _NAME.fullmatch(name)
    return bool(match) and offer.names.signed == f"linux-modules-nvidia-{match and match[1]}"


def for_kernels(offer: DriverOffer, releases: Sequence[str]) -> list[str]:
    return [f"{offer.names.signed}-{release}" for release in releases]


def package_sets(offer: DriverOffer, installed: Mapping[str, str], survey: DriverSurvey) -> Iterator[list[str]]:
    """Ways to give the next boot a module, the best first. An older kernel's may exist for an older driver alone."""
    coming = for_kernels(offer, [kernel.release for kernel in survey.kernels if kernel.boots_next])
    all_kernels = for_kernels(offer, [kernel.release for kernel in survey.kernels])
    images = kernel_metapackages(installed)
    flavours = [name.removeprefix("linux-image-").replace("virtual", "generic") for name in images]
    # The modules' metapackage depends on the newest kernel's image alone, which has no driver for many a network card.
    # Upgrading the kernel's own metapackage brings the rest.
    following = [*for_kernels(offer, list(dict.fromkeys(flavours))), *images]
    sets = [all_kernels + following, coming + following, following * survey.boots_newest, all_kernels, coming]
    return (list(names) for names in dict.fromkeys(map(tuple, sets)) if names)


def left_without_module(
    offer: DriverOffer, actions: Actions, installed: Mapping[str, str], survey: DriverSurvey
) -> list[str]:
    """The kernels that may boot next after these actions, and would have none. One may come with the actions."""
    coming = [kernel.release for kernel in survey.kernels if kernel.boots_next]
    if survey.boots_newest:
        coming = sorted([*coming, *new_kernels(actions)], key=lambda release: Package("", release).order)[-1:]
    after = {name for name in (*installed, *actions) if actions.get(name) != "remove"}
    return [release for release, name in zip(coming, for_kernels(offer, coming)) if name not in after]


def with_modules(change: Transaction, offer: DriverOffer, names: Sequence[str]) -> Transaction:
    """Other kernels keep their modules, unless the package manager finds that those no longer fit."""
    remove = [name for name in change.remove if not belongs_to(offer, name) and "signatures" not in name]
    return dataclasses.replace(change, install=[*change.install, *map(Package, names)], remove=remove)
