"""From the cards' own limits and the role's variables to the governor's configuration. No I/O."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from .._core import records
from .._core.errors import FleetError, all_errors
from .._core.inputs import as_bool, as_int, as_line, as_list, as_mapping, as_timeout
from .._core.versions import parse_pair
from .._gpu.selection import label, not_ignored, own_cards
from .._gpu.thermal import regulates_itself
from .._model.facts import Card, Facts
from .._model.governor_facts import CardSettings, CaseFan, Cooling, GovernorConfig, Limits, MetricsAddress
from .declared import Declared, has_airflow, where_of
from .thresholds import thresholds_of

MODES = ("auto", "control", "observe", "off")
# How far below its highest target each profile holds a card. A healthy card with fans stays at or below that unaided.
PROFILES = {"open_air": 0, "blower": 0, "passive": 7, "chilled": 17}
# With one of these, the inventory asks for a temperature to be held, whoever uses the card.
_ASKS_FOR_A_TARGET = {"target_celsius", "memory_target_celsius"}
_FIRST_WITH_CLOCK_LOCKS = (7, 0)


class CoolingVariables(TypedDict):
    """As the inventory gives them, unchecked."""

    mode: object
    cards: object
    metrics: object
    ignored_cards: object


@dataclass(frozen=True)
class CoolingPlan:
    wanted: bool
    config: GovernorConfig | None = None
    restores_cards: bool = False  # some cards are no longer to be controlled
    unmatched: Sequence[str] = ()  # keys of gpu_cooling_cards that name no card
    unguarded: Sequence[str] = ()  # fanless cards that get no governor, though the inventory has not turned it off
    uncapped: Sequence[str] = ()  # cards with a power_limit_watts that the mode does not set

    @property
    def waits_for_driver(self) -> bool:
        """A card without a driver has no limits to plan from."""
        return self.wanted and self.config is None


def read_mode(value: object, gpu: Facts) -> str:
    # YAML reads an unquoted off as false.
    if (mode := "off" if value is False else str(value).strip().lower()) not in MODES:
        raise FleetError(f"gpu_cooling_mode must be one of {', '.join(MODES)}, not '{value}'.")
    if mode == "auto":
        # A guest's cards are cooled by its host.
        return "control" if gpu["host"]["systemd"] and gpu["driver"].get("ours") is not False else "off"
    if mode != "off" and not gpu["host"]["systemd"]:
        raise FleetError("gpu_cooling_mode: the governor needs systemd, to fail safe. Set auto or off for this host.")
    return mode


def takes_clock_ceiling(card: Card) -> bool:
    return (parse_pair(card.get("compute_capability")) or _FIRST_WITH_CLOCK_LOCKS) >= _FIRST_WITH_CLOCK_LOCKS


def plan_cooling(gpu: Facts, variables: CoolingVariables) -> CoolingPlan:
    mode, cards = read_mode(variables["mode"], gpu), own_cards(gpu, variables["ignored_cards"])
    if mode == "off" or not cards:
        by_default = str(variables["mode"]).strip().lower() == "auto"
        fanless = [label(card) for card in cards if by_default and (card.get("thermal") or {}).get("passive")]
        return CoolingPlan(wanted=False, unguarded=fanless)
    found, declared = gpu.get("cooling") or Cooling(), Declared(variables["cards"], cards)
    stored, planned = found.get("settings", {}), dict[str, CardSettings]()
    with all_errors() as check:
        for card in cards:
            uuid = card.get("uuid") or ""
            with check():
                planned[uuid] = plan_card(card, declared.options(card), where_of(card), stored.get(uuid))
        metrics = metrics_address(variables["metrics"])
    if any(card["state"] != "ok" or not card.get("uuid") for card in cards):
        return CoolingPlan(wanted=True)
    return CoolingPlan(
        wanted=True,
        config={
            "format": records.COOLING_CONFIG.format,
            "mode": mode,
            "metrics": metrics,
            "cards": planned,
            "ignored": _ignored(gpu, variables["ignored_cards"], found.get("ignored", [])),
        },
        restores_cards=found.get("mode") == "control" and (mode != "control" or bool(set(stored) - set(planned))),
        uncapped=[card["label"] for card in planned.values() if mode == "observe" and card["fixed_cap"]],
        unmatched=Declared(variables["cards"], gpu["cards"]).unmatched(),
    )


def _ignored(gpu: Facts, selectors: object, stored: Sequence[str]) -> list[str]:
    """Return the UUIDs of the ignored cards. One that a virtual machine has now tells none, and keeps its place."""
    kept, present = not_ignored(gpu["cards"], selectors), {card.get("uuid") for card in gpu["cards"]}
    ignored = {uuid for card in gpu["cards"] if card not in kept and (uuid := card.get("uuid"))}
    return sorted(ignored | {uuid for uuid in stored if None in present and uuid not in present})


def plan_card(
    card: Card, options: Mapping[str, object], where: str, stored: CardSettings | None = None
) -> CardSettings:
    def number(key: str, default: float, low: float, high: float) -> int:
        return as_int(options[key], f"{where}: {key}", round(low), round(high)) if key in options else round(default)

    thermal = card["thermal"]
    profile = str(options.get("profile", "passive" if thermal.get("passive") else "open_air")).strip().replace("-", "_")
    if profile not in PROFILES:
        raise FleetError(f"{where}: profile must be one of {', '.join(PROFILES)}, not '{profile}'.")
    chilled, passive = profile == "chilled", bool(thermal.get("passive")) or profile == "passive"
    laptop = regulates_itself(card.get("name"), thermal)
    core = thresholds_of(card.get("name"), {**thermal, "passive": passive}, stored["ceiling"] if stored else None)
    target = number("target_celsius", core.highest_target - PROFILES[profile], 40, core.highest_target)
    memory: Limits | None = None
    if thermal.get("memory_celsius") and (limit := thermal.get("memory_limit_celsius")):
        memory_target = number("memory_target_celsius", limit - 12, 40, limit - 10)
        memory = {"target": memory_target, "drain": limit - 6, "stop": limit - 3}
    watts, lowest, default = None, thermal.get("min_power_limit_watts"), thermal.get("default_power_limit_watts")
    # The owner may have capped the card by hand, for the power supply's sake. Later readings are the governor's own.
    own = (stored["own_watts"] if stored else None) or thermal.get("power_limit_watts") or default
    if lowest and default and (not laptop or "power_limit_watts" in options):
        watts = [
            lowest,
            number("power_limit_watts", own or default, lowest, thermal.get("max_power_limit_watts") or default),
        ]
    elif "power_limit_watts" in options and card.get("state") == "ok":
        raise FleetError(f"{where}: this card reports no range for its power limit. Remove power_limit_watts.")
    clock = number("clock_limit_mhz", 0, 300, 4000) or None
    lower_clock = as_bool(options.get("lower_clock", False), f"{where}: lower_clock")
    if (clock or lower_clock) and not takes_clock_ceiling(card):
        raise FleetError(f"{where}: cards before Volta take no clock ceiling. Remove clock_limit_mhz and lower_clock.")
    return {
        "label": label(card),
        "passive": passive,
        "core": {"target": target, "drain": core.drain, "stop": core.stop},
        "memory": memory,
        "watts": watts,
        "own_watts": own,
        "fixed_cap": "power_limit_watts" in options,
        "steered_unused": passive or chilled or lower_clock or bool(_ASKS_FOR_A_TARGET & options.keys()),
        "ceiling": core.ceiling,
        "needs_case_fan": passive and not has_airflow(options),
        "fans": as_bool(options.get("fans", False), f"{where}: fans"),
        "case_fans": [_case_fan(fan, f"{where}: case_fans") for fan in as_list(options.get("case_fans"))],
        "rest_seconds": as_timeout(options.get("rest_seconds", 120), f"{where}: rest_seconds", 1, 1800),
        "drain_seconds": as_timeout(options.get("drain_seconds", 120), f"{where}: drain_seconds", 1, 3600),
        "intake_celsius": number("intake_celsius", 16, 0, 40) if chilled else None,
        "dew_point_celsius": number("dew_point_celsius", 15, 0, 35) if chilled else None,
        "regulates_itself": laptop,
        "cool_core_celsius": core.cool_core,
        "clock_limit_mhz": clock,
        "lower_clock": lower_clock,
        "low_power_idle": as_bool(options.get("low_power_idle", False), f"{where}: low_power_idle"),
    }


def _case_fan(value: object, where: str) -> CaseFan:
    fan = as_mapping(value, where, ("chip", "pwm"))
    pwm = as_int(str(fan.get("pwm")).strip().removeprefix("pwm"), f"{where}.pwm", 1, 99)
    return {"chip": as_line(fan.get("chip"), f"{where}.chip"), "pwm": pwm}


def metrics_address(value: object) -> MetricsAddress | None:
    if value in (None, False, ""):
        return None
    host, __, port = str(value).strip().rpartition(":")
    try:
        address = ipaddress.ip_address(host.strip("[]").replace("localhost", "") or "127.0.0.1")
    except ValueError:
        raise FleetError(f"gpu_cooling_metrics must be a port, or an IP address and a port, not '{value}'.") from None
    return {"host": str(address), "port": as_int(port, "gpu_cooling_metrics: the port", 1, 65535)}
