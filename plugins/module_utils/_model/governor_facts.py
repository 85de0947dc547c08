"""`ansible_facts.gpu.cooling`: what the cooling governor publishes."""

from __future__ import annotations

from typing import TypedDict


class GovernedCard(TypedDict, total=False):
    label: str
    level: str
    stop: dict[str, float] | None  # its timers, while it is stopped for heat
    alerts: list[str]
    target_celsius: float
    power_limit_watts: float | None
    fan_percent: float | None
    celsius: float | None
    memory_celsius: float | None
    watts: float | None
    throttled: bool
    busy: bool


class Cooling(TypedDict, total=False):
    running: bool
    mode: str
    settings: dict[str, dict[str, object]]  # by UUID, as the governor's configuration has them
    cards: dict[str, GovernedCard]  # by UUID
    instances: dict[str, str]
    held: list[str]
