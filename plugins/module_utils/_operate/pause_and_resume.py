"""Take instances off their cards until further notice, and bring them back."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._core.process import outlive_the_run
from .._deployed.drain import NOTICE_SECONDS, drained
from .._deployed.pauses import Pauses, paused_now, read_pauses
from .._deployed.services import Services
from .._model.change import Action, Change
from .._remote.workers import await_heads, await_release, on_cards
from .maintenance import bring_back

_STOP_SECONDS = 60


def pause(services: Services, pauses: Pauses, drain_timeout: int) -> list[str]:
    """Pause instances, and return warnings. The record comes first, so a later run finishes what was cut short."""
    layout = services.layout
    outlive_the_run()
    pauses.store(layout)
    due = [name for name in paused_now(layout) if not layout.waiting(name)]
    with drained(layout, due, drain_timeout, _STOP_SECONDS * len(due) + NOTICE_SECONDS) as warnings:
        for name in due:
            services.stop(name)
            # Its launcher now waits for the pause's end, and holds no card.
            services.start(name)
    # A worker reads the record itself, and tells its head.
    return warnings + await_release(on_cards(pauses.cards), drain_timeout)


def resume(services: Services, pauses: Pauses, timeouts: Mapping[str, int], freed: Collection[str]) -> None:
    outlive_the_run()
    lent = on_cards(read_pauses(services.layout).cards.keys() - pauses.cards.keys())
    # First, or their launchers would see the pause end, and start them at the same time.
    for name in freed:
        services.stop(name)
    pauses.store(services.layout)
    stored = services.layout.read_all()
    bring_back({name: stored[name] for name in freed}, timeouts, services)
    await_heads(lent)


def changes_between(before: Mapping[str, str], after: Mapping[str, str], kind: str) -> list[Change]:
    """Describe the step from one set of pauses to another. Each has what is paused, with how long."""
    resumed = [Change(Action.RESUME, f"{kind} {name}", "its pause is over") for name in before if name not in after]
    paused = [Change(Action.PAUSE, f"{kind} {name}", end) for name, end in after.items() if before.get(name) != end]
    return resumed + paused
