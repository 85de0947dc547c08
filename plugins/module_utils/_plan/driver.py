"""Ask the driver role for one step after another, each time on the host as the step before would leave it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._core.errors import FleetError
from .._driver.changes import changes_of, headers_change, installation, kernels_that_get_a_module, version_of
from .._driver.install_steps import expected_last_kernel, installable, missing_headers
from .._driver.kernel_fit import blocking_kernels
from .._driver.plan import present_driver
from .._driver.selection import read_offer
from .._driver.step_types import DriverPlan, DriverStep
from .._driver.steps import Steps
from .._host.packages import Transaction
from .._model.change import Action, Change
from .._model.facts import DkmsEntry, Facts
from .._model.waiting import Waiting
from .projection import with_driver, with_driver_loaded


@dataclass
class DriverPreview:
    gpu: Facts  # after the last step
    plan: DriverPlan
    changes: list[Change] = field(default_factory=list)
    waiting: list[Waiting] = field(default_factory=list)
    built_for: list[str] = field(default_factory=list)  # the kernels that get a module
    headers: list[str] = field(default_factory=list)  # the packages that are installed for that
    notes: list[str] = field(default_factory=list)
    faulty: bool = False  # a card is left without a driver, and no reboot would help
    guessed: bool = False  # the package lists do not have the driver yet


def preview_driver(root: Path, host: Steps) -> DriverPreview:
    """Return the changes of all the role's steps, or raise the error with which it would refuse."""
    return _Walk(root, host, host, DriverPreview(host.gpu, host.plan)).run()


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

    def _size(self, change: Transaction) -> int | None:
        return self.real.manager.download_size(change) if self.real.manager else None

    def _take(self, step: DriverStep) -> None:
        """Note a step's changes, and put the host into the state that the next step would find."""
        self.preview.changes += (changes := changes_of(self.root, self.host, step, self._size))
        job = step.get("change", {})
        if step["step"] == "headers":
            self._with_headers(step["packages"])
        elif step["step"] == "unlisted":
            self._install_unlisted()
        elif step["step"] == "install":
            offer = read_offer(job["offer"])
            self._with_new_driver(version_of(step), offer.flavour, not offer.names.signed)
        elif step["step"] == "complete":
            version, flavour = present_driver(self.host.driver)
            # With its only module deleted, the host counts as having no driver.
            version = version or self.host.driver.get("installed") or f"{self.host.plan['branch']}.999"
            self._with_packages(version, flavour or self.host.plan["flavour"], self.host.sources)
        elif step["step"] == "dkms":
            self._with_modules(self.host.sources[-1]["version"], job["releases"])
        elif step["step"] == "nouveau":
            self.host = replace(self.host, survey=replace(self.host.survey, nouveau_blocked=True))
        elif step["step"] == "load" and changes:
            self.host = replace(self.host, gpu=with_driver_loaded(self.host.gpu))

    def _install_unlisted(self) -> None:
        # Where the distribution's driver does not build, the driver to come is NVIDIA's.
        last, changes = expected_last_kernel(self.host), []
        if names := missing_headers(self.host, None if blocking_kernels(self.host, last) else last):
            changes.append(headers_change(names, self._size))
            self._with_headers(names)
        branch, flavour = self.host.plan["branch"], self.host.plan["flavour"]
        changes += installation(self.host, f"{branch}.999", f"{branch} {flavour}", True, None)
        self.preview.changes += [replace(change, certain=False) for change in changes]
        self.preview.guessed = True
        self._with_new_driver(f"{branch}.999", flavour, True)

    def _with_headers(self, names: Sequence[str]) -> None:
        self.preview.headers += names
        kernels = [replace(kernel, headers=True) for kernel in self.host.survey.kernels]
        self.host = replace(self.host, survey=replace(self.host.survey, kernels=kernels), to_come=names)

    def _with_new_driver(self, version: str, flavour: str | None, by_dkms: bool) -> None:
        self.is_first_driver = self.real.plan["action"] == "install"
        entry = DkmsEntry(module="nvidia", version=version, kernel=None, state="installed")
        self._with_packages(version, flavour, [entry] if by_dkms else [])

    def _with_packages(self, version: str, flavour: str | None, sources: list[DkmsEntry]) -> None:
        gpu = with_driver(self.host.gpu, version, flavour)
        gpu["driver"]["dkms"] = sources
        survey = replace(
            self.host.survey, record={**self.host.survey.record, "unfinished": False}, has_smi=True, has_nvapi=True
        )
        # The package manager would go on describing the host as it is now.
        self.host = replace(self.host, gpu=gpu, survey=survey, manager=None)
        self._with_modules(version, kernels_that_get_a_module(self.host, bool(sources)))

    def _with_modules(self, version: str, releases: Collection[str]) -> None:
        self.preview.built_for += releases
        kernels = [replace(k, module=version) if k.release in releases else k for k in self.host.survey.kernels]
        self.host = replace(self.host, survey=replace(self.host.survey, kernels=kernels))

    def _finish(self, step: DriverStep) -> None:
        host = replace(self.host, manager=self.real.manager)
        self.preview.changes += (changes := changes_of(self.root, host, step))
        gets_daemon = host.settings["persistence"] and host.gpu["host"]["systemd"] and self.is_first_driver
        if gets_daemon and not any(change.action is Action.START for change in changes):
            daemon = Change(Action.START, "nvidia-persistenced", "it comes with the driver", certain=False)
            self.preview.changes.append(daemon)
        self.preview.notes += step["warnings"]
