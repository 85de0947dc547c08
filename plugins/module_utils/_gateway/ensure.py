"""Bring the gateway on this host to its plan, or remove it."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._core import records
from .._core.errors import FleetError
from .._core.files import as_json, fingerprint, remove_tree, write_atomically
from .._core.locks import locked
from .._core.process import SYSTEM_PATH, last_lines, outlive_the_run
from .addresses import resolve
from .checks import certificates, check_config, check_port
from .config import render
from .control import Running, running, stamped, unstamped, wait_for
from .layout import ADDRESSES, CLIENTS, CONFIG, FILES, KEYS, REPLICAS, SAVER, SECRETS, Layout
from .plan import Plan
from .report import report
from .retention import replicas_record, retain
from .service import supervisor

Files = Mapping[Path, "str | None"]  # None for a file that is absent


def ensure_gateway(
    plan: Plan, layout: Layout, saver: str, check_mode: bool, lagging: Sequence[str] = (), unseen: Sequence[str] = ()
) -> dict[str, Any]:
    with contextlib.nullcontext() if check_mode else locked(layout.lock, 300):
        plan, behind = retain(plan, layout, lagging, unseen)
        result = _ensure(plan, behind, layout, saver, check_mode)
    warnings = [
        f"The gateway keeps its earlier routes to {host}, whose servers are not yet as the inventory says. "
        "They change with the next run that covers both that host and the gateway's, and succeeds there. "
        "If the host is gone for good, take it out of the inventory or of llama_gateway_hosts."
        for host in behind
    ]
    return {**result, "warnings": warnings + result.get("warnings", [])}


def remove_gateway(layout: Layout, check_mode: bool) -> dict[str, Any]:
    found = any(path and path.exists() for path in (layout.config, layout.unit, layout.run, layout.log))
    if found and not check_mode:
        with locked(layout.lock, 300):
            supervisor(layout).stop()
            layout.log.unlink(missing_ok=True)
            remove_tree(layout.run)
            remove_tree(layout.config)
            layout.lock.unlink()
        with contextlib.suppress(OSError):  # other roles still use it
            layout.config.parent.rmdir()
    return {"changed": found}


def _ensure(plan: Plan, behind: list[str], layout: Layout, saver: str, check_mode: bool) -> dict[str, Any]:
    service, ours = supervisor(layout), running(layout)
    check_port(plan.settings, ours)
    record = replicas_record(plan, behind)
    replicas, addresses = resolve(plan.replicas, records.GATEWAY_ADDRESSES.read(layout.config / ADDRESSES) or {})
    plan = replace(plan, replicas=replicas)
    files = {
        CLIENTS: "".join(f"{digest}\n" for digest in plan.client_digests),
        KEYS: "".join(f"{index} {key}\n" for index, key in enumerate(plan.replica_keys) if key),
        ADDRESSES: as_json({**addresses, "format": records.GATEWAY_ADDRESSES.format}),
        SAVER: saver,
        CONFIG: render(plan, layout),
        **certificates(plan.settings),
    }
    if not (haproxy := shutil.which("haproxy", path=SYSTEM_PATH)):
        return {"changed": check_mode, "needs_haproxy": True}
    # An upgraded HAProxy also takes a reload, and its package only reloads the distribution's service.
    stamp = fingerprint([files, list(service.files(haproxy).values()), Path(haproxy).stat().st_mtime])
    goal = Running(stamp, plan.settings.port)
    files[CONFIG] = stamped(files[CONFIG], goal)
    files[REPLICAS] = record  # after the stamp, since HAProxy does not read it
    wanted = {**{layout.config / name: files.get(name) for name in FILES}, **service.files(haproxy)}
    found = {path: path.read_text("utf-8", "replace") if path.exists() else None for path in wanted}
    exposed = any(found[path] is not None and path.stat().st_mode & 0o777 != _mode(path) for path in wanted)
    differing = {path.name for path in wanted if found[path] != wanted[path]}
    reload = bool(differing - {REPLICAS}) or exposed or ours != goal or not service.starts_at_boot()
    result = {"changed": reload or bool(differing), "needs_haproxy": False, "diff": _diff(found, wanted)}
    if reload:
        check_config(haproxy, plan, layout, files)
        if check_mode:
            return result
        outlive_the_run()
        _switch(haproxy, layout, found, wanted, goal)
    elif differing and not check_mode:
        _write({layout.config / REPLICAS: record})
    return {**result, **report(plan, layout)}


def _switch(haproxy: str, layout: Layout, found: Files, wanted: Files, goal: Running) -> None:
    service, answers = supervisor(layout), running(layout) is not None
    layout.config.mkdir(parents=True, exist_ok=True)
    _write(wanted)
    try:
        service.load(haproxy, answers)
        if not wait_for(lambda: running(layout) == goal, 30):
            raise FleetError("HAProxy did not take up the new configuration in 30 s.")
    except FleetError as error:
        log = last_lines(service.log())
        if answers:
            _write(found)
        else:
            service.stop()
        outcome = "The gateway goes on with its previous files." if answers else "The gateway is stopped."
        raise FleetError(f"{error}\n{log}\n{outcome}") from None


def _mode(path: Path) -> int:
    return 0o644 if path.suffix == ".service" else 0o600


def _write(files: Files) -> None:
    for path, text in files.items():
        if text is None:
            path.unlink(missing_ok=True)
        else:
            write_atomically(path, text, _mode(path))


def _diff(found: Files, wanted: Files) -> list[dict[str, str]]:
    """Secrets never show, nor the stamp that is derived from them."""
    changes = []
    for path in (path for path in wanted if path.name not in (SAVER, REPLICAS)):
        before, after = unstamped(found[path] or ""), unstamped(wanted[path] or "")
        if before != after:
            if path.name in SECRETS:
                before, after = before and "(hidden)\n", after and "(hidden, new)\n"
            changes.append({"before_header": str(path), "after_header": str(path), "before": before, "after": after})
    return changes
