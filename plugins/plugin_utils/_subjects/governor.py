"""The governor's files as the controller makes them, and how a host differs from them."""

from __future__ import annotations

import io
import zipfile
from pathlib import Path, PurePosixPath

from ansible.utils.display import Display

from ...module_utils._cooling.compare import BINDING_FOLDER, GovernorFile, compare, governor_files
from ...module_utils._cooling.plan import CoolingPlan
from ...module_utils._doctor.cooling import check_governor
from ...module_utils._model.change import Change
from ...module_utils._model.facts import Facts
from ...module_utils._model.governor_facts import Cooling

_COLLECTION = Path(__file__).parents[3]
_PACKAGE = _COLLECTION / "roles/gpu_cooling/files/gpufleet_cooling"
# What the governor imports of module_utils. These need the standard library alone.
_SHARED = (
    "_core/errors",
    "_core/files",
    "_core/paths",
    "_core/records",
    "_model/governor_facts",
    "_cooling/levels",
    "_cooling/stored",
)
_START = f"""import sys
sys.path.append({str(BINDING_FOLDER)!r})
from gpufleet_cooling.__main__ import main
sys.exit(main())
"""


def python_of(gpu: Facts) -> str:
    return gpu["tools"].get("python3") or "/usr/bin/python3"


def pack(python: str) -> bytes:
    """Pack the governor into one file, so that a host gets all of it or none. zipapp would record the files' dates."""
    members = {"__main__.py": _START.encode()}
    members |= {f"{_PACKAGE.name}/{source.name}": source.read_bytes() for source in _PACKAGE.glob("*.py")}
    for source in (f"plugins/module_utils/{name}.py" for name in _SHARED):
        packed = PurePosixPath("ansible_collections/gpufleet/lab", source)
        members |= {f"{folder}/__init__.py": b"" for folder in packed.parents if folder.name}
        members[str(packed)] = (_COLLECTION / source).read_bytes()
    program = io.BytesIO()
    program.write(f"#!{python} -I\n".encode())
    with zipfile.ZipFile(program, "w") as archive:
        for name, content in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name), content)
    return program.getvalue()


def wanted_files(plan: CoolingPlan, gpu: Facts) -> list[GovernorFile]:
    return governor_files(plan.config, pack(python_of(gpu))) if plan.config else []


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
