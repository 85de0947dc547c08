"""Get an answer from the instances that a run leaves as they are."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from .._core.errors import FleetError
from .._deployed.layout import Layout
from .._deployed.record import Deployed
from .._deployed.services import Services
from .._model.server import label_of
from .._remote.borrowing import WorkerRests
from .assess import Assessment
from .proof import FailedModels, Proof, explain_failure, prove_instance
from .shelf_proof import plan_tests, prove_shelved, shelf_faults


def prove_untouched(services: Services, assessment: Assessment, timeouts: Mapping[str, int]) -> dict[str, Proof]:
    proofs = {}
    for name, goal in assessment.wanted.items():
        if name not in assessment.changes:
            _note_layers(services.layout, name, goal)
        if name not in assessment.changes and (process := assessment.found[name].process):
            try:
                proofs[name] = prove_instance(services.layout, name, goal, process.pid, timeouts[name])
            except WorkerRests:
                continue
            except FleetError as error:
                raise explain_failure(name, error, services.of(name)) from None
            tests = plan_tests(services.layout, name, goal, assessment.cards)
            if faults := prove_shelved(services, name, goal, process.pid, timeouts[name], tests):
                raise FailedModels(shelf_faults(name, faults), [label_of(name, key) for key in faults])
    return proofs


def _note_layers(layout: Layout, name: str, goal: Deployed) -> None:
    """Store what was derived anew with the same result, so that the next run need not."""
    layers = {key: one.layers for key, one in goal.members.items()}
    if (stored := layout.read(name)) and stored == goal and stored.with_layers(layers).record() != stored.record():
        # A full disk is no reason to turn a working server down.
        with contextlib.suppress(OSError):
            layout.annotate(name, stored.with_layers(layers))
