"""A host's facts as they will be after a step that has not been taken. No I/O."""

from __future__ import annotations

from .._core.versions import parse_pair
from .._driver.waiting import RIVALS
from .._model.facts import Card, Driver, Facts


def with_driver(gpu: Facts, version: str, flavour: str | None) -> Facts:
    """The driver is on disk. A module that is loaded stays so."""
    old = gpu["driver"]
    driver: Driver = {**old, "library": version, "installed": version, "module": version, "module_flavour": flavour}
    if not old.get("loaded"):
        return {**gpu, "driver": {**driver, "state": "not_loaded", "flavour": flavour}}
    if parse_pair(old["loaded"]) == parse_pair(version):
        return with_driver_loaded({**gpu, "driver": driver}, old.get("flavour"))
    cards: list[Card] = [{**card, "state": "no_driver"} if card["state"] == "ok" else card for card in gpu["cards"]]
    return {**gpu, "cards": cards, "driver": {**driver, "state": "mismatch", "cuda": None}}


def with_driver_loaded(gpu: Facts, flavour: str | None = None) -> Facts:
    """The driver on disk runs each card that has none. What only it can tell of a card stays unknown."""
    old = gpu["driver"]
    loaded, flavour = old.get("library") or old.get("installed"), flavour or old.get("module_flavour")
    cards: list[Card] = [
        {**card, "state": "ok", "reason": None, "kernel_driver": "nvidia"}
        if card["state"] == "no_driver" and card.get("kernel_driver") not in RIVALS
        else card
        for card in gpu["cards"]
    ]
    driver: Driver = {**old, "state": "ok", "reason": None, "loaded": loaded, "flavour": flavour or old.get("flavour")}
    return {**gpu, "cards": cards, "driver": driver}


def after_reboot(gpu: Facts) -> Facts:
    """A reboot is due only once nouveau is blocked."""
    cards: list[Card] = [
        {**card, "kernel_driver": None} if card.get("kernel_driver") in RIVALS else card for card in gpu["cards"]
    ]
    booted: Facts = {**gpu, "cards": cards, "driver": {**gpu["driver"], "nouveau_loaded": False}}
    return booted if gpu["driver"]["state"] == "absent" else with_driver_loaded(booted)
