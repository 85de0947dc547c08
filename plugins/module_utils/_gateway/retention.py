"""A host whose change failed, or waits, still serves what it did before, so the gateway keeps its earlier routes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace

from .._core import records
from .._core.files import read_text
from .._model.outcome import HostOutcome
from .layout import KEYS, REPLICAS, Layout
from .plan import Plan
from .replicas import Replica, name_keys


def replicas_record(plan: Plan, retained: list[str]) -> str:
    return records.GATEWAY_REPLICAS.text({"replicas": [asdict(one) for one in plan.replicas], "behind": retained})


def retain(plan: Plan, layout: Layout, outcomes: Mapping[str, HostOutcome]) -> tuple[Plan, list[str]]:
    """The plan with such hosts' replicas as they were last loaded, and the hosts for which that makes a difference."""
    record = records.GATEWAY_REPLICAS.read(layout.config / REPLICAS) or {}
    loaded = [Replica(**entry) for entry in record.get("replicas", [])]
    # One that had no routes has none to keep, and the health checks keep its new ones out until they work.
    hosts = {one.host for one in loaded if _keeps_routes(outcomes.get(one.host), one.host in record.get("behind", []))}
    if not hosts:
        return plan, []
    old_keys = dict(line.partition(" ")[::2] for line in (read_text(layout.config / KEYS) or "").splitlines())
    # As in the plan, a replica's key must not be lent to clients that have none.
    lent = old_keys if plan.client_digests or plan.settings.allow_unauthenticated else {}
    before = _with_keys(
        [one for one in loaded if one.host in hosts and (one.key is None or str(one.key) in lent)], lent
    )
    planned = _with_keys(plan.replicas, plan.replica_keys)
    kept = sorted([*(pair for pair in planned if pair[0].host not in hosts), *before], key=lambda pair: pair[0].host)
    differing = {pair[0].host for pair in (*kept, *planned) if pair not in kept or pair not in planned}
    replicas, keys = name_keys(kept)
    return replace(plan, replicas=replicas, replica_keys=keys), sorted(differing)


def _keeps_routes(outcome: HostOutcome | None, did_before: bool) -> bool:
    """The outcome is None for a host that the gateway no longer serves."""
    if outcome is HostOutcome.UNTOUCHED:
        return did_before
    return outcome is not None and not outcome.follows_inventory


def _with_keys(replicas: list[Replica], keys: Mapping[str, str]) -> list[tuple[Replica, str | None]]:
    # The first release numbered its keys.
    return [(replace(one, key=None), None if one.key is None else keys[str(one.key)]) for one in replicas]
