"""Become an instance's llama-server."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import NoReturn

from ansible_collections.gpufleet.lab.plugins.module_utils._deployed import conversations
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Deployed

from . import status_port
from .rpc.ends import run_head
from .shelf import write_presets
from .unit import Unit


def _wait_while_paused(unit: Unit, stored: Deployed) -> None:
    print("Paused.", flush=True)
    unit.note(waiting := unit.layout.waiting_file(unit.name))
    status_port.answer_while_paused(unit, stored)
    waiting.unlink()
    # The checks that systemd makes before a start, of the cards and of their heat, are as old as the pause.
    if "INVOCATION_ID" in os.environ:
        print("The pause is over. Ending, so that systemd starts the server.", flush=True)
        sys.exit(os.EX_TEMPFAIL)


def serve(unit: Unit) -> NoReturn:
    stored = unit.deployed()
    launch, router = stored.launch, stored.router
    # Without systemd, the folder outlasts the last process.
    unit.layout.rpc_file(unit.name).unlink(missing_ok=True)
    # Also with no limit, so that turning it off removes the users' text.
    conversations.sweep(unit.cache / conversations.FOLDER, stored.conversation_bytes)
    if unit.is_paused(launch.cards):
        _wait_while_paused(unit, stored)
    cache = str(unit.cache)
    argv, environment = list(launch.argv), {"HOME": cache, "LLAMA_CACHE": cache, **launch.environment}
    if stored.conversation_bytes:
        os.umask(0o077)
        environment |= conversations.variables(unit.cache / conversations.FOLDER, stored.conversation_bytes)
    if key_file := launch.api_key_file:
        # Given a file without keys, llama-server would answer everyone.
        if not any(line.strip() and not line.startswith("#") for line in Path(key_file).read_text().splitlines()):
            sys.exit(f"{key_file} holds no key. Refusing to serve without authentication.")
        if router:
            # The models' own ports take a key only from the environment.
            environment["LLAMA_ARG_API_KEY_FILE"] = key_file
        else:
            argv += ["--api-key-file", key_file]
    if router:
        argv += ["--models-preset", str(write_presets(unit, router))]

    status_port.answer_in_child(unit, stored)
    unit.note_server(stored, os.getpid())
    if stored.remote:
        run_head(unit, stored, argv, environment)
    os.execve(argv[0], argv, environment)
