"""The generations of cards, by compute capability, with the toolkits and drivers that support each."""

from __future__ import annotations

from dataclasses import dataclass

from .._core.versions import Version


@dataclass(frozen=True)
class Generation:
    name: str
    first_toolkit: Version = (0, 0)
    last_toolkit: Version | None = None
    first_branch: int = 0
    last_branch: int | None = None
    flavour: str | None = None  # the only kernel module that drives it; None if either does


_FERMI = Generation("Fermi", last_toolkit=(8, 0), last_branch=390, flavour="proprietary")
_KEPLER = Generation("Kepler", last_toolkit=(11, 8), last_branch=470, flavour="proprietary")
_MAXWELL = Generation("Maxwell", last_toolkit=(12, 9), last_branch=580, flavour="proprietary")
_PASCAL = Generation("Pascal", last_toolkit=(12, 9), last_branch=580, flavour="proprietary")

GENERATIONS: dict[Version, Generation] = {
    (2, 0): _FERMI,
    (2, 1): _FERMI,
    (3, 0): Generation("Kepler", last_toolkit=(10, 2), last_branch=470, flavour="proprietary"),
    (3, 5): _KEPLER,
    (3, 7): _KEPLER,
    (5, 0): _MAXWELL,
    (5, 2): _MAXWELL,
    (6, 0): _PASCAL,
    (6, 1): _PASCAL,
    (7, 0): Generation("Volta", last_toolkit=(12, 9), last_branch=580, flavour="proprietary"),
    (7, 5): Generation("Turing"),
    (8, 0): Generation("Ampere", (11, 0)),
    (8, 6): Generation("Ampere", (11, 1)),
    (8, 7): Generation("Ampere", (11, 4)),
    (8, 9): Generation("Ada", (11, 8), first_branch=520),
    (9, 0): Generation("Hopper", (11, 8), first_branch=520),
    (10, 0): Generation("Blackwell", (12, 8), first_branch=570, flavour="open"),
    (10, 3): Generation("Blackwell", (12, 9), first_branch=570, flavour="open"),
    (10, 7): Generation("Rubin", (13, 4), first_branch=615, flavour="open"),
    (11, 0): Generation("Blackwell", (13, 0)),
    (12, 0): Generation("Blackwell", (12, 8), first_branch=570, flavour="open"),
    (12, 1): Generation("Blackwell", (12, 9), first_branch=570, flavour="open"),
}
