# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _quiet
type: stdout
short_description: Show warnings, and only those failures that the playbook has not dealt with
author: The gpufleet.lab maintainers (!UNKNOWN)
description: Private to this collection's make commands. It may change in any release.
"""

from ansible.executor.stats import AggregateStats
from ansible.executor.task_result import CallbackTaskResult
from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "gpufleet.lab._quiet"

    def __init__(self) -> None:
        super().__init__()
        self._last_failure: dict[str, str] = {}

    def v2_runner_on_ok(self, result: CallbackTaskResult) -> None:
        self._handle_warnings(result.result)

    def v2_runner_on_failed(self, result: CallbackTaskResult, ignore_errors: bool = False) -> None:
        self._handle_warnings(result.result)
        self._last_failure[result.host.name] = str(result.result.get("msg"))

    def v2_runner_on_unreachable(self, result: CallbackTaskResult) -> None:
        self.v2_runner_on_failed(result)

    def v2_playbook_on_stats(self, stats: AggregateStats) -> None:
        # Whether a failure is rescued is not known when it happens.
        for host, message in self._last_failure.items():
            if stats.failures.get(host) or stats.dark.get(host):
                self._display.error(f"{host}: {message}")
