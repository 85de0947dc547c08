"""How a host's governor differs from the plan. No I/O."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core import paths
from .._model.change import Action, Change
from .._model.governor_facts import Cooling, GovernorConfig, GovernorInstallation, InstalledFile
from . import units
from .plan import CoolingPlan

_BINDING_VERSION = "13.620.70"
_BINDING_SHA256 = "fc0f62c93a180e6b19ab3f95942aca08d6139ed4208968c95863af499605d201"
BINDING_REQUIREMENT = f"nvidia-ml-py=={_BINDING_VERSION} --hash=sha256:{_BINDING_SHA256}"
BINDING_FOLDER = paths.COOLING_LIBRARIES / f"nvidia-ml-py-{_BINDING_VERSION}"
SUBJECT = "cooling governor"


@dataclass(frozen=True)
class GovernorFile:
    name: str
    path: Path
    content: bytes
    mode: str = "0644"

    @property
    def as_installed(self) -> InstalledFile:
        return {"sha256": hashlib.sha256(self.content).hexdigest(), "mode": self.mode, "own_group": True}


def program_file(program: bytes) -> GovernorFile:
    return GovernorFile("program", paths.COOLING_PROGRAM, program, "0755")


def governor_files(config: GovernorConfig, program: bytes) -> list[GovernorFile]:
    """In the order in which they are written."""
    return [
        program_file(program),
        GovernorFile("settings", paths.COOLING_CONFIG, f"{json.dumps(config, indent=4, sort_keys=True)}\n".encode()),
        GovernorFile("unit", paths.COOLING_UNIT, units.UNIT.encode()),
        GovernorFile("gate for the servers", paths.COOLING_GATE, units.GATE.encode()),
    ]


def reason_to_start(running: bool, installation: GovernorInstallation) -> str | None:
    if not running:
        return "it is not running"
    if installation["outdated"]:
        return "it is older than its files"
    return None if installation["enabled"] else "it would not start at boot"


def compare(plan: CoolingPlan, files: Sequence[GovernorFile], found: Cooling | None) -> list[Change]:
    if not plan.wanted:
        return [Change(Action.REMOVE, SUBJECT, "cooling is off, or no card is left to guard")] if found else []
    if plan.waits_for_driver:
        return [] if found else [Change(Action.INSTALL, SUBJECT, "once every card has its driver", certain=False)]
    if not found:
        return [Change(Action.INSTALL, SUBJECT, "the cards are unguarded")]
    installation, changes = found["installation"], []
    if BINDING_FOLDER.name not in installation["bindings"]:
        changes.append(Change(Action.DOWNLOAD, f"nvidia-ml-py {_BINDING_VERSION}", "the governor needs it"))
    differing = [file.name for file in files if installation["files"].get(str(file.path)) != file.as_installed]
    reason = f"new {', '.join(differing)}" if differing else reason_to_start(found["running"], installation)
    if reason:
        changes.append(Change(Action.RESTART if found["running"] else Action.START, SUBJECT, reason))
    return changes
