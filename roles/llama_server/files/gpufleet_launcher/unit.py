"""The instance or worker that this process runs, and what its host's records say of it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.stored import is_too_hot
from ansible_collections.gpufleet.lab.plugins.module_utils._core import records
from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.drain import is_marked
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout, Process, start_time
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.pauses import read_pauses
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Deployed
from ansible_collections.gpufleet.lab.plugins.module_utils._remote.workers import Worker


@dataclass(frozen=True)
class Unit:
    layout: Layout
    name: str

    @property
    def is_worker(self) -> bool:
        return self.name.startswith("_")

    @property
    def record_file(self) -> Path:
        return self.layout.config_file(self.name)

    @property
    def runtime(self) -> Path:
        return self.layout.run_dir / self.name

    @property
    def cache(self) -> Path:
        return Path(os.environ["CACHE_DIRECTORY"])

    def deployed(self) -> Deployed:
        if not (stored := self.layout.read(self.name)):
            raise self._damaged()
        return stored

    def worker(self) -> Worker:
        if not (stored := Worker.from_record(records.WORKER.read(self.record_file) or {})):
            raise self._damaged()
        return stored

    def _damaged(self) -> FleetError:
        return FleetError(f"{self.record_file} is missing or damaged. Run the llama_server role.")

    def pause_end(self, cards: Iterable[str]) -> float | None:
        return read_pauses(self.layout).end_of(self.name, cards)

    def is_paused(self, cards: Iterable[str]) -> bool:
        return self.pause_end(cards) is not None

    def reason_to_drain(self, root: Path = Path("/")) -> str | None:
        if is_marked(self.layout, self.name):
            return "leaving"
        return "hot" if is_too_hot(root, self.name) else None

    def note(self, file: Path, stamp: str = "", port: int = 0) -> None:
        """Record this process, whose number and start time outlast an exec."""
        self._write(file, Process(os.getpid(), stamp, port, 0))

    def note_server(self, stored: Deployed, pid: int) -> None:
        """Tell the role which settings the server really runs."""
        process = Process(pid, stored.stamp, stored.launch.port, stored.launch.status_port)
        self._write(self.layout.process_file(self.name), process)

    def _write(self, file: Path, process: Process) -> None:
        records.PROCESS.write(file, {**asdict(process), "started": start_time(process.pid)}, 0o600)
