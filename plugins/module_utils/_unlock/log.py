"""gpu-unlock's verdict on each card. In 2.0 the kernel log is its only record."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._gpu.pci import ADDRESS

_ALREADY_UNLOCKED, _BUSY, _TIMEOUT = -114, -16, -110
_FULL_RATE = "ss0=0x88888888 ss1=0x8"
_CODES = {
    _TIMEOUT: "the card timed out",
    _BUSY: "a driver took the card before gpu_unlock ran",
    -95: "the card was powered down, or its ROM is not supported",
    -19: "the card did not answer",
    -12: "the kernel ran out of memory",
    -5: "a step failed",
}


@dataclass(frozen=True)
class Verdict:
    state: str
    reason: str | None = None
    error: int | None = None
    power_off_needed: bool = False


def failure(code: int) -> Verdict:
    if code == _ALREADY_UNLOCKED:
        return Verdict("unknown", "it may have kept its unlock over a warm reboot; a probe can tell", code)
    return Verdict("failed", _CODES.get(code, "the unlock failed"), code, power_off_needed=code == _TIMEOUT)


def verdicts(log: str) -> dict[str, Verdict]:
    """Cards run in parallel, and some telling lines lack the module's name, so lines are sorted by card first."""
    lines: dict[str, list[str]] = {}
    for address, message in re.findall(rf"[\w-] ({ADDRESS}): (?:gpu_unlock: )?(.*)", log):
        lines.setdefault(address.lower(), []).append(message.strip())
    found = {address: _verdict(messages) for address, messages in lines.items()}
    return {address: verdict for address, verdict in found.items() if verdict}


def _verdict(messages: list[str]) -> Verdict | None:
    """The last word counts, since a resume from sleep can undo or redo the unlock."""
    verdict, full_rate, power_off = None, False, None
    for message in messages:
        if message.startswith(("stage=gfw", "entry:")):
            full_rate = _FULL_RATE + " " in message + " "
        elif "(WPR2 enabled); power off first" in message:
            power_off = "it was already used since the last power-on"
        elif "until power off" in message:
            power_off = "its firmware hung"
            verdict = Verdict("failed", power_off, verdict.error if verdict else None, True)
        elif message in ("unlocked", "unlocked again after resume", "still unlocked after resume"):
            verdict, power_off = Verdict("unlocked"), None
        elif message.startswith("not bound to nvidia, left as is"):
            verdict = Verdict("unknown", "it was left as it was after a resume")
        elif match := re.fullmatch(
            r"(firmware load|unlock(?: after resume| before runtime resume)?) failed \((-?\d+)\)", message
        ):
            code = int(match[2])
            if match[1] == "firmware load":
                verdict = Verdict("failed", "gpu-unlock's firmware is missing from the initramfs", code)
            elif power_off:
                verdict = Verdict("failed", power_off, code, True)
            elif code == _ALREADY_UNLOCKED and full_rate:
                verdict = Verdict("unlocked", "it kept its unlock over a warm reboot", code)
            else:
                verdict = failure(code)
    return verdict
