"""A host's driver as it is and as it is wanted, which each of the role's steps is derived from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .._core.versions import parse_pair
from .._gpu.selection import own_cards
from .._host.distributions import Distribution, distribution_of
from .._host.packages import DriverManager
from .._model.facts import Card, DkmsEntry, Driver, Facts
from .plan import driver_plan
from .selection import Repositories
from .step_types import DriverJob, DriverPlan, DriverSettings, DriverStep
from .survey import DriverSurvey, Kernel


@dataclass(frozen=True)
class DriverHost:
    gpu: Facts
    settings: DriverSettings
    survey: DriverSurvey
    manager: DriverManager | None
    done: Sequence[str]
    to_come: Sequence[str] = ()  # packages that a plan counts as installed

    @cached_property
    def plan(self) -> DriverPlan:
        return driver_plan(self.gpu, self.settings["branch"], self.settings["flavour"], self.settings["ignored_cards"])

    @property
    def driver(self) -> Driver:
        return self.gpu["driver"]

    @property
    def cards(self) -> list[Card]:
        return own_cards(self.gpu, self.settings["ignored_cards"])

    @cached_property
    def installed(self) -> dict[str, str]:
        return {**dict.fromkeys(self.to_come, ""), **self.manager.installed()} if self.manager else {}

    @property
    def distribution(self) -> Distribution:
        return distribution_of(self.gpu["host"])

    @cached_property
    def repositories(self) -> Repositories | None:
        if not self.manager:
            return None
        return Repositories(self.manager, self.distribution, self.installed, self.survey, self.settings["persistence"])

    @property
    def sources(self) -> list[DkmsEntry]:
        """DKMS's entries for the module that goes with the libraries."""
        library = parse_pair(self.driver.get("library"))
        entries = [entry for entry in self.driver.get("dkms") or [] if entry["module"].startswith("nvidia")]
        return [entry for entry in entries if library in (None, parse_pair(entry["version"]))]

    @property
    def lacking(self) -> list[Kernel]:
        return [kernel for kernel in self.survey.kernels if not kernel.drives(self.driver.get("library"))]


def job_step(job: DriverJob) -> DriverStep:
    """A step that runs as a detached job."""
    return {"step": job["step"], "change": job}
