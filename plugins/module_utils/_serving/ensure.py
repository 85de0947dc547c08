"""From the planned instances, through the checks, to the deployment."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._build.store import Store
from .._cooling.state import resting_now
from .._core.errors import FleetError
from .._core.locks import locked
from .._core.process import has_account
from .._llama.tuned import with_tuning
from . import checks, drain
from .configure import configure
from .deploy import Deployment
from .fit import fit_warnings
from .layout import Layout
from .supervisors import supervisor_of

_UNSUPERVISED = (
    "This host has no systemd, so llama-server runs detached. Nothing restarts it after a crash or a reboot, "
    "until this playbook runs again."
)


def ensure_instances(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    layout = Layout.of(params)
    # Each instance is tied to one build, so a switch of the link changes nothing until its flags are checked.
    binary = Path(params["binary"]).resolve() if params["binary"] else None
    if check_mode or not (params["instances"] or layout.config_dir.exists()):
        return _converge(params, layout, binary, check_mode or params["checks_only"])
    with locked(layout.lock, 1800):
        drain.unmark(layout, layout.read_all())
        try:
            return _converge(params, layout, binary, params["checks_only"])
        except FleetError:
            if binary:
                _point_back(layout, binary)
            raise


def _point_back(layout: Layout, binary: Path) -> None:
    """`current` must not name a build that the servers have turned down."""
    served = {Path(stored.config["argv"][0]) for stored in layout.read_all().values() if stored.config}
    new, old = Store.holding(binary), Store.holding(served.pop()) if len(served) == 1 else None
    if new and old and new[0] == old[0] and new[0].current == new[1] != old[1]:
        new[0].go_back(old[1])


def _converge(params: Mapping[str, Any], layout: Layout, binary: Path | None, check_mode: bool) -> dict[str, Any]:
    instances = {instance["name"]: instance for instance in params["instances"]}
    stored = layout.read_all()
    our_ports = [(layout.running(name) or {}).get(key, 0) for name in stored for key in checks.PORTS]
    # Before the first change, and in check mode, the service's user may not exist yet.
    user = layout.user if has_account(layout.user) else "nobody"
    for instance in instances.values():
        checks.check_ports(instance, our_ports)
        checks.check_readable(instance, user)

    wanted, warnings = {}, [_UNSUPERVISED] if instances and not params["systemd"] else []
    if instances and binary and binary.is_file():
        for name, instance in instances.items():
            instances[name], notes = with_tuning(instance, binary, params["cards"])
            warnings += notes
        wanted = configure(instances, binary, params, layout, user)
    elif instances and check_mode:
        diff = {"prepared": f"To start on the new build: {', '.join(instances)}"}
        foreseen = {"changed": bool(binary), "instances": {}, "has_user": user == layout.user, "diff": diff}
        return {**foreseen, "applied": not params["checks_only"]}
    elif instances:
        raise FleetError(f"llama_server_binary: {params['binary']} does not exist. Run the llama_cpp role first.")

    configs = {name: entry.config for name, entry in wanted.items()}
    paused = resting_now({name: instance["cards"] for name, instance in instances.items()})
    warnings += [f"'{name}' is left as it is while the cooling governor holds it. Run again later." for name in paused]
    stored, wanted = ({name: entry for name, entry in part.items() if name not in paused} for part in (stored, wanted))
    timeouts = {name: instance["start_timeout"] for name, instance in instances.items()}
    deployment = Deployment(layout, supervisor_of(params, layout), stored, wanted, timeouts, params["drain_timeout"])
    due, removed = deployment.due(), deployment.removed()
    if params["halted_by"] and (due or removed):
        raise FleetError(
            f"The rollout stopped at {params['halted_by']}. This host's servers were left as they were. "
            "Mend that host, or leave it out with --limit."
        )
    for name in due:
        argv, environment = configs[name]["argv"], configs[name]["environment"]
        checks.check_flags(instances[name], argv, environment, user, Path(params["paths"]["cache"], name))
    if not (check_mode or params["may_interrupt"]) and deployment.interrupts(due):
        return {"needs_turn": True}
    warnings += fit_warnings(configs, params["cards"], user) if due else []
    # `applied` tells the gateway that this host serves what the inventory says.
    result = {"changed": bool(due or removed), "started": due, "removed": removed, "applied": not params["checks_only"]}
    result["diff"] = deployment.diff(due + removed)
    proofs = {} if check_mode else deployment.apply(due)
    return {**result, "instances": proofs, "warnings": warnings + deployment.warnings}
