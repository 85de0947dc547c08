"""Put the governor's files on a host. Without the role's variables, that is its program alone."""

from __future__ import annotations

import base64
from collections.abc import Mapping

from ..module_utils._cooling.compare import program_file
from ..module_utils._cooling.plan import plan_cooling
from ..module_utils._core import paths
from ..module_utils._core.wanted_files import WantedFile
from ..plugin_utils._actions import FleetAction
from ..plugin_utils._governor import pack, python_of, wanted_files


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        gpu, variables = self.args["gpu"], self.args.get("variables")
        files = [
            WantedFile(
                dest=str(file.path),
                mode=file.mode,
                base64=base64.b64encode(file.content).decode(),
                shown=file.path != paths.COOLING_PROGRAM,
            )
            for file in (
                wanted_files(plan_cooling(gpu, variables), gpu) if variables else [program_file(pack(python_of(gpu)))]
            )
        ]
        result = self.call_module("gpufleet.lab._files", {"files": files})
        result.pop("invocation", None)
        return result
