"""Plan the llama_server role, also on cards whose driver is still to come."""

from __future__ import annotations

import itertools
from dataclasses import replace
from pathlib import Path

from ..module_utils._core import paths
from ..module_utils._instances.inventory import Wanted
from ..module_utils._model.change import Action, Change
from ..module_utils._model.model import ModelFile
from ..module_utils._model.outcome import HostOutcome
from ..module_utils._models.spec import uploads_of
from ..plugin_utils._plans import PIP, PlanAction
from ..plugin_utils._servers import ServersAction, note_outcome


class ActionModule(PlanAction, ServersAction):
    def preview(self) -> None:
        inventory = self.args["inventory"]
        if not self.args["present"]:
            wanted = Wanted([], {}, waits_for_driver=False)
        elif self.draft.run.cards_wait and inventory["instances"]:
            return
        else:
            wanted = self.read_inventory(driver_to_come=True)
        found = self.ask(
            "_llama_preview",
            **self.arguments(wanted),
            models_dir=inventory["models_dir"],
            files=self.args["files"] if wanted.servers else {},
            **self.hub_arguments,
            driver_to_come=wanted.waits_for_driver,
        )
        missing = list(itertools.compress(wanted.model_files, found["model_is_missing"]))
        if wanted.servers and not self.args["gpu"]["tools"].get("python3"):
            self.add_packages(["python3"], "the instances' launcher needs it")
        if found["outdated_files"]:
            self.add([Change(Action.CONFIGURE, "the instances' launcher and units", "they are missing or outdated")])
        if any(file.convert for file in missing):
            self._add_converter(self.args["converter"])
        self.add([_upload(file) for file in missing if uploads_of(file)])
        self.add(map(Change.from_json, found["downloads"]), found["notes"])
        changes = [Change.from_json(change) for change in found["changes"]]
        changes += [
            Change(
                Action.START, f"instance {server.name}", f"it is compared once that is possible: {delay}", certain=False
            )
            for server in wanted.servers
            for delay in [lender.delay for lender in server.lenders if lender.delay][:1]
        ]
        if not self.args["present"]:
            if not self.ask("_download_size", path=str(paths.SERVER_CONFIG))["missing"]:
                changes.append(Change(Action.REMOVE, "the instances' launcher, units and user", ""))
            changes = [replace(change, reason="llama_server_state is absent") for change in changes]
        self.add(changes)
        note_outcome(self.variables, HostOutcome.CONVERGED)

    def _add_converter(self, packages: list[str]) -> None:
        prefix = {"path": str(paths.CONVERTER), "packages": packages, "channel": "", "library": ""}
        if self.ask("_conda_prefix", **prefix)["changed"]:
            self.add_packages(PIP, "pip fetches the conda installer")
            self.add([Change(Action.INSTALL, "the converter", "a model has to be converted; it is from conda-forge")])


def _upload(file: ModelFile) -> Change:
    size = sum(Path(source).stat().st_size for source, __ in uploads_of(file))
    return Change(Action.COPY, f"model {Path(file.path).name}", "it is on the controller, and not on the host", size)
