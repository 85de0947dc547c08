"""Why a card is still unusable when the nvidia_driver role has nothing left to do."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._gpu.selection import label, own_cards
from .._model.facts import Facts
from .diagnosis import diagnose


def explain_unusable_card(gpu: Facts, wishes: Mapping[str, Any]) -> str | None:
    if not (dead := [card for card in own_cards(gpu, wishes.get("ignored_cards")) if card["state"] != "ok"]):
        return None
    asked = {key: wishes.get(key) for key in ("state", "branch", "flavour")}
    findings = diagnose(gpu, ignored_cards=wishes.get("ignored_cards"), driver=asked)
    errors = [finding for finding in findings if finding["severity"] == "error"]
    cause = f"{errors[0]['cause']} {errors[0]['fix']}" if errors else f"{dead[0]['reason']}."
    return f"{label(dead[0])} cannot be used. {cause}"
