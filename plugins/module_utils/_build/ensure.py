"""Make sure that the build for these inputs exists."""

from __future__ import annotations

from pathlib import Path

from .._core.errors import FleetError
from .._core.files import as_json, fingerprint
from .._core.jobs import Job
from .._core.process import run
from .._core.versions import parse_pair
from .._cuda.plan_types import BuildOrder, ToolchainPlan
from .._host.system import find_tool
from . import manifest, recipe
from .build_types import BuildCompiler, Machine, Parameters
from .compiler import PREPARING, Build
from .source import comparable
from .store import Store
from .survey import read_request, this_machine


def ensure_build(params: Parameters, check_mode: bool) -> dict[str, object]:
    host, store = this_machine(), Store(Path(params["prefix"]))
    if params["runs_on"]:
        host = _as_for(host, params["runs_on"], params["cpu"])
    compiler = _compiler(params["toolchain"])
    inputs = recipe.describe(params, read_request(params, host), compiler, host)
    # The same source may have been built under another name.
    alike = (one["inputs"] for one in store.intact() if comparable(one["inputs"]) == comparable(inputs))
    inputs = next(alike, inputs)
    destination = store.folder(name := fingerprint(inputs))

    result: dict[str, object] = {"fingerprint": name, "path": str(destination), "changed_inputs": []}
    if (current := store.inputs(store.current)) != inputs:
        result["changed_inputs"] = recipe.changed_inputs(current, inputs) if current else []
        result["diff"] = {"before": as_json(current) if current else "", "after": as_json(inputs)}
    if record := manifest.read_intact(destination):
        return {**result, "changed": params["joined"], "finished": True, "manifest": record}
    if check_mode:
        return {**result, "changed": True, "finished": True}
    if not compiler["version"]:
        raise FleetError(
            f"The build needs the compiler {compiler['path']}. Run the cuda_toolchain and llama_cpp roles."
        )
    job = Job(Path(params["work_dir"]), fingerprint(str(destination)))
    state = job.advance(Build(params, inputs, store), params["poll_seconds"], params["joined"])
    # Once it is past its first step, the source's converter can be used.
    if not params["wait"] and state.get("progress") not in ("starting", PREPARING):
        return {**result, **state, "changed": True, "finished": True}
    return {**result, **state, "changed": True, "manifest": manifest.read_intact(destination)}


def _as_for(host: Machine, other: BuildOrder, cpu: str) -> Machine:
    """This host, compiling for another's CPU."""
    fix = "Name another llama_cpp_build_host."
    if other["machine"] != host["machine"]:
        raise FleetError(f"The build host is {host['machine']}, and cannot compile for {other['machine']}. {fix}")
    if (parse_pair(host["glibc"]) or ()) > (parse_pair(other["glibc"]) or ()):
        raise FleetError(
            f"The build host has glibc {host['glibc']}, so its programs need more than {other['glibc']}. {fix}"
        )
    if cpu == "detect" and host["machine"] != "x86_64" and set(other["cpu_flags"]) != host["cpu_flags"]:
        raise FleetError(
            f"On {host['machine']}, only the build host's own CPU can be detected. Set llama_cpp_cpu: all."
        )
    return {**host, "cpu_flags": set(other["cpu_flags"])}


def _compiler(toolchain: ToolchainPlan) -> BuildCompiler:
    """The plan's GCC, or the default one for a CPU build. In check mode it may not be installed yet."""
    planned = toolchain.get("host_compiler")
    path = (planned.get("path") or f"g++-{planned['major']}") if planned else find_tool("g++") or "g++"
    answer = run([path, "-dumpfullversion"], 30)
    return {"path": path, "version": answer.output.strip() if answer.ok else None}
