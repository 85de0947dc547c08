"""The driver plan: facts in, a branch and a kernel module out. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._core.errors import FleetError
from .._core.versions import parse_version
from .._cuda import rules
from .._gpu.selection import own_cards, unused_jetson
from .._model.facts import Driver, Facts
from .needs import Needs, read_needs
from .step_types import DriverPlan

FLAVOURS = ("open", "proprietary")


def driver_plan(gpu: Facts, branch: object = None, flavour: object = None, ignored_cards: object = None) -> DriverPlan:
    asked_branch, asked_flavour = read_branch(branch), read_flavour(flavour)
    if not (cards := own_cards(gpu, ignored_cards)):
        jetson = unused_jetson(gpu, ignored_cards)
        reason = f"The driver of a {jetson} comes with JetPack." if jetson else "This host has no NVIDIA card to use."
        return {"action": "none", "branch": None, "flavour": None, "reasons": [reason]}
    needs, facts = read_needs(cards), gpu.get("driver") or {}
    version, has_flavour = present_driver(facts)
    has_branch = (parse_version(version) or (None,))[0]
    # What is seen to work outranks the tables.
    works = facts.get("state") == "ok" and all(card.get("state") == "ok" for card in cards)
    fault = None if works else needs.objection(has_branch, has_flavour)
    as_asked = asked_branch in (None, has_branch) and (not has_flavour or asked_flavour in (None, has_flavour))

    if (version or works) and as_asked and not fault:
        action, chosen = "keep", (has_branch, has_flavour or needs.flavour)
        reason = f"Driver {version} is kept: it {'runs' if works else 'supports'} every card."
    else:
        action = "switch" if version else "install"
        chosen = _choose(needs, asked_branch, asked_flavour, has_branch, has_flavour)
        why = "as asked" if asked_branch else "which supports every card"
        reason = f"The driver to {'switch to' if version else 'install'} is the {chosen[1]} {chosen[0]}, {why}."
    return {
        "action": action,
        "branch": chosen[0],
        "flavour": chosen[1],
        "reasons": [
            *needs.reasons(),
            *([f"Driver {version} cannot stay: {fault}."] if version and fault else []),
            reason,
        ],
    }


def present_driver(facts: Driver) -> tuple[str | None, str | None]:
    """The version and flavour that the next boot loads. Libraries alone, which a toolkit can pull in, are no driver."""
    sources = [entry["version"] for entry in facts.get("dkms") or [] if entry["module"].startswith("nvidia")]
    built = facts.get("module") or any(kernel.get("module") for kernel in facts.get("kernels") or [])
    if "kernels" in facts and facts.get("ours") is not False and not (facts.get("state") == "ok" or sources or built):
        return None, None
    versions = (facts.get("library"), facts.get("installed"), *sources, facts.get("loaded"))
    return next(filter(None, versions), None), facts.get("module_flavour") or facts.get("flavour")


def preferred(branches: Iterable[int]) -> int:
    """A long-term branch, the most proven first; failing that, the newest."""
    offered = set(branches)
    return next((branch for branch in rules.LONG_TERM_BRANCHES if branch in offered), max(offered))


def flavours_of(branch: int) -> list[str]:
    """The kernel modules that a branch has, NVIDIA's default first."""
    if branch < rules.FIRST_OPEN_BRANCH:
        return ["proprietary"]
    if branch >= rules.FIRST_OPEN_ONLY_BRANCH:
        return ["open"]
    return list(FLAVOURS if branch >= rules.FIRST_OPEN_DEFAULT_BRANCH else reversed(FLAVOURS))


def _choose(
    needs: Needs, branch: int | None, flavour: str | None, has_branch: int | None, has_flavour: str | None
) -> tuple[int, str]:
    if fault := needs.objection(branch, None):
        raise FleetError(f"nvidia_driver_branch: {branch} cannot be used, since {fault}. Choose another, or auto.")
    if fault := needs.objection(None, flavour):
        raise FleetError(f"nvidia_driver_flavour: {flavour} cannot be used, since {fault}. Set it to auto.")
    required = flavour or needs.flavour
    known = [branch] if branch else [*rules.BRANCH_CUDA, *filter(None, (has_branch, needs.last_branch))]
    fitting = [b for b in known if not needs.objection(b, None) and required in (None, *flavours_of(b))]
    if not fitting:
        raise FleetError(
            f"Branch {branch or needs.last_branch or needs.first_branch} has no {required} kernel module. "
            "Change nvidia_driver_branch or nvidia_driver_flavour."
        )
    chosen = has_branch if has_branch and has_branch in fitting else preferred(fitting)
    offered = flavours_of(chosen)
    return chosen, required or (has_flavour if has_flavour and has_flavour in offered else offered[0])


def read_branch(value: object) -> int | None:
    text = str(value).strip().lower()
    if value is None or text in ("", "auto"):
        return None
    if not (match := re.fullmatch(r"r?([3-9][0-9]{2})(\.[0-9x*]+)*", text)):
        raise FleetError(f"nvidia_driver_branch must be auto, or a branch such as 580, not '{value}'.")
    return int(match[1])


def read_flavour(value: object) -> str | None:
    text = str(value).strip().lower()
    if value is None or text in ("", "auto"):
        return None
    if text not in FLAVOURS:
        raise FleetError(f"nvidia_driver_flavour must be auto, open or proprietary, not '{value}'.")
    return text
