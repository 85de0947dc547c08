"""Print the fleet's plan, and write it as JSON if that is asked for."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._core.files import as_json, write_atomically
from ..module_utils._plan.screen import as_screen
from ..plugin_utils._actions import Action, say
from ..plugin_utils._plans import DRAFTS, Draft


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        everyone = task_vars["ansible_play_hosts_all"]
        with DRAFTS.edit() as drafts:
            # A build host may be outside the play.
            plans = {str(host): drafts.pop(host, Draft()).plan for host in dict.fromkeys([*everyone, *drafts])}
        for host in set(everyone) - set(task_vars["ansible_play_hosts"]):
            plans[host].error = "The connection was lost while the plan was made, so this host's is incomplete."
        say(as_screen(plans, max(shutil.get_terminal_size((120, 0)).columns, 60)))
        if args["file"]:
            path, hosts = Path(args["file"]).expanduser(), {host: plan.as_json() for host, plan in plans.items()}
            try:
                write_atomically(path, as_json({"format": 1, "hosts": hosts}))
            except OSError as error:
                raise FleetError(f"gpufleet_plan_file: cannot write {path}: {error.strerror}.") from None
        return {}
