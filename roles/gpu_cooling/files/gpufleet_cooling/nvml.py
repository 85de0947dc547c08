"""The cards, through NVIDIA's management library. A setting counts only if it reads back."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from .law import Reading

T = TypeVar("T")
_THERMAL_THROTTLING = 0x08 | 0x20 | 0x40
_DRIVER_SIGNS = ("proc/driver/nvidia/version", "sys/module/nvidia", "dev/dxg")


class Cards:
    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root
        self._nvml: Any = importlib.import_module("pynvml")
        self._handles: dict[str, Any] | None = None

    def _try(self, call: Callable[[], T]) -> T | None:
        try:
            return call()
        except self._nvml.NVMLError:
            return None

    def _handle(self, uuid: str) -> Any:
        if self._handles is None:
            # The library would load the driver, perhaps in the middle of someone's swapping it.
            if not any((self._root / sign).exists() for sign in _DRIVER_SIGNS):
                raise self._nvml.NVMLError(self._nvml.NVML_ERROR_DRIVER_NOT_LOADED)
            self._nvml.nvmlInit()
            self._handles = {}
        if uuid not in self._handles:
            self._handles[uuid] = self._nvml.nvmlDeviceGetHandleByUUID(uuid)
        return self._handles[uuid]

    def _ask(self, name: str, uuid: str, *arguments: object) -> Any:
        return self._try(lambda: getattr(self._nvml, f"nvmlDevice{name}")(self._handle(uuid), *arguments))

    def release(self) -> None:
        """An open session keeps the driver from being unloaded."""
        if self._handles is not None:
            self._handles = None
            with contextlib.suppress(self._nvml.NVMLError):
                self._nvml.nvmlShutdown()

    def read(self, uuid: str, memory: bool) -> Reading:
        # The older call goes away with CUDA 14, and drivers before 570 have no other.
        celsius = self._ask("GetTemperature", uuid, 0) or self._ask("GetTemperatureV", uuid, 0)
        if celsius is None:
            return Reading()
        fields = self._ask("GetFieldValues", uuid, [self._nvml.NVML_FI_DEV_MEMORY_TEMP]) if memory else None
        milliwatts, use = self._ask("GetPowerUsage", uuid), self._ask("GetUtilizationRates", uuid)
        return Reading(
            celsius=celsius,
            memory_celsius=fields[0].value.uiVal if fields and fields[0].nvmlReturn == 0 else None,
            watts=None if milliwatts is None else milliwatts / 1000,
            throttled=bool((self._ask("GetCurrentClocksThrottleReasons", uuid) or 0) & _THERMAL_THROTTLING),
            busy=use is None or use.gpu > 0,
        )

    def power_limit(self, uuid: str) -> float | None:
        milliwatts = self._ask("GetPowerManagementLimit", uuid)
        return None if milliwatts is None else float(milliwatts / 1000)

    def set_power_limit(self, uuid: str, watts: float) -> bool:
        self._ask("SetPowerManagementLimit", uuid, round(watts * 1000))
        return abs((self.power_limit(uuid) or 0) - watts) <= 1

    def fan_percent(self, uuid: str) -> int:
        return int(self._ask("GetFanSpeed_v2", uuid, 0) or 0)

    def set_fans(self, uuid: str, percent: int | None) -> bool:
        """None gives them back to the card."""
        fans = range(self._ask("GetNumFans", uuid) or 0)
        for fan in fans:
            if percent is None:
                self._ask("SetDefaultFanSpeed_v2", uuid, fan)
            else:
                self._ask("SetFanSpeed_v2", uuid, fan, percent)
        return bool(fans) and (percent is None or self.fan_target(uuid) == percent)

    def fan_target(self, uuid: str) -> int | None:
        """The speed itself takes seconds to follow."""
        percent = self._ask("GetTargetFanSpeed", uuid, 0)
        return None if percent is None else int(percent)
