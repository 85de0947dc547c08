"""How much of each card other programs hold, such as a desktop."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from .._gpu.smi_xml import SmiCard

# A desktop's use changes all the time. A server is restarted only to gain more than this.
_WORTH_A_RESTART_MIB = 1024
_JITTER_MIB = 256


def held_memory(
    cards: Collection[SmiCard], is_ours: Callable[[int], bool], serving: Collection[str], before: Mapping[str, int]
) -> dict[str, int]:
    """Return the MiB by UUID. `serving` has the cards of running or paused instances, and `before` the last figures."""
    held = dict(before)
    for card, uuid in ((card, card.uuid) for card in cards if card.uuid):
        ours = [mib for pid, mib in card.process_mib.items() if is_ours(pid)]
        # Containers and WSL2 may hide or renumber processes, and our own use would then count as another's.
        if uuid in serving and not ours:
            held.setdefault(uuid, card.reserved_mib)
            continue
        now = max((card.activity.get("memory_used_mib") or 0) - sum(ours), 0) + card.reserved_mib
        growth = now - before.get(uuid, now)
        # A server that runs has its memory, whatever has come since.
        if uuid not in before or growth < -_WORTH_A_RESTART_MIB or (growth > _JITTER_MIB and uuid not in serving):
            held[uuid] = now
    return held
