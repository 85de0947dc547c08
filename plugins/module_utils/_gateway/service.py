"""Start, reload and stop the gateway's HAProxy: through systemd, or as a detached process where there is none."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .._core.files import read_text
from .._core.process import SYSTEM_PATH, require, run
from .control import wait_for
from .layout import CONFIG, SAVER, Layout

# To be able to retry, HAProxy copies a whole body-sized buffer for each request. Into memory that the allocator has
# just handed back to the kernel, that takes four times as long. Distributions link it to glibc's, or to jemalloc.
_KEEP_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_CONF": "oversize_threshold:0,dirty_decay_ms:-1",
}
_UNIT = """\
# Managed by Ansible (gpufleet.lab.llama_gateway).
[Unit]
Description=Gateway to the llama-server instances
Wants=network-online.target
After=network-online.target
# At boot the address to listen on may come late.
StartLimitIntervalSec=0

[Service]
Type=notify
Environment={environment}
ExecStartPre={save_state}
ExecStart={haproxy} -Ws -f {config}
ExecReload={haproxy} -c -q -f {config}
ExecReload={save_state}
ExecReload=/bin/sh -c 'kill -USR2 $MAINPID'
SyslogIdentifier=gpufleet-gateway
KillMode=mixed
Restart=always
RestartSec=2
SuccessExitStatus=143

RuntimeDirectory={runtime}
CapabilityBoundingSet=CAP_CHOWN CAP_FOWNER CAP_DAC_OVERRIDE CAP_KILL CAP_NET_BIND_SERVICE CAP_SETGID CAP_SETUID
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=read-only
PrivateTmp=yes
PrivateDevices=yes
ProtectControlGroups=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
LockPersonality=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native

[Install]
WantedBy=multi-user.target
"""


def _save_state(layout: Layout) -> list[str]:
    # Ansible's own interpreter may lie where the unit's sandbox hides it.
    python = shutil.which("python3", path=SYSTEM_PATH) or sys.executable
    return [python, "-I", str(layout.config / SAVER), str(layout.socket), str(layout.state)]


@dataclass(frozen=True)
class Systemd:
    layout: Layout
    unit: Path

    def _systemctl(self, verb: str) -> None:
        require(run(["systemctl", verb, self.unit.name], 120), f"systemctl {verb} {self.unit.name}")

    def files(self, haproxy: str) -> dict[Path, str]:
        layout = self.layout
        words = {"save_state": " ".join(_save_state(layout)), "config": layout.config / CONFIG}
        environment = " ".join(f"{name}={value}" for name, value in _KEEP_MEMORY.items())
        return {self.unit: _UNIT.format(haproxy=haproxy, environment=environment, runtime=layout.run.name, **words)}

    def starts_at_boot(self) -> bool:
        return (self.unit.parent / "multi-user.target.wants" / self.unit.name).is_symlink()

    def load(self, haproxy: str, answers: bool) -> None:
        self._systemctl("enable")  # also reloads the unit files
        self._systemctl("reload" if answers else "restart")

    def stop(self) -> None:
        if self.unit.exists():
            self._systemctl("stop")
            self._systemctl("disable")
            self.unit.unlink()
        run(["systemctl", "daemon-reload"], 120)
        run(["systemctl", "reset-failed", self.unit.name], 60)

    def log(self) -> str:
        run(["journalctl", "--sync"], 30)
        return run(["journalctl", "--output=cat", "--lines=30", f"_SYSTEMD_UNIT={self.unit.name}"], 30).output


@dataclass(frozen=True)
class Detached:
    layout: Layout

    def _master(self) -> int | None:
        pid = read_text(self.layout.run / "master.pid") or ""
        ours = pid.isdigit() and str(self.layout.config / CONFIG) in (read_text(Path("/proc", pid, "cmdline")) or "")
        return int(pid) if ours else None

    def files(self, haproxy: str) -> dict[Path, str]:
        return {}

    def starts_at_boot(self) -> bool:
        return True  # as much as it ever can, so there is nothing to repair

    def load(self, haproxy: str, answers: bool) -> None:
        layout, master = self.layout, self._master() if answers else None
        if not master:
            self.stop()
            layout.run.mkdir(parents=True, exist_ok=True)
        require(run(_save_state(layout), 60), "Saving the replicas' states")
        if master:
            os.kill(master, signal.SIGUSR2)
            return
        with open(layout.log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            subprocess.Popen(
                [haproxy, "-W", "-db", "-f", layout.config / CONFIG, "-p", layout.run / "master.pid"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env={"PATH": SYSTEM_PATH, **_KEEP_MEMORY},
                start_new_session=True,
            )

    def stop(self) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            if master := self._master():
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(master, number)
                wait_for(lambda: not self._master(), 10)

    def log(self) -> str:
        return run(["tail", "-n", "30", self.layout.log], 30).output


def supervisor(layout: Layout) -> Systemd | Detached:
    return Systemd(layout, layout.unit) if layout.unit and Path("/run/systemd/system").is_dir() else Detached(layout)
