"""Decide where this host's build comes from. Every host works out the same answer for the whole play."""

from __future__ import annotations

from typing import Any

from ..module_utils._build.assignment import assign
from ..module_utils._build.member import Member
from ..module_utils._core.errors import FleetError
from ..plugin_utils._actions import Action
from ..plugin_utils._build_cache import BuildCache


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        members, name = [Member(**member) for member in args["members"]], task_vars["inventory_hostname"]
        me = next(member for member in members if member.name == name)
        cache = BuildCache.at(me.cache_dir)
        if me.cache_dir:
            sharing = [member for member in members if member.cache_dir == me.cache_dir]
            assignment = assign(sharing, cache.manifests(), cache.is_sound)[name]
        else:
            assignment = assign([me], [], cache.is_sound)[name]
        if assignment["origin"] == "refused":
            raise FleetError(assignment["reasons"][-1])
        if assignment["origin"] != "own":
            assignment["reasons"] += [
                f"Build {build} in {cache.folder} is damaged, and is not used." for build in cache.damaged
            ]
        return assignment
