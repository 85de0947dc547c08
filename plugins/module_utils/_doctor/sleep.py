"""What a suspend does to CUDA."""

from __future__ import annotations

from collections.abc import Iterator

from .._gpu.selection import label
from .findings import Finding, section
from .situation import Situation

_UNITS = "enable nvidia-suspend, nvidia-hibernate and nvidia-resume with systemctl"
_NO_SLEEP = "keep the host from sleeping (`systemctl mask sleep.target`)"
RELOAD_UVM = "Stop every CUDA program, run `rmmod nvidia_uvm && modprobe nvidia_uvm`, and start them again."


def _preserves_memory(situation: Situation) -> object:
    return section(situation.driver.get("parameters")).get("PreserveVideoMemoryAllocations")


def lasting_fix(situation: Situation) -> str:
    option = "put `options nvidia NVreg_PreserveVideoMemoryAllocations=1` in /etc/modprobe.d and "
    return f"To keep CUDA working, {'' if _preserves_memory(situation) else option}{_UNITS}, or {_NO_SLEEP}."


def check_sleep(situation: Situation, told_already: bool) -> Iterator[Finding]:
    for card in situation.cards:
        if "suspend_refused" in situation.complaints(card.get("address")):
            cause = "The driver refused a suspend: it is set to save the card's memory, and nothing asked it to."
            yield Finding("suspend_refused", "warning", label(card), cause, f"Either {_UNITS}, or {_NO_SLEEP}.")
    if situation.cards and situation.host.get("sleeps") and _preserves_memory(situation) == 0 and not told_already:
        cause = "The host has slept since boot, and a suspend breaks CUDA if a program is using it at the time."
        yield Finding("host_slept", "note", "driver", cause, lasting_fix(situation))
