"""What the tasks of plan.yml leave for each other, and for the report at its end."""

from __future__ import annotations

import contextlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..module_utils._model.change import Action, Change
from ..module_utils._model.facts import Facts
from ..module_utils._model.outcome import HostRun
from ..module_utils._plan.host_plan import HostPlan
from ._actions import FleetAction
from ._run import Shared


@dataclass
class Draft:
    """A host's plan so far, and the host as those changes would leave it."""

    plan: HostPlan = field(default_factory=HostPlan)
    gpu: Facts | None = None  # None while the host's own facts still hold
    run: HostRun = field(default_factory=HostRun)
    built_for: list[str] = field(default_factory=list)  # the kernels that get the driver's module
    driver_guessed: bool = False
    packages: set[str] = field(default_factory=set)  # those that are already to be installed


DRAFTS: Shared[Draft] = Shared("plans")
PIP = ("python3-pip", "ca-certificates")


class PlanAction(FleetAction):
    """Adds to the plan of the task's host, or of the host that the task is delegated to."""

    def act(self) -> Mapping[str, object]:
        return self.preview() or {}

    @property
    def target(self) -> str:
        return str(self._task.delegate_to or self.host)

    @abstractmethod
    def preview(self) -> Mapping[str, object] | None: ...

    @contextlib.contextmanager
    def editing(self) -> Iterator[Draft]:
        with DRAFTS.edit() as drafts:
            yield drafts.setdefault(self.target, Draft())

    @property
    def draft(self) -> Draft:
        return DRAFTS.read().get(self.target, Draft())

    @property
    def gpu(self) -> Facts:
        """As the changes so far would leave them."""
        return self.draft.gpu or self.present_gpu

    @property
    def present_gpu(self) -> Facts:
        gpu: Facts = self.variables["ansible_facts"]["gpu"]
        return gpu

    def ask(self, module: str, **arguments: object) -> dict[str, Any]:
        return self.call_module(f"gpufleet.lab.{module}", arguments)

    def add(self, changes: Iterable[Change], notes: Iterable[str] = ()) -> None:
        with self.editing() as draft:
            draft.plan.add(changes)
            draft.plan.notes += notes

    def add_packages(self, names: Sequence[str], reason: str, certain: bool = True) -> None:
        """Those that the host lacks."""
        if not (names := [name for name in names if name not in self.draft.packages]):
            return
        found = self.ask("_plan_packages", names=names)
        with self.editing() as draft:
            draft.packages.update(names)
        if found["missing"]:
            certain = certain and found["certain"]
            self.add([Change(Action.INSTALL, ", ".join(found["missing"]), reason, found["size"], certain)])

    def add_key_tools(self, certain: bool = True) -> None:
        self.add_packages(["gnupg", "ca-certificates"], "the key of NVIDIA's repository is checked first", certain)
