"""Observe a whole host. Changes nothing."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from .._cooling.state import read_state
from .._deployed.layout import STANDARD, WORKERS
from .._deployed.services import Services
from .._facts.gather import Gatherer
from .._host.system import read_host
from .._model.facts import Facts
from .._model.governor_facts import Cooling
from . import gateway, waiting
from .asking import Question
from .cards import card_status
from .instances import read_instance
from .kills import with_kill
from .status_types import GovernorStatus, HostStatus
from .workers import read_worker_status

_ROOT = Path("/")
_SMI_SECONDS = 8


def read_status(question: Question, gpu: Facts | None) -> HostStatus:
    """`gpu` is for a caller that has just read the facts."""
    services, cooling = Services(STANDARD, read_host(_ROOT)["systemd"], sys.executable), read_state(_ROOT)
    names = sorted({*STANDARD.names(), *question.instances})
    # Side by side, so that all frozen services together cost one timeout.
    with ThreadPoolExecutor(len(names) + 1) as pool:
        instances = {name: pool.submit(read_instance, services, name, cooling, question) for name in names}
        of_gateway = pool.submit(gateway.read_gateway, gateway.STANDARD, question)
        gpu = gpu or Gatherer(timeout=_SMI_SECONDS).gather()
        due = [
            *waiting.of_cards(_ROOT, gpu, question.ignored_cards),
            *waiting.of_instances(STANDARD, gpu["cards"]),
            *waiting.of_tunnel(STANDARD),
            *waiting.of_gateway(gateway.STANDARD, question.patience),
        ]
    kills = gpu["host"].get("oom_kills") or []
    return HostStatus(
        state="reachable",
        reason=None,
        cards=[card_status(card, cooling) for card in gpu["cards"]],
        instances={name: with_kill(instance.result(), name, STANDARD, kills) for name, instance in instances.items()},
        workers={
            name: read_worker_status(replace(services, layout=WORKERS), name, cooling) for name in WORKERS.names()
        },
        governor=_governor(cooling) if cooling else None,
        gateway=of_gateway.result(),
        waiting=due,
    )


def _governor(cooling: Cooling) -> GovernorStatus:
    levels = {uuid: card["level"] for uuid, card in cooling["cards"].items()}
    return GovernorStatus(state="running" if cooling["running"] else "down", mode=cooling["mode"], levels=levels)
