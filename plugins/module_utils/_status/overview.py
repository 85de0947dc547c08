"""The services that are set up on a host, for the playbooks that act on them by name. Changes nothing."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from .._core import paths
from .._deployed.last_change import read_last_change
from .._deployed.layout import STANDARD, WORKERS
from .._deployed.pauses import read_pauses
from .._deployed.services import Services
from .._gateway.layout import CONFIG
from .._gateway.service import service_of
from .._host.supervisor import Service, Systemd
from .._host.system import read_host
from .._model.server import label_of
from .._remote.network import link_mbit
from .._remote.workers import read_workers
from . import gateway


class Overview(TypedDict):
    instances: list[str]
    services: list[str]  # the instances, the gateway and the governor
    models: dict[str, str]  # the shelf of each model, by any of its names
    lent_cards: list[str]
    paused_cards: list[str]
    last_run: str  # that changed the instances; empty if none has
    can_roll_back: bool
    link_mbit: int | None


def services_here() -> list[tuple[str, Service]]:
    """Not a mapping, since an instance may be called gateway too, and its workers go by its name."""
    instances = Services(STANDARD, read_host(Path("/"))["systemd"], sys.executable)
    found = [(name, instances.of(name)) for name in STANDARD.names()]
    found += [(worker.instance, replace(instances, layout=WORKERS).of(name)) for name, worker in read_workers().items()]
    if (gateway.STANDARD.config / CONFIG).exists():
        found.append(("gateway", service_of(gateway.STANDARD)))
    if paths.COOLING_UNIT.exists():
        found.append(("governor", Systemd(paths.COOLING_UNIT)))
    return found


def models_here() -> dict[tuple[str, str], list[str]]:
    """Return all that each shelved model may be called, by its instance and its name on the shelf."""
    return {
        (name, key): [key, *model.settings.names, label_of(name, key)]
        for name, one in STANDARD.read_all().items()
        for key, model in one.shelved.items()
    }


def read_overview() -> Overview:
    last = read_last_change(STANDARD)
    return Overview(
        instances=STANDARD.names(),
        services=[name for name, __ in services_here()],
        models={name: instance for (instance, __), names in models_here().items() for name in names},
        lent_cards=sorted({uuid for worker in read_workers().values() for uuid in worker.cards}),
        paused_cards=list(read_pauses(STANDARD).cards),
        last_run=last.run if last else "",
        can_roll_back=bool(last and last.before),
        link_mbit=link_mbit(),
    )
