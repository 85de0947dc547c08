"""The instances' changes, by the llama_server role's own comparison."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from .._core import paths
from .._llama.tuning_results import read_result
from .._model.change import Action, Change
from .._model.model import ModelFile
from .._serving.assess import assess
from .._serving.journal import Journal
from .._serving.request import ServingRequest


def preview_instances(
    request: ServingRequest, missing: Collection[ModelFile], driver_to_come: bool
) -> tuple[list[Change], list[str]]:
    """With the warnings. Cards have no UUID without a driver, so an instance is then taken to keep those it has."""
    if driver_to_come:
        stored = {name: one.launch.cards for name, one in request.services.layout.read_all().items()}
        request = replace(request, servers=[server.on(stored.get(server.name, [])) for server in request.servers])
    binaries = [request.named_binaries.get(server.build, request.binary) for server in request.servers]
    ours = all(binary and (binary.is_file() or binary.is_relative_to(paths.BUILDS.resolve())) for binary in binaries)
    found = assess(request, build_to_come=ours, driver_to_come=driver_to_come)
    changes = dict(found.changes)
    for server in request.servers:
        if (change := changes.get(server.name)) and change.action in (Action.RESTART, Action.RELOAD):
            if any(file in missing for file in server.files):
                changes[server.name] = replace(change, reason="it gets a new model file")
            elif driver_to_come and server.name in found.wanted:
                # Its tuning, too, is matched against what the driver tells of the cards.
                changes[server.name] = replace(change, certain=False)
    notes = [
        f"The tuning of '{server.name}' is not applied unless it was measured on the build to come."
        for server in request.servers
        if server.name in found.changes
        and server.name not in found.wanted
        and any(read_result(one.label) for one in server.members)
    ]
    notes += [] if driver_to_come else found.choices()
    notes += [f"'{name}' is paused {until}." for name, until in found.paused.items()]
    undone = Journal(request.services.layout).interrupted().values()
    return [*undone, *changes.values()], notes + ([] if driver_to_come else list(found.warnings))
