"""Bring the gateway on this host to its plan, or remove it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from .._core import records
from .._core.errors import FleetError
from .._core.files import fingerprint, remove_tree, staged
from .._core.locks import locked
from .._core.process import last_lines, outlive_the_run
from .._deployed.layout import STANDARD as INSTANCES
from .._host.haproxy import find_haproxy
from .._model.change import Action, Change, as_dicts
from .._model.outcome import HostOutcome
from . import service
from .addresses import resolve
from .catalog import catalog
from .checks import certificates, check_config
from .config import render
from .control import RunningGateway, running, stamped, unstamped, wait_for
from .layout import (
    ADDRESSES,
    CATALOG,
    CLIENTS,
    CONFIG,
    FILES,
    KEYS,
    MODELS,
    PAGE_FILES,
    PUBLIC,
    REPLICAS,
    SCRIPTS,
    SECRETS,
    GatewayLayout,
)
from .monitoring import prometheus_files
from .namesakes import Identities, read_identities, without_namesakes
from .plan import Plan
from .pools import pools_of
from .port import check_port, choose_port
from .probe import serves_now
from .report import Summary, report
from .retention import read_loaded, replicas_record, retain
from .settings import ANY_PORT

Files = Mapping[Path, "str | None"]  # None for a file that is absent


class Ensured(TypedDict, total=False):
    changed: bool
    changes: list[dict[str, object]]
    needs_haproxy: bool
    diff: list[dict[str, str]]
    gateway: Summary
    warnings: list[str]


def ensure_gateway(
    plan: Plan,
    layout: GatewayLayout,
    scripts: Mapping[str, str],
    check_mode: bool,
    outcomes: Mapping[str, HostOutcome],
    identities: Identities,
) -> Ensured:
    """Apply a plan. `outcomes` has every host that the gateway serves, and `identities` those that have reported."""
    with contextlib.nullcontext() if check_mode else locked(layout.lock, 300):
        loaded, earlier = read_loaded(layout), read_identities(layout)
        damaged = (layout.config / CONFIG).exists() and loaded is None
        addresses = records.GATEWAY_ADDRESSES.read(layout.config / ADDRESSES) or {}
        plan, retained = retain(plan, layout, outcomes, functools.partial(serves_now, plan.settings, addresses))
        identities = {host: theirs for host, theirs in {**earlier, **identities}.items() if host in outcomes}
        plan, refusal = without_namesakes(plan, loaded or [], earlier, identities)
        result = _ensure(plan, retained, layout, scripts, check_mode)
        if identities != earlier and layout.config.exists() and not check_mode:
            records.GATEWAY_MODELS.write(layout.config / MODELS, {"hosts": identities}, 0o600)
    # Only now, since a revoked key must stop working all the same.
    if refusal and not (result.get("needs_haproxy") and not check_mode):
        raise FleetError(refusal, changed=result["changed"], changes=result["changes"])
    warnings = [
        f"The gateway keeps its earlier routes to {host}, whose servers are not yet as the inventory says. "
        "They change with the gateway's first run after that host has taken the change. "
        "If the host is gone for good, take it out of the inventory or of llama_gateway_hosts."
        for host in retained
    ]
    if damaged:
        warnings.append(
            f"{layout.config / REPLICAS} was damaged or missing. The gateway's routes now all follow the inventory, "
            "also those to hosts that this run left out."
        )
    return {**result, "warnings": warnings + result.get("warnings", [])}


def check_unmentioned(layout: GatewayLayout) -> Ensured:
    """Stop at a gateway that the inventory once enabled. One that a play of the owner's has set up is no concern."""
    enabled = (records.GATEWAY_REPLICAS.read(layout.config / REPLICAS) or {}).get("enabled")
    message = (
        "llama_gateway_enabled is not set, and this host runs a gateway with the keys that it was last given. Set it "
        "to true to keep the gateway, or to false to remove it."
    )
    if enabled:
        raise FleetError(message)
    # An earlier release did not note which it was.
    return {"warnings": [message] * (enabled is None)}


def remove_gateway(layout: GatewayLayout, check_mode: bool, reason: str) -> Ensured:
    found = any(path and path.exists() for path in (layout.config, layout.unit, layout.run, layout.log))
    if found and not check_mode:
        with locked(layout.lock, 300):
            service.remove(layout)
            layout.log.unlink(missing_ok=True)
            remove_tree(layout.run)
            remove_tree(layout.config)
            layout.lock.unlink()
        with contextlib.suppress(OSError):  # other roles still use it
            layout.config.parent.rmdir()
    removal = Change(Action.REMOVE, "the gateway", reason)
    return {"changed": found, "changes": [removal.as_json()] if found else []}


