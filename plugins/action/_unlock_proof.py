"""Follow the proof, which may have to build a module and an initramfs."""

from __future__ import annotations

from ..plugin_utils._actions import FollowingAction


class ActionModule(FollowingAction):
    pass
