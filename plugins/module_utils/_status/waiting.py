"""What waits, as far as the host shows it. What the inventory would change is the plan's subject."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._core import paths, records
from .._deployed.layout import WORKERS, Layout
from .._deployed.record import Deployed
from .._driver import waiting as driver_waiting
from .._driver.survey import survey
from .._gateway.control import RENEWAL, certificate_warning
from .._gateway.layout import CERTIFICATE, REPLICAS, GatewayLayout
from .._gpu.selection import own_cards
from .._llama.options import Task
from .._llama.tuning_results import changes, conditions, read_result
from .._model.facts import Card, Facts
from .._model.model import Model, ModelFile
from .._model.server import Device, Server, label_of
from .._remote.certificates import Keys, is_valid_for
from .._unlock import outcome as unlock_outcome
from .status_types import Due

# The others are the inventory's options and variables, which the host stores only mixed with its own.
_SHOWN_BY_THE_HOST = ("cards", "links", "build", "model")
_WARNING_DAYS = 90


def of_cards(root: Path, gpu: Facts, ignored_cards: object) -> Iterator[Due]:
    if not (cards := own_cards(gpu, ignored_cards)):
        return
    found = survey(root, gpu)
    by_dkms = any(entry["module"].startswith("nvidia") for entry in gpu["driver"]["dkms"] or [])
    entries = [] if found.taken_by_cmp90hx else driver_waiting.reasons(gpu, cards, found, by_dkms)
    configured = gpu["unlock"]["configured"]
    # To any other user, boot files that are closed look like ones without the setting.
    if configured or os.geteuid() == 0:
        unlock = unlock_outcome.waiting(gpu, configured.split(",") if configured else [])
        entries += [entry for entry in unlock if entry["reboot"]]
    for entry in entries:
        yield Due(kind="reboot" if entry["reboot"] else "console", why=entry["why"], fix=entry["fix"])


def of_instances(layout: Layout, cards: Sequence[Card], tuning: Path = paths.TUNING) -> Iterator[Due]:
    for name, deployed in layout.read_all().items():
        if (process := layout.running(name)) and process.stamp != deployed.stamp:
            yield Due(kind="restart", why=f"'{name}' still runs with its earlier settings.", fix="Run `make up`.")
        needed = (
            deployed.settings.binary,
            *(file for one in deployed.members.values() for file in one.settings.files.values()),
        )
        if gone := [path for path in needed if not Path(path).exists()]:
            why = f"'{name}' cannot start again without {' and '.join(gone)}."
            yield Due(kind="files", why=why, fix="Run `make up`, or put back a file of your own.")
            continue
        for key, member in () if deployed.remote else deployed.members.items():
            if stale := _stale_tuning(label := label_of(name, key), member, cards, tuning):
                why = f"The tuning of '{label}' is stale: its {' and '.join(stale)} changed."
                fix = "Run `make tune` again, or add ARGS='-e llama_tune_state=absent' to forget it."
                yield Due(kind="tuning", why=why, fix=fix)


def _stale_tuning(name: str, deployed: Deployed, cards: Sequence[Card], folder: Path) -> list[str]:
    settings = deployed.settings
    if settings.task is not Task.GENERATE or not (result := read_result(name, folder)):
        return []
    model = Model(settings.alias, {key: ModelFile(key, "path", path, path) for key, path in settings.files.items()})
    server = Server("", name, deployed.client.endpoint, [Device("", uuid) for uuid in deployed.launch.cards], model)
    now = conditions(server, Path(settings.binary), cards)
    return [key for key in changes(result["conditions"], now) if key in _SHOWN_BY_THE_HOST]


def of_tunnel(layout: Layout) -> Iterator[Due]:
    used = {"head": any(one.remote for one in layout.read_all().values()), "worker": bool(WORKERS.names())}
    for end in (end for end in used if used[end]):
        if os.access(file := Keys(paths.TUNNEL_KEYS).identity(end), os.R_OK) and not is_valid_for(file, _WARNING_DAYS):
            why = f"The tunnel's certificate for {end}s is damaged, has ended, or ends within {_WARNING_DAYS} days."
            yield Due(kind="certificate", why=why, fix="Run `make up`, which renews it and restarts nothing.")


def of_gateway(layout: GatewayLayout, patience: float) -> Iterator[Due]:
    if os.access(layout.config / CERTIFICATE, os.F_OK) and (ending := certificate_warning(layout, patience)):
        yield Due(kind="gateway_certificate", why=ending, fix=RENEWAL)
    for host in (records.GATEWAY_REPLICAS.read(layout.config / REPLICAS) or {}).get("behind", []):
        why = f"The gateway keeps its earlier routes to {host}, whose servers are not yet as the inventory says."
        yield Due(kind="routes", why=why, fix=f"Run `make up` on both {host} and this host.")
