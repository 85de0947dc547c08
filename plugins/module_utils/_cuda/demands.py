"""What a host's cards and driver demand of any toolkit, and the hosts that no toolkit can help."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._core.errors import FleetError
from .._core.versions import Version, dotted, parse_pair, parse_version
from .._gpu.devices import capability_of
from .._gpu.generations import GENERATIONS, Generation
from .._gpu.selection import label, unused_jetson
from .._model.facts import Card, Driver, Facts
from . import rules

JETSON_CAUSE = "Jetsons are not supported: the GPU is part of the chip, and its driver and toolkit come with JetPack."
JETSON_FIX = (
    "To use the GPU, build llama.cpp by hand with JetPack's toolkit. "
    "To get a CPU build on purpose, add Jetson to gpufleet_ignored_cards."
)


@dataclass(frozen=True)
class Target:
    label: str
    capability: Version

    @property
    def generation(self) -> Generation | None:
        return GENERATIONS.get(self.capability)

    def __str__(self) -> str:
        kind = f"{self.generation.name}, " if self.generation else ""
        return f"{self.label} [{kind}compute capability {dotted(self.capability)}]"


@dataclass(frozen=True)
class TargetDriver:
    version: Version | None
    name: str
    cuda: Version
    flavour: str | None
    assumed: bool = False


def read_targets(cards: Sequence[Card]) -> list[Target]:
    targets = []
    for card in cards:
        capability = parse_pair(card.get("compute_capability")) or parse_pair(capability_of(card.get("device_id")))
        if not capability:
            raise FleetError(
                f"The compute capability of {label(card)} is unknown: no driver reports it, and its device ID is "
                "not in the tables. Install its driver first, or add the card to gpufleet_ignored_cards."
            )
        targets.append(Target(label(card), capability))
    return targets


def read_driver(facts: Driver, targets: Sequence[Target]) -> TargetDriver:
    """The driver that the binary will meet: the one on disk, if the loaded one is about to be replaced."""
    stale = facts.get("state") in ("mismatch", "not_loaded")
    on_disk, flavour = (
        facts.get("library") or facts.get("installed"),
        facts.get("module_flavour") or facts.get("flavour"),
    )
    text = (on_disk if stale else None) or facts.get("loaded") or facts.get("installed")
    version, reported = parse_version(text), None if stale else parse_pair(facts.get("cuda"))
    if version:
        return TargetDriver(version, f"driver {text}", reported or rules.cuda_of_branch(version[0]), flavour)
    if reported:
        return TargetDriver(None, "the driver", reported, flavour)
    known = [target.generation for target in targets if target.generation]
    # A card that is newer than the tables, or than the assumed branch, needs a newer driver in any case.
    needed = (
        max((generation.first_toolkit for generation in known), default=(0, 0))
        if len(known) == len(targets)
        else rules.NEWEST_RELEASE
    )
    fitting = min(number for number, cuda in rules.BRANCH_CUDA.items() if cuda >= needed)
    branch = min([max(rules.ASSUMED_BRANCH, fitting), *(g.last_branch for g in known if g.last_branch)])
    return TargetDriver(None, f"the assumed driver {branch}", rules.cuda_of_branch(branch), None, assumed=True)


def refuse_jetson(gpu: Facts, ignored_cards: object) -> None:
    if name := unused_jetson(gpu, ignored_cards):
        raise FleetError(f"This host is an {name}. {JETSON_CAUSE} {JETSON_FIX}")


def refuse_impossible(targets: Sequence[Target], driver: TargetDriver) -> None:
    known = [(target, target.generation) for target in targets if target.generation]
    by_flavour = {generation.flavour: target for target, generation in known}
    if "open" in by_flavour and "proprietary" in by_flavour:
        raise FleetError(
            f"{by_flavour['proprietary']} needs NVIDIA's proprietary kernel module and {by_flavour['open']} needs "
            "the open one, and a host can load only one. Move a card to another host, or add it to "
            "gpufleet_ignored_cards."
        )
    for target, generation in known:
        if generation.last_toolkit and generation.last_toolkit < rules.OLDEST_RELEASE:
            raise FleetError(
                f"{target} is too old: its last toolkit is CUDA {dotted(generation.last_toolkit)}, and llama.cpp "
                f"needs {dotted(rules.OLDEST_RELEASE)}. Add the card to gpufleet_ignored_cards."
            )
        if problem := _driver_problem(generation, driver):
            raise FleetError(f"{target} {problem}, or add the card to gpufleet_ignored_cards.")


def _driver_problem(generation: Generation, driver: TargetDriver) -> str | None:
    branch, last = driver.version[0] if driver.version else None, generation.last_branch
    if branch and last and branch > last:
        return f"is not supported by {driver.name}: its last branch is {last}. Set nvidia_driver_branch: {last}"
    if branch and branch < (first := generation.first_branch):
        return f"is not supported by {driver.name}: its first branch is {first}. Set nvidia_driver_branch"
    if driver.flavour and generation.flavour not in (None, driver.flavour):
        return f"needs the {generation.flavour} kernel module, not the {driver.flavour} one. Set nvidia_driver_flavour"
    return None
