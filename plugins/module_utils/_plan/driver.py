"""Ask the driver role for one step after another, each time on the host as the step before would leave it."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._core.errors import FleetError
from .._driver import config_files
from .._driver.install_steps import expected_last_kernel, installable, missing_headers
from .._driver.kernel_fit import blocking_kernels
from .._driver.plan import present_driver
from .._driver.selection import read_offer, read_transaction
from .._driver.step_types import DriverStep
from .._driver.steps import Steps
from .._host.packages import Package, Transaction
from .._model.change import Action, Change
from .._model.facts import DkmsEntry, Facts
from .._model.waiting import Waiting
from .projection import with_driver, with_driver_loaded

REPOSITORY = "NVIDIA's repository"


@dataclass
class DriverPreview:
    gpu: Facts  # after the last step
    changes: list[Change] = field(default_factory=list)
    waiting: list[Waiting] = field(default_factory=list)
    built_for: list[str] = field(default_factory=list)  # the kernels that get a module
    headers: list[str] = field(default_factory=list)  # the packages that are installed for that
    notes: list[str] = field(default_factory=list)
    faulty: bool = False  # a card is left without a driver, and no reboot would help
    guessed: bool = False  # the package lists do not have the driver yet


def preview_driver(root: Path, host: Steps) -> DriverPreview:
    """Raises FleetError where the role would refuse."""
    return _Walk(root, host, host, DriverPreview(host.gpu)).run()


@dataclass
class _Walk:
    root: Path
    real: Steps
    host: Steps  # as the steps so far would leave it
    preview: DriverPreview
    is_first_driver: bool = False

    def run(self) -> DriverPreview:
        while (step := self._next())["step"] != "ready":
            self._take(step)
            self.host = replace(self.host, done=[*self.host.done, step["key"]])
        self._finish(step)
        return replace(self.preview, gpu=self.host.gpu, waiting=step["waiting"], faulty=step["faulty"])

    def _next(self) -> DriverStep:
        try:
            return self.host.next()
        except FleetError:
            repositories = self.host.repositories
            if not repositories or "components" not in self.host.done or installable(self.host, repositories):
                raise
        # The run reads the repositories anew before it chooses, and a plan must not.
        return {"step": "unlisted", "key": "unlisted"}

    def _add(self, action: Action, subject: str, reason: str, size: int | None = None, certain: bool = True) -> None:
        self.preview.changes.append(Change(action, subject, reason, size, certain))

    def _take(self, step: DriverStep) -> None:
        job = step.get("change", {})
        if step["step"] == "components" and config_files.for_step(self.root, self.host, step):
            self._add(Action.CONFIGURE, "package sources", "the parts of the distribution that hold drivers are added")
        elif step["step"] == "nvidia_source":
            self._add_repository()
        elif step["step"] == "headers":
            self._install_headers(step["packages"])
        elif step["step"] == "unlisted":
            self._install_unlisted()
        elif step["step"] == "install":
            offer, change = read_offer(job["offer"]), read_transaction(job["transaction"])
            version = re.split(r"[^0-9.]", offer.module.version.rpartition(":")[2])[0]
            self._install(version, f"{version} {offer.flavour}", offer.flavour, not offer.names.signed, change)
        elif step["step"] == "complete":
            self._complete(step["packages"], read_transaction(job["transaction"]))
        elif step["step"] == "dkms":
            self._build_module(job["releases"])
        elif step["step"] == "nouveau":
            self._add(Action.CONFIGURE, "nouveau", "it holds a card, and is blocked from the next boot on")
            self.host = replace(self.host, survey=replace(self.host.survey, nouveau_blocked=True))
        elif step["step"] == "load" and not (self.host.survey.enrolment and self.host.sources):
            self._add(Action.START, "kernel module", "it is not loaded, and loading it spares a reboot")
            self.host = replace(self.host, gpu=with_driver_loaded(self.host.gpu))

    def _size(self, change: Transaction) -> int | None:
        return self.real.manager.download_size(change) if self.real.manager else None

    def _add_repository(self) -> None:
        asked = self.host.settings["source"] == "nvidia"
        reason = "nvidia_driver_source is nvidia" if asked else "the distribution lists no driver that fits"
        repositories = self.host.repositories
        if not (repositories and any(offer.source == "nvidia" for offer in repositories.offers)):
            self._add(Action.CONFIGURE, REPOSITORY, reason, certain=asked)

    def _install_headers(self, names: Sequence[str], certain: bool = True) -> None:
        size = self._size(Transaction([Package(name) for name in names]))
        self._add(Action.INSTALL, ", ".join(names), "the driver's kernel module is built against them", size, certain)
        self.preview.headers += names
        kernels = [replace(kernel, headers=True) for kernel in self.host.survey.kernels]
        self.host = replace(self.host, survey=replace(self.host.survey, kernels=kernels), to_come=names)

    def _install_unlisted(self) -> None:
        # Where the distribution's driver does not build, the driver to come is NVIDIA's.
        last = expected_last_kernel(self.host)
        if names := missing_headers(self.host, None if blocking_kernels(self.host, last) else last):
            self._install_headers(names, certain=False)
        branch, flavour = self.host.plan["branch"], self.host.plan["flavour"]
        self.preview.guessed = True
        self._install(f"{branch}.999", f"{branch} {flavour}", flavour, True, None)

    def _install(self, version: str, name: str, flavour: str | None, by_dkms: bool, change: Transaction | None) -> None:
        old, certain = present_driver(self.host.driver)[0], change is not None
        self.is_first_driver = self.real.plan["action"] == "install"
        if old and old != version:
            self._add(Action.REMOVE, f"driver {old}", "the new driver takes its place", certain=certain)
        reasons = {"install": "the cards have no driver", "switch": "the inventory asks for another driver"}
        reason = reasons.get(self.host.plan["action"], "its packages are incomplete, or do not fit the next kernel")
        self._add(Action.INSTALL, f"driver {name}", reason, self._size(change) if change else None, certain)
        entry = DkmsEntry(module="nvidia", version=version, kernel=None, state="installed")
        self._with_packages(version, flavour, [entry] if by_dkms else [])
        if by_dkms:
            subject = f"kernel module for {', '.join(self.preview.built_for)}"
            self._add(Action.COMPILE, subject, "DKMS builds it for the new driver", certain=certain)

    def _complete(self, names: Sequence[str], change: Transaction) -> None:
        reason = "they have lost files" if change.reinstall else "the driver is incomplete without them"
        self._add(Action.INSTALL, ", ".join(names), reason, self._size(change))
        version, flavour = present_driver(self.host.driver)
        # With its only module deleted, the host counts as having no driver.
        version = version or self.host.driver.get("installed") or f"{self.host.plan['branch']}.999"
        self._with_packages(version, flavour or self.host.plan["flavour"], self.host.sources)

    def _with_packages(self, version: str, flavour: str | None, sources: list[DkmsEntry]) -> None:
        gpu = with_driver(self.host.gpu, version, flavour)
        gpu["driver"]["dkms"] = sources
        survey = replace(
            self.host.survey, record={**self.host.survey.record, "unfinished": False}, has_smi=True, has_nvapi=True
        )
        # The package manager would go on describing the host as it is now.
        self.host = replace(self.host, gpu=gpu, survey=survey, manager=None)
        self._with_modules(version, [k.release for k in survey.kernels if k.boots_next or (k.headers and sources)])

    def _build_module(self, releases: Sequence[str]) -> None:
        self._add(Action.COMPILE, f"kernel module for {', '.join(releases)}", "that kernel has none for this driver")
        self._with_modules(self.host.sources[-1]["version"], releases)

    def _with_modules(self, version: str, releases: Collection[str]) -> None:
        self.preview.built_for += releases
        kernels = [replace(k, module=version) if k.release in releases else k for k in self.host.survey.kernels]
        self.host = replace(self.host, survey=replace(self.host.survey, kernels=kernels))

    def _finish(self, step: DriverStep) -> None:
        host = replace(self.host, manager=self.real.manager)
        for file in config_files.for_step(self.root, host, step):
            action = Action.CONFIGURE if file["content"] else Action.REMOVE
            self._add(action, file["path"], "the package manager's settings follow the driver and the inventory")
        if config_files.wants_daemon(self.root, host, step):
            self._add(Action.START, "nvidia-persistenced", "it is not running, or would not start at boot")
        elif host.settings["persistence"] and host.gpu["host"]["systemd"] and self.is_first_driver:
            self._add(Action.START, "nvidia-persistenced", "it comes with the driver", certain=False)
        self.preview.notes += step["warnings"]
