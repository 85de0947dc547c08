"""What would go wrong in a build by hand. The collection's own builds steer round all of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._core.versions import dotted, parse_pair
from .._cuda import rules
from .._cuda.candidates import Candidate, installed_candidates, miscompiles, objection
from .._cuda.compilers import major_of
from .._cuda.demands import TargetDriver, read_driver, read_targets
from .._cuda.verdicts import native_architecture
from .._host.distributions import release_of
from .findings import Finding, records, section
from .situation import Situation, generation_of, is_down


def check_toolchain(situation: Situation) -> Iterator[Finding]:
    gpu, cards = situation.gpu, situation.cards
    targets = read_targets([card for card in cards if parse_pair(card.get("compute_capability"))])
    driver = read_driver(section(gpu.get("driver")), targets)
    architectures = [native_architecture(pair) for pair in sorted({target.capability for target in targets})]
    toolkits = sorted(installed_candidates(gpu), key=lambda toolkit: toolkit.version, reverse=True)
    judged = [(toolkit, objection(toolkit, targets, driver, architectures)) for toolkit in toolkits]
    best = next((toolkit for toolkit, why in judged if not why), None)
    all_known_to_work = len(targets) == len(cards) > 0 and not any(map(is_down, cards))
    # With no word on PATH, /usr/bin is still on it.
    on_path = section(gpu.get("nvcc_on_path")).get("root", None if "nvcc_on_path" in gpu else "/usr")

    for toolkit, why in judged:
        if best and toolkit is not best and on_path and toolkit.facts.get("root") == on_path:
            if why or toolkit.version[:2] < best.version[:2]:
                yield _stale(toolkit, why, best, situation)
        elif fault := miscompiles(toolkit):
            fix = "Upgrade it or use another toolkit, and rebuild what it built."
            yield Finding("toolkit_miscompiles", "warning", str(toolkit), f"This nvcc {fault}.", fix)
        elif why and not best:
            fix = situation.obstacle or "Run `make up`, which installs a toolkit that suits the cards and the driver."
            if not cards:
                fix = "Nothing is needed while this host has no card to use."
            yield Finding("toolkit_unusable", "warning" if cards else "note", str(toolkit), f"This toolkit {why}.", fix)
    if best:
        yield from _check_surroundings(situation, best, driver, architectures)
    elif all_known_to_work and not toolkits and (way := situation.toolchain_obstacle):
        cause = "No toolkit is installed, and the collection cannot install one that builds llama.cpp here."
        yield Finding("toolchain_unavailable", "note", "toolchain", cause, way)


def _stale(toolkit: Candidate, why: str | None, best: Candidate, situation: Situation) -> Finding:
    fault = f"which {why}" if why else f"so a build can mix it with the newer {best}"
    cause = f"The nvcc first on PATH, {toolkit.facts.get('nvcc')}, is {dotted(toolkit.version)}, {fault}."
    fix = (
        f"Build in a fresh folder with -DCMAKE_CUDA_COMPILER={best.facts.get('nvcc')} "
        f"-DCUDAToolkit_ROOT={best.facts.get('root')}{situation.if_site_runs(', as `make up` does')}. "
        "Removing the old toolkit ends the risk."
    )
    return Finding("stale_nvcc_on_path", "warning", "toolchain", cause, fix)


def _check_surroundings(
    situation: Situation, toolkit: Candidate, driver: TargetDriver, architectures: Sequence[str]
) -> Iterator[Finding]:
    gpu = situation.gpu
    if not driver.assumed and toolkit.version[:2] > driver.cuda:
        cause = f"It is newer than {driver.name} (CUDA {dotted(driver.cuda)}), which therefore refuses its PTX."
        listing = f' (-DCMAKE_CUDA_ARCHITECTURES="{";".join(architectures)}")' if architectures else ""
        first = max([rules.OLDEST_RELEASE, *(g.first_toolkit for g in map(generation_of, situation.cards) if g)])
        ways = ["a newer driver"] if situation.driver_can_reach(dotted(toolkit.version)) else []
        ways += ["an older toolkit"] if first <= driver.cuda else []
        fix = f"Build machine code for every card{listing}{', or use ' * bool(ways)}{' or '.join(ways)}."
        yield Finding("toolkit_newer_than_driver", "note", str(toolkit), cause, fix)
    if toolkit.facts.get("compiler"):
        return  # conda-forge's brings its own GCC and glibc headers
    compilers = records(gpu.get("compilers"), "path", "version")
    default = next(
        (compiler for compiler in compilers if compiler.get("default")), max(compilers, key=major_of, default=None)
    )
    if default and major_of(default) > toolkit.max_gcc:
        fitting = max((c for c in compilers if major_of(c) <= toolkit.max_gcc), key=major_of, default=None)
        package = _older_gcc(situation, toolkit.max_gcc)
        path = fitting["path"] if fitting else f"/usr/bin/{package}" if package.startswith("g++") else "<its g++>"
        cause = f"It accepts GCC up to {toolkit.max_gcc}, and the default is {major_of(default)}."
        install = "" if fitting else f"Install {package} beside it. "
        fix = f"{install}Pass -DCMAKE_CUDA_HOST_COMPILER={path}, and leave the default compiler as it is."
        yield Finding("gcc_too_new", "note" if fitting else "warning", str(toolkit), cause, fix)
    newest, glibc = rules.release_rule(toolkit.version).newest_glibc, parse_pair(gpu.get("glibc"))
    if newest and glibc and glibc > newest and toolkit.facts.get("root") != "/usr":
        include = toolkit.facts.get("include") or f"{toolkit.facts.get('root')}/include"
        cause = f'Its maths header clashes with glibc {dotted(glibc)} ("exception specification is incompatible").'
        newer = "" if situation.last_branch else ", or use CUDA 13.3 or newer"
        fix = f'Pass -DCMAKE_CUDA_FLAGS="-isystem {include}"{newer}.'
        yield Finding("glibc_clash", "warning", str(toolkit), cause, fix)


def _older_gcc(situation: Situation, newest: int) -> str:
    """The package's name, where the distribution is known to have one."""
    if not situation.host.get("distribution"):
        return f"g++-{newest}"
    release = release_of(situation.host)
    if release and (majors := [major for major in release.gccs if major <= newest]):
        return release.compiler_package(max(majors))
    return f"GCC {newest} or older, from conda-forge if the distribution has none,"
