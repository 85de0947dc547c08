"""The governor's files as the controller makes them, and how a host differs from them."""

from __future__ import annotations

from ansible.utils.display import Display

from ...module_utils._cooling.compare import BINDING_FOLDER, GovernorFile, compare, governor_files
from ...module_utils._cooling.plan import CoolingPlan
from ...module_utils._doctor.cooling import check_governor
from ...module_utils._model.change import Change
from ...module_utils._model.facts import Facts
from ...module_utils._model.governor_facts import Cooling
from .programs import COLLECTION, pack


def python_of(gpu: Facts) -> str:
    return gpu["tools"].get("python3") or "/usr/bin/python3"


def program(python: str) -> bytes:
    package = COLLECTION / "roles/gpu_cooling/files/gpufleet_cooling"
    return f"#!{python} -I\n".encode() + pack(package, [BINDING_FOLDER])


def wanted_files(plan: CoolingPlan, gpu: Facts) -> list[GovernorFile]:
    return governor_files(plan.config, program(python_of(gpu))) if plan.config else []


def cooling_changes(plan: CoolingPlan, gpu: Facts) -> list[Change]:
    return compare(plan, wanted_files(plan, gpu), gpu.get("cooling"))


def warn_of_gaps(host: str, plan: CoolingPlan) -> None:
    if plan.unmatched:
        Display().warning(f"gpu_cooling_cards names no card of {host}: {', '.join(plan.unmatched)}.")
    if plan.uncapped:
        Display().warning(
            f"{host}: gpu_cooling_mode is observe, so the power_limit_watts of {', '.join(plan.uncapped)} is not set."
        )
    if plan.unguarded:
        Display().warning(
            f"{host}: {', '.join(plan.unguarded)} has no fan, and no governor guards it, since none runs by default in "
            "a container, in WSL2 or without systemd. Run the gpu_cooling role on the machine that holds the card, or "
            'set gpu_cooling_mode: observe here to have its servers stopped when it is hot. "off" ends this warning.'
        )


def pass_on_findings(host: str, state: Cooling) -> None:
    for finding in check_governor(state):
        Display().warning(f"{host}: {finding.subject}: {finding.cause} {finding.fix}")
