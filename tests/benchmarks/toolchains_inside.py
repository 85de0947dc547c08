"""The container's half of the toolchain benchmark: plan for each toolkit and set of cards, and build by the plan."""

import json
import os
import sys
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._binary.inspection import inspect
from ansible_collections.gpufleet.lab.plugins.module_utils._build.arguments import ARGUMENTS
from ansible_collections.gpufleet.lab.plugins.module_utils._build.ensure import ensure_build
from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._cuda.plan import toolchain_plan
from ansible_collections.gpufleet.lab.plugins.module_utils._facts.gather import Gatherer
from tests.rig.cache import REPOSITORY, run

HOSTS = {"6.1 8.6": "580.95.05", "8.6 12.0": "595.84"}  # cards: driver


def install(*packages):
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    run("apt-get", "install", "--yes", "--quiet=2", "--no-install-recommends", *packages, env=environment)


def plan_for(root, cards):
    gpu = Gatherer(toolkit_paths=[root]).gather()
    gpu["cards"] = [{"name": "a card", "compute_capability": capability} for capability in cards.split()]
    gpu["driver"] = {"loaded": HOSTS[cards]}
    return toolchain_plan(gpu, {"toolkit": root})


def build(plan):
    defaults = {name: argument.get("default") for name, argument in ARGUMENTS.items()}
    places = {"source": {"path": str(REPOSITORY / "tests/projects/probe")}, "prefix": "/opt/x", "work_dir": "/opt/work"}
    given = {"toolchain": plan, "user": "nobody", "ccache": False, "prove_start": False, "poll_seconds": 900}
    result = ensure_build({**defaults, **places, **given}, check_mode=False)
    verdicts = inspect(Path(result["path"]), plan["compute_capabilities"], plan["driver_cuda"])["verdicts"]
    if set(verdicts.values()) != {"native"} or not any("libcublas" in name for name in result["manifest"]["files"]):
        raise FleetError(f"The binary lacks machine code or cuBLAS: {verdicts}")


def attempt(root, cards):
    try:
        plan = plan_for(root, cards)
    except FleetError as error:
        return "refused", str(error).splitlines()[1].partition(root)[2].strip()
    if package := plan["host_compiler"].get("package"):
        install(package)
        plan = plan_for(root, cards)
    try:
        build(plan)
    except FleetError as error:
        return "failed", str(error)
    return "built", " ".join([f"GCC {plan['host_compiler']['major']}", *plan["architectures"], *plan["cuda_flags"][:1]])


def main(roots):
    run("apt-get", "update", "--quiet=2")
    install("g++", "cmake", "ninja-build")
    gpu, cases = Gatherer(toolkit_paths=roots).gather(), []
    for toolkit in gpu["toolkits"]:
        for cards in HOSTS:
            outcome, detail = attempt(toolkit["root"], cards)
            case = {"glibc": gpu["glibc"], "toolkit": toolkit["version"], "cards": cards}
            cases.append({**case, "outcome": outcome, "detail": detail})
    print(json.dumps(cases))


if __name__ == "__main__":
    main(sys.argv[1:])
