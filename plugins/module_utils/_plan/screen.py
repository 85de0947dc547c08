"""The fleet's plan as text. No I/O."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping

from .._core.sizes import shown_size
from .._model.change import Action, Change
from .host_plan import HostPlan

_TRANSFERS = (Action.DOWNLOAD, Action.COPY)


def as_screen(plans: Mapping[str, HostPlan], width: int) -> str:
    """Hosts with the same changes share one entry."""
    entries: dict[tuple[str, ...], list[str]] = {}
    for host, plan in plans.items():
        if not plan.is_empty:
            entries.setdefault(tuple(_lines(plan, width)), []).append(host)
    parts = ["\n".join([f"{', '.join(hosts)}:", *lines]) for lines, hosts in entries.items()]
    parts.append("\n".join(f"{host}: nothing to do" for host, plan in plans.items() if plan.is_empty))
    parts.append(_summary(plans))
    return "\n\n".join(filter(None, parts))


def _lines(plan: HostPlan, width: int) -> Iterator[str]:
    rows = [(f"{' ' if change.certain else '?'} {change.action}", _described(change)) for change in plan.changes]
    rows += [("  waits", text) for text in plan.waits]
    rows += [("  note", text) for text in plan.notes]
    rows += [("" if index else "! stops", line) for index, line in enumerate((plan.error or "").splitlines())]
    for word, text in rows:
        start = f"{word:<13}"
        # Paths and addresses stay whole, so that they can be copied.
        yield from textwrap.wrap(
            text,
            width,
            initial_indent=start,
            subsequent_indent=" " * len(start),
            break_long_words=False,
            break_on_hyphens=False,
        )


def _described(change: Change) -> str:
    size = " (size unknown)" if change.action in _TRANSFERS else ""
    if change.size is not None:
        size = f" ({shown_size(change.size)})"
    return f"{change.subject}{size}: {change.reason}"


def _summary(plans: Mapping[str, HostPlan]) -> str:
    changes = [change for plan in plans.values() for change in plan.changes]
    changing = sum(bool(plan.changes) for plan in plans.values())
    lines = [f"The next run changes {changing} of {len(plans)} host{'s' * (len(plans) != 1)}."]
    if size := sum(change.size or 0 for change in changes):
        lines[0] += f" The known downloads and copies come to {shown_size(size)}."
    if stopping := [host for host, plan in plans.items() if plan.error]:
        lines[0] += f" It fails on {', '.join(stopping)}."
    if not all(change.certain for change in changes):
        lines.append("A line with ? depends on what an earlier step finds, such as what a repository offers.")
    return "\n".join(lines)
