"""The governor's configuration, and what it publishes."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORMAT = 1
# A state that is older than this is not a living governor's.
FRESH_SECONDS = 20


@dataclass(frozen=True)
class Files:
    root: Path = Path("/")

    def _read(self, path: Path) -> dict[str, Any]:
        try:
            record: dict[str, Any] = json.loads(path.read_text())
        except (OSError, ValueError):
            return {}
        if record.get("format", FORMAT) > FORMAT:
            raise SystemExit(f"{path} was written by a newer release of gpufleet.lab. Run its gpu_cooling role.")
        return record

    @property
    def held(self) -> Path:
        """An empty file for each instance that is to start once its cards allow it."""
        return self.root / "run/gpufleet-cooling/held"

    def config(self) -> dict[str, Any]:
        return self._read(self.root / "etc/gpufleet/cooling.json")

    def config_in_use(self) -> dict[str, Any]:
        """What the last governor started with. The role may have written other settings since."""
        return self._read(self.held.with_name("started")) or self.config()

    def note_start(self, config: dict[str, Any]) -> None:
        self.held.mkdir(parents=True, exist_ok=True)
        self.held.with_name("started").write_text(json.dumps(config))

    def state(self) -> dict[str, Any]:
        return self._read(self.held.with_name("state.json"))

    def publish(self, state: dict[str, Any]) -> None:
        self.held.mkdir(parents=True, exist_ok=True)
        (new := self.held.with_name(".state.json")).write_text(json.dumps({**state, "format": FORMAT}))
        new.replace(self.held.with_name("state.json"))

    def instances(self) -> dict[str, list[str]]:
        """Each llama-server instance's cards."""
        paths = sorted((self.root / "etc/gpufleet/llama-server").glob("*.json"))
        return {path.stem: self._read(path).get("cards", []) for path in paths}

    def is_running(self, instance: str) -> bool:
        """The launcher writes this once the gate has let it through, and systemd removes it at the end."""
        return (self.root / "run/gpufleet-llama" / instance / "process.json").exists()
