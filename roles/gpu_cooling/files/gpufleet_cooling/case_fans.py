"""Case fans, through hwmon. They are found by their chip's name, since hwmon's numbers change between boots."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._model.governor_facts import CaseFan

_MANUAL = "1"


def find(root: Path, fan: CaseFan) -> Path | None:
    for chip in sorted(root.glob("sys/class/hwmon/*")):
        with contextlib.suppress(OSError):
            if (chip / "name").read_text().strip() == fan["chip"] and (path := chip / f"pwm{fan['pwm']}").exists():
                return path
    return None


def set_speed(root: Path, fan: CaseFan, percent: int) -> bool:
    if not (pwm := find(root, fan)):
        return False
    duty, mode = round(percent * 2.55), pwm.with_name(f"{pwm.name}_enable")
    try:
        # A suspend, or the board's firmware, may have taken the fan back.
        if mode.exists() and mode.read_text().strip() != _MANUAL:
            mode.write_text(_MANUAL)
        if abs(int(pwm.read_text()) - duty) > 2:
            pwm.write_text(str(duty))
        # Some chips have only a few steps.
        return abs(int(pwm.read_text()) - duty) <= 16
    except (OSError, ValueError):
        return False
