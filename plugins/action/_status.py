"""Observe a host, with root if it is to be had. Whatever goes wrong there becomes the host's row, not a failure."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import cast

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.template import trust_as_template

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_bool
from ..module_utils._status.status_types import HostStatus, empty_host
from ..plugin_utils._inventory.typed import as_typed
from ..plugin_utils._reports.access import Access
from ..plugin_utils._reports.status import STATUSES
from ..plugin_utils._run.actions import FleetAction
from ..plugin_utils._subjects.operating import values_of_key

# Expressions, so that only the instances' names are worked out. Their settings may need facts.
_FROM_THE_INVENTORY = {
    "instances": "llama_server_instances | list if llama_server_instances | default(none) is mapping"
    " and llama_server_state | default('present') != 'absent' else []",
    "gateway": "llama_gateway_enabled | default(llama_gateway_state is defined) | bool"
    " and llama_gateway_state | default('present') == 'present'",
    "ignored_cards": "gpufleet_ignored_cards | default([])",
}


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        # This stands if the task's timeout ends the worker.
        STATUSES.publish(self.host, empty_host("unreadable", "It gave no answer in time."))
        try:
            status = self._observe()
        except AnsibleConnectionFailure as error:
            status = empty_host("unreachable", _one_line(error))
        except AnsibleError as error:
            status = empty_host("unreadable", _one_line(error))
        STATUSES.publish(self.host, status)
        return {"status": status}

    def _observe(self) -> HostStatus:
        evaluate = self._templar.evaluate_expression
        call = {**{key: evaluate(trust_as_template(text)) for key, text in _FROM_THE_INVENTORY.items()}, **self.args}
        enabled = values_of_key(self._templar, "enabled") if call["instances"] else {}
        disabled = [name for name, value in enabled.items() if _is_off(value)]
        call.update(instances=as_typed(call["instances"]), disabled=disabled)
        call["address"] = Access.of(self._connection, self.variables).address
        try:
            return self._call(call)
        except AnsibleError as error:
            if isinstance(error, AnsibleConnectionFailure) or not self._connection.become:
                raise
        self._connection.become = None
        return self._call(call)

    def _call(self, call: Mapping[str, object]) -> HostStatus:
        result = self.try_module("gpufleet.lab._status", call)
        if "module_stderr" in result:  # the module never ran, as when sudo is refused
            raise AnsibleError(result["module_stderr"] or result["module_stdout"] or result["msg"])
        if result.get("failed"):
            return empty_host("unreadable", _one_line(result["msg"]))
        return cast(HostStatus, result["status"])


def _is_off(enabled: object) -> bool:
    with contextlib.suppress(FleetError):  # a run says what is wrong with it
        return not as_bool(enabled, "enabled")
    return False


def _one_line(error: Exception | str) -> str:
    return " ".join(str(error).split())[:400]
