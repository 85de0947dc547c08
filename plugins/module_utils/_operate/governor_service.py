"""Have the governor run on its present files, and prove that it reads the cards."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from .._cooling.compare import reason_to_start
from .._cooling.state import read_installation, read_state, unreadable_cards
from .._core import paths
from .._core.errors import FleetError
from .._core.process import last_lines, run
from .._deployed.drain import await_return, drained
from .._deployed.layout import STANDARD
from .._model.governor_facts import Cooling
from .._model.server import START_SECONDS
from .._remote.workers import on_cards, released

_UNIT = paths.COOLING_UNIT.name


def _systemctl(*words: str) -> None:
    result = run(["systemctl", *words, _UNIT], 300)
    if not result.ok:
        log = run(["journalctl", "--output=cat", "--lines=12", f"--unit={_UNIT}"], 30).output
        raise FleetError(f"systemctl {' '.join(words)} {_UNIT} failed:\n{last_lines(log or result.output, 6)}")


def _await_servers() -> Cooling | None:
    """Wait for the servers that the restart has stopped, and that the governor now starts again."""
    deadline = time.monotonic() + 90
    while (state := read_state(Path("/"))) and time.monotonic() < deadline:
        if not any(state["instances"].get(name) in ("serving", "down") for name in state["held"]):
            break
        time.sleep(0.5)
    return state


def _passive_cards(state: Cooling | None) -> set[str]:
    return {uuid for uuid, card in state["settings"].items() if card["passive"]} if state else set()


def _running_on(passive: set[str]) -> list[str]:
    cards = {name: stored.launch.cards for name, stored in STANDARD.read_all().items()}
    return [name for name, uuids in cards.items() if passive.intersection(uuids) and STANDARD.running(name)]


def ensure_service(drain_timeout: int, check_mode: bool) -> dict[str, Any]:
    state = read_state(Path("/"))
    due = bool(reason_to_start(bool(state and state["running"]), read_installation(Path("/"))))
    warnings: list[str] = []
    if due and not check_mode:
        _systemctl("enable")  # also reloads the unit files
        # While no governor runs, nothing serves on a card without a fan.
        names, lent = _running_on(_passive_cards(state)), on_cards(_passive_cards(state))
        with (
            released(lent, drain_timeout, START_SECONDS + drain_timeout) as cut,
            drained(STANDARD, names, drain_timeout, START_SECONDS) as warnings,
        ):
            warnings.extend(cut)
            _systemctl("restart")
            state = _await_servers()
            await_return(STANDARD, [name for name in names if STANDARD.running(name)], START_SECONDS)
    if check_mode or not state:
        return {"changed": due, "state": state}
    if unreadable := unreadable_cards(state):
        raise FleetError(
            f"The governor cannot read the temperature of {', '.join(unreadable)}, and so keeps its servers stopped. "
            "Check `nvidia-smi`. To serve unguarded, set gpu_cooling_mode: off."
        )
    return {"changed": due, "state": state, "warnings": warnings}
