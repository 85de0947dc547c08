"""A task's result in words."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import context
from ansible.executor.task_result import CallbackTaskResult
from ansible.playbook.task import Task

from ...module_utils._core.process import last_lines
from .summary import SummaryStep

_COLLECTION = Path(__file__).resolve().parents[3]
_MINOR = ("file", "tempfile", "user", "copy", "command", "get_url", "git", "_files")
# What Ansible puts before a message, about the task of ours that met the fault.
_WRAPPING = re.compile(
    r"(Task failed|Module failed|Action failed|Finalization of task args for '[^']*' failed"
    r"|Error while resolving value for '[^']*'|The filter plugin '[^']*' failed): "
)


def is_ours(task: Task) -> bool:
    file = Path(str(task.get_path()).rpartition(":")[0]).resolve()
    return any(file.is_relative_to(_COLLECTION / folder) for folder in ("roles", "playbooks"))


def _name(result: CallbackTaskResult) -> str:
    name = str(result.task.name or result.task.action)
    return name[:1].lower() + name[1:]


def steps_of(result: CallbackTaskResult) -> list[SummaryStep]:
    """A task that only looks, by its own check mode, has changed nothing."""
    values, task, ours = result.result, result.task, is_ours(result.task)
    if not values.get("changed") or (ours and task.check_mode and not context.CLIARGS.get("check")):
        return []
    if ours and values.get("changes"):
        return [SummaryStep("{action} {subject}: {reason}".format_map(change)) for change in values["changes"]]
    minor = ours and bool(values.get("is_minor") or task.action.rpartition(".")[2] in _MINOR)
    return [] if result.is_failed() else [SummaryStep(_name(result), minor)]


def error_of(result: CallbackTaskResult) -> str:
    values, task = result.result, result.task
    failures = [item for item in values.get("results", []) if isinstance(item, Mapping) and item.get("failed")]
    message = "\n".join(dict.fromkeys(map(_message, failures or [values])))
    if "sudo password" in message:
        return f"{message}. Give it with -K, which for make is ARGS=-K."
    speaks_for_itself = task.action.startswith("gpufleet.lab.") or re.search(r"(fail|_spec)$", task.action)
    return message if result.is_unreachable() or (is_ours(task) and speaks_for_itself) else f"{task.name}: {message}"


def _message(values: Mapping[str, Any]) -> str:
    told = "\n".join(
        values.get("argument_errors") or [str(values.get("msg") or values.get("censored") or "It failed.")]
    )
    output = (
        "" if values.get("argument_errors") else last_lines(values.get("stderr") or values.get("module_stderr") or "")
    )
    place = f"See {values['variable_at']}." if values.get("variable_at") else ""
    return "\n".join(filter(None, (_WRAPPING.sub("", told).strip(), output, place)))
