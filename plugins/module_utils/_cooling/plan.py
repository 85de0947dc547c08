"""From the cards' own limits and the role's variables to the governor's configuration. No I/O."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from .._core import records
from .._core.errors import FleetError
from .._core.inputs import as_bool, as_int, as_line, as_list, as_mapping
from .._core.versions import parse_pair
from .._gpu.selection import is_index, label, matches, own_cards
from .._gpu.thermal import regulates_itself, too_hot_celsius
from .._model.facts import Card, Facts
from .._model.governor_facts import CardSettings, CaseFan, Cooling, GovernorConfig, Limits, MetricsAddress

MODES = ("auto", "control", "observe", "off")
# How far below the card's ceiling each profile holds it. A healthy card with fans of its own stays below that unaided.
PROFILES = {"open_air": 10, "blower": 10, "passive": 17, "chilled": 27}
CARD_KEYS = (
    "profile", "airflow", "target_celsius", "memory_target_celsius", "power_limit_watts", "fans", "case_fans",
    "intake_celsius", "dew_point_celsius", "rest_seconds", "drain_seconds", "clock_limit_mhz", "lower_clock",
    "low_power_idle",
)  # fmt: skip
# For a card that tells no limit: the lowest that a desktop card is known to have.
_ASSUMED_CEILING = 83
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


def _fits(card: Card, selector: str) -> bool:
    return selector.strip().lower() == "all" or matches(card, selector)


def _has_airflow(options: Mapping[str, object]) -> bool:
    return str(options.get("airflow", "")).strip().lower() not in ("", "none", "no", "false")


def card_options(card: Card, declared: object) -> dict[str, object]:
    """Later entries override earlier ones."""
    options: dict[str, object] = {}
    for selector, value in as_mapping(declared, "gpu_cooling_cards").items():
        entry = as_mapping(value, f"gpu_cooling_cards.{selector}", CARD_KEYS)
        if is_index(selector):
            raise FleetError(f"gpu_cooling_cards: {selector} is an index. Give a card's UUID, PCI address or name.")
        if _fits(card, selector):
            options.update({key: item for key, item in entry.items() if item is not None})
    return options


def is_uncooled(card: Card, declared: object) -> bool:
    options = card_options(card, declared)
    return bool((card.get("thermal") or {}).get("passive") and not (_has_airflow(options) or options.get("case_fans")))


def refuse_uncooled(card: Card, declared: object, where: str) -> None:
    if is_uncooled(card, declared):
        raise FleetError(
            f"{where}: {label(card)} has no fan of its own, and overheats in minutes without forced air. Say how it "
            f'is cooled: gpu_cooling_cards: {{"{card["address"]}": {{airflow: a blower on a duct}}}}.'
        )


def takes_clock_ceiling(card: Card) -> bool:
    return (parse_pair(card.get("compute_capability")) or _FIRST_WITH_CLOCK_LOCKS) >= _FIRST_WITH_CLOCK_LOCKS


def plan_cooling(gpu: Facts, variables: CoolingVariables) -> CoolingPlan:
    mode, cards = read_mode(variables["mode"], gpu), own_cards(gpu, variables["ignored_cards"])
    if mode == "off" or not cards:
        return CoolingPlan(wanted=False)
    found = gpu.get("cooling") or Cooling()
    stored, planned = found.get("settings", {}), dict[str, CardSettings]()
    for card in cards:
        options, where = card_options(card, variables["cards"]), f"gpu_cooling_cards, for {label(card)}"
        uuid = card.get("uuid") or ""
        planned[uuid] = plan_card(card, options, where, stored.get(uuid))
    metrics = metrics_address(variables["metrics"])
    if any(card["state"] != "ok" or not card.get("uuid") for card in cards):
        return CoolingPlan(wanted=True)
    selectors = as_mapping(variables["cards"], "")
    return CoolingPlan(
        wanted=True,
        config={"format": records.COOLING_CONFIG.format, "mode": mode, "metrics": metrics, "cards": planned},
        restores_cards=found.get("mode") == "control" and (mode != "control" or bool(set(stored) - set(planned))),
        unmatched=[name for name in selectors if not any(_fits(card, name) for card in gpu["cards"])],
    )


def plan_card(
    card: Card, options: Mapping[str, object], where: str, stored: CardSettings | None = None
) -> CardSettings:
    def number(key: str, default: float, low: float, high: float) -> int:
        return as_int(options[key], f"{where}: {key}", round(low), round(high)) if key in options else round(default)

    thermal = card["thermal"]
    profile = str(options.get("profile", "passive" if thermal.get("passive") else "open_air")).strip().replace("-", "_")
    if profile not in PROFILES:
        raise FleetError(f"{where}: profile must be one of {', '.join(PROFILES)}, not '{profile}'.")
    laptop, slowdown = regulates_itself(card.get("name"), thermal), thermal.get("slowdown_celsius")
    limits = (too_hot_celsius(card.get("name"), thermal), None if laptop else slowdown and slowdown - 3)
    ceiling = min(filter(None, limits), default=_ASSUMED_CEILING)
    # A limit that is worked out from two rounded readings wanders by a degree.
    ceiling = stored["ceiling"] if stored and abs(stored["ceiling"] - ceiling) <= 3 else ceiling
    target = number("target_celsius", ceiling - PROFILES[profile], 40, ceiling - 10)
    # A laptop's shutdown may be so near its limit that the usual distances would reach below that.
    drain = max(ceiling - 6, (thermal.get("limit_celsius") or 0) + 2 if laptop else 0)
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
    chilled, passive = profile == "chilled", bool(thermal.get("passive")) or profile == "passive"
    clock = number("clock_limit_mhz", 0, 300, 4000) or None
    lower_clock = as_bool(options.get("lower_clock", False), f"{where}: lower_clock")
    if (clock or lower_clock) and not takes_clock_ceiling(card):
        raise FleetError(f"{where}: cards before Volta take no clock ceiling. Remove clock_limit_mhz and lower_clock.")
    # A card's own target may be below its limit. A limit that is worked out from headroom can be either.
    throttles_from = min(filter(None, (thermal.get("target_celsius"), ceiling, _ASSUMED_CEILING)))
    return {
        "label": label(card),
        "passive": passive,
        "core": {"target": target, "drain": drain, "stop": max(ceiling - 2, drain + 1)},
        "memory": memory,
        "watts": watts,
        "own_watts": own,
        "ceiling": ceiling,
        "needs_case_fan": passive and not _has_airflow(options),
        "fans": as_bool(options.get("fans", False), f"{where}: fans"),
        "case_fans": [_case_fan(fan, f"{where}: case_fans") for fan in as_list(options.get("case_fans"))],
        "rest_seconds": number("rest_seconds", 120, 1, 1800),
        "drain_seconds": number("drain_seconds", 120, 1, 3600),
        "intake_celsius": number("intake_celsius", 16, 0, 40) if chilled else None,
        "dew_point_celsius": number("dew_point_celsius", 15, 0, 35) if chilled else None,
        "regulates_itself": laptop,
        "cool_core_celsius": None if laptop else throttles_from - 5,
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
