"""An instance's files on the host, and the process that runs from them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core import records
from .._core.files import as_json, read_text, write_atomically
from .._core.process import account


@dataclass(frozen=True)
class Stored:
    config: dict[str, Any]
    api_key: str | None


@dataclass(frozen=True)
class Layout:
    config_dir: Path
    run_dir: Path
    user: str

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Layout:
        return cls(Path(params["paths"]["config"]), Path(params["paths"]["run"]), params["user"])

    @property
    def lock(self) -> Path:
        return self.config_dir / ".lock"

    def drain_mark(self, name: str) -> Path:
        """Not in the instance's own folder, which goes when it stops."""
        return self.run_dir / ".drain" / name

    def config_file(self, name: str) -> Path:
        return self.config_dir / f"{name}.json"

    def key_file(self, name: str) -> Path:
        return self.config_dir / f"{name}.key"

    def read_all(self) -> dict[str, Stored]:
        names = sorted(path.stem for path in self.config_dir.glob("*.json"))
        return {
            name: Stored(records.INSTANCE.read(self.config_file(name)) or {}, read_text(self.key_file(name)))
            for name in names
        }

    def write(self, name: str, stored: Stored) -> None:
        group = account(self.user).pw_gid
        if stored.api_key:
            write_atomically(self.key_file(name), f"{stored.api_key}\n", 0o640, group)
        records.INSTANCE.write(self.config_file(name), stored.config, 0o640, group)
        if not stored.api_key:
            self.key_file(name).unlink(missing_ok=True)

    def delete(self, name: str) -> None:
        self.key_file(name).unlink(missing_ok=True)
        self.config_file(name).unlink(missing_ok=True)

    def running(self, name: str) -> dict[str, Any] | None:
        """What the launcher noted as it started, if that very process still lives."""
        record = records.PROCESS.read(self.run_dir / name / "process.json")
        if not record or not isinstance(record.get("pid"), int) or start_time(record["pid"]) != record.get("started"):
            return None
        # The service's user wrote the record, so it must not be able to point root at anyone else's process.
        status = read_text(Path(f"/proc/{record['pid']}/status")) or ""
        return record if f"\nUid:\t{account(self.user).pw_uid}\t" in status else None


# For the roles that act around the servers. The llama_server role's variables say the same.
STANDARD = Layout(Path("/etc/gpufleet/llama-server"), Path("/run/gpufleet-llama"), "gpufleet-llama")


def start_time(pid: int) -> int | None:
    """Tells a process from a later one with the same number. None once it has ended."""
    fields = (read_text(Path(f"/proc/{pid}/stat")) or "").rpartition(")")[2].split()
    # A process whose first thread has ended shows as a zombie while its other threads still hold port and card.
    ended = not fields or (fields[0] == "Z" and fields[17] in ("0", "1"))
    return None if ended else int(fields[19])


def shown(stored: Stored | None, note: str = "") -> str:
    """For --diff. The key never shows, nor the stamp that is derived from it."""
    if not stored:
        return ""
    config = {key: value for key, value in stored.config.items() if key != "stamp"}
    return as_json({**config, "api_key": f"(hidden){note}" if stored.api_key else None})
