"""Diagnose every host of the play, print the table, and write the JSON and the page on the controller."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._core.files import as_json, write_atomically
from ..plugin_utils._actions import Action, say
from ..plugin_utils._report import as_page, as_table, build_report


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        report = build_report(args["visits"], datetime.now().astimezone().isoformat(" ", "seconds"))
        say(as_table(report))
        if args["folder"]:
            folder = Path(args["folder"]).expanduser().resolve()
            try:
                folder.mkdir(parents=True, exist_ok=True)
                write_atomically(folder / "report.json", as_json(report))
                write_atomically(folder / "report.html", as_page(report))
            except OSError as error:
                raise FleetError(f"gpu_doctor_report_dir: cannot write to {folder}: {error.strerror}.") from None
            say(f"Written: {folder}/report.html and report.json")
        return {"findings": {name: host["findings"] for name, host in report["hosts"].items()}}
