"""What is done whenever the governor is gone."""

from __future__ import annotations

from collections.abc import Callable

from . import case_fans, servers
from .controls import ClockCeiling, Fans, PerformanceState, PowerLimit
from .files import Files
from .nvml import Cards


def fail_safe(files: Files, nvml: Callable[[], Cards], log: Callable[[str], None], restore_power: bool = False) -> None:
    """What needs no driver comes first, since a hung driver may be the cause."""
    config, state = files.config_in_use(), files.state()
    cards = config["cards"] if config.get("mode") == "control" else {}
    for fan in (fan for card in cards.values() for fan in card["case_fans"]):
        case_fans.set_speed(files.root, fan, 100)
    if state:
        state["running"] = False
        files.publish(state)
    for name, uuids in files.instances(config).items():
        if not restore_power and servers.objection(config, state, uuids):
            servers.stop(files, name)
    session = nvml()
    for uuid, card in cards.items():
        last = (state or {}).get("cards", {}).get(uuid)
        # A lock that the owner has set by hand stays. Tuning can have set one on any card.
        locked = card.get("clock_limit_mhz") or card.get("lower_clock") or not last or last.get("clock_limit_mhz")
        used = {Fans: card["fans"], PerformanceState: card.get("low_power_idle")}
        restored = [kind(session, uuid, card).restore() for kind, is_used in used.items() if is_used]
        if not all(restored):
            log(f"{card['label']}: cannot be reached. A fan speed or idle state that was set stays until a reboot")
        if locked:
            ClockCeiling(session, uuid, card).restore()
        # A hot card keeps the limit that it was given. Any other goes on serving at its fixed cap.
        if card["watts"] and restore_power:
            PowerLimit(session, uuid, card).restore()
        elif card["watts"] and last and last["level"] in ("normal", "fans"):
            PowerLimit(session, uuid, card).set(card["watts"][1])
