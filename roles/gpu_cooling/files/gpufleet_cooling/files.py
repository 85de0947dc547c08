"""The governor's configuration, and what it publishes."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from ansible_collections.gpufleet.lab.plugins.module_utils._core import paths, records
from ansible_collections.gpufleet.lab.plugins.module_utils._model.governor_facts import GovernorConfig, GovernorState


@dataclass(frozen=True)
class Files:
    root: Path = Path("/")

    def _read(self, path: Path, kind: records.Kind) -> dict[str, object]:
        try:
            record = json.loads(paths.under(self.root, path).read_text())
        except (OSError, ValueError):
            return {}
        if record.get("format", kind.format) > kind.format:
            raise SystemExit(f"{path} was written by a newer release of gpufleet.lab. Run its gpu_cooling role.")
        return dict(record)

    @property
    def stopped_servers(self) -> Path:
        """An empty file for each instance that is to start once its cards allow it."""
        return paths.under(self.root, paths.COOLING_STOPPED_SERVERS)

    def config(self) -> GovernorConfig:
        return cast(GovernorConfig, self._read(paths.COOLING_CONFIG, records.COOLING_CONFIG))

    def config_in_use(self) -> GovernorConfig:
        """What the last governor started with. The role may have written other settings since."""
        return cast(GovernorConfig, self._read(paths.COOLING_STARTED, records.COOLING_CONFIG)) or self.config()

    def note_start(self, config: GovernorConfig) -> None:
        self.stopped_servers.mkdir(parents=True, exist_ok=True)
        paths.under(self.root, paths.COOLING_STARTED).write_text(json.dumps(config))

    def state(self) -> GovernorState:
        return cast(GovernorState, self._read(paths.COOLING_STATE, records.COOLING_STATE))

    def publish(self, state: GovernorState) -> None:
        self.stopped_servers.mkdir(parents=True, exist_ok=True)
        path = paths.under(self.root, paths.COOLING_STATE)
        new = path.with_name(f".{path.name}")
        new.write_text(json.dumps({**state, "format": records.COOLING_STATE.format}))
        new.replace(path)

    def instances(self) -> dict[str, list[str]]:
        """Each llama-server instance's cards."""
        files = sorted(paths.under(self.root, paths.SERVER_CONFIG).glob("*.json"))
        found = {file.stem: self._read(paths.SERVER_CONFIG / file.name, records.INSTANCE) for file in files}
        return {name: cast(list[str], record.get("cards", [])) for name, record in found.items()}

    def is_running(self, instance: str) -> bool:
        """The launcher writes this once the gate has let it through, and systemd removes it at the end."""
        return (paths.under(self.root, paths.SERVER_RUN) / instance / "process.json").exists()
