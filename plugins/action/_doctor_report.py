"""Give each host its findings. One of them also prints the table, and writes the JSON and the page."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from ..module_utils._core.errors import FleetError
from ..module_utils._core.files import as_json, write_atomically
from ..plugin_utils._reports.doctor import VISITS, Report, as_page, as_table, build_report, examine, statuses
from ..plugin_utils._run.actions import AS_TYPED, FleetAction, say


class ActionModule(FleetAction):
    ARGUMENTS = {"folder": AS_TYPED}

    def act(self) -> Mapping[str, object]:
        if visits := VISITS.collect(self.variables, self.in_lockstep):
            report = build_report(visits, datetime.now().astimezone().isoformat(" ", "seconds"))
            say(as_table(report))
            if self.args["folder"]:
                _write(report, Path(self.args["folder"]).expanduser().resolve())
        seen = VISITS.so_far()
        own = seen.get(self.host)
        return {"findings": examine(own, statuses(seen))["findings"] if own else [], "is_report": True}


def _write(report: Report, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / "report.json", as_json(report))
        write_atomically(folder / "report.html", as_page(report))
    except OSError as error:
        raise FleetError(f"gpu_doctor_report_dir: cannot write to {folder}: {error.strerror}.") from None
    say(f"Written: {folder}/report.html and report.json")
