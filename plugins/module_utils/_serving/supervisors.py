"""Start and stop instances: through systemd, or as detached processes where there is none."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from .._core.files import read_text, remove_tree
from .._core.process import account, as_user, require, run
from .._host.system import clean_environment
from .layout import Layout, start_time

# llama-server outlives a SIGTERM for as long as a client stays connected. The unit has the same limit.
_STOP_SECONDS = 20


class Supervisor(Protocol):
    def start(self, name: str) -> int:
        """Start, also at each boot if that is possible. Gives the process ID."""

    def stop(self, name: str) -> None: ...

    def forget(self, name: str) -> None:
        """Remove what is left of a stopped instance."""

    def starts_at_boot(self, name: str) -> bool: ...

    def log(self, name: str) -> str: ...

    def log_hint(self, name: str) -> str: ...


@dataclass(frozen=True)
class Systemd:
    unit_file: Path
    cache_dir: Path

    def _unit(self, name: str) -> str:
        return self.unit_file.name.replace("@", f"@{name}")

    def _systemctl(self, *words: str) -> str:
        return require(run(["systemctl", *words], 300), f"systemctl {' '.join(words)}")

    def start(self, name: str) -> int:
        unit = self._unit(name)
        self._systemctl("enable", unit)  # also reloads the unit files
        run(["systemctl", "reset-failed", unit], 60)
        self._systemctl("start", unit)
        return int(self._systemctl("show", "--property=MainPID", "--value", unit).split()[-1])

    def stop(self, name: str) -> None:
        if self.unit_file.exists():
            self._systemctl("stop", self._unit(name))

    def forget(self, name: str) -> None:
        if self.unit_file.exists():
            self._systemctl("disable", self._unit(name))
        run(["systemctl", "reset-failed", self._unit(name)], 60)
        remove_tree(self.cache_dir / name)

    def starts_at_boot(self, name: str) -> bool:
        return (self.unit_file.parent / "multi-user.target.wants" / self._unit(name)).is_symlink()

    def log(self, name: str) -> str:
        run(["journalctl", "--sync"], 30)
        return run(["journalctl", "--output=cat", "--lines=60", f"_SYSTEMD_UNIT={self._unit(name)}"], 30).output

    def log_hint(self, name: str) -> str:
        return f"journalctl -u {self._unit(name)}"


@dataclass(frozen=True)
class Detached:
    layout: Layout
    launcher: list[str]
    cache_dir: Path
    log_dir: Path

    def _log_file(self, name: str) -> Path:
        return self.log_dir / f"{name}.log"

    def start(self, name: str) -> int:
        owner, config = account(self.layout.user), str(self.layout.config_file(name))
        folders = {"RUNTIME_DIRECTORY": self.layout.run_dir / name, "CACHE_DIRECTORY": self.cache_dir / name}
        for folder in folders.values():
            folder.mkdir(mode=0o750, parents=True, exist_ok=True)
            shutil.chown(folder, owner.pw_uid, owner.pw_gid)
        self.log_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
        log_file = self._log_file(name)
        if log_file.exists():
            log_file.replace(f"{log_file}.1")
        with log_file.open("ab") as log:
            return subprocess.Popen(
                [*self.launcher, "serve", config],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env={**clean_environment(), **{key: str(folder) for key, folder in folders.items()}},
                start_new_session=True,
                **as_user(self.layout.user),
            ).pid

    def stop(self, name: str) -> None:
        if not (process := self.layout.running(name)):
            return
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process["pid"], number)
            deadline = time.monotonic() + _STOP_SECONDS
            while time.monotonic() < deadline:
                if start_time(process["pid"]) != process["started"]:
                    return
                time.sleep(0.1)

    def forget(self, name: str) -> None:
        remove_tree(self.layout.run_dir / name)
        remove_tree(self.cache_dir / name)
        for suffix in ("", ".1"):
            Path(f"{self._log_file(name)}{suffix}").unlink(missing_ok=True)

    def starts_at_boot(self, name: str) -> bool:
        return True  # as much as it ever can, so there is nothing to repair

    def log(self, name: str) -> str:
        return read_text(self._log_file(name)) or ""

    def log_hint(self, name: str) -> str:
        return f"less {self._log_file(name)}"


def supervisor_of(params: Mapping[str, Any], layout: Layout) -> Supervisor:
    paths = {name: Path(path) for name, path in params["paths"].items()}
    if params["systemd"]:
        return Systemd(paths["unit"], paths["cache"])
    return Detached(layout, [params["python"], "-I", str(paths["launcher"])], paths["cache"], paths["log"])
