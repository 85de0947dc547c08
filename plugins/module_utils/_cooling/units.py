"""The governor's systemd unit, and the drop-in that makes each server ask it before it starts."""

from __future__ import annotations

from .._core import paths

UNIT = f"""\
# Managed by Ansible (gpufleet.lab.gpu_cooling). Its settings are in {paths.COOLING_CONFIG}.
[Unit]
Description=Cooling governor for NVIDIA cards
After=nvidia-persistenced.service systemd-modules-load.service
After=cmp90hx-compute.service cmp90hx-gen2.service gpufleet-cmp90hx-gen2.service
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={paths.COOLING_PROGRAM} run
# A process of its own, so it also runs after a crash, a kill or a hang.
ExecStopPost={paths.COOLING_PROGRAM} fail-safe
SyslogIdentifier=gpufleet-cooling
WatchdogSec=20
WatchdogSignal=SIGKILL
TimeoutStopSec=15
Restart=always
RestartSec=5
OOMScoreAdjust=-900

# Root, which the driver demands for every setting, and sysfs for the case fans.
RuntimeDirectory=gpufleet-cooling
RuntimeDirectoryPreserve=yes
ProtectSystem=full
ProtectHome=yes
PrivateTmp=yes
NoNewPrivileges=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK

[Install]
WantedBy=multi-user.target
"""

GATE = f"""\
# Managed by Ansible (gpufleet.lab.gpu_cooling).
[Unit]
After=gpufleet-cooling.service

[Service]
ExecCondition=+{paths.COOLING_PROGRAM} gate %i
"""
