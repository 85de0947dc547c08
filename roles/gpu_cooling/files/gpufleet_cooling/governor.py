"""One turn of the governor: read each card, ask the law, act, and say what has changed."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Mapping

from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.levels import effect_on_server
from ansible_collections.gpufleet.lab.plugins.module_utils._model.governor_facts import (
    CardSettings,
    GovernedCard,
    GovernorState,
)

from . import case_fans, law, servers
from .files import Files
from .nvml import Cards

# A card that has refused a setting is asked again after this long.
_RETRY_SECONDS = 600


def read_settings(card: CardSettings, control: bool) -> law.Settings:
    return law.Settings(
        core=law.Thresholds(**card["core"]),
        memory=law.Thresholds(**card["memory"]) if card["memory"] else None,
        watts=(card["watts"][0], card["watts"][1]) if control and card["watts"] else None,
        fans=control and bool(card["fans"] or card["case_fans"]),
        rest_seconds=card["rest_seconds"],
        drain_seconds=card["drain_seconds"],
        intake_celsius=card["intake_celsius"],
        dew_point_celsius=card["dew_point_celsius"],
    )


@dataclasses.dataclass
class Card:
    config: CardSettings
    settings: law.Settings
    state: law.State
    reading: law.Reading = dataclasses.field(default_factory=law.Reading)
    power_limit: float | None = None
    fans_set: int | None = None
    own_fan_percent: int = 0
    refused: dict[str, float] = dataclasses.field(default_factory=dict)  # a setting: seconds since

    @property
    def level(self) -> str:
        return "stop" if self.config["needs_case_fan"] and "case_fan" in self.refused else self.state.level

    @property
    def stop(self) -> dict[str, float] | None:
        for_heat = self.state.level == "stop" and not self.state.by_blindness
        return {"rest": self.state.rest, "at_level": self.state.at_level} if for_heat else None

    @property
    def alerts(self) -> list[str]:
        return [*self.state.alerts, *(f"{setting}_refused" for setting in self.refused)]

    def report(self) -> GovernedCard:
        return {
            "label": self.config["label"],
            "level": self.level,
            "stop": self.stop,
            "alerts": self.alerts,
            "target_celsius": self.settings.core.target,
            "power_limit_watts": self.power_limit,
            "fan_percent": self.fans_set or self.state.fan_percent,
            "celsius": self.reading.celsius,
            "memory_celsius": self.reading.memory_celsius,
            "watts": self.reading.watts,
            "throttled": self.reading.throttled,
            "busy": self.reading.busy,
        }


class Governor:
    def __init__(self, files: Files, nvml: Cards, log: Callable[[str], None]) -> None:
        self._files, self._nvml, self._log = files, nvml, log
        config, earlier = files.config(), files.state().get("cards", {})
        files.note_start(config)
        self._mode, self._said = config["mode"], dict[str, object]()
        self._instances: dict[str, list[str]] = {}
        self.cards: dict[str, Card] = {}
        for uuid, card in config["cards"].items():
            # A restart of the governor must not release a card that has yet to cool.
            stop = earlier.get(uuid, {}).get("stop")
            state = (
                law.State("stop", since_stop=0.0, rest=stop["rest"], at_level=stop["at_level"]) if stop else law.State()
            )
            self.cards[uuid] = Card(card, read_settings(card, self._mode == "control"), state)

    @property
    def is_idle(self) -> bool:
        at_work = any(card.reading.busy or card.fans_set for card in self.cards.values())
        return not (at_work or any(cards and self._files.is_running(name) for name, cards in self._instances.items()))

    def turn(self, seconds: float) -> GovernorState:
        for uuid, card in self.cards.items():
            card.reading = self._nvml.read(uuid, memory=card.settings.memory is not None)
            card.refused = {name: age + seconds for name, age in card.refused.items() if age < _RETRY_SECONDS}
            settings = dataclasses.replace(card.settings, watts=None) if "power" in card.refused else card.settings
            card.state = law.step(settings, card.state, card.reading, seconds)
            self._set_power(uuid, card)
            self._set_fans(uuid, card)
        self._set_case_fans()
        self._instances = self._files.instances()
        report = self._report()
        for uuid, card in self.cards.items():
            self._tell(uuid, card)
        # The gate reads what is published, so that comes before any start.
        self._files.publish(report)
        self._act_on_instances(report["instances"])
        if self.is_idle or all(card.reading.celsius is None for card in self.cards.values()):
            self._nvml.release()
        return report

    def give_fans_back(self) -> None:
        for uuid in (uuid for uuid, card in self.cards.items() if card.fans_set):
            self._nvml.set_fans(uuid, None)

    def _set_power(self, uuid: str, card: Card) -> None:
        # Read on every turn, since a reload of the driver resets it.
        card.power_limit, cap = self._nvml.power_limit(uuid), card.state.cap
        if cap is None or card.power_limit is None or not card.settings.watts:
            return
        if abs(cap - card.power_limit) >= (1 if cap in card.settings.watts else 2):
            if self._nvml.set_power_limit(uuid, wanted := cap if cap in card.settings.watts else int(cap)):
                card.power_limit = wanted
            elif card.reading.celsius is not None:
                card.refused["power"] = 0

    def _set_fans(self, uuid: str, card: Card) -> None:
        if not (card.settings.fans and card.config["fans"]) or "fans" in card.refused:
            return
        if (percent := card.state.fan_percent) is not None:
            if card.fans_set is None:
                card.own_fan_percent = self._nvml.fan_percent(uuid)
            # Never slower than the card had them when they were taken.
            percent = min(max(percent, card.own_fan_percent), 100)
        if percent != card.fans_set or (percent and percent != self._nvml.fan_target(uuid)):
            card.fans_set = percent
            if not self._nvml.set_fans(uuid, percent):
                self._nvml.set_fans(uuid, None)
                card.fans_set = None
                card.refused.update({} if card.reading.celsius is None else {"fans": 0})

    def _set_case_fans(self) -> None:
        """A fan that cools several cards follows the hottest."""
        cards = [card for card in self.cards.values() if card.settings.fans]
        for fan in {(fan["chip"], fan["pwm"]): fan for card in cards for fan in card.config["case_fans"]}.values():
            cooled = [card for card in cards if fan in card.config["case_fans"]]
            percent = max(card.state.fan_percent or law.SLOWEST_FAN for card in cooled)
            works = case_fans.set_speed(self._files.root, fan, percent)
            for card in cooled:
                card.refused.update({} if works else {"case_fan": _RETRY_SECONDS})

    def _report(self) -> GovernorState:
        cards = {uuid: card.report() for uuid, card in self.cards.items()}
        instances = {
            name: effect_on_server(cards, uuids) or ("serving" if self._files.is_running(name) else "down")
            for name, uuids in self._instances.items()
        }
        return {
            "running": True,
            "monotonic": time.monotonic(),
            "mode": self._mode,
            "cards": cards,
            "instances": instances,
        }

    def _act_on_instances(self, wanted: Mapping[str, str]) -> None:
        """Asked again on each turn, until it is so. The gate removes the mark, as the instance starts."""
        for name, state in wanted.items():
            marked = (self._files.stopped_servers / name).exists()
            if state == "stopped" or (marked and state == "serving"):
                servers.stop(self._files, name)
            elif marked and state == "down":
                servers.start(name)
            if self._said.setdefault(name, state) != state:
                self._said[name] = state
                self._log(f"instance {name}: {state}")

    def _tell(self, uuid: str, card: Card) -> None:
        if self._said.get(uuid) != (now := (card.level, card.alerts)):
            self._said[uuid] = now
            figures = f"{card.reading.celsius} C, limit {card.power_limit} W"
            self._log(f"{card.config['label']}: {', '.join([card.level, *card.alerts])} ({figures})")


def fail_safe(files: Files, nvml: Callable[[], Cards], log: Callable[[str], None], restore_power: bool = False) -> None:
    """For whenever the governor is gone. What needs no driver comes first, since a hung driver may be the cause."""
    config, last = files.config_in_use(), files.state().get("cards", {})
    cards, control = config.get("cards", {}), config.get("mode") == "control"
    for fan in (fan for card in cards.values() for fan in card["case_fans"] if control):
        case_fans.set_speed(files.root, fan, 100)
    files.publish({**files.state(), "running": False})
    for name, uuids in files.instances().items():
        if not restore_power and any(cards[uuid]["passive"] for uuid in uuids if uuid in cards):
            servers.stop(files, name)
    session = nvml()
    for uuid, card in cards.items() if control else ():
        if card["fans"] and not session.set_fans(uuid, None):
            log(f"{card['label']}: cannot be reached. Any fan speed that was set stays until a reboot")
        # A hot card keeps the limit that it was given. Any other goes on serving at its fixed cap.
        if card["watts"] and (restore_power or last.get(uuid, {}).get("level") in ("normal", "fans")):
            session.set_power_limit(uuid, (restore_power and card["own_watts"]) or card["watts"][1])
