"""Run cmp90hx_pwner's installer or uninstaller. Most of its exits are 0, so the caller judges by the host's state."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from .._core import paths, records
from .._core.errors import FleetError
from .._core.files import read_text, remove_tree
from .._core.jobs import Report
from .._core.process import SYSTEM_PATH, last_lines, require, run
from .._host.packages import Manager, Transaction, is_driver_package
from .._host.system import find_command
from .role_types import Cmp90hxRecord

_USERS = ("gpufleet-llama@*", "gpufleet-cooling.service")
_NOUVEAU_LOADED = 50
# Earlier revisions have the same name, and other steps.
_MARKS = ("install_stock_driver", "show_enable_p2p", "--no-tui")

# What depends on the driver, and is either a toolkit's or there for the driver's sake alone.
_CONSENTED = re.compile(r"nvidia|cuda|^lib(cu|acc)inj|^libnv|^nsight|^glx-(alternative|diversions)|^update-glx")


def read_state() -> Cmp90hxRecord:
    return cast(Cmp90hxRecord, records.CMP90HX.read(paths.CMP90HX_RECORD) or {})


def driver_purge(manager: Manager) -> Transaction:
    """Upstream deletes the driver's files in any case, and NVIDIA's installer refuses beside its packages."""
    purge = Transaction(remove=[name for name in manager.installed() if is_driver_package(name)], purge=True)
    removed = manager.simulate(purge) if purge.remove else {}
    if others := sorted(name for name in removed if not (is_driver_package(name) or _CONSENTED.search(name))):
        raise FleetError(
            f"Purging the driver for cmp90hx_pwner would also change {', '.join(others)}, so nothing was touched. "
            "Remove those yourself if you can do without them."
        )
    return purge


@contextlib.contextmanager
def _private_temporary_folders() -> Iterator[list[str]]:
    """Words to put before a command, which then has an empty /tmp and /var/tmp that no other user can reach.

    Upstream runs as root what it finds anywhere under those two, and the project in it builds in a fixed folder there.
    """
    remove_tree(paths.CMP90HX_WORK)
    paths.CMP90HX_WORK.mkdir(mode=0o700, parents=True)
    script = 'for name in /tmp /var/tmp; do mkdir -p -m 1777 "$0$name"; mount --bind "$0$name" $name; done; exec "$@"'
    try:
        yield [find_command("unshare"), "--mount", "sh", "-ec", script, str(paths.CMP90HX_WORK)]
    finally:
        remove_tree(paths.CMP90HX_WORK)


@dataclass(frozen=True)
class Pwner:
    folder: Path
    environment: Mapping[str, str]
    manager: Manager

    def _run(self, action: str) -> tuple[int | None, str]:
        settings = {
            "LOG": str(paths.CMP90HX_LOG),
            "NO_COLOR": "1",
            "AUTO_REBOOT_IF_NOUVEAU": "0",
            # Its own purge does nothing where one of its patterns matches no package, and ends in an autoremove.
            "PURGE_NVIDIA_PACKAGES": "0",
            "DEBIAN_FRONTEND": "noninteractive",
        }
        settings.update(PATH=SYSTEM_PATH, HOME="/root", PROJECT_REPO=str(self.folder / "nested"))
        paths.CMP90HX_LOG.unlink(missing_ok=True)
        with _private_temporary_folders() as prefix:
            command = [*prefix, "bash", str(self.folder / "pwner/cmp90hxpwner.sh"), "--no-tui", action]
            result = run(command, 7200, environment={**self.environment, **settings})
        text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", result.output)
        return result.code, "\n".join(re.findall(r"(?m)^.*(?:FAIL|WARN|FATAL).*$", text)[-4:]) or last_lines(text, 4)

    def install(self, cards: Sequence[str], report: Report) -> None:
        text = read_text(self.folder / "pwner/cmp90hxpwner.sh") or ""
        if not all(mark in text for mark in _MARKS):
            raise FleetError("cmp90hx_source: this commit is not the revision of cmp90hx_pwner that the role knows.")
        purge = driver_purge(self.manager)
        with _private_temporary_folders() as prefix:
            require(run([*prefix, "true"], 60), "Giving cmp90hx_pwner a /tmp of its own")
        servers = run(["systemctl", "list-units", "--plain", "--no-legend", "--state=active", *_USERS], 60)
        units = [line.split()[0] for line in servers.output.splitlines() if line.strip()]
        paths.CMP90HX_RECORD.parent.mkdir(parents=True, exist_ok=True)
        records.CMP90HX.write(paths.CMP90HX_RECORD, {"cards": list(cards), "unfinished": True})
        # Upstream would kill them, and systemd would start them again in the middle of its work.
        run(["systemctl", "stop", *units], 300)
        code, said = self._purge_and_install(purge, report)
        if code == _NOUVEAU_LOADED:  # it goes on after a reboot
            return
        records.CMP90HX.write(
            paths.CMP90HX_RECORD, {"cards": list(cards), "said": f"exit status {code}: {said}", "unfinished": code != 0}
        )
        run(["systemctl", "start", "--no-block", *units], 60)

    def _purge_and_install(self, purge: Transaction, report: Report) -> tuple[int | None, str]:
        if purge.remove:
            report("purging the stock driver")
            try:
                self.manager.apply(purge)
            except FleetError as error:  # the role puts the stock driver back, as after any other failure
                return 1, str(error)
        report(f"building the patched driver; its log is {paths.CMP90HX_LOG}")
        return self._run("--compute-unlock")

    def uninstall(self, report: Report) -> None:
        report("removing the patched driver")
        self._run("--uninstall")
