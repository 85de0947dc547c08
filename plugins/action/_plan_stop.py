"""Note the error that the run would stop at on this host."""

from __future__ import annotations

from ..module_utils._model.outcome import HostOutcome
from ..plugin_utils._plans import PlanAction
from ..plugin_utils._servers import note_outcome


class ActionModule(PlanAction):
    def preview(self) -> None:
        failure = self.args["failure"]
        message = "\n".join(failure.get("argument_errors") or [str(failure.get("msg"))])
        with self.editing() as draft:
            draft.plan.error = "\n".join(filter(None, (draft.plan.error, *self.take_deferred_errors(), message)))
        # So a gateway keeps its routes to the host.
        note_outcome(self.variables, HostOutcome.PENDING)
