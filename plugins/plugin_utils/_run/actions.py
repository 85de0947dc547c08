"""Bases for the action plugins."""

from __future__ import annotations

import contextlib
import functools
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._core.errors import FleetError
from ...module_utils._model.facts import Facts
from .._inventory.typed import place_named_in
from .._reports.summary import PROGRESS, Section, printable
from .plans import Planner
from .stores import DEFERRED_ERRORS, DRAFTS

_RECONNECT_SECONDS = 300
# An argument that holds a user's variable. The action reads it, so that an error can name that variable.
AS_TYPED = {"type": "raw", "required": True}


def say(text: str) -> None:
    """Print text as it is, less any terminal escapes in what a host or a model said."""
    Display().display(printable(text))


def is_summarised() -> bool:
    """Say whether the callback `summary` is in use, and is not giving Ansible's usual output."""
    return vars(constants)["DEFAULT_STDOUT_CALLBACK"] == "gpufleet.lab.summary" and not Display().verbosity


def say_last(section: Section, text: str) -> dict[str, object]:
    """Return the result's keys that have the summary print this text at its end. Without a summary, print it now."""
    if text and is_summarised():
        return {"said_last": {"section": section.value, "text": text}}
    if text:
        say(text)
    return {}


class FleetAction(ActionBase):
    """An action that shows a FleetError as the task's one message, and in a plan adds its result's changes to that."""

    # Without this, the arguments go to the action's module, which checks them.
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]] | None] = None

    args: dict[str, Any]
    variables: dict[str, Any]

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        self.args, self.variables = dict(self._task.args), task_vars or {}
        # A task may say what its module's changes are, and why.
        changes = self.args.pop("changes", None)
        # A check may leave its error to a later task, which reports them all together.
        defers = self.args.pop("defer", False)
        try:
            # The task's own values are used, since Ansible has noted on those how they were typed.
            if (validator := self.validator()) and (errors := validator.validate(self.args).error_messages):
                raise FleetError(f"{self._task.action}: {'; '.join(errors)}")
            result = {"changed": False, **self.act()}
        except FleetError as error:
            result = {"failed": True, "msg": str(error)}
        if result.get("failed"):
            return self._failure(result, defers)
        if changes and result["changed"]:
            result["changes"] = changes
        if self.planner:
            self.planner.add(result)
        return result

    @classmethod
    def validator(cls) -> ArgumentSpecValidator | None:
        return None if cls.ARGUMENTS is None else ArgumentSpecValidator(cls.ARGUMENTS)

    def _failure(self, result: dict[str, object], defers: bool) -> dict[str, object]:
        message = str(result.get("msg"))
        if defers:
            with DEFERRED_ERRORS.edit() as errors:
                errors.setdefault(self.host, []).append(message)
            return {"changed": False, "deferred": True}
        places = dict.fromkeys(
            place for line in message.splitlines() if (place := place_named_in(line, self.variables))
        )
        return {**result, "variable_at": ", ".join(places)} if places else result

    @functools.cached_property
    def planner(self) -> Planner | None:
        """Return the way into the plan while plan.yml runs, and otherwise None."""
        is_planning = self._task.check_mode and self.host in DRAFTS.read()
        return Planner(str(self._task.delegate_to or self.host), self.call_module) if is_planning else None

    @property
    def gpu(self) -> Facts:
        gpu: Facts = self.variables["ansible_facts"]["gpu"]
        return gpu

    @property
    def planned_gpu(self) -> Facts:
        """Return the facts as a plan's changes so far would leave them. In a run, those are the host's own."""
        return (self.planner and self.planner.draft.gpu) or self.gpu

    @property
    def host(self) -> str:
        return str(self.variables["inventory_hostname"])

    @property
    def in_lockstep(self) -> bool:
        """Say whether every host of the batch has ended the previous task before any begins this one."""
        return str(self._task.get_play().strategy).rpartition(".")[2] in ("linear", "debug", "mitogen_linear")

    def take_deferred_errors(self) -> list[str]:
        with DEFERRED_ERRORS.edit() as errors:
            return list(dict.fromkeys(errors.pop(self.host, [])))

    def try_module(self, name: str | None, args: Mapping[str, object]) -> dict[str, Any]:
        """Return a module's result, also if it failed. Without a name, call the one that the task names."""
        result: dict[str, Any] = self._execute_module(name, dict(args), task_vars=self.variables)
        return result

    def call_module(self, name: str, args: Mapping[str, object]) -> dict[str, Any]:
        """Return the result of a module that has to succeed."""
        if (result := self.try_module(name, args)).get("failed"):
            raise FleetError(result["msg"])
        return result

    def find_file(self, name: str, where: str) -> str:
        """Find a file on the controller, as the copy module would."""
        with contextlib.suppress(AnsibleError):
            if Path(
                path := self._loader.path_dwim_relative_stack(self._task.get_search_path(), "files", name)
            ).is_file():
                return str(path)
        raise FleetError(
            f"{where}: {name} is not a file on the controller. For one beside your inventory, "
            "start the path with the variable inventory_dir."
        )

    def follow(self, args: Mapping[str, object], module: str | None = None) -> dict[str, Any]:
        """Call a module until its detached job ends, show the progress, and ride out a dropped connection."""
        joined, shown, last_answer = bool(args.get("joined")), "starting", None
        while True:
            # The first call returns at once, so that every long wait comes after the host has been seen to answer.
            call = {**args, "joined": joined, **({"poll_seconds": 0} if last_answer is None else {})}
            try:
                result = self.try_module(module, call)
            except AnsibleConnectionFailure:
                if last_answer is None or time.monotonic() > last_answer + _RECONNECT_SECONDS:
                    raise
                result = {"finished": False, "joined": joined, "progress": "connection lost; the job goes on"}
                time.sleep(3)
            else:
                last_answer = time.monotonic()
            if result.get("failed") or result["finished"]:
                return result
            joined = result["joined"]
            if result["progress"] != shown:
                shown = result["progress"]
                say(f"{PROGRESS} {self.host}: {shown}")

    @abstractmethod
    def act(self) -> Mapping[str, object]: ...


class StepAction(FleetAction):
    """The one action of a subject, which runs the method for the task's `step`."""

    STEPS: ClassVar[Mapping[str, Sequence[str]]]  # each with the arguments that it requires

    @classmethod
    def validator(cls) -> ArgumentSpecValidator:
        spec = {"step": {"type": "str", "required": True, "choices": list(cls.STEPS)}, **(cls.ARGUMENTS or {})}
        return ArgumentSpecValidator(spec, required_if=[("step", step, names) for step, names in cls.STEPS.items()])

    def act(self) -> Mapping[str, object]:
        result: Mapping[str, object] = getattr(self, f"step_{self.args['step']}")()
        return result
