"""The gateway's HAProxy as a service of the host."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from .._core.files import read_text
from .._core.process import SYSTEM_PATH, require, run
from .._host.haproxy import find_haproxy
from .._host.supervisor import Detached, Service, Systemd
from .layout import CONFIG, SAVER, STARTER, GatewayLayout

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
ExecStartPre={save_state}
ExecStart={starter} {haproxy} -Ws -f {config}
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


def _script(layout: GatewayLayout, name: str) -> list[str]:
    # Ansible's own interpreter may lie where the unit's sandbox hides it.
    return [shutil.which("python3", path=SYSTEM_PATH) or sys.executable, "-I", str(layout.config / name)]


def _save_state(layout: GatewayLayout) -> list[str]:
    return [*_script(layout, SAVER), str(layout.socket), str(layout.state)]


def _unit_file(layout: GatewayLayout) -> Path | None:
    return layout.unit if Path("/run/systemd/system").is_dir() else None


def unit_files(layout: GatewayLayout, haproxy: str) -> dict[Path, str]:
    if not (unit := _unit_file(layout)):
        return {}
    words = {"save_state": " ".join(_save_state(layout)), "config": layout.config / CONFIG}
    starter = " ".join(_script(layout, STARTER))
    return {unit: _UNIT.format(haproxy=haproxy, starter=starter, runtime=layout.run.name, **words)}


def service_of(layout: GatewayLayout) -> Service:
    if unit := _unit_file(layout):
        return Systemd(unit)
    config, pid_file = layout.config / CONFIG, layout.run / "master.pid"

    def master() -> int | None:
        pid = read_text(pid_file) or ""
        return int(pid) if pid.isdigit() and str(config) in (read_text(Path("/proc", pid, "cmdline")) or "") else None

    argv: list[str | Path] = [find_haproxy() or "haproxy", "-W", "-db", "-f", config, "-p", pid_file]
    return Detached([*_script(layout, STARTER), *argv], {"PATH": SYSTEM_PATH}, layout.log, master)


def load(layout: GatewayLayout, answers: bool) -> None:
    """Have HAProxy take up its files. One that answers is reloaded, which drops no request."""
    if not _unit_file(layout):  # the unit sees to both
        layout.run.mkdir(parents=True, exist_ok=True)
        require(run(_save_state(layout), 60), "Saving the replicas' states")
    if answers:
        service_of(layout).reload()
    else:
        service_of(layout).start()


def remove(layout: GatewayLayout) -> None:
    service = service_of(layout)
    service.stop()
    service.forget()
    if unit := _unit_file(layout):
        unit.unlink(missing_ok=True)
        run(["systemctl", "daemon-reload"], 120)
