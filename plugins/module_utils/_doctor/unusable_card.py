"""Why a card is still unusable when the nvidia_driver role has nothing left to do."""

from __future__ import annotations

from .._driver.step_types import DriverSettings
from .._gpu.selection import label, own_cards
from .._model.facts import Facts
from .diagnosis import diagnose


def explain_unusable_card(gpu: Facts, settings: DriverSettings) -> str | None:
    if not (dead := [card for card in own_cards(gpu, settings.get("ignored_cards")) if card["state"] != "ok"]):
        return None
    asked = {key: settings.get(key) for key in ("state", "branch", "flavour")}
    findings = diagnose(gpu, ignored_cards=settings.get("ignored_cards"), driver=asked)
    errors = [finding for finding in findings if finding["severity"] == "error"]
    cause = f"{errors[0]['cause']} {errors[0]['fix']}" if errors else f"{dead[0]['reason']}."
    return f"{label(dead[0])} cannot be used. {cause}"
