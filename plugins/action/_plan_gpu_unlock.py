"""Plan the gpu_unlock role from the status that drives its tasks."""

from __future__ import annotations

from ..module_utils._core import paths
from ..module_utils._model.change import Action, Change
from ..plugin_utils._plans import PlanAction


class ActionModule(PlanAction):
    def preview(self) -> None:
        status = self.args["status"]
        if status["targets"]:
            self._deploy()
        elif status["record"] is not None and status["rollback"] is None:
            self.add([Change(Action.REMOVE, "gpu-unlock and its kernel parameters", "no card is a target any more")])
        with self.editing() as draft:
            draft.run.waiting_by_role["gpu_unlock"] = status["waiting"]

    def _deploy(self) -> None:
        status, settings, targets = self.args["status"], self.args["settings"], ",".join(self.args["status"]["targets"])
        self.add_packages(status["tools"], "gpu-unlock is built with them")
        if status["build"]:
            for file in status["inputs"]:
                found = self.ask(
                    "_download_size", path=f"{paths.GPU_UNLOCK_WORK}/inputs/{file['name']}", url=file["url"]
                )
                if found["missing"]:
                    self.add([Change(Action.DOWNLOAD, file["name"], "gpu-unlock is built from it", found["size"])])
            reason = "the pinned commit is not installed"
            self.add(Change(action, "gpu-unlock", reason) for action in (Action.COMPILE, Action.INSTALL))
        power = self.ask("_download_size", path=str(paths.GPU_UNLOCK_POWER))["missing"] == settings["keep_powered"]
        if power:
            self.add([Change(Action.CONFIGURE, str(paths.GPU_UNLOCK_POWER), "it follows gpu_unlock_keep_powered")])
        if status["prove"] or power:
            reason = "it is made anew if it lacks gpu-unlock or its settings"
            self.add([Change(Action.CONFIGURE, "initramfs", reason, certain=status["build"] or power)])
        resume = {"parameters": {"gpu_unlock.resume": "0"}, "state": "absent" if settings["resume"] else "present"}
        for arguments, reason in (
            ({"parameters": {"gpu_unlock.targets": targets}}, f"gpu_unlock.targets becomes {targets}"),
            (resume, "it follows gpu_unlock_resume"),
        ):
            if self.ask("kernel_cmdline", **arguments)["changed"]:
                self.add([Change(Action.CONFIGURE, "kernel command line", reason)])
