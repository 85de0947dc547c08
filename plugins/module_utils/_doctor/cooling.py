"""What the cooling governor has to report."""

from __future__ import annotations

from collections.abc import Iterator

from .._cooling.levels import too_hot_to_serve
from .._model.governor_facts import Cooling
from .findings import Finding

_AIR = "Clean it, and check the fans that feed it."
_ALERTS = {
    "airflow": ("airflow_problem", "It overheats even at its lowest power limit, so too little air reaches it.", _AIR),
    "warm_intake": ("chilled_air_warm", "It is warmer than chilled air would leave it.", "Check the air conditioner."),
    "condensation": ("condensation_risk", "It is as cold as the declared dew point.", "Raise the intake temperature."),
    "unreadable": ("temperature_unreadable", "The governor cannot read it, and takes it for hot.", "Check nvidia-smi."),
    "hot_memory": (
        "hot_memory",
        "It throttles for heat while its core is cool, so its memory is too hot.",
        "Blow air over its back plate, or renew its thermal pads.",
    ),
    "no_power_range": (
        "no_power_range",
        "It reports no range for its power limit, so the governor can only drain and stop its servers.",
        "Check `nvidia-smi -q -d POWER`. If that shows a range, upgrade the collection.",
    ),
    "clock_refused": (
        "cooling_setting_refused",
        "It refuses a clock ceiling.",
        "Remove clock_limit_mhz and lower_clock from gpu_cooling_cards.",
    ),
    "idle_refused": (
        "cooling_setting_refused",
        "It cannot be put into its low-power state, or taken out of it.",
        "Install the driver's libnvidia-api.so.1, as `make up` does for a packaged driver, or remove low_power_idle.",
    ),
    "power_refused": ("cooling_setting_refused", "It refuses a power limit.", "None: it is still stopped when hot."),
    "fans_refused": ("cooling_setting_refused", "It refuses a fan speed.", "Remove `fans` from gpu_cooling_cards."),
    "case_fan_refused": (
        "cooling_setting_refused",
        "Its case fan cannot be set.",
        "Check `chip` against /sys/class/hwmon.",
    ),
}


def check_governor(state: Cooling, site_runs: bool = True) -> Iterator[Finding]:
    if state.get("running") is False:
        cause = "The cooling governor is not running, so fanless cards are not served and the others are unguarded."
        fix = f"Read `journalctl -u gpufleet-cooling`; {'run `make up`' if site_runs else 'restart that unit'}."
        yield Finding("governor_down", "error", "cooling", cause, fix)
    for uuid, card in (state.get("cards") or {}).items():
        for code, cause, fix in (_ALERTS[alert] for alert in card["alerts"] if alert in _ALERTS):
            yield Finding(code, "warning", card["label"], cause, fix)
        if "lowered_by_hand" in card["alerts"]:
            watts = f"{card.get('hand_watts') or 0:g}"
            cause = (
                f"Its limit was set by hand to {watts} W, below power_limit_watts. The governor does not raise that."
            )
            fix = f"Raise it with `nvidia-smi -i {uuid} -pl WATTS`, or set power_limit_watts: {watts} so that it lasts."
            yield Finding("power_limit_lowered", "warning", card["label"], cause, fix)
        if too_hot_to_serve(card):
            cause = (
                f"The governor has {'stopped' if card['level'] == 'stop' else 'drained'} its servers until it is cool."
            )
            yield Finding("cooling_pause", "warning", card["label"], cause, _AIR)
