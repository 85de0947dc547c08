"""Plan, try the result, and say what the cuda_toolchain role has to do next."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict

from .._core.errors import FleetError
from .._gpu.selection import require_working
from .._model.facts import Facts
from .plan import toolchain_plan
from .plan_types import BuildOrder, ToolchainPlan
from .planner import ToolchainEvidence

Trial = Callable[[ToolchainPlan, list[str]], object]


class ToolchainStep(TypedDict):
    plan: ToolchainPlan
    step: str
    key: str


def next_step(
    gpu: Facts,
    overrides: Mapping[str, object],
    offers: Sequence[str] | None,
    done: Sequence[str],
    trial: Trial,
    order: BuildOrder | None = None,
    driver_waits: bool = False,
) -> ToolchainStep:
    """`step` is ready, compiler, nvidia_repository, nvidia_packages or conda. `done` holds earlier calls' `key`."""
    failed: dict[str, str] = {}
    while True:
        plan = toolchain_plan(gpu, overrides, ToolchainEvidence(failed, offers), order)
        if not (order or driver_waits):
            require_working(gpu, overrides.get("ignored_cards"))
        step = _step(plan, offers)
        if step != "ready" or not plan["toolkit"]:
            break
        # The user's own flags stay out: a typo in them must not condemn a sound toolkit.
        own_flags = toolchain_plan(gpu, {**overrides, "cuda_flags": None}, ToolchainEvidence(failed, offers), order)[
            "cuda_flags"
        ]
        if not (error := trial(plan, own_flags)):
            break
        failed[str(plan["toolkit"]["root"])] = str(error)
    key = f"{step} {plan['toolkit']['root']}" if plan["toolkit"] else step
    if key in done:
        reasons = "".join(f"\n- {reason}" for reason in plan["reasons"])
        raise FleetError(f"The toolchain is still unusable after the step '{key}'. The plan says:{reasons}")
    return {"plan": plan, "step": step, "key": key}


def _step(plan: ToolchainPlan, offers: Sequence[str] | None) -> str:
    toolkit, compiler = plan["toolkit"], plan["host_compiler"]
    if not (toolkit and compiler):
        return "ready"
    if toolkit["source"] is None:
        raise FleetError("/etc/os-release does not name this distribution. Set cuda_toolchain_source: conda.")
    if toolkit["source"] == "nvidia":
        return "nvidia_repository" if offers is None else "nvidia_packages"
    if toolkit["source"] == "conda":
        return "conda"
    return "ready" if compiler["installed"] else "compiler"
