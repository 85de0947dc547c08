# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: summary
type: stdout
short_description: Show progress, and then what changed and why
version_added: 0.2.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Prints a line for work that takes long. At the end it prints what changed and why, the warnings, what waits, the
    endpoints, and each error once.
  - With C(-v) it gives Ansible's usual output, to which alone the options below apply.
  - Turn it on with C(stdout_callback = gpufleet.lab.summary) under C([defaults]) in C(ansible.cfg).
extends_documentation_fragment: [ansible.builtin.default_callback, ansible.builtin.result_format_callback]
"""

import functools
import io
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, cast

from ansible import constants, context
from ansible.executor.stats import AggregateStats
from ansible.executor.task_result import CallbackTaskResult
from ansible.inventory.host import Host
from ansible.playbook.task import Task
from ansible.plugins.callback.default import CallbackModule as Usual

from ..plugin_utils._reports.progress import LongTasks
from ..plugin_utils._reports.summary import HostSummary, Section, change_lines, once_each, printable
from ..plugin_utils._reports.task_results import error_of, is_ours, steps_of


def _unless_verbose(method: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(method)
    def choose(self: CallbackModule, *args: Any, **kwargs: Any) -> None:
        (getattr(Usual, method.__name__) if self._display.verbosity else method)(self, *args, **kwargs)

    return choose


class CallbackModule(Usual):
    CALLBACK_NAME = "gpufleet.lab.summary"

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._hosts: dict[str, HostSummary] = defaultdict(HostSummary)
        self._long_tasks = LongTasks(self._display.display)
        self._is_report = False
        # Ansible leaves flushing to a terminal, and progress would reach a pipe only at the end.
        cast(io.TextIOWrapper, sys.stdout).reconfigure(line_buffering=True)

    @_unless_verbose
    def v2_runner_on_start(self, host: Host, task: Task) -> None:
        self._long_tasks.begin(host.name, task.name or task.action)

    @_unless_verbose
    def v2_runner_on_ok(self, result: CallbackTaskResult) -> None:
        self._note(result)
        if result.task.action.rpartition(".")[2] == "debug" and not is_ours(result.task):
            Usual.v2_runner_on_ok(self, result)

    @_unless_verbose
    def v2_runner_on_skipped(self, result: CallbackTaskResult) -> None:
        self._long_tasks.end(result.host.name)

    @_unless_verbose
    def v2_runner_on_failed(self, result: CallbackTaskResult, ignore_errors: bool = False) -> None:
        self._note(result).errors.extend([] if ignore_errors else [error_of(result)])

    @_unless_verbose
    def v2_runner_on_unreachable(self, result: CallbackTaskResult) -> None:
        self._note(result).errors.extend([] if result.task.ignore_unreachable else [error_of(result)])

    @_unless_verbose
    def v2_playbook_on_no_hosts_matched(self) -> None:
        self._display.warning("No host of the inventory is among those that were asked for.")

    @_unless_verbose
    def v2_playbook_on_stats(self, stats: AggregateStats) -> None:
        hosts = dict(sorted(self._hosts.items()))
        for host, summary in hosts.items():
            # Whether a failure is rescued is not known when it happens.
            unhandled = stats.failures.get(host, 0) + stats.dark.get(host, 0)
            summary.errors = summary.errors[-unhandled:] if unhandled else []
        self._show([] if self._is_report else change_lines(hosts, bool(context.CLIARGS.get("check"))))
        self._show(once_each("Warning", {host: one.warnings for host, one in hosts.items()}), "COLOR_WARN")
        for section in Section:
            self._show(dict.fromkeys(text for one in hosts.values() for text in one.texts.get(section, [])))
        self._show(once_each("Error", {host: one.errors for host, one in hosts.items()}), "COLOR_ERROR")

    def _note(self, result: CallbackTaskResult) -> HostSummary:
        self._long_tasks.end(result.host.name)
        summary, values = self._hosts[result.host.name], result.result
        summary.steps += steps_of(result)
        summary.warnings += map(str, values.pop("warnings", []))
        self._handle_warnings(values)  # which leaves the deprecations
        self._is_report |= bool(values.get("is_report"))
        if closing := values.get("said_last"):
            summary.texts.setdefault(Section(closing["section"]), []).append(closing["text"])
        return summary

    def _show(self, lines: Iterable[str], colour: str | None = None) -> None:
        if text := printable("\n".join(lines)):
            color = vars(constants)[colour] if colour else None
            self._display.display(f"\n{text}", color=color, stderr=colour is not None)


def _only_if_verbose(name: str) -> Callable[..., None]:
    def show(self: CallbackModule, *args: Any, **kwargs: Any) -> None:
        if self._display.verbosity:
            getattr(Usual, name)(self, *args, **kwargs)

    return show


# Of Ansible's other output, only what --diff asks for remains.
for _name in {name for name in vars(Usual) if name.startswith("v2_")} - {*vars(CallbackModule), "v2_on_file_diff"}:
    setattr(CallbackModule, _name, _only_if_verbose(_name))
