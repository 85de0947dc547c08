"""Bases for the action plugins."""

from __future__ import annotations

import contextlib
import time
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._core.errors import FleetError
from ._run import DEFERRED_ERRORS
from ._summary import PROGRESS, Section, printable
from ._typed import place_named_in

_RECONNECT_SECONDS = 300


def say(text: str) -> None:
    """Print text as it is, less any terminal escapes in what a host or a model said."""
    Display().display(printable(text))


def is_summarised() -> bool:
    """The callback `summary` is in use, and is not giving Ansible's usual output."""
    return vars(constants)["DEFAULT_STDOUT_CALLBACK"] == "gpufleet.lab.summary" and not Display().verbosity


def say_last(section: Section, text: str) -> dict[str, object]:
    """Keys for the task's result, by which the summary prints the text at its end. Without one, it is printed now."""
    if text and is_summarised():
        return {"said_last": {"section": section.value, "text": text}}
    if text:
        say(text)
    return {}


class FleetAction(ActionBase):
    """Shows a FleetError as the task's one message."""

    args: dict[str, Any]
    variables: dict[str, Any]

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        self.args, self.variables = dict(self._task.args), task_vars or {}
        # A task may say in words what its module's change is, and why.
        change = self.args.pop("change", None)
        # A check may leave its error to a later task, which reports them all together.
        defers = self.args.pop("defer", False)
        try:
            result = {"changed": False, **self.act()}
        except FleetError as error:
            result = {"failed": True, "msg": str(error)}
        if result.get("failed") and defers:
            with DEFERRED_ERRORS.edit() as errors:
                errors.setdefault(self.host, []).append(str(result.get("msg")))
            return {"changed": False, "deferred": True}
        lines = str(result.get("msg")).splitlines() if result.get("failed") else []
        if places := dict.fromkeys(place for line in lines if (place := place_named_in(line, self.variables))):
            result["variable_at"] = ", ".join(places)
        return {**result, "changes": [change]} if change and result.get("changed") else result

    @property
    def host(self) -> str:
        return str(self.variables["inventory_hostname"])

    @property
    def in_lockstep(self) -> bool:
        """Every host of the batch has ended the previous task before any begins this one."""
        return str(self._task.get_play().strategy).rpartition(".")[2] in ("linear", "debug", "mitogen_linear")

    def take_deferred_errors(self) -> list[str]:
        with DEFERRED_ERRORS.edit() as errors:
            return list(dict.fromkeys(errors.pop(self.host, [])))

    def try_module(self, name: str | None, args: Mapping[str, object]) -> dict[str, Any]:
        """Without a name, the module that the task names."""
        result: dict[str, Any] = self._execute_module(name, dict(args), task_vars=self.variables)
        return result

    def call_module(self, name: str, args: Mapping[str, object]) -> dict[str, Any]:
        """The result of a module that has to succeed."""
        if (result := self.try_module(name, args)).get("failed"):
            raise FleetError(result["msg"])
        return result

    def find_file(self, name: str, where: str) -> str:
        """A file on the controller, looked for as the copy module would."""
        with contextlib.suppress(AnsibleError):
            if Path(
                path := self._loader.path_dwim_relative_stack(self._task.get_search_path(), "files", name)
            ).is_file():
                return str(path)
        raise FleetError(
            f"{where}: {name} is not a file on the controller. For one beside your inventory, "
            "start the path with the variable inventory_dir."
        )

    @abstractmethod
    def act(self) -> Mapping[str, object]: ...


class FollowingAction(FleetAction):
    """Calls the task's module until its detached job ends, shows the progress, and rides out a dropped connection."""

    def act(self) -> Mapping[str, object]:
        return self.follow(self.args)

    def follow(self, args: Mapping[str, object]) -> dict[str, Any]:
        joined, shown, last_answer = bool(args.get("joined")), "starting", None
        while True:
            # The first call returns at once, so that every long wait comes after the host has been seen to answer.
            call = {**args, "joined": joined, **({"poll_seconds": 0} if last_answer is None else {})}
            try:
                result = self.try_module(None, call)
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
