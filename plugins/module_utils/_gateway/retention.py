"""A host whose change failed, or waits, still serves what it did before, so the gateway keeps its earlier routes."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict, replace

from .._core import records
from .._core.files import as_json, read_text
from .layout import KEYS, REPLICAS, Layout
from .plan import Plan, only_used
from .replicas import Replica


def replicas_record(plan: Plan, behind: list[str]) -> str:
    replicas = [asdict(replica) for replica in plan.replicas]
    return as_json({"replicas": replicas, "behind": behind, "format": records.GATEWAY_REPLICAS.format})


def retain(plan: Plan, layout: Layout, lagging: Collection[str], unseen: Collection[str]) -> tuple[Plan, list[str]]:
    """The plan with the lagging hosts' replicas as they were last loaded, and the hosts for which that differs."""
    record = records.GATEWAY_REPLICAS.read(layout.config / REPLICAS) or {}
    # A host that was behind stays so when it is left out of a run.
    lagging = {*lagging, *(host for host in record.get("behind", []) if host in unseen)}
    # One that had no routes has none to keep, and the health checks keep its new ones out until they work.
    lagging &= {entry["host"] for entry in record.get("replicas", [])}
    if not lagging:
        return plan, []
    old_keys = dict(line.partition(" ")[::2] for line in (read_text(layout.config / KEYS) or "").splitlines())
    # As in the plan, a replica's key must not be lent to clients that have none.
    may_lend = bool(plan.client_digests or plan.settings.allow_unauthenticated)
    keys, kept = list(plan.replica_keys), []
    for replica in (Replica(**entry) for entry in record["replicas"] if entry["host"] in lagging):
        if replica.key is None:
            kept.append(replica)
        elif may_lend and (key := old_keys.get(str(replica.key))):
            keys += [] if key in keys else [key]
            kept.append(replace(replica, key=keys.index(key)))
    replicas = [*(replica for replica in plan.replicas if replica.host not in lagging), *kept]
    replicas.sort(key=lambda replica: replica.host)
    behind = {one.host for one in (*replicas, *plan.replicas) if one not in replicas or one not in plan.replicas}
    return replace(plan, replicas=replicas, replica_keys=only_used(keys, replicas)), sorted(behind)
