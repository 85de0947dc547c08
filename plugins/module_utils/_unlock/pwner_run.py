"""Run cmp90hx_pwner's installer or uninstaller. Most of its exits are 0, so the caller judges by the host's state."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core.errors import FleetError
from .._core.files import read_record, read_text, write_record
from .._core.jobs import Report
from .._core.process import SYSTEM_PATH, last_lines, run
from .._driver.survey import CMP90HX_RECORD

RECORD = Path("/", CMP90HX_RECORD)
LOG = Path("/var/log/gpufleet-cmp90hx.log")
_USERS = ("gpufleet-llama@*", "gpufleet-cooling.service")
_NOUVEAU_LOADED = 50
# Earlier revisions have the same name, and other steps.
_MARKS = ("install_stock_driver", "show_enable_p2p", "--no-tui")


def read_state() -> dict[str, object]:
    return read_record(RECORD) or {}


@dataclass(frozen=True)
class Pwner:
    folder: Path
    environment: Mapping[str, str]

    def _run(self, action: str) -> tuple[int | None, str]:
        script = self.folder / "pwner/cmp90hxpwner.sh"
        settings = {
            "LOG": str(LOG),
            "NO_COLOR": "1",
            "AUTO_REBOOT_IF_NOUVEAU": "0",
            "DEBIAN_FRONTEND": "noninteractive",
        }
        settings.update(PATH=SYSTEM_PATH, HOME="/root", PROJECT_REPO=str(self.folder / "nested"))
        LOG.unlink(missing_ok=True)
        result = run(["bash", script, "--no-tui", action], 7200, environment={**self.environment, **settings})
        text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", result.output)
        return result.code, "\n".join(re.findall(r"(?m)^.*(?:FAIL|WARN|FATAL).*$", text)[-4:]) or last_lines(text, 4)

    def install(self, cards: Sequence[str], report: Report) -> None:
        text = read_text(self.folder / "pwner/cmp90hxpwner.sh") or ""
        if not all(mark in text for mark in _MARKS):
            raise FleetError("cmp90hx_source: this commit is not the revision of cmp90hx_pwner that the role knows.")
        servers = run(["systemctl", "list-units", "--plain", "--no-legend", "--state=active", *_USERS], 60)
        units = [line.split()[0] for line in servers.output.splitlines() if line.strip()]
        RECORD.parent.mkdir(parents=True, exist_ok=True)
        write_record(RECORD, {"cards": list(cards), "unfinished": True})
        # Upstream would kill them, and systemd would start them again in the middle of its work.
        run(["systemctl", "stop", *units], 300)
        report(f"building the patched driver; its log is {LOG}")
        code, said = self._run("--compute-unlock")
        if code == _NOUVEAU_LOADED:  # it goes on after a reboot
            return
        write_record(RECORD, {"cards": list(cards), "said": f"exit status {code}: {said}", "unfinished": code != 0})
        run(["systemctl", "start", "--no-block", *units], 60)

    def uninstall(self, report: Report) -> None:
        report("removing the patched driver")
        self._run("--uninstall")
