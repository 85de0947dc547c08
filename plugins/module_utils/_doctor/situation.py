"""The host that advice is for, and what can be done on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from .._core.errors import FleetError
from .._core.versions import parse_pair, parse_version
from .._cuda import rules
from .._cuda.plan import toolchain_plan
from .._driver.plan import driver_plan, read_branch, read_flavour
from .._driver.step_types import DriverChoice, DriverPlan
from .._gpu.generations import GENERATIONS, Generation
from .._gpu.selection import label, own_cards
from .._host.distributions import Distribution, distribution_of
from .._model.facts import Card, Driver, Facts, Host
from .findings import records, section


def generation_of(card: Card) -> Generation | None:
    return GENERATIONS.get(parse_pair(card.get("compute_capability")) or ())


def is_down(card: Card) -> bool:
    return card.get("state") in ("lost", "no_driver")


@dataclass(frozen=True)
class Situation:
    gpu: Facts
    ignored_cards: object
    driver_choice: DriverChoice
    toolchain_overrides: Mapping[str, object]

    @cached_property
    def cards(self) -> Sequence[Card]:
        return own_cards(self.gpu, self.ignored_cards)

    @property
    def driver(self) -> Driver:
        return section(self.gpu.get("driver"))

    @property
    def host(self) -> Host:
        return section(self.gpu.get("host"))

    @property
    def distribution(self) -> Distribution:
        return distribution_of(self.host)

    @property
    def container(self) -> str | None:
        """The kind of guest, where kernel and driver are another system's."""
        return self.host.get("container") or ("container" if self.driver.get("ours") is False else None)

    @property
    def branch(self) -> int:
        return (parse_version(self.driver.get("loaded") or self.driver.get("installed")) or (0,))[0]

    @property
    def last_branch(self) -> int | None:
        """The newest branch that runs every card, if there is such a limit."""
        return min((g.last_branch for card in self.cards if (g := generation_of(card)) and g.last_branch), default=None)

    def driver_can_reach(self, cuda: object) -> bool:
        """Some driver runs every card and knows this CUDA release."""
        return not self.last_branch or rules.cuda_of_branch(self.last_branch) >= (parse_version(cuda) or ())[:2]

    def complaints(self, address: object) -> dict[str, str | None]:
        """The kinds of complaint about a card, or with None about no card, each with its detail."""
        entries = records(self.driver.get("complaints"), "kind")
        return {entry["kind"]: entry.get("detail") for entry in entries if entry.get("address") == address}

    def uses_dkms(self, module: str) -> bool:
        return any(entry["module"].startswith(module) for entry in records(self.driver.get("dkms"), "module"))

    def if_site_runs(self, promise: str, otherwise: str = "") -> str:
        """Advice that names `make up` goes through here, so that no run is advised which would be refused."""
        return otherwise if self.obstacle else promise

    @cached_property
    def obstacle(self) -> str | None:
        """What has to be done before `make up` can finish, if anything."""
        try:
            plan = self._driver_plan
        except FleetError as error:
            return str(error)
        return self._driver_obstacle(plan) or self.toolchain_obstacle

    @cached_property
    def toolchain_obstacle(self) -> str | None:
        """The way out that the toolchain plan's refusal ends with. The plan is for the driver that is to come."""
        gpu: Facts = {**self.gpu, "compilers": records(self.gpu.get("compilers"), "path", "version")}
        try:
            if (plan := self._driver_plan)["action"] in ("install", "switch"):
                gpu["driver"] = {"installed": f"{plan['branch']}.999", "flavour": plan["flavour"]}
            toolchain_plan(gpu, {**self.toolchain_overrides, "ignored_cards": self.ignored_cards})
        except FleetError as error:
            first, *rest = str(error).splitlines()
            # "Choose another" needs the line that names the override.
            return " ".join([first, *rest[-1:]]) if not rest or first.startswith("cuda_toolchain_") else rest[-1]
        return None

    @cached_property
    def _driver_plan(self) -> DriverPlan:
        gpu: Facts = {
            **self.gpu,
            "driver": {**self.driver, "dkms": records(self.driver.get("dkms"), "module", "version")},
        }
        return driver_plan(gpu, self.driver_choice.get("branch"), self.driver_choice.get("flavour"), self.ignored_cards)

    @property
    def driver_is_managed(self) -> bool:
        """The nvidia_driver role may install packages here."""
        left_alone = (
            self.container or self.driver.get("from_run_file") or self.driver_choice.get("state") == "unmanaged"
        )
        return not left_alone and (bool(self.distribution.drivers) or not self.host.get("distribution"))

    @property
    def lacks_smi(self) -> bool:
        return self.driver.get("state") == "unresponsive" and "cannot be run" in (self.driver.get("reason") or "")

    def _driver_obstacle(self, plan: DriverPlan) -> str | None:
        choice, branch, flavour = self.driver_choice, plan["branch"], plan["flavour"]
        if plan["action"] in ("install", "switch") and not self.driver_is_managed:
            return f"First install the {flavour} {branch} driver by hand{' on the host' * bool(self.container)}."
        asked = read_branch(choice.get("branch")) or (read_flavour(choice.get("flavour")) and branch == self.branch)
        if plan["action"] == "switch" and not asked:
            return f"First set nvidia_driver_branch: {branch} and nvidia_driver_flavour: {flavour}."
        # The role builds, loads and completes a driver. It cannot revive a card that a loaded driver has given up on.
        repairable = self.driver_is_managed and (
            self.driver.get("state") not in ("ok", "unresponsive") or self.lacks_smi
        )
        for card in filter(is_down, self.cards if plan["action"] == "keep" else ()):
            if card["state"] == "lost" or not (repairable or card.get("kernel_driver") == "nouveau"):
                return f"First get {label(card)} working, or add it to gpufleet_ignored_cards."
        return None
