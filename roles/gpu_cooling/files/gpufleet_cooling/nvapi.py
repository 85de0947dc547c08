"""Force a performance state, through an undocumented call of the driver's libnvidia-api. NVML has none."""

from __future__ import annotations

import ctypes

LOWEST, AUTOMATIC = 8, 16
_INITIALIZE, _UNLOAD, _LIST, _BUS, _FORCE = 0x0150E828, 0xD22BDD7E, 0xE5AC921F, 0x1BE0B8E5, 0x025BFB10
_MOST_CARDS, _FALLBACK = 64, 2


def force_state(bus: int, state: int) -> bool:
    """Gives whether the card on this PCI bus took it."""
    try:
        find = ctypes.CDLL("libnvidia-api.so.1").nvapi_QueryInterface
    except OSError:
        return False
    find.restype, find.argtypes = ctypes.c_void_p, [ctypes.c_uint]

    def call(function: int, *arguments: object) -> bool:
        address = find(function)
        return bool(address) and ctypes.CFUNCTYPE(ctypes.c_int)(address)(*arguments) == 0

    def is_on_bus(handle: ctypes.c_void_p) -> bool:
        number = ctypes.c_uint()
        return call(_BUS, handle, ctypes.byref(number)) and number.value == bus

    if not call(_INITIALIZE):
        return False
    handles, count = (ctypes.c_void_p * _MOST_CARDS)(), ctypes.c_uint()
    call(_LIST, handles, ctypes.byref(count))
    # The library knows no UUIDs or PCI domains, so a bus number that two cards share names neither.
    found = list(filter(is_on_bus, map(ctypes.c_void_p, handles[: count.value])))
    taken = len(found) == 1 and call(_FORCE, found[0], state, _FALLBACK)
    call(_UNLOAD)
    return taken
