"""Read what a host asks for, what it can run, and which builds it has. Changes nothing."""

from __future__ import annotations

import platform
from pathlib import Path

from .._binary.inspection import inspect
from .._core.errors import FleetError
from .._core.files import read_text
from .._host.system import glibc_version
from . import manifest, recipe, source
from .build_types import BuildRequest, BuildSurvey, Hardware, Machine, Parameters
from .machine import cpu_flags
from .store import Store


def this_machine() -> Machine:
    flags = cpu_flags(read_text(Path("/proc/cpuinfo")) or "")
    return {"machine": platform.machine(), "glibc": glibc_version(), "cpu_flags": flags}


def read_request(params: Parameters, host: Machine) -> BuildRequest:
    if not params["targets"] or params["jobs"] < 0:
        raise FleetError("llama_cpp_targets must name a program, and llama_cpp_jobs must be 0 (automatic) or more.")
    return recipe.request(params, source.identify(params["source"]), host["machine"])


def survey(params: Parameters, hardware: Hardware | None, name: str = "") -> BuildSurvey:
    host, store = this_machine(), Store(Path(params["prefix"]), name)
    record = manifest.read(current := store.link)
    damaged = manifest.damaged_files(current, record) if record else [manifest.NAME]
    return {
        "request": read_request(params, host),
        "glibc": host["glibc"],
        "cpu": recipe.cpu_features(params["cpu"], host),
        "cpu_choice": params["cpu"],
        "cpu_flags": sorted(host["cpu_flags"]),
        "current": store.current,
        "damaged": damaged,
        "proven_for": hardware if hardware and not damaged and _has_code_for(current, hardware) else None,
        "builds": [{"fingerprint": build["fingerprint"], "inputs": build["inputs"]} for build in store.intact()],
        "has_source": Path(params["source"]["path"]).exists(),
    }


def _has_code_for(build: Path, hardware: Hardware) -> bool:
    """A build that fails here may be about to be replaced. If it is kept, the role reads it again and says why."""
    try:
        return not inspect(build / "bin", hardware["compute_capabilities"], hardware["driver_cuda"])["problems"]
    except (FleetError, OSError):
        return False
