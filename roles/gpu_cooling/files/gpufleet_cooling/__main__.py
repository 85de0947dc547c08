"""gpufleet-cooling [status [--json] | run | gate INSTANCE | fail-safe | restore]"""

from __future__ import annotations

import json
import os
import signal
import socket
import sys
import time
from functools import partial

from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.levels import is_running

from . import metrics, servers
from .fail_safe import fail_safe
from .files import Files
from .governor import Governor
from .nvml import Cards

_SECONDS, _IDLE_SECONDS = 1, 4

say = partial(print, flush=True)


def _notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(message.encode(), address.replace("@", "\0", 1) if address[0] == "@" else address)


def run(files: Files) -> None:
    governor = Governor(files, Cards(), say)
    address = governor.config.get("metrics")
    last, report = time.monotonic(), governor.turn(_SECONDS)
    if address:
        try:
            metrics.serve(address["host"], address["port"], lambda: report)
        except OSError as error:
            say(f"No metrics, since {address['host']}:{address['port']} cannot be had: {error.strerror}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        while True:
            _notify("READY=1\nWATCHDOG=1")
            governor.wait(_IDLE_SECONDS if governor.is_idle else _SECONDS)
            seconds, last = time.monotonic() - last, time.monotonic()
            report = governor.turn(seconds)
    finally:
        # After a driver update this session is the last that can reach the cards. No new process can.
        governor.restore_cards()


def gate(files: Files, instance: str) -> int:
    """As an ExecCondition, 1 skips the start without a failure."""
    config = files.config()
    if not (why := servers.objection(config, files.state(), files.cards_of(instance, config))):
        (files.stopped_servers / instance).unlink(missing_ok=True)
        return 0
    servers.mark_for_start(files, instance)
    say(f"Not started, since {why}. The governor starts it when that is over.")
    return 1


def status(files: Files, as_json: bool) -> int:
    state = files.state() or {}
    if not is_running(state):
        say("The governor is not running: see `journalctl -u gpufleet-cooling`.")
        return 1
    say(json.dumps(state, indent=2) if as_json else metrics.as_table(state))
    return 0


def main() -> int:
    files, words = Files(), sys.argv[1:] or ["status"]
    if words in (["status"], ["status", "--json"]):
        return status(files, "--json" in words)
    if len(words) == 2 and words[0] == "gate":
        return gate(files, words[1])
    if words in (["fail-safe"], ["restore"]):
        fail_safe(files, Cards, say, restore_power=words != ["fail-safe"])
    elif words == ["run"]:
        run(files)
    else:
        raise SystemExit(__doc__)
    return 0


if __name__ == "__main__":
    sys.exit(main())
