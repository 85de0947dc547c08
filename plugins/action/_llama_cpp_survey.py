"""Send the patches along, since they are among a build's inputs."""

from __future__ import annotations

from ..plugin_utils._patches import PatchingAction


class ActionModule(PatchingAction):
    pass
