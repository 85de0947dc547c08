"""What the playbooks share that act on running services by name."""

from __future__ import annotations

from collections.abc import Collection

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_mapping, as_timeout, suggestion
from ..module_utils._model.facts import Card
from ..module_utils._status.overview import Overview
from ._actions import FleetAction
from ._run import Shared
from ._servers import host_arguments
from ._typed import as_typed

OVERVIEWS: Shared[tuple[Overview, list[Card]]] = Shared("overviews")


class OperatingAction(FleetAction):
    @property
    def fleet(self) -> dict[str, Overview]:
        return {host: overview for host, (overview, __) in OVERVIEWS.read().items()}

    def service_arguments(self) -> dict[str, object]:
        """A mistake in an instance must not keep it from being paused, so the inventory is not read as a whole."""
        timeouts = {}
        for name, timeout in as_mapping(as_typed(self.args["timeouts"]), "llama_server_instances").items():
            timeouts[name] = as_timeout(timeout, f"llama_server_instances.{name}.start_timeout")
        return {**host_arguments(self.args["gpu"]), "drain_timeout": self.args["drain_timeout"], "timeouts": timeouts}


def refuse_unknown(variable: str, name: str, known: Collection[str]) -> FleetError:
    problem = f"no host that was reached has '{name}'.{suggestion(name, known)}" if name else "name one."
    return FleetError(f"{variable}: {problem} There are: {', '.join(sorted(known)) or 'none'}.")
