"""What each of the driver's steps changes, for both the run's summary and the plan."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from .._host.packages import Package, Transaction
from .._model.change import Action, Change
from . import config_files
from .plan import present_driver
from .selection import read_offer, read_transaction
from .step_types import DriverStep
from .steps import Steps

REPOSITORY = "NVIDIA's repository"
SizeOf = Callable[[Transaction], "int | None"]


def changes_of(root: Path, host: Steps, step: DriverStep, size_of: SizeOf = lambda __: None) -> list[Change]:
    """Return the changes of a step, as `host.next()` has named it."""
    name, job = step["step"], step.get("change", {})
    if name == "components" and config_files.for_step(root, host, step):
        reason = "the parts of the distribution that hold drivers are added"
        return [Change(Action.CONFIGURE, "package sources", reason)]
    if name == "nvidia_source":
        return _repository(host)
    if name == "headers":
        return [headers_change(step["packages"], size_of)]
    if name == "install":
        offer, size = read_offer(job["offer"]), size_of(read_transaction(job["transaction"]))
        version = version_of(step)
        return installation(host, version, f"{version} {offer.flavour}", not offer.names.signed, size)
    if name == "complete":
        change = read_transaction(job["transaction"])
        reason = "they have lost files" if change.reinstall else "the driver is incomplete without them"
        return [Change(Action.INSTALL, ", ".join(step["packages"]), reason, size_of(change))]
    if name == "dkms":
        return [_module(job["releases"], "that kernel has none for this driver")]
    if name == "nouveau":
        return [Change(Action.CONFIGURE, "nouveau", "it holds a card, and is blocked from the next boot on")]
    if name == "load" and not (host.survey.enrolment and host.sources):
        return [Change(Action.START, "kernel module", "it is not loaded, and loading it spares a reboot")]
    return _settings(root, host, step) if name == "ready" else []


def version_of(step: DriverStep) -> str:
    """Return the version of the driver that the step `install` brings."""
    return re.split(r"[^0-9.]", read_offer(step["change"]["offer"]).module.version.rpartition(":")[2])[0]


def kernels_that_get_a_module(host: Steps, by_dkms: bool) -> list[str]:
    return [kernel.release for kernel in host.survey.kernels if kernel.boots_next or (kernel.headers and by_dkms)]


def headers_change(names: Sequence[str], size_of: SizeOf) -> Change:
    size = size_of(Transaction([Package(name) for name in names]))
    return Change(Action.INSTALL, ", ".join(names), "the driver's kernel module is built against them", size)


def installation(host: Steps, version: str, name: str, by_dkms: bool, size: int | None) -> list[Change]:
    old, changes = present_driver(host.driver)[0], []
    if old and old != version:
        changes.append(Change(Action.REMOVE, f"driver {old}", "the new driver takes its place"))
    reasons = {"install": "the cards have no driver", "switch": "the inventory asks for another driver"}
    reason = reasons.get(host.plan["action"], "its packages are incomplete, or do not fit the next kernel")
    changes.append(Change(Action.INSTALL, f"driver {name}", reason, size))
    if by_dkms:
        changes.append(_module(kernels_that_get_a_module(host, by_dkms), "DKMS builds it for the new driver"))
    return changes


def _module(releases: Sequence[str], reason: str) -> Change:
    return Change(Action.COMPILE, f"kernel module for {', '.join(releases)}", reason)


def _repository(host: Steps) -> list[Change]:
    if host.repositories and any(offer.source == "nvidia" for offer in host.repositories.offers):
        return []
    asked = host.settings["source"] == "nvidia"
    reason = "nvidia_driver_source is nvidia" if asked else "the distribution lists no driver that fits"
    return [Change(Action.CONFIGURE, REPOSITORY, reason, certain=asked)]


def _settings(root: Path, host: Steps, step: DriverStep) -> list[Change]:
    reason = "the package manager's settings follow the driver and the inventory"
    changes = [
        Change(Action.CONFIGURE if file["content"] else Action.REMOVE, file["path"], reason)
        for file in config_files.for_step(root, host, step)
    ]
    if config_files.wants_daemon(root, host, step):
        changes.append(Change(Action.START, "nvidia-persistenced", "it is not running, or would not start at boot"))
    return changes
