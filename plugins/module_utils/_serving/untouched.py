"""Get an answer from the instances that a run leaves as they are."""

from __future__ import annotations

from collections.abc import Mapping

from .._core.errors import FleetError
from .._deployed.services import Services
from .._remote.borrowing import WorkerRests
from .assess import Assessment
from .proof import Proof, explain_failure, prove_instance
from .shelf_proof import plan_tests, prove_shelved, shelf_faults


def prove_untouched(services: Services, assessment: Assessment, timeouts: Mapping[str, int]) -> dict[str, Proof]:
    proofs = {}
    for name, goal in assessment.wanted.items():
        if name not in assessment.changes and (process := assessment.found[name].process):
            try:
                proofs[name] = prove_instance(services.layout, name, goal, process.pid, timeouts[name])
            except WorkerRests:
                continue
            except FleetError as error:
                raise explain_failure(name, error, services.of(name)) from None
            tests = plan_tests(services.layout, name, goal, assessment.cards)
            if faults := prove_shelved(services, name, goal, process.pid, timeouts[name], tests):
                raise FleetError(shelf_faults(name, faults))
    return proofs
