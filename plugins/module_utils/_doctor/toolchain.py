"""What would go wrong in a build by hand. The collection's own builds steer round all of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._core.versions import dotted, parse_pair
from .._cuda import rules
from .._cuda.candidates import Candidate, installed_candidates, miscompiles, objection
from .._cuda.compilers import major_of
from .._cuda.demands import Driver, read_driver, read_targets
from .._cuda.verdicts import native_architecture
from .._gpu.selection import Card
from .findings import Finding, records, section


def check_toolchain(gpu: Mapping[str, Any], cards: Sequence[Card]) -> Iterator[Finding]:
    targets = read_targets([card for card in cards if parse_pair(card.get("compute_capability"))])
    driver = read_driver(section(gpu, "driver"), targets)
    architectures = [native_architecture(pair) for pair in sorted({target.capability for target in targets})]
    toolkits = sorted(installed_candidates(gpu), key=lambda toolkit: toolkit.version, reverse=True)
    judged = [(toolkit, objection(toolkit, targets, driver, architectures)) for toolkit in toolkits]
    best = next((toolkit for toolkit, why in judged if not why), None)
    # With no word on PATH, /usr/bin is still on it.
    on_path = section(gpu, "nvcc_on_path").get("root", None if "nvcc_on_path" in gpu else "/usr")

    for toolkit, why in judged:
        if best and toolkit is not best and on_path and toolkit.facts.get("root") == on_path:
            if why or toolkit.version[:2] < best.version[:2]:
                yield _stale(toolkit, why, best)
        elif fault := miscompiles(toolkit):
            fix = "Upgrade it or use another toolkit, and rebuild what it built."
            yield Finding("toolkit_miscompiles", "warning", str(toolkit), f"This nvcc {fault}.", fix)
        elif why and not best:
            fix = "Run site.yml, which installs a toolkit that suits the cards and the driver."
            yield Finding("toolkit_unusable", "warning", str(toolkit), f"This toolkit {why}.", fix)
    if best:
        yield from _check_surroundings(gpu, best, driver, architectures)


def _stale(toolkit: Candidate, why: str | None, best: Candidate) -> Finding:
    fault = f"which {why}" if why else f"so a build can mix it with the newer {best}"
    cause = f"The nvcc first on PATH, {toolkit.facts.get('nvcc')}, is {dotted(toolkit.version)}, {fault}."
    fix = (
        f"Build in a fresh folder with -DCMAKE_CUDA_COMPILER={best.facts.get('nvcc')} "
        f"-DCUDAToolkit_ROOT={best.facts.get('root')}, as site.yml does. Removing the old toolkit ends the risk."
    )
    return Finding("stale_nvcc_on_path", "warning", "toolchain", cause, fix)


def _check_surroundings(
    gpu: Mapping[str, Any], toolkit: Candidate, driver: Driver, architectures: Sequence[str]
) -> Iterator[Finding]:
    if not driver.assumed and toolkit.version[:2] > driver.cuda:
        cause = f"It is newer than {driver.name} (CUDA {dotted(driver.cuda)}), which therefore refuses its PTX."
        listing = f' (-DCMAKE_CUDA_ARCHITECTURES="{";".join(architectures)}")' if architectures else ""
        fix = f"Build machine code for every card{listing}, or use a newer driver or an older toolkit."
        yield Finding("toolkit_newer_than_driver", "note", str(toolkit), cause, fix)
    if toolkit.facts.get("compiler"):
        return  # conda-forge's brings its own GCC and glibc headers
    compilers = records(gpu, "compilers", "path", "version")
    default = next(
        (compiler for compiler in compilers if compiler.get("default")), max(compilers, key=major_of, default=None)
    )
    if default and major_of(default) > toolkit.max_gcc:
        fitting = max((c for c in compilers if major_of(c) <= toolkit.max_gcc), key=major_of, default=None)
        path = fitting["path"] if fitting else f"/usr/bin/g++-{toolkit.max_gcc}"
        cause = f"It accepts GCC up to {toolkit.max_gcc}, and the default is {major_of(default)}."
        install = "" if fitting else f"Install g++-{toolkit.max_gcc} beside it. "
        fix = f"{install}Pass -DCMAKE_CUDA_HOST_COMPILER={path}, and leave the default compiler as it is."
        yield Finding("gcc_too_new", "note" if fitting else "warning", str(toolkit), cause, fix)
    newest, glibc = rules.release_rule(toolkit.version).newest_glibc, parse_pair(gpu.get("glibc"))
    if newest and glibc and glibc > newest and toolkit.facts.get("root") != "/usr":
        include = toolkit.facts.get("include") or f"{toolkit.facts.get('root')}/include"
        cause = f'Its maths header clashes with glibc {dotted(glibc)} ("exception specification is incompatible").'
        fix = f'Pass -DCMAKE_CUDA_FLAGS="-isystem {include}", or use CUDA 13.3 or newer if the cards allow it.'
        yield Finding("glibc_clash", "warning", str(toolkit), cause, fix)
