"""Whether a process uses a card."""

from __future__ import annotations


def maps_a_gpu(maps: str) -> bool:
    # A failed CUDA start may leave /dev/nvidiactl mapped. Only a working context maps these.
    return any(name in maps for name in ("/dev/nvidia-uvm", "/dev/dxg", "libdxcore"))
