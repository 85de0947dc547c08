"""Something that a run cannot finish by itself."""

from __future__ import annotations

from typing import TypedDict


class _Reason(TypedDict):
    why: str
    fix: str
    reboot: bool  # a reboot cures it
    blocks: bool  # a card is unusable till then


class Waiting(_Reason, total=False):
    console: bool  # someone has to be at the host's screen
    driverless: bool  # the host has no driver to lose, and gets one only after the reboot
    halts: bool  # a failure that keeps the other hosts from rebooting into the same
