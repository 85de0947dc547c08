"""Bring a host's instances to the wanted state as one change: all of it works, or the old state comes back."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._core.errors import FleetError
from .._core.process import last_lines, outlive_the_run
from .batches import batches
from .drain import LISTENING, drained, has_socket
from .layout import Layout, Stored, shown
from .proof import START_SECONDS, Server
from .supervisors import Supervisor

_CAUSES = (
    (r"out of memory|failed to allocate|unable to allocate", "Lower context, or set options.n-gpu-layers: auto."),
    (r"does not support split buffers", "CUDA no longer has split-mode row: use layer or tensor."),
    (r"unknown model architecture", "The model is newer than this llama.cpp: raise llama_cpp_source's commit."),
    (r"unsupported toolchain|no kernel image", "The binary has no machine code for the card: use the llama_cpp role."),
    (r"invalid device|failed to initialize CUDA", "CUDA did not start for the service: check `nvidia-smi`."),
)


@dataclass(frozen=True)
class Deployment:
    layout: Layout
    supervisor: Supervisor
    stored: Mapping[str, Stored]
    wanted: Mapping[str, Stored]
    timeouts: Mapping[str, int]
    drain_timeout: int
    warnings: list[str] = field(default_factory=list)

    def due(self) -> list[str]:
        """Read from the running processes, so a run that died between writing and restarting is finished."""
        return [
            name
            for name, wanted in self.wanted.items()
            if self.stored.get(name) != wanted
            or (self.layout.running(name) or {}).get("stamp") != wanted.config["stamp"]
            or not self.supervisor.starts_at_boot(name)
            or not has_socket(wanted.config["status_port"], LISTENING)
            or Server(wanted, 0).is_hung()
        ]

    def removed(self) -> list[str]:
        return [name for name in self.stored if name not in self.wanted]

    def interrupts(self, due: list[str]) -> bool:
        return any(self.layout.running(name) for name in (*self.removed(), *due))

    def diff(self, names: Collection[str]) -> list[dict[str, str]]:
        entries = []
        for name in names:
            old, new, path = self.stored.get(name), self.wanted.get(name), str(self.layout.config_file(name))
            note = ", changed" if old and new and old.api_key and old.api_key != new.api_key else ""
            entries.append(
                {"before_header": path, "after_header": path, "before": shown(old), "after": shown(new, note)}
            )
        return entries

    def apply(self, due: list[str]) -> dict[str, Any]:
        touched = [*self.removed(), *due]
        were_running = [name for name in touched if self.layout.running(name)]
        proofs, done = {}, []
        if touched:
            outlive_the_run()
        for batch in batches(touched, self.stored, self.wanted, were_running):
            with self._drained(batch):
                try:
                    proofs.update(self._switch(batch))
                    done.append(batch)
                    continue
                except (FleetError, OSError) as error:
                    lines = [str(error), *self._roll_back(batch, were_running)]
            for earlier in done:
                # What was only down has nothing to go back to, and may be the replica that now serves.
                if any(self.stored.get(name) != self.wanted.get(name) for name in earlier):
                    revived = [name for name in earlier if name in self.stored and name in self.wanted]
                    with self._drained(earlier):
                        lines += self._roll_back(earlier, [*were_running, *revived])
            raise FleetError("\n".join(lines))
        for name in self.removed():
            self._remove(name)
        # Last, so that an untouched instance with a fault of its own holds up no change.
        try:
            return {name: proofs.get(name) or self._prove(name) for name in self.wanted}
        except FleetError as error:
            kept = f"\nThe changes to {', '.join(touched)} are in place." if touched else ""
            raise FleetError(f"{error}{kept}", applied=True, changed=bool(touched)) from None

    @contextlib.contextmanager
    def _drained(self, batch: list[str]) -> Iterator[None]:
        # Each may load and be asked twice, with a rollback.
        absence = sum(4 * self.timeouts.get(name, START_SECONDS) for name in batch)
        with drained(self.layout, batch, self.drain_timeout, absence) as warnings:
            self.warnings.extend(warnings)
            yield

    def _switch(self, batch: list[str]) -> dict[str, Any]:
        for name in batch:
            self.supervisor.stop(name)
        proofs = {}
        for name in (name for name in batch if name in self.wanted):
            self.layout.write(name, self.wanted[name])
            proofs[name] = self._prove(name, self.supervisor.start(name))
        return proofs

    def _prove(self, name: str, pid: int | None = None) -> dict[str, Any]:
        pid = (self.layout.running(name) or {}).get("pid", 0) if pid is None else pid
        try:
            return Server(self.wanted[name], pid).prove(self.timeouts[name])
        except FleetError as error:
            log = self.supervisor.log(name)
            errors = [line for line in log.splitlines()[-60:] if re.search(r"(?i)\berror\b|failed|^[\d.]+ E ", line)]
            cause = next((f"\n{fix}" for pattern, fix in _CAUSES if re.search(pattern, "\n".join(errors))), "")
            raise FleetError(
                f"llama_server_instances.{name}: {error}.\n{last_lines(chr(10).join(errors[:6]) or log, 6)}{cause}\n"
                f"More: {self.supervisor.log_hint(name)}"
            ) from None

    def _remove(self, name: str) -> None:
        self.supervisor.forget(name)
        self.layout.delete(name)

    def _roll_back(self, batch: list[str], to_start: list[str]) -> list[str]:
        for name in batch:
            self.supervisor.stop(name)
            if name in self.stored:
                self.layout.write(name, self.stored[name])
            else:
                self._remove(name)
        lines = []
        for name in (name for name in batch if name in to_start):
            try:
                Server(self.stored[name], self.supervisor.start(name)).prove(self.timeouts.get(name, START_SECONDS))
                lines.append(f"'{name}' answers again with its previous settings and build.")
            except (FleetError, KeyError) as error:
                lines.append(f"'{name}' is DOWN: with its previous settings, too, {error}.")
        return lines
