"""What the unlock roles do for the steps that they name. No I/O."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._driver.plan import present_driver
from .._model.change import Action, Change
from .._model.facts import Facts
from .._model.waiting import Waiting
from .._unlock.pwner_plan import next_step
from .._unlock.role_types import Cmp90hxRecord, Cmp90hxSettings, Cmp90hxStep
from .projection import after_reboot, with_driver, with_driver_loaded

_PATCHED = "610.43.03"


@dataclass(frozen=True)
class Cmp90hxPreview:
    gpu: Facts  # after the role
    changes: list[Change] = field(default_factory=list)
    waiting: list[Waiting] = field(default_factory=list)


def preview_cmp90hx(gpu: Facts, settings: Cmp90hxSettings, step: Cmp90hxStep, certain: bool) -> Cmp90hxPreview:
    if step["step"] == "ready":
        return Cmp90hxPreview(gpu, waiting=step["waiting"])
    changes = _installation(gpu, certain) if step["step"] == "install" else []
    if settings["gen2"]:
        changes.append(Change(Action.CONFIGURE, "PCIe links", "cmp90hx_gen2 sets them to Gen2", certain=certain))
    if gpu.get("servers") or gpu.get("cooling"):
        reason = "cmp90hx_pwner reloads the driver"
        changes.append(Change(Action.RESTART, "the instances and the governor", reason, certain=certain))
    if step["step"] == "install":
        gpu = with_driver_loaded(with_driver(gpu, _PATCHED, "open"))
        gpu["driver"]["cuda"] = None
    return Cmp90hxPreview(gpu, changes)


def step_once_read(gpu: Facts, settings: Cmp90hxSettings, record: Cmp90hxRecord, rebooted: bool) -> Cmp90hxStep:
    """The role's step on a host whose stock driver is still to come, if that driver finds a VBIOS that fits."""
    read: Cmp90hxRecord = {**record, "cards": [card["address"] for card in gpu["cards"]]}
    return next_step(after_reboot(gpu) if rebooted else gpu, settings, read, "inactive")


def _installation(gpu: Facts, certain: bool) -> list[Change]:
    name, old = f"patched driver {_PATCHED}", present_driver(gpu["driver"])[0]
    # A driver that is yet to be chosen has no more than its branch.
    purged = f"driver {old.removesuffix('.999')} and CUDA packages" if old else "CUDA packages"
    return [
        Change(Action.REMOVE, purged, "cmp90hx_pwner purges them", certain=certain),
        Change(Action.DOWNLOAD, "cmp90hx_pwner and NVIDIA's installer", "the patch is applied to it", certain=certain),
        Change(Action.COMPILE, name, "this kernel has no unlocked driver for the CMP 90HX", certain=certain),
        Change(Action.INSTALL, name, "cmp90hx_enabled is set", certain=certain),
    ]


def preview_cmp90hx_removal(record: Cmp90hxRecord) -> list[Change]:
    if "cards" not in record:
        return []
    return [
        Change(Action.REMOVE, f"patched driver {_PATCHED}", "cmp90hx_state is absent"),
        Change(Action.INSTALL, "a stock driver", "the uninstaller leaves none"),
    ]
