"""Read from the inventory's remote_cards which hosts lend cards to which instances. No I/O."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from .._core.errors import FleetError
from .._core.files import fingerprint
from .._core.inputs import as_line, as_mapping, suggestion
from .._gpu.selection import read_selectors
from .._model.remote import Lender

CPU = "cpu"
# llama.cpp splits a model over at most this many devices.
MOST_DEVICES = 16
BUILD_TARGET, BUILD_OPTIONS = "ggml-rpc-server", {"GGML_RPC": True, "GGML_RPC_RDMA": False}


@dataclass(frozen=True)
class Loan:
    head: str  # the instance's host
    instance: str
    lender: str
    selection: object
    build: str = ""  # its name in llama_cpp_builds, on both hosts
    enabled: bool = True

    @property
    def where(self) -> str:
        return f"llama_server_instances.{self.instance}.remote_cards.{self.lender} of {self.head}"

    def worker_name(self, card: str) -> str:
        """Return a name that no instance can have. It is short, since it is part of a socket's path."""
        return f"_worker-{self.instance[:32]}-{fingerprint([self.head, self.instance, card])[:8]}"


def read_lenders(value: object, where: str) -> list[Lender]:
    if value is not None and not isinstance(value, Mapping):
        raise FleetError(f"{where} must name each host with the cards that it lends: {{attic: [P40], rack: all}}.")
    return [Lender(host, _selection(cards, f"{where}.{host}")) for host, cards in as_mapping(value, where).items()]


def _selection(value: object, where: str) -> object:
    """Bring a choice of cards into one form, so that another spelling of it is no change."""
    if isinstance(value, Mapping):
        return {"where": as_line(as_mapping(value, where, ("where",)).get("where"), f"{where}.where")}
    selectors = [] if isinstance(value, bool) else read_selectors(value)
    words = [selector.lower() for selector in selectors]
    if not words or {"none", "auto"} & set(words) or (len(words) > 1 and {"all", CPU} & set(words)):
        raise FleetError(f"{where} must be `all`, a list of that host's cards, or `cpu`. To lend none, delete the key.")
    return words if words in (["all"], [CPU]) else selectors


def check_hosts(lenders: Collection[Lender], hosts: Collection[str], where: str) -> None:
    for lender in (lender for lender in lenders if lender.host not in hosts):
        raise FleetError(f"{where}: the inventory has no host '{lender.host}'.{suggestion(lender.host, hosts)}")
