"""Bring a host's instances to the wanted state as one change: all of it works, or the old state comes back."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .._core.errors import FleetError
from .._core.process import last_lines, outlive_the_run
from .layout import Layout, Stored, shown
from .proof import Server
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

    def due(self) -> list[str]:
        """Read from the running processes, so a run that died between writing and restarting is finished."""
        return [
            name
            for name, wanted in self.wanted.items()
            if self.stored.get(name) != wanted
            or (self.layout.running(name) or {}).get("stamp") != wanted.config["stamp"]
            or not self.supervisor.starts_at_boot(name)
            or Server(wanted, 0).is_hung()
        ]

    def removed(self) -> list[str]:
        return [name for name in self.stored if name not in self.wanted]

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
        proofs = {}
        if touched:
            outlive_the_run()
        try:
            # All stop first: one may take over another's port or its memory on a card.
            for name in touched:
                self.supervisor.stop(name)
            for name in due:
                self.layout.write(name, self.wanted[name])
                proofs[name] = self._prove(name, self.supervisor.start(name))
        except (FleetError, OSError) as error:
            raise FleetError(f"{error}\n{self._roll_back(touched, were_running)}".strip()) from None
        for name in self.removed():
            self._remove(name)
        # Last, so that an untouched instance with a fault of its own holds up no change.
        return {name: proofs.get(name) or self._prove(name) for name in self.wanted}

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

    def _roll_back(self, touched: list[str], were_running: list[str]) -> str:
        for name in touched:
            self.supervisor.stop(name)
            if name in self.stored:
                self.layout.write(name, self.stored[name])
            else:
                self._remove(name)
        lines = []
        for name in were_running:
            try:
                Server(self.stored[name], self.supervisor.start(name)).prove(self.timeouts.get(name, 600))
                lines.append(f"'{name}' answers again with its previous settings.")
            except (FleetError, KeyError) as error:
                lines.append(f"'{name}' is DOWN: with its previous settings, too, {error}.")
        return "\n".join(lines)
