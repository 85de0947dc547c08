"""What the nvidia_driver role and its modules hand to each other."""

from __future__ import annotations

from typing import TypedDict

from .._cuda.plan_types import Repository
from .._model.waiting import Waiting


class DriverChoice(TypedDict, total=False):
    """The settings that decide which driver a host gets, as the user wrote them."""

    state: object
    branch: object
    flavour: object


class DriverSettings(DriverChoice):
    source: str
    hold: bool
    persistence: bool
    cmp90hx: bool
    low_power_idle: bool  # some card is to have it
    key_fingerprint: str | None
    ignored_cards: object


class DriverPlan(TypedDict):
    action: str  # none, keep, install or switch
    branch: int | None
    flavour: str | None
    reasons: list[str]


class DriverRecord(TypedDict, total=False):
    """The role's last installation."""

    source: str
    branch: int
    flavour: str
    first: bool  # the host had no driver before
    unfinished: bool


class DriverJob(TypedDict, total=False):
    step: str
    offer: dict[str, object]  # an Offer, as plain data
    transaction: dict[str, object]  # a Transaction, likewise
    module: str
    releases: list[str]


class DriverStep(TypedDict, total=False):
    step: str
    key: str
    plan: DriverPlan
    waiting: list[Waiting]
    change: DriverJob
    packages: list[str]
    repository: Repository | None
    summary: list[str]
    faulty: bool
    warnings: list[str]
