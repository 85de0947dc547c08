"""Bring a host's instances to their goals. A model that fails with what was derived for it is tried with less."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from .._llama.failures import OUT_OF_MEMORY
from .._llama.layers import DERIVED, DRAFTING, PLACEMENT, Layers
from .._llama.options import SPECULATION
from .._model.change import Change
from .._model.server import label_of
from .assess import Assessment, assess
from .deploy import Deployment, change_to_note
from .proof import FailedModels, Proof
from .request import ServingRequest
from .untouched import prove_untouched


def retreat(
    request: ServingRequest, found: Assessment, error: FailedModels
) -> tuple[ServingRequest, Assessment] | None:
    """Return the next attempt, or None if nothing that was derived for the failed models can be given up."""
    models = {label_of(name, key): one for name, goal in found.wanted.items() for key, one in goal.members.items()}
    failed = {
        label: causes for label in error.labels if label in models and (causes := _blame(models[label].layers, error))
    }
    if not failed:
        return None
    request = replace(request, failed={**request.failed, **failed})
    again = assess(request)
    return (request, again) if again.wanted != found.wanted else None


def _blame(layers: Layers, error: FailedModels) -> list[str]:
    """Return what a model has failed with so far. A model that is whole on its cards leaves them only for memory."""
    if not layers.around:
        return []
    derived, before = layers.options(DERIVED), layers.around.failed_with
    suspects = {
        DRAFTING: SPECULATION in derived,
        PLACEMENT: bool(derived.keys() - {SPECULATION} or re.search(OUT_OF_MEMORY, str(error))),
    }
    return next(([*before, cause] for cause, holds in suspects.items() if holds and cause not in before), [])


@dataclass
class Attempts:
    request: ServingRequest
    found: Assessment
    drain_timeout: int
    run: str
    applied: dict[str, Change] = field(default_factory=dict)  # the changes that are in place
    is_settled: bool = False  # the last attempt's changes are among them
    warnings: list[str] = field(default_factory=list)

    def make(self, has_turn: bool) -> dict[str, Proof] | None:
        """Return None if a running server would have to stop, other than one that has just failed, without the turn."""
        own: set[str] = set()
        while True:
            if not has_turn and self.found.interrupted - own:
                return None
            try:
                return self._attempt()
            except FailedModels as error:
                if not (again := retreat(self.request, self.found, error)):
                    raise
                self.request, self.found = again
                own |= {label.partition("@")[0] for label in error.labels}
                self.warnings.append(
                    f"{', '.join(error.labels)} failed with the settings that were derived for it, and got more "
                    f"careful ones, which `make status` shows. The failure: {error}"
                )

    def _attempt(self) -> dict[str, Proof]:
        request, found, self.is_settled = self.request, self.found, False
        timeouts = {server.name: server.start_timeout for server in request.servers}
        deployment = Deployment(request.host, request.services, found, timeouts, self.drain_timeout, self.warnings)
        # A rollback goes back to before the run, and not to an attempt that failed.
        proofs = deployment.apply(None if self.applied else change_to_note(found, self.run))
        self.applied, self.is_settled = {**found.changes, **self.applied}, True
        # Last, so that an untouched instance with a fault of its own holds up no change.
        proofs |= prove_untouched(request.services, found, timeouts)
        if deployment.faults:
            raise FailedModels("\n".join(deployment.faults), deployment.failed)
        return proofs
