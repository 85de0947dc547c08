"""What the playbooks share that act on running services by name."""

from __future__ import annotations

from collections.abc import Collection

from ansible.template import Templar, trust_as_template

from ...module_utils._core.errors import FleetError
from ...module_utils._core.inputs import as_timeout, suggestion
from ...module_utils._status.overview import Overview
from .._inventory.typed import as_typed
from .._run.actions import FleetAction
from .._run.stores import OVERVIEWS
from .servers import host_arguments


class OperatingAction(FleetAction):
    @property
    def fleet(self) -> dict[str, Overview]:
        return {host: overview for host, (overview, __) in OVERVIEWS.read().items()}

    def service_arguments(self) -> dict[str, object]:
        """Return the arguments of a module that stops and starts instances."""
        timeouts = {}
        for name, timeout in values_of_key(self._templar, "start_timeout").items():
            timeouts[name] = as_timeout(timeout, f"llama_server_instances.{name}.start_timeout")
        return {**host_arguments(self.gpu), "drain_timeout": self.args["drain_timeout"], "timeouts": timeouts}


def values_of_key(templar: Templar, key: str) -> dict[str, object]:
    """Return one key of each instance that has it. The others are not worked out, and so may need facts or be wrong."""
    names = trust_as_template("llama_server_instances | default({}, true) | list")
    value = trust_as_template("llama_server_instances[name][key] | default(none)")
    found = {
        name: templar.evaluate_expression(value, local_variables={"name": name, "key": key})
        for name in templar.evaluate_expression(names)
    }
    return {str(as_typed(name)): as_typed(value) for name, value in found.items() if value is not None}


def refuse_unknown(variable: str, name: str, known: Collection[str]) -> FleetError:
    problem = f"no host that was reached has '{name}'.{suggestion(name, known)}" if name else "name one."
    return FleetError(f"{variable}: {problem} There are: {', '.join(sorted(known)) or 'none'}.")
