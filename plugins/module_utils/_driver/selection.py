"""Pick the driver to install from what the repositories hold. An offer is judged by its simulation, not its name."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._core.errors import FleetError
from .._core.versions import Version
from .._cuda.rules import LONG_TERM_BRANCHES
from .._host.distributions import Distribution, DriverNames
from .._host.packages import Actions, DriverManager, Package, Transaction, is_driver_package
from . import catalogue, signed
from .catalogue import DriverOffer
from .plan import flavours_of
from .survey import DriverSurvey


@dataclass(frozen=True)
class Choice:
    offer: DriverOffer
    change: Transaction
    actions: Actions


@dataclass(frozen=True)
class Repositories:
    """What can be installed on one host."""

    manager: DriverManager
    distribution: Distribution
    installed: Mapping[str, str]
    survey: DriverSurvey
    persistence: bool
    passed_over: dict[str, str] = field(default_factory=dict)  # a package's name, and why

    @cached_property
    def available(self) -> list[Package]:
        return self.manager.drivers()

    @cached_property
    def offers(self) -> list[DriverOffer]:
        return list(catalogue.offers(self.distribution, self.available))

    def ranked(self, offers: Iterable[DriverOffer], flavour: str | None, wants_signed: bool) -> list[DriverOffer]:
        """The best first. Without a `flavour`, each branch's default one is."""

        def rank(offer: DriverOffer) -> tuple[object, ...]:
            long_term = [offer.branch == branch for branch in LONG_TERM_BRANCHES]
            as_planned = offer.flavour == (flavour or flavours_of(offer.branch)[0])
            series = (offer.module.name in self.installed, not offer.series.endswith("-server"))
            first = (offer.source == "distribution", bool(offer.names.signed))
            return (*first, long_term, offer.branch, as_planned, series, offer.module.order)

        return sorted((offer for offer in offers if wants_signed or not offer.names.signed), key=rank, reverse=True)

    def last_kernel(self, offer: DriverOffer) -> Version | None:
        return None if offer.names.signed or offer.source == "nvidia" else self.manager.last_kernel(offer.module)

    def first_possible(self, offers: Iterable[DriverOffer]) -> Choice | None:
        choices = (self._rehearse(offer) for offer in offers if self.is_real(offer))
        return next(filter(None, choices), None)

    def is_real(self, offer: DriverOffer) -> bool:
        """A transitional package keeps its old name and version, and depends on another driver."""
        if others := self._other_modules(offer, self.manager.brings(catalogue.alone(offer))):
            self.passed_over[offer.module.name] = f"{offer.module.name} is transitional, and would install {others[0]}."
        return not others

    def _other_modules(self, offer: DriverOffer, names: Collection[str]) -> list[str]:
        """Those that stand for another module than the offer's, DKMS's first."""
        # A signed offer goes by a package that every driver of its series needs.
        others = [
            o for o in self.offers if o.module.name in names and not (o.names.signed and o.series == offer.series)
        ]
        ordered = sorted(others, key=lambda other: other.names.signed)
        return [other.module.name for other in ordered if other.module.name != offer.module.name]

    def _rehearse(self, offer: DriverOffer) -> Choice | None:
        # nouveau is about to be blocked, and a desktop must not be left with no graphics driver.
        optional = ["nvidia-persistenced"] * self.persistence + [offer.names.desktop] * self.survey.has_desktop
        change = catalogue.transaction(offer, self.installed, self.available, optional)
        if not offer.names.signed:
            return self._choice(offer, change)
        for names in signed.package_sets(offer, self.installed, self.survey):
            if self.manager.obtainable(names) != names:
                continue
            try:
                choice = self._choice(offer, signed.with_modules(change, offer, names))
            except FleetError as error:
                self.passed_over[offer.names.signed] = f"{offer.names.signed} cannot be installed. {error}"
                continue
            if not signed.left_without_module(offer, choice.actions, self.installed, self.survey):
                return choice
        return None

    def _choice(self, offer: DriverOffer, change: Transaction) -> Choice:
        # Within one series, the new driver needs some of the very packages that the old one has.
        needed = self.manager.brings(change) if change.remove else set()
        needed -= set(self._other_modules(offer, needed))
        change = dataclasses.replace(change, remove=[name for name in change.remove if name not in needed])
        actions = rehearse(self.manager, change)
        if others := self._other_modules(offer, [name for name, verb in actions.items() if verb != "remove"]):
            raise FleetError(f"The driver {offer} would bring {others[0]} along, so nothing was touched.")
        return Choice(offer, change, actions)

    def addition(self, packages: Sequence[Package]) -> Transaction | None:
        """For packages that can be added to the driver as it is. None if they would change or remove any part."""
        change = Transaction(packages, of_driver=True)
        try:
            actions = self.manager.simulate(change)
        except FleetError:
            return None
        harmless = all(
            verb == "install" or (verb != "remove" and not is_driver_package(n)) for n, verb in actions.items()
        )
        return change if harmless else None

    def listing(self) -> str:
        newest = {o.module.name + str(o.branch): o for o in self.offers if not o.names.signed}
        found = {f"{o.branch} {o.flavour} ({o.source})" for o in newest.values() if self.is_real(o)}
        return ", ".join(sorted(found)) or "nothing"


def rehearse(manager: DriverManager, change: Transaction) -> Actions:
    """What the change does to each package. Refuses one that takes anything but the old driver away."""
    try:
        actions = manager.simulate(change)
    except FleetError as error:
        raise FleetError(f"The driver's packages cannot be changed in one step, so none was touched. {error}") from None
    if lost := sorted(name for name, verb in actions.items() if verb == "remove" and not is_driver_package(name)):
        raise FleetError(
            f"Changing the driver would also remove {', '.join(lost)}, so nothing was touched. "
            "Remove those yourself if you can do without them, or keep the driver."
        )
    return actions


def read_offer(data: Mapping[str, Any]) -> DriverOffer:
    """Back from the plain data that one module call hands to the next."""
    return DriverOffer(**{**data, "module": Package(**data["module"]), "names": DriverNames(**data["names"])})


def read_transaction(data: Mapping[str, Any]) -> Transaction:
    return Transaction(**{**data, "install": [Package(**package) for package in data["install"]]})
