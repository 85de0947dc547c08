"""Probe the chosen cards one at a time, each in a child process that may crash or hang on its own."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from .._core.errors import FleetError
from .._facts.gather import Gatherer
from .._gpu.link import describe_link, read_hops
from .._gpu.selection import pick
from .._model.card_parts import Link, Probe
from .._model.facts import Card
from .judge import judge, reason_to_skip, unlock_after
from .measure import measure

_SECONDS_PER_CARD = 60


def in_child(work: Callable[[], Probe], timeout: float) -> Probe | str:
    """The result, or why there is none."""
    with tempfile.TemporaryFile() as answer:
        if (child := os.fork()) == 0:
            try:
                # A child that is stuck in the driver must not hold Ansible's connection open.
                for stream in (0, 1, 2):
                    os.dup2(os.open(os.devnull, os.O_RDWR), stream)
                try:
                    result: Probe | str = work()
                except Exception as error:
                    result = str(error)
                os.write(answer.fileno(), json.dumps(result).encode())
            finally:
                os._exit(0)
        deadline = time.monotonic() + timeout
        while not os.waitpid(child, os.WNOHANG)[0]:
            if time.monotonic() > deadline:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
                return f"the card gave no result in {timeout:.0f} s"
            time.sleep(0.05)
        answer.seek(0)
        return json.loads(text) if (text := answer.read()) else "the driver's library crashed"


def probe(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if not 0 <= params["warm_up"] <= 30:
        raise FleetError("warm_up must be from 0 to 30 seconds.")
    gatherer = Gatherer.from_arguments(params)
    facts = gatherer.gather()
    everything = [str(selector).lower() for selector in params["cards"]] in ([], ["all"])
    chosen = facts["cards"] if everything else pick(facts["cards"], params["cards"], "cards")
    for card in [card for card in facts["cards"] if card in chosen]:
        card["probe"] = {
            "address": card["address"],
            "name": card["name"],
            **_probe_card(card, gatherer, params["force"], params["warm_up"], check_mode),
        }
    results = [card["probe"] for card in facts["cards"] if "probe" in card]
    return {"cards": results, "ansible_facts": {"gpu": facts}, "warnings": gatherer.warnings}


def _probe_card(card: Card, gatherer: Gatherer, force: bool, warm_up: float, check_mode: bool) -> Probe:
    reason = "check mode puts no load on a card" if check_mode else reason_to_skip(card, force)
    if reason:
        return {"measured": False, "verdict": "undecided", "reason": reason}
    measured = in_child(partial(measure, card, gatherer.root, warm_up), _SECONDS_PER_CARD)
    if isinstance(measured, str):
        gatherer.warnings.append(f"{card['address']} could not be measured: {measured}.")
        return {"measured": False, "verdict": "undecided", "reason": measured}
    disturbed = (card["activity"]["utilization_percent"] or 0) >= 10
    result = judge(card, measured, disturbed)
    card["unlock"] = unlock_after(card["unlock"], result["verdict"])
    if generation := result["link"]["generation"]:
        # In a VM sysfs may show a made-up link, and a copy cannot be faster than the real one.
        loaded: Link = {**card["link"], "generation": max(generation, result["link"]["generation_at_least"] or 0)}
        card["link"] = describe_link(
            read_hops(gatherer.root, card["address"]), loaded, True, card["link"]["expected"] or {}
        )
        if card["unlock"].get("tool") == "cmp90hx":
            card["unlock"]["gen2"] = (result["link"]["generation_at_least"] or 0) >= 2
    return {"measured": True, "reason": "other work shared the card" if disturbed else None, **result}
