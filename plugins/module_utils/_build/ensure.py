"""Make sure that the build for these inputs exists."""

from __future__ import annotations

import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core.errors import FleetError
from .._core.files import as_json, fingerprint, read_record, read_text
from .._core.jobs import Job
from .._core.process import run
from .._host.system import find_tool, glibc_version
from . import manifest, recipe, source
from .compiler import Build
from .machine import cpu_flags


def ensure_build(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if not params["targets"] or params["jobs"] < 0:
        raise FleetError("llama_cpp_targets must name a program, and llama_cpp_jobs must be 0 (automatic) or more.")
    flags = cpu_flags(read_text(Path("/proc/cpuinfo")) or "")
    host = {"machine": platform.machine(), "glibc": glibc_version(), "cpu_flags": flags}
    compiler = _compiler(params["toolchain"])
    inputs = recipe.describe(params, source.identify(params["source"]), compiler, host)
    prefix, name = Path(params["prefix"]), fingerprint(inputs)
    destination = prefix / "builds" / name

    result: dict[str, Any] = {"fingerprint": name, "path": str(destination), "changed_inputs": []}
    if (current := (read_record(prefix / "current" / manifest.NAME) or {}).get("inputs", {})) != inputs:
        result["changed_inputs"] = recipe.changed_inputs(current, inputs) if current else []
        result["diff"] = {"before": as_json(current) if current else "", "after": as_json(inputs)}
    if record := manifest.read_intact(destination):
        return {**result, "changed": params["joined"], "finished": True, "manifest": record}
    if check_mode:
        return {**result, "changed": True, "finished": True}
    if not compiler["version"]:
        raise FleetError(f"The build needs the compiler {compiler['path']}. Run the cuda_toolchain and llama_cpp roles.")
    job = Job(Path(params["work_dir"]), name)
    state = job.advance(Build(params, inputs, destination), params["poll_seconds"], params["joined"])
    return {**result, **state, "changed": True, "manifest": manifest.read_intact(destination)}


def _compiler(toolchain: Mapping[str, Any]) -> dict[str, Any]:
    """The plan's GCC, or the default one for a CPU build. In check mode it may not be installed yet."""
    planned = toolchain.get("host_compiler")
    path = (planned.get("path") or f"g++-{planned['major']}") if planned else find_tool("g++") or "g++"
    answer = run([path, "-dumpfullversion"], 30)
    return {"path": path, "version": answer.output.strip() if answer.ok else None}
