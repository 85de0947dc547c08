"""Faults of the host itself that spoil the serving: its memory, its virtual CPU, and a driver that miscomputes."""

from __future__ import annotations

from collections.abc import Iterator

from .._llama.failures import KILLED, KILLED_AT_LIMIT
from .container import on_the_host
from .findings import Finding, records
from .situation import Situation

_GARBLING_BRANCH = 545


def check_host(situation: Situation) -> Iterator[Finding]:
    kills = records(situation.host.get("oom_kills"), "program", "pid")
    for kill in {(kill.get("unit"), kill["program"]): kill for kill in kills}.values():
        failure = KILLED_AT_LIMIT if kill.get("by_limit") else KILLED
        subject = kill.get("unit") or f"{kill['program']} (pid {kill['pid']})"
        fix = f"{failure['fix']} Left to itself, llama-server keeps up to 8 GiB there."
        yield Finding("server_killed", "warning", subject, f"Since this boot, {failure['cause']}.", fix)
    if situation.host.get("virtual") and situation.host.get("avx") is False:
        cause = "This virtual machine's CPU has no AVX, so all work on the CPU is several times slower."
        fix = "Set the guest's CPU type to host (in Proxmox, `qm set ID --cpu host`), and power it off and on."
        yield Finding(
            "guest_lacks_avx", "warning", "CPU", cause, fix + situation.if_site_runs(" `make up` then rebuilds.")
        )
    if situation.branch == _GARBLING_BRANCH and len(situation.cards) > 1:
        cause = f"Driver {_GARBLING_BRANCH} is reported to turn the answers of a model on several cards into garbage."
        fix = on_the_host("Move to another branch of the driver.", situation)
        yield Finding("driver_garbles_output", "warning", "driver", cause, fix)