def _ensure(
    plan: Plan, retained: list[str], layout: GatewayLayout, scripts: Mapping[str, str], check_mode: bool
) -> Ensured:
    ours = running(layout)
    if plan.settings.port == ANY_PORT:
        plan = replace(plan, settings=replace(plan.settings, port=choose_port(plan, layout, ours)))
    # In a real run, an instance that gives up this port has done so by now.
    if not (check_mode and plan.settings.port in INSTANCES.ports()):
        check_port(plan.settings, ours)
    record = replicas_record(plan, retained)
    replicas, addresses = resolve(plan.replicas, records.GATEWAY_ADDRESSES.read(layout.config / ADDRESSES) or {})
    plan = replace(plan, replicas=replicas)
    pools = pools_of(replicas)
    files = {
        CLIENTS: "".join(f"{digest}\n" for digest in plan.client_digests),
        KEYS: "".join(f"{name} {key}\n" for name, key in plan.replica_keys.items()),
        ADDRESSES: records.GATEWAY_ADDRESSES.text(addresses),
        **scripts,
        CATALOG: catalog(pools, plan.settings),
        **prometheus_files(plan, pools, layout),
        CONFIG: render(plan, layout),
        **certificates(plan.settings),
    }
    if not (haproxy := find_haproxy()):
        first = [
            Change(Action.INSTALL, "haproxy", "the gateway needs it"),
            Change(Action.START, "the gateway", "it is new"),
        ]
        return {"changed": check_mode, "needs_haproxy": True, "changes": as_dicts(first)}
    units = service.unit_files(layout, haproxy)
    # An upgraded HAProxy also takes a reload, and its package only reloads the distribution's service.
    stamp = fingerprint([files, list(units.values()), Path(haproxy).stat().st_mtime])
    goal = RunningGateway(stamp, plan.settings.port)
    files[CONFIG] = stamped(files[CONFIG], goal)
    files[REPLICAS] = record  # after the stamp, since HAProxy does not read it
    wanted = {**{layout.config / name: files.get(name) for name in FILES}, **units}
    found = {path: path.read_text("utf-8", "replace") if path.exists() else None for path in wanted}
    change = _compare(found, wanted, ours, goal, service.service_of(layout).starts_at_boot())
    changes = [change.as_json()] if change else []
    result: Ensured = {
        "changed": bool(change),
        "changes": changes,
        "needs_haproxy": False,
        "diff": _diff(found, wanted),
    }
    if change and change.action is not Action.CONFIGURE:
        check_config(haproxy, plan, layout, files)
        if check_mode:
            return result
        outlive_the_run()
        _switch(layout, found, wanted, goal)
    elif change and not check_mode:
        _write({layout.config / REPLICAS: record})
    result["gateway"], result["warnings"] = report(plan, layout)
    return result


def _compare(
    found: Files, wanted: Files, ours: RunningGateway | None, goal: RunningGateway, starts_at_boot: bool
) -> Change | None:
    differing = {path.name for path in wanted if found[path] != wanted[path]}
    if not ours:
        return Change(Action.START, "the gateway", "it is not running" if any(found.values()) else "it is new")
    reasons = {
        "its routes and keys change": differing >= {KEYS, REPLICAS},
        "its keys change": differing & {CLIENTS, KEYS},
        "its routes or settings change": differing - {REPLICAS},
        "its files have the wrong permissions": any(
            found[path] is not None and path.stat().st_mode & 0o777 != _mode(path) for path in wanted
        ),
        "it still runs on earlier files": ours != goal,
        "it would not start at boot": not starts_at_boot,
    }
    if reason := next((reason for reason, holds in reasons.items() if holds), None):
        return Change(Action.RELOAD, "the gateway", reason)
    return Change(Action.CONFIGURE, "the gateway", "its record of the replicas changes") if differing else None


def _switch(layout: GatewayLayout, found: Files, wanted: Files, goal: RunningGateway) -> None:
    answers = running(layout) is not None
    layout.config.mkdir(parents=True, exist_ok=True)
    _write(wanted)
    try:
        service.load(layout, answers)
        if not wait_for(lambda: running(layout) == goal, 30):
            raise FleetError("HAProxy did not take up the new configuration in 30 s.")
    except FleetError as error:
        log = last_lines(service.service_of(layout).log())
        if answers:
            _write(found)
        else:
            service.remove(layout)
        outcome = "The gateway goes on with its previous files." if answers else "The gateway is stopped."
        raise FleetError(f"{error}\n{log}\n{outcome}") from None


def _mode(path: Path) -> int:
    return 0o644 if path.suffix == ".service" or path.name in PUBLIC else 0o600


def _write(files: Files) -> None:
    """Replace none before all are written, so that a full disk leaves a set that HAProxy can start from."""
    with contextlib.ExitStack() as stack:
        ready = {
            path: stack.enter_context(staged(path, text, _mode(path)))
            for path, text in files.items()
            if text is not None
        }
        for path in files:
            if path in ready:
                ready[path].replace(path)
            else:
                path.unlink(missing_ok=True)


def _diff(found: Files, wanted: Files) -> list[dict[str, str]]:
    """Secrets never show, nor the stamp that is derived from them."""
    changes = []
    for path in (path for path in wanted if path.name not in (*SCRIPTS, *PAGE_FILES, REPLICAS)):
        before, after = unstamped(found[path] or ""), unstamped(wanted[path] or "")
        if before != after:
            if path.name in SECRETS:
                before, after = before and "(hidden)\n", after and "(hidden, new)\n"
            changes.append({"before_header": str(path), "after_header": str(path), "before": before, "after": after})
    return changes
