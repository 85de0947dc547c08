"""The few calls of the CUDA driver API that the probe needs, through ctypes."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p

from .._core.errors import FleetError
from .._host.system import MOUNTED_DRIVERS

_MULTIPROCESSOR_COUNT = 16
THREADS_PER_BLOCK = 256


def _load() -> ctypes.CDLL:
    for name in ("libcuda.so.1", *(f"{folder}/libcuda.so.1" for folder in MOUNTED_DRIVERS)):
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    raise FleetError("libcuda.so.1 is not installed (on Debian it is in libcuda1)")


class CudaDevice:
    """The first visible card. The context is never freed: the probe's process ends instead."""

    def __init__(self) -> None:
        self._library = _load()
        device, context, count = c_int(), c_void_p(), c_int()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", byref(device), 0)
        self._call("cuDeviceGetAttribute", byref(count), _MULTIPROCESSOR_COUNT, device)
        self._call("cuDevicePrimaryCtxRetain", byref(context), device)
        self._call("cuCtxSetCurrent", context)
        self.multiprocessors = count.value
        self._start, self._end = c_void_p(), c_void_p()
        for event in (self._start, self._end):
            self._call("cuEventCreate", byref(event), 0)

    def _call(self, name: str, *arguments: object) -> None:
        if code := getattr(self._library, name)(*arguments):
            words = ctypes.c_char_p()
            self._library.cuGetErrorString(code, byref(words))
            raise FleetError(f"{name} failed with error {code} ({(words.value or b'unknown').decode()})")

    def allocate(self, size: int) -> c_uint64:
        pointer = c_uint64()
        self._call("cuMemAlloc_v2", byref(pointer), c_size_t(size))
        return pointer

    def copiers(self, size: int) -> tuple[Callable[[], None], Callable[[], None]]:
        """To the card and from it, with pinned host memory."""
        card, host, length = self.allocate(size), c_void_p(), c_size_t(size)
        self._call("cuMemAllocHost_v2", byref(host), length)
        return (
            lambda: self._call("cuMemcpyHtoDAsync_v2", card, host, length, None),
            lambda: self._call("cuMemcpyDtoHAsync_v2", host, card, length, None),
        )

    def launcher(self, name: str, ptx: str, blocks: int) -> Callable[[int], None]:
        module, function, output = c_void_p(), c_void_p(), self.allocate(4)
        self._call("cuModuleLoadData", byref(module), ptx.encode())
        self._call("cuModuleGetFunction", byref(function), module, name.encode())

        def launch(turns: int) -> None:
            count = c_uint(turns)
            parameters = (c_void_p * 2)(ctypes.addressof(output), ctypes.addressof(count))
            self._call("cuLaunchKernel", function, blocks, 1, 1, THREADS_PER_BLOCK, 1, 1, 0, None, parameters, None)

        return launch

    def seconds(self, work: Callable[[], None], meanwhile: Callable[[], None] = lambda: None) -> float:
        """By the card's own clock. `meanwhile` runs on the host while the card works."""
        milliseconds = c_float()
        self._call("cuEventRecord", self._start, None)
        work()
        self._call("cuEventRecord", self._end, None)
        meanwhile()
        self._call("cuEventSynchronize", self._end)
        self._call("cuEventElapsedTime", byref(milliseconds), self._start, self._end)
        return max(milliseconds.value, 1e-3) / 1000
