"""Start one llama-server instance from its stored record.

    launcher.py wait RECORD     as root, before the server: wait for its cards, model files and address
    launcher.py serve RECORD    as the service's user: become llama-server, beside a child that answers the status port
                                and keeps any shelf; while the instance is paused, wait instead
    launcher.py ask RECORD      print what the workers of an instance with remote cards answer

An instance with remote cards, and each of its workers, keeps this process as the parent of llama.cpp's.

Users' text reaches the server through the record and exec, so no shell or unit file ever parses it.
"""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import STANDARD

# All of it is imported now, since a run may replace the program's file while this process lives.
from . import devices, server
from .rpc import ends
from .unit import Unit


def wait(unit: Unit) -> None:
    # A worker goes on after a pause without a new start, so it waits for its card even then.
    if unit.is_worker:
        devices.await_parts([], "127.0.0.1", unit.worker().cards)
    elif not unit.is_paused((stored := unit.deployed()).launch.cards):
        # A shelf needs a model's files only to load it, and one that is missing must not keep the others down.
        devices.await_parts([] if stored.router else stored.launch.files, stored.launch.host, stored.launch.cards)


def serve(unit: Unit) -> None:
    (ends.run_worker if unit.is_worker else server.serve)(unit)


def main() -> None:
    commands = {"wait": wait, "serve": serve, "ask": ends.ask_workers}
    if len(sys.argv) != 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    record, runtime = Path(sys.argv[2]), os.environ.get("RUNTIME_DIRECTORY")
    layout = replace(STANDARD, config_dir=record.parent, run_dir=Path(runtime).parent if runtime else STANDARD.run_dir)
    try:
        commands[sys.argv[1]](Unit(layout, record.stem))
    except FleetError as error:
        sys.exit(str(error))
