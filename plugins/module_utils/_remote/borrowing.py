"""The head's side of remote cards: which workers it has, whether they suit it, and the wait for them at a start."""

from __future__ import annotations

import json
import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from .._build.source import by_commit
from .._core import paths, records
from .._core.errors import FleetError
from .._core.process import require, run
from .._deployed.layout import Layout, Supervised, start_time
from .._deployed.record import Deployed
from .._instances.loans import MOST_DEVICES, read_lenders
from .._llama.options import of_model
from .._model.remote import Lender
from .._model.server import Server
from .programs import source_of, worker_program

# The head asks again for a lost worker within 20 s.
_WAITING_SECONDS = 35
# By then it has heard of a pause that another host of this run is ending.
_NEWS_SECONDS = 5
_ADVICE = (
    "On that host, check the firewall, llama_server_worker_address, the clock, and `make logs NAME={name}`. "
    "If one of the hosts was set up anew, run `make up` on all of them together."
)


class WorkerRests(FleetError):
    """A worker is hot, paused or needed on its own host. Its head starts by itself afterwards."""


def with_known_workers(server: Server, stored: Deployed | None, head: Supervised | None) -> Server:
    """Give a head the workers that it had on hosts which the run leaves out. One that is off delays only this head."""

    def known(lender: Lender) -> Lender:
        if lender.in_run:
            return lender
        before = read_lenders(stored.as_written.get("remote_cards"), "") if stored and stored.remote else []
        if not stored or Lender(lender.host, lender.selection) not in before:
            raise FleetError(
                f"{server.where}.remote_cards: {lender.host} has no such workers yet, and it has failed or is not in "
                f"this run. Run `make up` on {server.host} and {lender.host} together."
            )
        cards = [card for card in stored.remote if card.host == lender.host]
        is_lost = head and head.cause == "lost" and any(f"{card} " in head.why for card in cards)
        return replace(lender, cards=cards, delay=head.why if head and is_lost else "")

    return replace(server, lenders=[known(lender) for lender in server.lenders])


def check_unit(server: Server, binary: Path) -> None:
    """Check a head against its workers, as far as that needs no connection to them."""
    worker_program(binary)
    for lender in server.lenders:
        if not lender.cards:
            raise FleetError(
                f"{server.where}.remote_cards: {lender.host} has not set its workers up. Either it has failed, or "
                f"it needs the llama_server role in the same play as {server.host}."
            )
        if (theirs := lender.cards[0].source) and by_commit(theirs) != by_commit(ours := source_of(binary)):
            fix = "Give both the same source and patches." if lender.in_run else f"Take {lender.host} into this run."
            raise FleetError(
                f"{server.where}.remote_cards: its llama.cpp would be {ours}, and that of its workers on {lender.host} "
                f"is {theirs}. {fix}"
            )
    devices = [*map(str, server.remote_cards), *(["a card of its own"] * len(server.cards))]
    if len(devices) > MOST_DEVICES:
        raise FleetError(f"{server.where} has {len(devices)} cards, and llama.cpp takes {MOST_DEVICES}. Name fewer.")
    shares = of_model(server.model).get("tensor-split")
    if shares and len(shares.split(",")) != len(devices):
        raise FleetError(f"{server.where}.options.tensor-split needs a share for each of: {', '.join(devices)}.")


def ask_workers(name: str, goal: Deployed, python: str) -> None:
    """Reach each worker through the tunnel before anything is stopped, without disturbing one that is in use."""
    with tempfile.TemporaryDirectory() as folder:
        records.INSTANCE.write(file := Path(folder, "head.json"), goal.record(), 0o600)
        answer = run([python, "-I", paths.SERVER_LAUNCHER, "ask", file], 30 * len(goal.remote))
    for reply in map(json.loads, require(answer, "Asking the workers").splitlines()):
        if reply["state"] == "lost":
            advice = "" if "llama_server_worker_" in reply["why"] else _ADVICE.format(name=name)
            raise FleetError(f"llama_server_instances.{name}.remote_cards: {reply['why']}. {advice}".strip())


def await_head(layout: Layout, name: str, pid: int, timeout: float) -> int:
    """Wait until a head has its workers and has loaded. Return the number of its llama-server process."""
    began = waits_since = time.monotonic()
    faults = None
    while start_time(pid) is not None:
        now, head = time.monotonic(), layout.supervised(name)
        if now > began + timeout:
            raise FleetError(f"the server was not ready after {timeout} s; raise start_timeout if it loads slowly")
        if head and head.state in ("serving", "draining") and head.pid:
            return head.pid
        faults = head.faults if head and faults is None else faults
        if not head or head.state != "waiting":
            waits_since = now
        elif head.cause == "failed":
            raise FleetError("the server exited while starting")
        elif head.rests and now > waits_since + _NEWS_SECONDS:
            raise WorkerRests(f"'{name}' starts by itself later, since {head.why}.")
        elif head.faults != faults or now > waits_since + _WAITING_SECONDS:
            raise FleetError(f"{head.why}. {_ADVICE.format(name=name).rstrip('.')}")
        time.sleep(0.2)
    raise FleetError("the server exited while starting")


def variants_in_use(*records_of_heads: Mapping[str, Deployed | None]) -> list[str]:
    return sorted({card.variant for heads in records_of_heads for one in heads.values() if one for card in one.remote})
