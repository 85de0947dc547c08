"""An instance's files on the host, and the process that runs from them."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .._core import paths, records
from .._core.files import read_text, write_atomically
from .._core.process import account, has_account
from .._gpu.access import SERVER_USER, WORKER_USER
from .record import Deployed


@dataclass(frozen=True)
class Process:
    """A running server, as its launcher noted it at the start."""

    pid: int
    stamp: str
    port: int
    status_port: int


@dataclass(frozen=True)
class Supervised:
    """The state that a head, or a worker, reports of itself."""

    state: str  # waiting, loading, serving or draining. A worker repeats its head's, or is free
    pid: int | None  # of llama.cpp's process
    cause: str | None  # hot, leaving or paused; lost, or failed for a load of its own
    why: str
    faults: int  # since the head's own start

    @property
    def rests(self) -> bool:
        """Say whether a worker has asked for the wait, which is then no fault."""
        return self.cause in ("hot", "leaving", "paused")


@dataclass(frozen=True)
class Layout:
    config_dir: Path
    run_dir: Path
    user: str
    # Workers share the folders and the unit, so that the governor guards them like any instance.
    of_workers: bool = False

    @property
    def lock(self) -> Path:
        return self.config_dir / ".lock"

    def drain_mark(self, name: str) -> Path:
        """Return the file of a drain's mark. It is not in the instance's own folder, which goes when it stops."""
        return self.run_dir / ".drain" / name

    def drain_marks(self, name: str) -> list[Path]:
        """Return the marks that exist for an instance, and for any models on its shelf."""
        mark = self.drain_mark(name)
        return [*mark.parent.glob(name), *mark.parent.glob(f"{name}@*")]

    def process_file(self, name: str) -> Path:
        return self.run_dir / name / "process.json"

    def waiting_file(self, name: str) -> Path:
        return self.run_dir / name / "waiting.json"

    def rpc_file(self, name: str) -> Path:
        return self.run_dir / name / paths.RPC_STATE_NAME

    def polled_file(self, name: str) -> Path:
        """Return the file whose date tells a drain that it has to wait for a gateway."""
        return self.run_dir / name / "polled"

    @property
    def pause_file(self) -> Path:
        return self.config_dir / paths.SERVER_PAUSES.relative_to(paths.SERVER_CONFIG)

    @property
    def last_change_file(self) -> Path:
        return self.config_dir / ".state/last-change.json"

    def proven_file(self, name: str) -> Path:
        return self.config_dir / f".state/proven/{name}.json"

    def answers_file(self, name: str) -> Path:
        return self.config_dir / f".state/answers/{name}.json"

    def measurements_file(self, name: str) -> Path:
        return self.config_dir / f".state/measurements/{name}.json"

    def config_file(self, name: str) -> Path:
        return self.config_dir / f"{name}.json"

    def key_file(self, name: str) -> Path:
        return self.config_dir / f"{name}.key"

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.config_dir.glob("_*.json" if self.of_workers else "[!_]*.json"))

    def read(self, name: str) -> Deployed | None:
        return Deployed.from_record(records.INSTANCE.read(self.config_file(name)) or {}, read_text(self.key_file(name)))

    def read_all(self) -> dict[str, Deployed]:
        """Return every instance whose record is not damaged."""
        return {name: deployed for name in self.names() if (deployed := self.read(name))}

    def write(self, name: str, deployed: Deployed) -> None:
        group = account(self.user).pw_gid if has_account(self.user) else -1
        if deployed.api_key:
            write_atomically(self.key_file(name), f"{deployed.api_key}\n", 0o640, group)
        records.INSTANCE.write(self.config_file(name), deployed.record(), 0o640, group)
        if not deployed.api_key:
            self.key_file(name).unlink(missing_ok=True)

    def annotate(self, name: str, deployed: Deployed) -> None:
        """Rewrite a record whose settings stay. Its date tells which of the server's deaths were with those."""
        before = self.config_file(name).stat()
        self.write(name, deployed)
        os.utime(self.config_file(name), ns=(before.st_atime_ns, before.st_mtime_ns))

    def move(self, name: str, target: Layout) -> None:
        """Make this record the target's, without writing a byte."""
        stored = self.read(name)
        if self.key_file(name).exists():
            self.key_file(name).replace(target.key_file(name))
        # Its date tells which of the server's deaths were with these settings.
        self.config_file(name).touch()
        self.config_file(name).replace(target.config_file(name))
        if not (stored and stored.launch.api_key_file):
            target.key_file(name).unlink(missing_ok=True)

    def lacks_its_key(self, name: str) -> bool:
        return bool((stored := self.read(name)) and stored.launch.api_key_file and not stored.api_key)

    def delete(self, name: str) -> None:
        self.proven_file(name).unlink(missing_ok=True)
        self.answers_file(name).unlink(missing_ok=True)
        self.measurements_file(name).unlink(missing_ok=True)
        self.key_file(name).unlink(missing_ok=True)
        self.config_file(name).unlink(missing_ok=True)

    def running(self, name: str) -> Process | None:
        """Return the instance's process, if the very one that was recorded still lives."""
        record = records.PROCESS.read(self.process_file(name)) or {}
        if not all(isinstance(record.get(key), int) for key in ("pid", "started")):
            return self._unrecorded(name)
        if not self.is_ours(record["pid"]) or start_time(record["pid"]) != record["started"]:
            return None
        return Process(record["pid"], record.get("stamp", ""), record.get("port", 0), record.get("status_port", 0))

    def waiting(self, name: str) -> int | None:
        """Return the process of a paused instance's launcher, which starts it when the pause ends."""
        record = records.PROCESS.read(self.waiting_file(name)) or {}
        pid = record.get("pid")
        return pid if isinstance(pid, int) and self.is_ours(pid) and start_time(pid) == record.get("started") else None

    def supervised(self, name: str) -> Supervised | None:
        """Return the state of a running head or worker, and None for anything else."""
        record = records.RPC_STATE.read(self.rpc_file(name))
        if not (record and self.running(name)):
            return None
        pid = pid if isinstance(pid := record.get("pid"), int) and self.is_ours(pid) else None
        return Supervised(
            str(record.get("state")), pid, record.get("cause"), str(record.get("why")), record.get("faults", 0)
        )

    def is_ours(self, pid: int) -> bool:
        """Say whether the service's user owns a process. It writes the records, and must not point root at others."""
        status = read_text(Path(f"/proc/{pid}/status")) or ""
        return has_account(self.user) and f"\nUid:\t{account(self.user).pw_uid}\t" in status

    def _unrecorded(self, name: str) -> Process | None:
        """Find a server whose record is lost by what the launcher put into its environment."""
        if not (self.run_dir / name).is_dir():
            return None
        mark = f"LLAMA_CACHE={paths.SERVER_CACHE / name}"
        for folder in sorted(Path("/proc").glob("[0-9]*"), key=lambda folder: int(folder.name)):
            if self.is_ours(pid := int(folder.name)) and mark in (read_text(folder / "environ") or "").split("\0"):
                port = re.search(r"\0--port\0([0-9]+)", read_text(folder / "cmdline") or "")
                stored = self.read(name)
                return Process(pid, "", int(port[1]) if port else 0, stored.launch.status_port if stored else 0)
        return None

    def ports(self) -> list[int]:
        """Return the ports that running and paused instances listen on."""
        processes = [process for name in self.names() if (process := self.running(name))]
        paused = [stored.launch.status_port for name, stored in self.read_all().items() if self.waiting(name)]
        return [*paused, *(port for process in processes for port in (process.port, process.status_port))]


STANDARD = Layout(paths.SERVER_CONFIG, paths.SERVER_RUN, SERVER_USER)
# A user of their own, since whoever reaches a worker's port can run code in it.
WORKERS = Layout(paths.SERVER_CONFIG, paths.SERVER_RUN, WORKER_USER, of_workers=True)


def start_time(pid: int) -> int | None:
    """Return what tells a process from a later one with the same number, or None once it has ended."""
    fields = (read_text(Path(f"/proc/{pid}/stat")) or "").rpartition(")")[2].split()
    # A process whose first thread has ended shows as a zombie while its other threads still hold port and card.
    ended = not fields or (fields[0] == "Z" and fields[17] in ("0", "1"))
    return None if ended else int(fields[19])
