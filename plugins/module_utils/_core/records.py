"""The JSON files that the collection keeps, and their formats. docs/contributing/architecture.md lists them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import FleetError
from .files import as_json, read_text, write_atomically


@dataclass(frozen=True)
class Kind:
    format: int
    keeps_order: bool = False

    def text(self, record: Mapping[str, object]) -> str:
        return as_json({**record, "format": self.format}, sort_keys=not self.keeps_order)

    def write(self, path: Path, record: Mapping[str, object], mode: int = 0o644, group: int = -1) -> None:
        write_atomically(path, self.text(record), mode, group)

    def read(self, path: Path) -> dict[str, Any] | None:
        """None if absent or damaged, so that it is made again. A later release's record is never guessed at."""
        return self.parse(read_text(path) or "", path)

    def parse(self, text: str, path: Path) -> dict[str, Any] | None:
        try:
            record = json.loads(text)
        except ValueError:
            return None
        if not isinstance(record, dict) or not isinstance(record.get("format"), int):
            return None
        if record.pop("format") > self.format:
            raise FleetError(f"{path} was written by a newer release of gpufleet.lab. Upgrade the collection.")
        return record


JOB = Kind(format=1)
CONDA_PREFIX = Kind(format=1)
DRIVER = Kind(format=1)
REBOOT = Kind(format=1)
GPU_UNLOCK = Kind(format=1)
UNLOCK_IMAGES = Kind(format=1)
CMP90HX = Kind(format=1)
BUILD_MANIFEST = Kind(format=1)
SOURCE_TAG = Kind(format=1)
CACHED_BUILD = Kind(format=1)
MODEL_CHECKSUMS = Kind(format=1)
MODEL_NAMES = Kind(format=1)
TUNING = Kind(format=1)
# The order of an instance's options counts.
INSTANCE = Kind(format=1, keeps_order=True)
WORKER = Kind(format=1)
RPC_STATE = Kind(format=1)
PROCESS = Kind(format=1)
PAUSES = Kind(format=1)
LAST_CHANGE = Kind(format=1, keeps_order=True)
JOURNAL = Kind(format=1)
PROVEN = Kind(format=1)
ANSWERS = Kind(format=1)
MEASUREMENTS = Kind(format=1)
DRAIN_MARK = Kind(format=1)
COOLING_CONFIG = Kind(format=1)
COOLING_STATE = Kind(format=1)
COOLING_CHANGES = Kind(format=1)
COOLING_TRIAL = Kind(format=1)
GATEWAY_ADDRESSES = Kind(format=1)
GATEWAY_REPLICAS = Kind(format=3)
GATEWAY_MODELS = Kind(format=1)
