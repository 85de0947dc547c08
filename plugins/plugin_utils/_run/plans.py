"""A host's plan in the making, which the roles' own tasks add to while plan.yml runs them in check mode."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._model.change import Action, Change
from ...module_utils._model.facts import Facts
from ...module_utils._plan.host_plan import HostPlan
from .stores import DRAFTS

PIP = ("python3-pip", "ca-certificates")


@dataclass
class Draft:
    """A host's plan so far, and the host as those changes would leave it."""

    plan: HostPlan = field(default_factory=HostPlan)
    gpu: Facts | None = None  # None while the host's own facts still hold
    built_for: list[str] = field(default_factory=list)  # the kernels that get the driver's module
    driver_guessed: bool = False
    packages: set[str] = field(default_factory=set)  # those that are already to be installed


@dataclass(frozen=True)
class Planner:
    """What an action needs to look past the changes that a plan leaves unmade."""

    host: str  # the task's own, or the one that it is delegated to
    call_module: Callable[[str, Mapping[str, object]], Mapping[str, Any]]

    @contextlib.contextmanager
    def editing(self) -> Iterator[Draft]:
        # pylint: disable=contextmanager-generator-missing-cleanup  # `edit` releases its lock in a with statement
        with DRAFTS.edit() as drafts:
            yield drafts.setdefault(self.host, Draft())

    @property
    def draft(self) -> Draft:
        return DRAFTS.read().get(self.host, Draft())

    def add(self, result: Mapping[str, Any]) -> None:
        """Take a task's changes and notes into the plan."""
        with self.editing() as draft:
            draft.plan.add(map(Change.from_json, result.get("changes", [])))
            draft.plan.notes += result.get("notes", [])

    def packages(self, names: Sequence[str], reason: str, certain: bool = True) -> list[Change]:
        """Return the installation of those packages that the host lacks, and that no earlier change brings."""
        if not (names := [name for name in names if name not in self.draft.packages]):
            return []
        found = self.call_module("gpufleet.lab._packages_info", {"names": names})
        with self.editing() as draft:
            draft.packages.update(names)
        change = Change(
            Action.INSTALL, ", ".join(found["missing"]), reason, found["size"], certain and found["certain"]
        )
        return [change] if found["missing"] else []

    def key_tools(self, certain: bool = True) -> list[Change]:
        return self.packages(["gnupg", "ca-certificates"], "the key of NVIDIA's repository is checked first", certain)

    def download(self, change: Change, path: str, url: str | None) -> list[Change]:
        """Return the download with its size, unless the file is there already."""
        found = self.call_module("gpufleet.lab._download_size", {"path": path, "url": url})
        return [Change(change.action, change.subject, change.reason, found["size"])] if found["missing"] else []
