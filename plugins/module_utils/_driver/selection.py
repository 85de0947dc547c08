"""Pick the driver to install from what the repositories hold, and rehearse its installation."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from .._core.errors import FleetError
from .._gpu.selection import own_cards
from .catalogue import Offer, Package, Transaction, is_driver_package, offers
from .managers import Manager
from .needs import read_needs
from .plan import flavours_of, preferred, read_branch, read_flavour


def choose(
    gpu: Mapping[str, Any], wishes: Mapping[str, Any], plan: Mapping[str, Any], available: Sequence[Package]
) -> Offer | None:
    """A first driver may be of any branch that suits the cards. A switch goes to the plan's branch or nowhere."""
    needs, first = read_needs(own_cards(gpu, wishes["ignored_cards"])), plan["action"] == "install"
    branch = read_branch(wishes["branch"]) or (None if first else plan["branch"])
    fitting = [
        offer
        for offer in offers(gpu["host"]["distribution"], available)
        if not needs.objection(offer.branch, offer.flavour)
        and branch in (None, offer.branch)
        and read_flavour(wishes["flavour"]) in (None, offer.flavour)
        and wishes["source"] in ("auto", offer.source)
    ]
    fitting = [offer for offer in fitting if offer.source == "distribution"] or fitting
    if not fitting:
        return None
    best = preferred(offer.branch for offer in fitting)
    flavour = flavours_of(best)[0] if first else plan["flavour"]
    return max((o for o in fitting if o.branch == best), key=lambda o: (o.flavour == flavour, o.kernel.order))


def refusal(
    gpu: Mapping[str, Any], wishes: Mapping[str, Any], plan: Mapping[str, Any], available: Sequence[Package]
) -> str:
    found = {f"{o.branch} {o.flavour} ({o.source})" for o in offers(gpu["host"]["distribution"], available)}
    return (
        f"No repository has a fitting driver, so none was installed. {' '.join(plan['reasons'])} "
        f"On offer: {', '.join(sorted(found)) or 'nothing'}. nvidia_driver_source is {wishes['source']}. "
        "Check the network, or change nvidia_driver_branch, nvidia_driver_flavour or nvidia_driver_source."
    )


def rehearse(manager: Manager, change: Transaction, offer: Offer | None) -> dict[str, str]:
    """What the change does to each package. Refuses one that takes anything but the old driver away."""
    try:
        verbs = manager.simulate(change, offer)
    except FleetError as error:
        raise FleetError(f"The driver's packages cannot be changed in one step, so none was touched. {error}") from None
    if lost := sorted(name for name, verb in verbs.items() if verb == "remove" and not is_driver_package(name)):
        raise FleetError(
            f"Changing the driver would also remove {', '.join(lost)}, so nothing was touched. "
            "Remove those yourself if you can do without them, or keep the driver."
        )
    return verbs


def as_order(offer: Offer, change: Transaction) -> dict[str, Any]:
    """The choice as plain data, for the module that carries it out."""
    return {"offer": dataclasses.asdict(offer), **dataclasses.asdict(change)}


def from_order(order: Mapping[str, Any]) -> tuple[Offer, Transaction]:
    offer = Offer(**{**order["offer"], "kernel": Package(**order["offer"]["kernel"])})
    return offer, Transaction([Package(**package) for package in order["install"]], order["remove"])
