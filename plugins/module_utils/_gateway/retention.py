"""Keep a host's earlier routes for as long as it serves those, and not yet what the inventory says."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Optional

from .._core import records
from .._core.errors import FleetError
from .._core.files import read_text
from .._model.outcome import HostOutcome
from .layout import CONFIG, KEYS, REPLICAS, GatewayLayout
from .plan import Plan
from .replicas import Replica, name_keys

Keyed = list[tuple[Replica, Optional[str]]]
# Says whether an instance's port serves these replicas now. None if its host cannot be reached.
Probe = Callable[[Keyed], Optional[bool]]


def replicas_record(plan: Plan, lagging: Sequence[str]) -> str:
    replicas = [asdict(one) for one in plan.replicas]
    return records.GATEWAY_REPLICAS.text({"replicas": replicas, "behind": lagging, "enabled": plan.settings.enabled})


def read_loaded(layout: GatewayLayout) -> list[Replica] | None:
    """Return the replicas that the gateway was last given, or None if the record is damaged or missing."""
    record = records.GATEWAY_REPLICAS.read(layout.config / REPLICAS) or {}
    known = {field.name for field in fields(Replica)}
    try:
        return [Replica(**{key: entry[key] for key in entry.keys() & known}) for entry in record["replicas"]]
    except (AttributeError, KeyError, TypeError):
        return None


def retain(
    plan: Plan, layout: GatewayLayout, outcomes: Mapping[str, HostOutcome], probe: Probe
) -> tuple[Plan, list[str]]:
    """Return the plan with the routes that each host has now, and the hosts that lag behind the inventory."""
    behind = {host for host, outcome in outcomes.items() if not outcome.follows_inventory}
    failed = {host for host in behind if outcomes[host] not in (HostOutcome.UNTOUCHED, HostOutcome.ROLLED_BACK)}
    if (loaded := read_loaded(layout)) is None:
        _refuse_to_guess(layout, REPLICAS, failed if (layout.config / CONFIG).exists() else ())
        return plan, []
    old_keys = dict(line.partition(" ")[::2] for line in (read_text(layout.config / KEYS) or "").splitlines())
    _refuse_to_guess(
        layout, KEYS, failed & {one.host for one in loaded if one.key is not None and str(one.key) not in old_keys}
    )
    # As in the plan, a replica's key must not be lent to clients that have none.
    lent = old_keys if plan.client_digests or plan.settings.allow_unauthenticated else {}
    before = _by_host(_with_keys([one for one in loaded if one.key is None or str(one.key) in lent], lent))
    routes, lagging = _by_host(_with_keys(plan.replicas, plan.replica_keys)), []
    # One that had no routes has none to keep, and its status ports keep its new ones out until they work.
    for host in sorted(behind & {one.host for one in loaded}):
        old, new = before.get(host, []), routes.get(host, [])
        if outcomes[host] is HostOutcome.ROLLED_BACK:
            # A rollback changes no key.
            keys = {one.name: key for one, key in old}
            routes[host] = [(one, keys.get(one.name) or key) for one, key in new]
        elif (kept := old if host in failed else list(_served_now(old, new, probe))) != new:
            routes[host] = kept
            lagging += [host] * (_ways(kept) != _ways(new))
    replicas, named = name_keys(pair for host in sorted(routes) for pair in routes[host])
    return replace(plan, replicas=replicas, replica_keys=named), lagging


def _served_now(old: Keyed, new: Keyed, probe: Probe) -> Iterator[tuple[Replica, str | None]]:
    """Decide for each instance of a host that the run has left out. Another run may have changed it, or none."""
    kept: dict[str, Keyed] = {}
    for name in sorted({one.name for one, __ in (*old, *new)}):
        before, wanted = ([pair for pair in pairs if pair[0].name == name] for pairs in (old, new))
        if wanted and (_ways(before) == _ways(wanted) or probe(wanted)):
            kept[name] = wanted
        elif before and (wanted or probe(before) is not False):
            kept[name] = before
    taken = {one.port for pairs in kept.values() for one, __ in pairs}
    awaited = [pair for pair in new if pair[0].name not in kept and pair[0].port not in taken]
    yield from sorted([*(pair for pairs in kept.values() for pair in pairs), *awaited], key=lambda pair: pair[0].name)


def _ways(routes: Keyed) -> set[object]:
    """Reduce routes to what decides whether a request arrives."""
    return {
        (one.name, *one.models, one.address, one.port, one.status_port, one.tls, one.prefix, one.shelved, key)
        for one, key in routes
    }


def _by_host(routes: Keyed) -> dict[str, Keyed]:
    found: dict[str, Keyed] = {}
    for pair in routes:
        found.setdefault(pair[0].host, []).append(pair)
    return found


def _refuse_to_guess(layout: GatewayLayout, damaged: str, hosts: Collection[str]) -> None:
    if hosts:
        raise FleetError(
            f"{layout.config / damaged} is damaged or missing, so the gateway cannot keep its earlier routes to "
            f"{', '.join(sorted(hosts))}, whose servers are not as the inventory says. Nothing was changed. Run again "
            "once that is put right, or take such a host out of llama_gateway_hosts."
        )


def _with_keys(replicas: Sequence[Replica], keys: Mapping[str, str]) -> Keyed:
    # The first release numbered its keys.
    return [(replace(one, key=None), None if one.key is None else keys[str(one.key)]) for one in replicas]
