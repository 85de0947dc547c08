"""Print the status of every host of the play, and write it as JSON on the controller."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._core.files import as_json, write_atomically
from ..plugin_utils._actions import Action, say
from ..plugin_utils._status_report import STATUSES, as_tables, build_status


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if not (hosts := STATUSES.collect(task_vars, self.in_lockstep)):
            return {}
        report = build_status(hosts, datetime.now().astimezone().isoformat(" ", "seconds"))
        say(f"\n{as_tables(report)}")
        if args["file"]:
            file = Path(str(args["file"])).expanduser().resolve()
            if file.exists() and not file.is_file():
                raise FleetError(f"gpufleet_status_file: {file} is not a regular file. Name a file to write.")
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(file, as_json(report))
            except OSError as error:
                raise FleetError(f"gpufleet_status_file: cannot write {file}: {error.strerror}.") from None
        return {}
