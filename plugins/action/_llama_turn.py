"""One host's turn in a rollout. The task is throttled to one host at a time, and a failure ends all later turns."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible import constants

from ..plugin_utils._actions import Action, fallen_hosts


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # Workers share no memory, and a task sees no result of the same task. Ansible removes its folder at the end.
        unfinished = Path(vars(constants)["DEFAULT_LOCAL_TMP"], f"gpufleet-turn-{self._task._uuid}")
        halted_by = unfinished.read_text() if unfinished.exists() else _failed_before_the_turns(task_vars)
        if not halted_by:
            unfinished.write_text(task_vars["inventory_hostname"])
        result: dict[str, Any] = self._execute_module(
            module_name="gpufleet.lab._llama_instances",
            module_args={**args, "may_interrupt": True, "halted_by": halted_by},
            task_vars=task_vars,
        )
        if not (halted_by or result.get("failed")):
            unfinished.unlink()
        return result


def _failed_before_the_turns(task_vars: dict[str, Any]) -> str | None:
    """A host whose servers did not start, or did not answer. This one may have the last replica."""
    runs = {host: task_vars["hostvars"][host].get("__llama_server_run", {}) for host in fallen_hosts(task_vars)}
    return next((host for host, run in runs.items() if run.get("failed")), None)
