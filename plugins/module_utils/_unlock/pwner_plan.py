"""Say what the cmp90hx role has to do next, from the host's state alone. No I/O."""

from __future__ import annotations

from .._core.errors import FleetError
from .._core.versions import parse_pair
from .._gpu.selection import label
from .._host.distributions import DISTRIBUTIONS, distribution_of
from .._model.facts import Facts
from .._model.waiting import Waiting
from .eligibility import CMP_90HX
from .role_types import Cmp90hxRecord, Cmp90hxSettings, Cmp90hxStep

_VBIOS = ("94.02.74.00.01", "94.02.74.00.05")


def refuse_unfit(gpu: Facts, settings: Cmp90hxSettings, record: Cmp90hxRecord) -> None:
    """Upstream checks none of this before it purges the driver. Ignored cards count, since it acts on them too."""
    host, cards = gpu["host"], [card for card in gpu["cards"] if card["device_id"] == CMP_90HX]
    others = [card for card in gpu["cards"] if card not in cards]
    if not settings["consent"]:
        _refuse("cmp90hx_pwner purges the NVIDIA driver and CUDA packages", "Set cmp90hx_accept_driver_purge: true")
    if not cards:
        _refuse("This host has no CMP 90HX", "Set cmp90hx_enabled: false for it")
    if gpu["driver"].get("ours") is False or not host["systemd"] or host["machine"] != "x86_64":
        _refuse("cmp90hx_pwner needs an x86_64 host with its own kernel and systemd", "Run it on the cards' own host")
    listed = distribution_of(host).pwner_releases
    if host["release"] not in listed and not (settings["other_release"] and listed):
        systems = [f"{known.name} {', '.join(known.pwner_releases)}" for known in DISTRIBUTIONS if known.pwner_releases]
        fix = "On another release of those, cmp90hx_accept_other_release: true tries it anyway"
        _refuse(f"cmp90hx_pwner is for {' and '.join(systems)}", fix)
    if gpu["driver"].get("secure_boot") is not False:
        _refuse("The patched driver is unsigned, and Secure Boot is not known to be off", "Turn it off in the firmware")
    for card in gpu["cards"]:
        if card["state"] == "passthrough":
            _refuse(f"{label(card)} is passed through, and cmp90hx_pwner would take it back", "Move it to another host")
    for card in others:
        if (parse_pair(card["compute_capability"]) or (0,)) < (7, 5):
            _refuse(f"{label(card)} does not work with the open 610 driver that is patched", "Move it to another host")
        if not settings["other_cards"]:
            _refuse(f"{label(card)} would get the patched driver too, untested", "Set cmp90hx_accept_other_cards: true")
    for card in cards:
        if card["vbios"] not in (None, *_VBIOS) and card["address"] not in record.get("cards", []):
            _refuse(
                f"{label(card)} has VBIOS {card['vbios']}, and the patch is for {' and '.join(_VBIOS)}", "Remove it"
            )


def _refuse(why: str, fix: str) -> None:
    raise FleetError(f"{why}. {fix}. Nothing was changed.")


def next_step(
    gpu: Facts, settings: Cmp90hxSettings, record: Cmp90hxRecord, gen2: str, coming: str | None = None
) -> Cmp90hxStep:
    """`step` is install, gen2 or ready. `gen2` is our boot unit's state, and `coming` a newer kernel."""
    state, cards = gpu["unlock"]["cmp90hx"], [card for card in gpu["cards"] if card["device_id"] == CMP_90HX]
    if not state.get("built_for_kernel") or (record.get("unfinished") and not state["patched_loaded"]):
        if record.get("failure") and not settings["retry"]:
            why = f"The CMP 90HX unlock was taken back after it failed: {record['failure']}"
            return _ready(why, "To try again, run once with -e cmp90hx_retry=true.")
        if gpu["driver"]["nouveau_loaded"]:
            # Upstream would find this out only after the purge.
            why, purged = "nouveau is loaded, so the CMP 90HX driver is not built yet.", bool(record.get("cards"))
            return _ready(why, "Reboot.", reboot=purged, blocks=True, driverless=purged)
        if coming:
            why = f"Kernel {coming} boots next, and the CMP 90HX driver can be built only for the running one."
            return _ready(why, "Reboot.", reboot=True, blocks=state["installed"], driverless=state["installed"])
        unread = [card for card in cards if not card["vbios"] and card["address"] not in record.get("cards", [])]
        if unread and not state["installed"]:
            return _ready(f"The VBIOS of {label(unread[0])} is not known yet.", "Get a stock driver to run it first.")
        return {"step": "install", "waiting": [], "cards": [card["address"] for card in cards]}
    if not state["patched_loaded"] or any(card["state"] != "ok" for card in cards):
        return _ready(
            "The patched CMP 90HX driver is installed, and does not run the cards.", "Reboot.", reboot=True, blocks=True
        )
    if locked := [card for card in cards if card["unlock"]["state"] != "unlocked"]:
        return _ready(
            f"{label(locked[0])} is not unlocked: {locked[0]['unlock']['reason']}.", "Power the host off and on."
        )
    if settings["gen2"] and gen2 == "failed":
        fix = "Reboot to try again. If cards vanish, cut the power for some minutes."
        return _ready("Not every CMP 90HX reached PCIe Gen2 at this boot.", fix)
    if settings["gen2"] and gen2 != "active":
        return {"step": "gen2", "waiting": []}
    if coming:
        return _ready(
            f"Kernel {coming} has no CMP 90HX driver.", "After booting it, run `make up` to get the cards back."
        )
    return {"step": "ready", "waiting": []}


def _ready(why: str, fix: str, reboot: bool = False, blocks: bool = False, driverless: bool = False) -> Cmp90hxStep:
    entry: Waiting = {"why": why, "fix": fix, "reboot": reboot, "blocks": blocks, "driverless": driverless}
    return {"step": "ready", "waiting": [entry]}
