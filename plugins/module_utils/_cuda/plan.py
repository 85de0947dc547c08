"""The toolchain plan: facts in, choices and their reasons out. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._core.errors import FleetError
from .._core.versions import dotted, parse_pair
from .._gpu.selection import own_cards
from .._model.facts import Facts
from . import rules, sources
from .candidates import Candidate
from .demands import Driver, Target, read_driver, read_targets, refuse_impossible, refuse_jetson
from .planner import Evidence, Planner
from .verdicts import codes_of, native_architecture, verdict
from .wishes import Wishes, read_wishes


def toolchain_plan(
    gpu: Facts,
    overrides: Mapping[str, Any] | None = None,
    evidence: Evidence | None = None,
    order: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """`order` has the cards and driver to plan for, in place of the host's own. They may be several hosts'."""
    wishes = read_wishes(overrides or {})
    targets = read_targets(order["cards"] if order else own_cards(gpu, wishes.ignored_cards))
    if not targets:
        if not order:
            refuse_jetson(gpu, wishes.ignored_cards)
        reasons = ["This host has no NVIDIA card to use, so it needs no CUDA toolkit and gets a CPU build."]
        reasons += unused_architectures(wishes)
        empty: dict[str, Any] = {"architectures": [], "cuda_flags": [], "compute_capabilities": []}
        return {"toolkit": None, "host_compiler": None, "driver_cuda": None, **empty, "reasons": reasons}

    driver = read_driver((order or gpu).get("driver") or {}, targets)
    if not order:
        refuse_impossible(targets, driver)
    architectures, architecture_reasons = _architectures(targets, wishes)
    planner = Planner(gpu, targets, driver, architectures, wishes, evidence or Evidence())
    chosen, compiler = planner.choose()
    toolkit = _describe(chosen, compiler, planner)
    flags, flag_reasons = _glibc_workaround(chosen, toolkit, gpu.get("glibc"))
    return {
        "toolkit": toolkit,
        "host_compiler": compiler,
        "architectures": architectures,
        "cuda_flags": flags + wishes.cuda_flags,
        "compute_capabilities": [dotted(pair) for pair in sorted({target.capability for target in targets})],
        "driver_cuda": dotted(driver.cuda),
        "reasons": [
            *architecture_reasons,
            *planner.passed_over,
            *_toolkit_reasons(chosen, targets, driver, wishes),
            *_path_reasons(chosen, gpu.get("nvcc_on_path") or {}),
            _compiler_reason(chosen, compiler),
            *flag_reasons,
        ],
    }


def unused_architectures(wishes: Wishes) -> list[str]:
    """What to tell a host with no card. It is no error, since one list may serve a whole group of hosts."""
    if not wishes.architectures:
        return []
    return [
        f"cuda_toolchain_architectures ({';'.join(wishes.architectures)}) is not used, since no card here could run "
        "that code. To compile here for other hosts' cards, name this host in their llama_cpp_build_host."
    ]


def plan_by_rules(order: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The plan for a host whose toolkits and compilers are not known."""
    wishes = read_wishes(overrides)
    toolkit = overrides["toolkit"] if isinstance(wishes.toolkit, tuple) else None
    return toolchain_plan({}, {"toolkit": toolkit, "architectures": wishes.architectures}, order=order)


def refuse_under_any_driver(gpu: Facts, overrides: Mapping[str, Any]) -> None:
    """Find the cards and overrides that cannot work, before a driver is installed for them."""
    refuse_jetson(gpu, overrides.get("ignored_cards"))
    cards = [card for card in own_cards(gpu, overrides.get("ignored_cards")) if card.get("compute_capability")]
    newest = {"cuda": "99.0"}
    refuse_impossible(targets := read_targets(cards), read_driver(newest, targets))
    plan_by_rules({"cards": cards, "driver": newest}, overrides)


def _architectures(targets: Sequence[Target], wishes: Wishes) -> tuple[list[str], list[str]]:
    if not wishes.architectures:
        native = [native_architecture(pair) for pair in sorted({target.capability for target in targets})]
        return native, [f"{target} gets machine code: {native_architecture(target.capability)}." for target in targets]
    listing = ";".join(wishes.architectures)
    for target in targets:
        if verdict(codes_of(wishes.architectures, (0, 0)), target.capability, None) == "no_code":
            raise FleetError(
                f"cuda_toolchain_architectures: {listing} holds no code that runs on {target}. "
                f"Add {native_architecture(target.capability)}, or remove the override."
            )
    return wishes.architectures, [f"The architectures {listing} were asked for, and cover every card."]


def _describe(chosen: Candidate, compiler: Mapping[str, Any], planner: Planner) -> dict[str, Any]:
    machine, release = planner.host.get("machine") or "x86_64", chosen.version[:2]
    toolkit: dict[str, Any] = {"installed": chosen.installed, "source": chosen.source}
    if chosen.installed:
        kept = ("version", "root", "nvcc", "include", "lib", "conda")
        return {**toolkit, **{key: chosen.facts.get(key) for key in kept}}
    root = f"/usr/local/cuda-{dotted(release)}"
    if chosen.source == "conda":
        root = f"{sources.CONDA_ROOT}/{dotted(release)}-gcc{compiler['major']}"
        toolkit["packages"] = sources.conda_packages(
            chosen.version, compiler["major"], machine, planner.gpu.get("glibc")
        )
    elif distribution := planner.distribution:
        toolkit["packages"] = distribution.toolkit_packages(release)
        toolkit["repository"] = sources.nvidia_repository(planner.host, planner.wishes.key_fingerprint)
    target = f"{root}/{sources.target_folder(machine)}"
    paths = {"root": root, "nvcc": f"{root}/bin/nvcc", "include": f"{target}/include", "lib": f"{target}/lib"}
    return {**toolkit, **paths, "version": dotted(release), "conda": chosen.source == "conda"}


def _glibc_workaround(chosen: Candidate, toolkit: Mapping[str, Any], glibc: object) -> tuple[list[str], list[str]]:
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


def _toolkit_reasons(chosen: Candidate, targets: Sequence[Target], driver: Driver, wishes: Wishes) -> list[str]:
    origin = {
        "installed": "is installed",
        "nvidia": "comes from NVIDIA's repository",
        "conda": "comes from conda-forge, into a folder of its own",
    }.get(chosen.source or "", "has to be installed")
    asked = ", as asked" if wishes.toolkit or wishes.source not in ("auto", "installed") else ""
    reasons = [f"{chosen} {origin}{asked}. It suits every card and {driver.name} (CUDA {dotted(driver.cuda)})."]
    if wishes.toolkit_was_number:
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


def _path_reasons(chosen: Candidate, on_path: Mapping[str, Any]) -> list[str]:
    if not on_path or on_path.get("root") == chosen.facts.get("root"):
        return []
    return [f"The nvcc on PATH ({on_path.get('path')}, {on_path.get('version')}) is not used: the build names its own."]


def _compiler_reason(chosen: Candidate, compiler: Mapping[str, Any]) -> str:
    where = f"is installed as {compiler['path']}" if compiler["installed"] else "goes beside the system's default"
    return f"GCC {compiler['major']} {where}. This toolkit accepts GCC up to {chosen.max_gcc}."
