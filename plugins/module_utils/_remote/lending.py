"""Set up and remove this host's workers.

A worker runs whichever of its variants its head asks for. So a new build is only added here, and takes effect when the
head restarts in its own turn; and when the head rolls back, its workers do too.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .._cooling.state import resting_now
from .._core import paths
from .._core.errors import FleetError
from .._core.files import fingerprint, read_text, remove_tree, write_atomically
from .._core.network import is_taken
from .._core.process import outlive_the_run
from .._deployed.configure import pinned_environment
from .._deployed.drain import unmark
from .._deployed.layout import WORKERS
from .._deployed.services import Services
from .._host.system import ram_mib
from .._model.change import Action, Change
from .._model.remote import RemoteCard
from .certificates import Keys
from .network import link_mbit
from .programs import source_of, worker_program
from .workers import Worker, WorkerVariant, await_heads, in_use, read_worker, read_workers, released

PORTS = 64
_DROP_IN = f"""\
# Managed by Ansible (gpufleet.lab.llama_server).
[Unit]
Description=llama.cpp RPC worker %i
StartLimitIntervalSec=0
[Service]
User={WORKERS.user}
Restart=always
ProtectHome=yes
# To make a network namespace for ggml-rpc-server. The launcher gives both up before it starts anything.
CapabilityBoundingSet=CAP_SYS_ADMIN CAP_NET_ADMIN
AmbientCapabilities=CAP_SYS_ADMIN CAP_NET_ADMIN
RestrictNamespaces=net
"""


@dataclass(frozen=True)
class WorkerOrder:
    """A head's request for one card of this host."""

    name: str
    head: str
    instance: str
    label: str
    cards: Sequence[str]
    memory_mib: int | None  # None for the CPU
    address: str  # at which the head finds this host
    listen: str
    authority: str
    binary: str  # llama-server, which has the worker's program beside it
    environment: Mapping[str, str]
    variants_in_use: Collection[str]


def _drop_in(name: str) -> Path:
    return paths.SERVER_UNIT.with_name(paths.SERVER_UNIT.name.replace("@", f"@{name}") + ".d") / "worker.conf"


@dataclass(frozen=True)
class Terms:
    """The settings that hold for all of a host's workers."""

    host: str
    unit: str | None  # the template's text
    first_port: int
    reserved_ports: Collection[int]  # the instances'
    cache_gib: int | None  # None for as much as the card has
    allows_local_users: bool = False

    def port(self, order: WorkerOrder, ports: Mapping[str, int]) -> int:
        allowed = [port for port in range(self.first_port, self.first_port + PORTS) if port not in self.reserved_ports]
        if ports.get(order.name) in allowed:
            return ports[order.name]
        if port := next(
            (port for port in allowed if port not in ports.values() and not is_taken(order.listen, port)), 0
        ):
            return port
        raise FleetError(
            f"llama_server_worker_port: the {PORTS} ports from {self.first_port} are taken. Choose another."
        )

    def worker(self, order: WorkerOrder, port: int, dry_run: bool) -> tuple[Worker, RemoteCard]:
        """Return the worker to store, and what to tell its head. Nothing is changed."""
        server, keys, memory = Path(order.binary).resolve(), Keys(paths.TUNNEL_KEYS), order.memory_mib or ram_mib()
        to_come = dry_run and not server.exists()
        # Without --device, a worker that cannot reach its card offers the CPU, and the head takes that for a card.
        argv = [str(server if to_come else worker_program(server)), "--device", "CUDA0" if order.cards else "CPU"]
        variant = WorkerVariant(argv=argv, environment=pinned_environment(order.cards, order.environment))
        variants = stored.variants if (stored := read_worker(order.name)) else {}
        # Old ones go only beside a new one, so that a rerun changes nothing.
        if (key := _key(variant)) not in variants:
            variants = {**{old: one for old, one in variants.items() if old in order.variants_in_use}, key: variant}
        worker = Worker(
            head=order.head,
            instance=order.instance,
            label=order.label,
            address=order.listen,
            port=port,
            identity=str(keys.identity("worker")),
            authority=order.authority,
            signer=fingerprint(keys.authority()),
            unit=fingerprint([self.unit, _DROP_IN]),
            cache_bytes=memory << 20 if self.cache_gib is None else self.cache_gib << 30,
            variants=variants,
            cards=order.cards,
            allows_local_users=self.allows_local_users,
        )
        place, source = (self.host, order.name, order.address, port), "" if to_come else source_of(server)
        return worker, RemoteCard(*place, keys.authority(), key, source, order.label, memory, link_mbit())


