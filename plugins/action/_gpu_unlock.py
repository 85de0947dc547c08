"""The steps of the gpu_unlock role that say what they change."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core import paths
from ..module_utils._model.change import Action, Change, as_dicts
from ..plugin_utils._run.actions import StepAction


class ActionModule(StepAction):
    ARGUMENTS = {
        "inputs": {"type": "list", "elements": "dict"},  # NVIDIA's files
        "rebuild": {"type": "bool"},
        "parameters": {"type": "dict"},
        "state": {"type": "str", "choices": ["present", "absent"]},
        "reason": {"type": "str"},
    }
    STEPS = {"prepare": ("inputs",), "prove": ("rebuild",), "boot": ("parameters", "state", "reason")}

    def step_prepare(self) -> Mapping[str, object]:
        """Return the changes that a build makes."""
        changes = []
        for file in self.args["inputs"]:
            download = Change(Action.DOWNLOAD, file["name"], "gpu-unlock is built from it")
            path = f"{paths.GPU_UNLOCK_WORK}/inputs/{file['name']}"
            changes += self.planner.download(download, path, file["url"]) if self.planner else []
        reason = "the pinned commit is not installed"
        return {
            "changes": as_dicts(
                [*changes, *(Change(verb, "gpu-unlock", reason) for verb in (Action.COMPILE, Action.INSTALL))]
            )
        }

    def step_prove(self) -> Mapping[str, object]:
        """Follow the proof, which may have to build a module and an initramfs."""
        return self.follow({"rebuild": self.args["rebuild"]}, "gpufleet.lab._unlock_proof")

    def step_boot(self) -> Mapping[str, object]:
        """Set or remove kernel parameters."""
        result = self.try_module(
            "gpufleet.lab.kernel_cmdline", {key: self.args[key] for key in ("parameters", "state")}
        )
        change = Change(Action.CONFIGURE, "kernel command line", self.args["reason"])
        return {**result, "changes": as_dicts([change] if result.get("changed") else [])}
