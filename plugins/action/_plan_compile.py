"""Plan a compile, for the host that it takes place on."""

from __future__ import annotations

from dataclasses import replace

from ..module_utils._build.changes import build_changes, subject_of
from ..module_utils._model.change import Action, Change
from ..plugin_utils._builds import assignment_of
from ..plugin_utils._plans import PlanAction


class ActionModule(PlanAction):
    def preview(self) -> None:
        source = self.args["source"]
        self.add_packages(self.args["packages"], "llama.cpp is built with them")
        if self.args["nccl"]:
            self.add([Change(Action.DOWNLOAD, "NCCL", "unless the host has one for the toolkit", certain=False)])
        member, assignment = assignment_of(self.host, self.variables["ansible_play_batch"])
        for change in build_changes(member, assignment):
            if change.action is Action.DOWNLOAD:
                url = source["origin"] if source["fetch"] == "archive" else None
                if (found := self.ask("_download_size", path=source["download"], url=url))["missing"]:
                    self.add([replace(change, size=found["size"], certain=True)])
            elif change.action is Action.COMPILE:
                reason = change.reason if self.target == member.name else f"It is the build host of {member.name}."
                self.add([replace(change, subject=subject_of(member.build_name, None), reason=reason)])
