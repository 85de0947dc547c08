"""Send the patches along, and follow the build."""

from __future__ import annotations

from ..plugin_utils._subjects.patches import PatchingAction


class ActionModule(PatchingAction):
    pass
