"""Read what a host asks for, what it can run, and which builds it has. Changes nothing."""

from __future__ import annotations

from pathlib import Path

from .._binary.inspection import inspect
from .._core.errors import FleetError
from . import manifest, recipe
from .build_types import BuildSurvey, Hardware, Parameters
from .ensure import read_request, this_machine
from .store import Store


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
