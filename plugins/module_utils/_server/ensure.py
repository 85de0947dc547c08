"""From the planned instances to their configuration, then through the checks to the deployment."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._cooling.state import read_state, resting
from .._core.errors import FleetError
from .._core.files import fingerprint, read_text
from .._core.locks import locked
from .._core.process import require, run
from .._host.system import clean_environment
from .._models.spec import parts_of
from . import checks
from .deploy import Deployment
from .flags import Flag, arguments, parse_help
from .layout import Layout, Stored
from .supervisors import Detached, Supervisor, Systemd

_UNSUPERVISED = (
    "This host has no systemd, so llama-server runs detached. Nothing restarts it after a crash or a reboot, "
    "until this playbook runs again."
)


def ensure_instances(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    paths = {name: Path(path) for name, path in params["paths"].items()}
    layout = Layout(paths["config"], paths["run"], params["user"])
    if check_mode or not layout.config_dir.exists():
        return _converge(params, paths, layout, check_mode)
    with locked(layout.config_dir / ".lock", 1800):
        return _converge(params, paths, layout, check_mode)


def _converge(params: Mapping[str, Any], paths: Mapping[str, Path], layout: Layout, check_mode: bool) -> dict[str, Any]:
    instances = {instance["name"]: instance for instance in params["instances"]}
    stored = layout.read_all()
    our_ports = [(layout.running(name) or {}).get("port", 0) for name in stored]
    # Before the first change, and in check mode, the service's user may not exist yet.
    user = layout.user if layout.config_dir.exists() else "nobody"
    for instance in instances.values():
        checks.check_port(instance, our_ports)
        checks.check_readable(instance, user)

    # Each instance is tied to one build, so a switch of the link changes nothing until its flags are checked.
    binary = Path(params["binary"]).resolve() if params["binary"] else None
    if instances and not (binary and binary.is_file()):
        if check_mode:
            return {
                "changed": bool(binary),
                "instances": {},
                "diff": {"prepared": f"To start on the new build: {', '.join(instances)}"},
            }
        raise FleetError(f"llama_server_binary: {params['binary']} does not exist. Run the llama_cpp role first.")
    wanted = _configure(instances, binary, params, paths, layout, user) if binary and instances else {}

    supervisor: Supervisor = Systemd(paths["unit"], paths["cache"])
    if not params["systemd"]:
        supervisor = Detached(layout, [params["python"], "-I", str(paths["launcher"])], paths["cache"], paths["log"])
    timeouts = {name: instance["start_timeout"] for name, instance in instances.items()}
    paused = resting(read_state(Path("/")), {name: instance["cards"] for name, instance in instances.items()})
    stored, wanted = ({name: entry for name, entry in part.items() if name not in paused} for part in (stored, wanted))
    deployment = Deployment(layout, supervisor, stored, wanted, timeouts)
    due, removed = deployment.due(), deployment.removed()
    for name in due:
        config = wanted[name].config
        checks.check_flags(instances[name], config["argv"], config["environment"], user, paths["cache"] / name)
    result = {
        "changed": bool(due or removed),
        "started": due,
        "removed": removed,
        "diff": deployment.diff(due + removed),
    }
    warnings = [f"'{name}' is left as it is while the cooling governor holds it. Run again later." for name in paused]
    result["warnings"] = warnings + ([_UNSUPERVISED] if instances and not params["systemd"] else [])
    return {**result, "instances": {} if check_mode else deployment.apply(due)}


def _configure(
    instances: Mapping[str, Any],
    binary: Path,
    params: Mapping[str, Any],
    paths: Mapping[str, Path],
    layout: Layout,
    user: str,
) -> dict[str, Stored]:
    flags: dict[str, Flag] = {}
    if any(instance["options"] for instance in instances.values()):
        # With the cards hidden, --help does not spend seconds starting CUDA.
        answer = run(
            [binary, "--help"], 120, environment={**clean_environment(), "CUDA_VISIBLE_DEVICES": ""}, user=user
        )
        flags = parse_help(require(answer, f"{binary} --help"))
    keys = dict(zip((name for name, instance in instances.items() if instance["keyed"]), params["api_keys"]))
    unit = read_text(paths["unit"])
    wanted = {}
    for name, instance in instances.items():
        pinning = {"CUDA_VISIBLE_DEVICES": ",".join(instance["cards"]), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        files = [Path(part) for first in instance["files"].values() for part in parts_of(first)]
        config = {
            "files": [str(file) for file in files],
            "argv": [str(binary), *arguments(instance, flags)],
            "environment": {**clean_environment(), **instance["environment"], **pinning},
            "api_key_file": str(layout.key_file(name)) if name in keys else None,
            **{key: instance[key] for key in ("host", "port", "cards")},
        }
        versions = [(file.stat().st_size, file.stat().st_mtime_ns) for file in (binary, *files) if file.exists()]
        wanted[name] = Stored(
            {**config, "stamp": fingerprint([config, keys.get(name), unit, versions])}, keys.get(name)
        )
    return wanted
