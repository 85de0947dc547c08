"""A host whose change failed, or waits, still serves what it did before, so the gateway keeps its earlier routes."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace

from .._core import records
from .._core.errors import FleetError
from .._core.files import read_text
from .._model.outcome import HostOutcome
from .layout import CONFIG, KEYS, REPLICAS, GatewayLayout
from .plan import Plan
from .replicas import Replica, name_keys


def replicas_record(plan: Plan, retained: list[str]) -> str:
    replicas = [asdict(one) for one in plan.replicas]
    return records.GATEWAY_REPLICAS.text({"replicas": replicas, "behind": retained, "enabled": plan.settings.enabled})


@dataclass(frozen=True)
class Loaded:
    replicas: list[Replica]
    retained: set[str]  # the hosts whose earlier routes are among them


def read_loaded(layout: GatewayLayout) -> Loaded | None:
    """None if the record is damaged or missing."""
    record = records.GATEWAY_REPLICAS.read(layout.config / REPLICAS) or {}
    try:
        return Loaded([Replica(**entry) for entry in record["replicas"]], set(record.get("behind", [])))
    except (KeyError, TypeError):
        return None


def retain(plan: Plan, layout: GatewayLayout, outcomes: Mapping[str, HostOutcome]) -> tuple[Plan, list[str]]:
    """The plan with such hosts' replicas as they were last loaded, and the hosts for which that makes a difference."""
    if not (record := read_loaded(layout)):
        if (layout.config / CONFIG).exists():
            _refuse_to_guess(layout, REPLICAS, [host for host in outcomes if _keeps_routes(outcomes[host], False)])
        return plan, []
    loaded = record.replicas
    # One that had no routes has none to keep, and the health checks keep its new ones out until they work.
    hosts = {one.host for one in loaded if _keeps_routes(outcomes.get(one.host), one.host in record.retained)}
    if not hosts:
        return plan, []
    old_keys = dict(line.partition(" ")[::2] for line in (read_text(layout.config / KEYS) or "").splitlines())
    keyless = {one.host for one in loaded if one.key is not None and str(one.key) not in old_keys}
    _refuse_to_guess(layout, KEYS, hosts & keyless)
    # As in the plan, a replica's key must not be lent to clients that have none.
    lent = old_keys if plan.client_digests or plan.settings.allow_unauthenticated else {}
    before = _with_keys(
        [one for one in loaded if one.host in hosts and (one.key is None or str(one.key) in lent)], lent
    )
    planned = _with_keys(plan.replicas, plan.replica_keys)
    kept = sorted([*(pair for pair in planned if pair[0].host not in hosts), *before], key=lambda pair: pair[0].host)
    now, wanted = ({repr(pair): pair[0].host for pair in pairs} for pairs in (kept, planned))
    differing = {host for __, host in now.items() ^ wanted.items()}
    replicas, keys = name_keys(kept)
    return replace(plan, replicas=replicas, replica_keys=keys), sorted(differing)


def _refuse_to_guess(layout: GatewayLayout, damaged: str, hosts: Collection[str]) -> None:
    if hosts:
        raise FleetError(
            f"{layout.config / damaged} is damaged or missing, so the gateway cannot keep its earlier routes to "
            f"{', '.join(sorted(hosts))}, whose servers are not as the inventory says. Nothing was changed. Run again "
            "once that is put right, or take such a host out of llama_gateway_hosts."
        )


def _keeps_routes(outcome: HostOutcome | None, did_before: bool) -> bool:
    """The outcome is None for a host that the gateway no longer serves."""
    if outcome is HostOutcome.UNTOUCHED:
        return did_before
    return outcome is not None and not outcome.follows_inventory


def _with_keys(replicas: list[Replica], keys: Mapping[str, str]) -> list[tuple[Replica, str | None]]:
    # The first release numbered its keys.
    return [(replace(one, key=None), None if one.key is None else keys[str(one.key)]) for one in replicas]
