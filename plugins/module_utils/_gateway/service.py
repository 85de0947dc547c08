"""The gateway's HAProxy as a service of the host."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from .._core.files import read_text
from .._core.process import SYSTEM_PATH, require, run
from .._host.supervisor import Detached, Service, Systemd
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


def _unit_file(layout: Layout) -> Path | None:
    return layout.unit if Path("/run/systemd/system").is_dir() else None


def unit_files(layout: Layout, haproxy: str) -> dict[Path, str]:
    if not (unit := _unit_file(layout)):
        return {}
    words = {"save_state": " ".join(_save_state(layout)), "config": layout.config / CONFIG}
    environment = " ".join(f"{name}={value}" for name, value in _KEEP_MEMORY.items())
    return {unit: _UNIT.format(haproxy=haproxy, environment=environment, runtime=layout.run.name, **words)}


def service_of(layout: Layout) -> Service:
    if unit := _unit_file(layout):
        return Systemd(unit)
    config, pid_file = layout.config / CONFIG, layout.run / "master.pid"

    def master() -> int | None:
        pid = read_text(pid_file) or ""
        return int(pid) if pid.isdigit() and str(config) in (read_text(Path("/proc", pid, "cmdline")) or "") else None

    argv: list[str | Path] = [find_haproxy() or "haproxy", "-W", "-db", "-f", config, "-p", pid_file]
    return Detached(argv, {"PATH": SYSTEM_PATH, **_KEEP_MEMORY}, layout.log, master)


def find_haproxy() -> str | None:
    return shutil.which("haproxy", path=SYSTEM_PATH)


def load(layout: Layout, answers: bool) -> None:
    """Have HAProxy take up its files. One that answers is reloaded, which drops no request."""
    if not _unit_file(layout):  # the unit sees to both
        layout.run.mkdir(parents=True, exist_ok=True)
        require(run(_save_state(layout), 60), "Saving the replicas' states")
    if answers:
        service_of(layout).reload()
    else:
        service_of(layout).start()


def remove(layout: Layout) -> None:
    service = service_of(layout)
    service.stop()
    service.forget()
    if unit := _unit_file(layout):
        unit.unlink(missing_ok=True)
        run(["systemctl", "daemon-reload"], 120)