@dataclass
class Lending:
    services: Services
    drain_timeout: int
    dry_run: bool
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_arguments(cls, params: Mapping[str, Any], dry_run: bool) -> Lending:
        return cls(Services(WORKERS, params["systemd"], params["python"]), params["drain_timeout"], dry_run)

    def lend(self, orders: Sequence[WorkerOrder], terms: Terms) -> dict[str, RemoteCard]:
        """Work out all the workers, and then apply them. Return what their heads need, by the workers' names."""
        ports, wanted = {name: worker.port for name, worker in read_workers().items()}, {}
        for order in orders:
            ports[order.name] = terms.port(order, ports)
            wanted[order.name] = terms.worker(order, ports[order.name], self.dry_run)
        for name, (worker, __) in wanted.items():
            self._apply(name, worker)
        return {name: offer for name, (__, offer) in wanted.items()}

    def _why_start(self, name: str, worker: Worker) -> str | None:
        if not WORKERS.config_file(name).exists():
            return "it is new"
        if not (process := WORKERS.running(name)):
            return "it is not running"
        if process.stamp != worker.stamp or (self.services.systemd and read_text(_drop_in(name)) != _DROP_IN.strip()):
            return "there is a change to its port, its unit or a host's keys"
        return None if self.services.of(name).starts_at_boot() else "it would not start at boot"

    def _apply(self, name: str, worker: Worker) -> None:
        # The governor starts a worker that it holds, once the card is cool.
        is_held = read_worker(name) and resting_now({name: worker.cards})
        reason = None if is_held else self._why_start(name, worker)
        if reason:
            self.changes.append(
                Change(Action.RESTART if WORKERS.running(name) else Action.START, worker.subject, reason)
            )
        elif read_worker(name) != worker:
            self.changes.append(Change(Action.CONFIGURE, worker.subject, "it has a new build or new settings"))
        if self.dry_run:
            return
        unmark(WORKERS, [name])
        if reason:
            self._restart(name, worker)
        elif read_worker(name) != worker:
            worker.store(name)

    def _restart(self, name: str, worker: Worker) -> None:
        outlive_the_run()
        before, used = read_worker(name), in_use([name])
        # First, so that a full disk leaves the worker running.
        worker.store(name)
        if self.services.systemd:
            _drop_in(name).parent.mkdir(exist_ok=True)
            write_atomically(_drop_in(name), _DROP_IN)
        with released([name], self.drain_timeout, 60) as warnings:
            self.warnings += warnings
            self.services.stop(name)
            self.services.start(name)
        # So that the next host's workers, which may serve a replica, go only after that.
        if before and replace(before, unit=worker.unit).stamp == worker.stamp:
            await_heads(used)

    def remove(self, name: str, reason: str) -> None:
        worker = read_worker(name)
        self.changes.append(Change(Action.REMOVE, worker.subject if worker else f"worker {name}", reason))
        if not self.dry_run:
            with released([name], self.drain_timeout, 60) as warnings:
                self.warnings += warnings
                self.services.stop(name)
            remove_tree(_drop_in(name).parent)
            self.services.remove(name)


def _key(variant: WorkerVariant) -> str:
    """Name a variant. A program that is replaced under its old path makes a new one, and so restarts the head."""
    program = Path(variant["argv"][0])
    return fingerprint([variant, program.exists() and (program.stat().st_size, program.stat().st_mtime_ns)])


def shared_cards(orders: Sequence[WorkerOrder], own: Mapping[str, Sequence[str]]) -> list[str]:
    """Warn of each lent card that serves more than one instance. `own` has the cards of this host's instances."""
    users = {
        **{f"'{name}'": cards for name, cards in own.items()},
        **{f"'{one.instance}' on {one.head}": one.cards for one in orders},
    }
    sharing = {one.label: [name for name, cards in users.items() if set(cards) & set(one.cards)] for one in orders}
    return [
        f"{label} serves {' and '.join(names)}. Whichever loads last gets what is left of its memory."
        for label, names in sharing.items()
        if len(names) > 1
    ]
