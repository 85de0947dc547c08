"""What stands between an installed driver and working cards. Read from the host, so that every run knows it."""

from __future__ import annotations

from collections.abc import Sequence

from .._gpu.selection import label
from .._model.facts import Card, Facts
from .._model.waiting import Waiting
from .survey import DriverSurvey

RIVALS = ("nouveau", "NovaCore", "nova_core")


def reasons(gpu: Facts, cards: Sequence[Card], survey: DriverSurvey, by_dkms: bool) -> list[Waiting]:
    driver, library = gpu["driver"], gpu["driver"].get("library")
    coming = [kernel for kernel in survey.kernels if kernel.boots_next]
    if driver.get("ours") is False or not any(kernel.drives(library) for kernel in survey.kernels):
        return []
    found = []
    if driver["state"] == "mismatch":
        found.append(f"Driver {library or driver['installed']} is installed, and {driver['loaded']} is still loaded.")
    elif driver.get("loaded") and driver.get("module_flavour") not in (None, driver["flavour"]):
        found.append(
            f"The {driver['module_flavour']} module is installed, and the {driver['flavour']} one still loaded."
        )
    found += [f"{card['kernel_driver']} holds {label(card)}." for card in cards if card.get("kernel_driver") in RIVALS]
    if driver["state"] == "not_loaded" and coming and not any(k.running and k.drives(library) for k in survey.kernels):
        found.append(f"The running kernel has no NVIDIA module, and {coming[-1].release} has one.")
    blocks = any(card["state"] != "ok" for card in cards)
    due = [Waiting(why=why, fix="Reboot.", reboot=True, blocks=blocks) for why in found]
    if survey.enrolment and by_dkms and not driver.get("loaded"):
        why = "Secure Boot does not trust the key that DKMS signs the module with."
        due.append(Waiting(why=why, fix=survey.enrolment, reboot=False, console=True, blocks=blocks))
    return due
