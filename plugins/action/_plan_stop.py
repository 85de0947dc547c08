"""Note the error that the run would stop at on this host."""

from __future__ import annotations

from typing import Any

from ..module_utils._model.outcome import HostOutcome
from ..plugin_utils._plans import PlanAction
from ..plugin_utils._servers import note_outcome


class ActionModule(PlanAction):
    def preview(self, args: dict[str, Any]) -> None:
        failure = args["failure"]
        message = " ".join(failure.get("argument_errors") or [str(failure.get("msg"))])
        with self.editing() as draft:
            draft.plan.error = " ".join(filter(None, (draft.plan.error, message)))
        # So a gateway keeps its routes to the host.
        note_outcome(self._variables, HostOutcome.PENDING)
