"""Tie the kills in the kernel's log to the instances. systemd notes them only with cgroup v2."""

from __future__ import annotations

from collections.abc import Sequence

from .._core import paths, records
from .._deployed.layout import Layout
from .._llama.failures import KILLED, KILLED_AT_LIMIT, SIGKILLED
from .._model.facts import OomKill
from .status_types import InstanceStatus


def with_kill(status: InstanceStatus, name: str, layout: Layout, kills: Sequence[OomKill]) -> InstanceStatus:
    """Name the kernel as the cause of an instance's end. Its log says nothing of that."""
    unit = paths.SERVER_UNIT.name.replace("@", f"@{name}")
    pid = (records.PROCESS.read(layout.run_dir / name / "process.json") or {}).get("pid")
    # Under systemd no record outlasts the process, and a kill of the unit counts only if its last end was by a signal.
    by_signal = status["last_failure"] in (SIGKILLED, KILLED)
    kill = next((one for one in reversed(kills) if one["pid"] == pid or (by_signal and one["unit"] == unit)), None)
    return {**status, "last_failure": KILLED_AT_LIMIT if kill["by_limit"] else KILLED} if kill else status
