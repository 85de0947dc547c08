"""The toolchain plan: facts in, choices and their reasons out. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._core.errors import FleetError
from .._core.paths import CUDA_PREFIXES
from .._core.versions import dotted, parse_pair
from .._gpu.selection import own_cards
from .._model.facts import Driver, Facts, NvccOnPath
from . import rules, sources
from .candidates import Candidate
from .demands import Target, TargetDriver, read_driver, read_targets, refuse_impossible, refuse_jetson
from .overrides import Overrides, read_overrides
from .plan_types import BuildOrder, PlannedCompiler, PlannedToolkit, ToolchainPlan
from .planner import ToolchainEvidence, ToolchainPlanner
from .verdicts import codes_of, native_architecture, verdict


def toolchain_plan(
    gpu: Facts,
    given: Mapping[str, object] | None = None,
    evidence: ToolchainEvidence | None = None,
    order: BuildOrder | None = None,
) -> ToolchainPlan:
    """`given` holds the overrides as the user wrote them."""
    overrides = read_overrides(given or {})
    targets = read_targets(order["cards"] if order else own_cards(gpu, overrides.ignored_cards))
    if not targets:
        if not order:
            refuse_jetson(gpu, overrides.ignored_cards)
        reasons = ["This host has no NVIDIA card to use, so it needs no CUDA toolkit and gets a CPU build."]
        reasons += unused_architectures(overrides)
        return ToolchainPlan(
            toolkit=None,
            host_compiler=None,
            driver_cuda=None,
            architectures=[],
            cuda_flags=[],
            compute_capabilities=[],
            reasons=reasons,
        )

    driver = read_driver((order or gpu).get("driver") or {}, targets)
    if not order:
        refuse_impossible(targets, driver)
    architectures, architecture_reasons = _architectures(targets, overrides)
    planner = ToolchainPlanner(gpu, targets, driver, architectures, overrides, evidence or ToolchainEvidence())
    chosen, compiler = planner.choose()
    toolkit = _describe(chosen, compiler, planner)
    flags, flag_reasons = _glibc_workaround(chosen, toolkit, gpu.get("glibc"))
    return {
        "toolkit": toolkit,
        "host_compiler": compiler,
        "architectures": architectures,
        "cuda_flags": flags + overrides.cuda_flags,
        "compute_capabilities": [dotted(pair) for pair in sorted({target.capability for target in targets})],
        "driver_cuda": dotted(driver.cuda),
        "reasons": [
            *architecture_reasons,
            *planner.passed_over,
            *_toolkit_reasons(chosen, targets, driver, overrides),
            *_path_reasons(chosen, gpu.get("nvcc_on_path") or {}),
            _compiler_reason(chosen, compiler),
            *flag_reasons,
        ],
    }


def unused_architectures(overrides: Overrides) -> list[str]:
    """What to tell a host with no card. It is no error, since one list may serve a whole group of hosts."""
    if not overrides.architectures:
        return []
    return [
        f"cuda_toolchain_architectures ({';'.join(overrides.architectures)}) is not used, since no card here could run "
        "that code. To compile here for other hosts' cards, name this host in their llama_cpp_build_host."
    ]


def plan_by_rules(order: BuildOrder, given: Mapping[str, object]) -> ToolchainPlan:
    """The plan for a host whose toolkits and compilers are not known."""
    overrides = read_overrides(given)
    toolkit = given["toolkit"] if isinstance(overrides.toolkit, tuple) else None
    return toolchain_plan({}, {"toolkit": toolkit, "architectures": overrides.architectures}, order=order)


def refuse_under_any_driver(gpu: Facts, given: Mapping[str, object]) -> None:
    """Find the cards and overrides that cannot work, before a driver is installed for them."""
    refuse_jetson(gpu, given.get("ignored_cards"))
    cards = [card for card in own_cards(gpu, given.get("ignored_cards")) if card.get("compute_capability")]
    newest: Driver = {"cuda": "99.0"}
    refuse_impossible(targets := read_targets(cards), read_driver(newest, targets))
    plan_by_rules({"cards": cards, "driver": newest}, given)


def _architectures(targets: Sequence[Target], overrides: Overrides) -> tuple[list[str], list[str]]:
    if not overrides.architectures:
        native = [native_architecture(pair) for pair in sorted({target.capability for target in targets})]
        return native, [f"{target} gets machine code: {native_architecture(target.capability)}." for target in targets]
    listing = ";".join(overrides.architectures)
    for target in targets:
        if verdict(codes_of(overrides.architectures, (0, 0)), target.capability, None) == "no_code":
            raise FleetError(
                f"cuda_toolchain_architectures: {listing} holds no code that runs on {target}. "
                f"Add {native_architecture(target.capability)}, or remove the override."
            )
    return overrides.architectures, [f"The architectures {listing} were asked for, and cover every card."]


def _describe(chosen: Candidate, compiler: PlannedCompiler, planner: ToolchainPlanner) -> PlannedToolkit:
    machine, release = planner.host.get("machine") or "x86_64", chosen.version[:2]
    toolkit = PlannedToolkit(installed=chosen.installed, source=chosen.source)
    if chosen.installed:
        found = chosen.facts
        return {
            **toolkit,
            "version": found.get("version"),
            "root": found.get("root"),
            "nvcc": found.get("nvcc"),
            "include": found.get("include"),
            "lib": found.get("lib"),
            "conda": found.get("conda"),
        }
    root = f"/usr/local/cuda-{dotted(release)}"
    if chosen.source == "conda":
        root = f"{CUDA_PREFIXES}/{dotted(release)}-gcc{compiler['major']}"
        toolkit["packages"] = sources.conda_packages(
            chosen.version, compiler["major"], machine, planner.gpu.get("glibc")
        )
    elif distribution := planner.distribution:
        toolkit["packages"] = distribution.toolkit_packages(release)
        toolkit["repository"] = sources.nvidia_repository(planner.host, planner.overrides.key_fingerprint)
    target = f"{root}/{sources.target_folder(machine)}"
    paths: PlannedToolkit = {
        "root": root,
        "nvcc": f"{root}/bin/nvcc",
        "include": f"{target}/include",
        "lib": f"{target}/lib",
    }
    return {**toolkit, **paths, "version": dotted(release), "conda": chosen.source == "conda"}


def _glibc_workaround(chosen: Candidate, toolkit: PlannedToolkit, glibc: object) -> tuple[list[str], list[str]]:
    newest, actual = rules.release_rule(chosen.version).newest_glibc, parse_pair(glibc)
    if not newest or not actual or actual <= newest:
        return [], []
    clash = f"The maths header of CUDA {dotted(chosen.version[:2])} clashes with glibc {dotted(actual)}"
    if chosen.source == "conda" or chosen.facts.get("compiler"):
        return [], [f"{clash}, but conda-forge's GCC brings older glibc headers."]
    include = toolkit["include"] or f"{toolkit['root']}/{sources.target_folder('x86_64')}/include"
    if toolkit["root"] == "/usr":
        return [], [f"{clash}, but GCC forgives that in /usr/include, where this toolkit lives."]
    return ["-isystem", include], [f"{clash}, whichever GCC is used. -isystem makes GCC forgive it; no file is edited."]


def _toolkit_reasons(
    chosen: Candidate, targets: Sequence[Target], driver: TargetDriver, overrides: Overrides
) -> list[str]:
    origin = {
        "installed": "is installed",
        "nvidia": "comes from NVIDIA's repository",
        "conda": "comes from conda-forge, into a folder of its own",
    }.get(chosen.source or "", "has to be installed")
    asked = ", as asked" if overrides.toolkit or overrides.source not in ("auto", "installed") else ""
    reasons = [f"{chosen} {origin}{asked}. It suits every card and {driver.name} (CUDA {dotted(driver.cuda)})."]
    if overrides.toolkit_was_number:
        reasons.append(f"The override was a YAML number, read as {dotted(chosen.version[:2])}. Quote versions.")
    if driver.assumed:
        reasons.append(f"No driver tells its version, so the plan is for {driver.name} or a later one.")
    if chosen.version[:2] > driver.cuda:
        reasons.append("It is newer than the driver, which therefore refuses its PTX but runs its machine code.")
    for target in targets:
        if not target.generation:
            reasons.append(f"{target} is newer than the tables, so nvcc decides whether it can be compiled for.")
        elif target.generation.last_toolkit:
            reasons.append(f"{target} rules out toolkits after CUDA {dotted(target.generation.last_toolkit)}.")
    first, fixed, cure, fault = rules.BLACKWELL_REGISTER_FAULT
    blackwell = any(target.generation and target.generation.name == "Blackwell" for target in targets)
    if blackwell and first <= chosen.version < fixed and (driver.version or ()) < cure:
        reasons.append(f"This nvcc {fault}; no llama.cpp case is known, and nvcc {dotted(fixed)} cures it.")
    return reasons


def _path_reasons(chosen: Candidate, on_path: NvccOnPath) -> list[str]:
    if not on_path or on_path.get("root") == chosen.facts.get("root"):
        return []
    return [f"The nvcc on PATH ({on_path.get('path')}, {on_path.get('version')}) is not used: the build names its own."]


def _compiler_reason(chosen: Candidate, compiler: PlannedCompiler) -> str:
    where = f"is installed as {compiler['path']}" if compiler["installed"] else "goes beside the system's default"
    return f"GCC {compiler['major']} {where}. This toolkit accepts GCC up to {chosen.max_gcc}."
