"""The instances as services of the host."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

from .._core import paths
from .._core.files import remove_tree
from .._core.process import account
from .._gpu.access import device_groups
from .._host.supervisor import Detached, Service, Systemd
from .._host.system import clean_environment
from .._llama.failures import Failure, cause_of_death
from .layout import Layout
from .pauses import read_pauses

ARGUMENTS = {
    "systemd": {"type": "bool", "required": True},
    "python": {"type": "path", "required": True},
    "drain_timeout": {"type": "int", "required": True},
    "timeouts": {"type": "dict", "default": {}},
}


@dataclass(frozen=True)
class Services:
    layout: Layout
    systemd: bool
    python: str  # for the launcher

    def _folders(self, name: str) -> dict[str, Path]:
        return {"RUNTIME_DIRECTORY": self.layout.run_dir / name, "CACHE_DIRECTORY": paths.SERVER_CACHE / name}

    def of(self, name: str) -> Service:
        if self.systemd:
            return Systemd(paths.SERVER_UNIT, name)
        return Detached(
            [self.python, "-I", paths.SERVER_LAUNCHER, "serve", self.layout.config_file(name)],
            {**clean_environment(), **{key: str(folder) for key, folder in self._folders(name).items()}},
            paths.SERVER_LOGS / f"{name}.log",
            lambda: process.pid if (process := self.layout.running(name)) else self.layout.waiting(name),
            self.layout.user,
            device_groups(),
        )

    def start(self, name: str) -> int:
        if not self.systemd:  # which would make them itself
            owner = account(self.layout.user)
            for folder in self._folders(name).values():
                folder.mkdir(mode=0o750, parents=True, exist_ok=True)
                shutil.chown(folder, owner.pw_uid, owner.pw_gid)
        return self.of(name).start()

    def stop(self, name: str) -> None:
        self.of(name).stop()

    def last_failure(self, name: str) -> Failure | None:
        """Return why it last died with its present settings, if its log tells."""
        return cause_of_death(self.of(name).failure_log(self.layout.config_file(name).stat().st_mtime - 1))

    def remove(self, name: str) -> None:
        """Remove all that is left of a stopped instance."""
        self.of(name).forget()
        for folder in self._folders(name).values():
            remove_tree(folder)
        self.layout.delete(name)
        if name in (pauses := read_pauses(self.layout)).instances:
            pauses.without([name], []).store(self.layout)
