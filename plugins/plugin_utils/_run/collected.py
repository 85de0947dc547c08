"""A value from each host for one report on them all, under any strategy. `run_once` works only under linear."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .stores import Shared

T = TypeVar("T")


@dataclass
class Entry(Generic[T]):
    value: T | None = None
    is_new: bool = False
    has_arrived: bool = False  # at the task that reports


class Collected(Generic[T]):
    def __init__(self, shared: Shared[Entry[T]]) -> None:
        self._shared = shared

    def publish(self, host: str, value: T) -> None:
        self._shared.publish(host, Entry(value, is_new=True))

    def so_far(self) -> dict[str, T]:
        return {host: entry.value for host, entry in self._shared.read().items() if entry.value is not None}

    def collect(self, task_vars: Mapping[str, Any], in_lockstep: bool) -> dict[str, T]:
        """Give one host of each batch the play's values so far, and the others none. Every host has to call this."""
        with self._shared.edit() as entries:
            if not in_lockstep:
                entries.setdefault(task_vars["inventory_hostname"], Entry()).has_arrived = True
                if not all(host in entries and entries[host].has_arrived for host in task_vars["ansible_play_batch"]):
                    return {}
            ours = {host: entries[host] for host in task_vars["ansible_play_hosts_all"] if host in entries}
            is_due = any(entry.is_new for entry in ours.values())
            for entry in ours.values():
                entry.is_new = entry.has_arrived = False
            return {host: entry.value for host, entry in ours.items() if is_due and entry.value is not None}
