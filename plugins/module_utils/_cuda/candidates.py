"""Toolkits that are installed or could be, and the rule that each one breaks, if any."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._core.versions import Version, dotted, parse_pair, parse_version
from .._model.facts import Facts, Toolkit
from . import rules
from .demands import Target, TargetDriver
from .verdicts import codes_of, parse_architecture, verdict


@dataclass(frozen=True)
class Candidate:
    version: Version
    source: str | None  # installed, nvidia or conda; None if the distribution, and so the source, is unknown
    facts: Toolkit = field(default_factory=Toolkit)

    @property
    def installed(self) -> bool:
        return self.source == "installed"

    @property
    def max_gcc(self) -> int:
        return int(self.facts.get("max_gcc") or rules.release_rule(self.version).max_gcc)

    def __str__(self) -> str:
        return f"CUDA {dotted(self.version)}" + (f" in {self.facts['root']}" if self.facts.get("root") else "")


def installed_candidates(gpu: Facts) -> list[Candidate]:
    found = [(parse_version(facts.get("version")), facts) for facts in gpu.get("toolkits") or []]
    return [Candidate(version, "installed", facts) for version, facts in found if version and len(version) > 1]


def objection(
    toolkit: Candidate, targets: Sequence[Target], driver: TargetDriver, architectures: Sequence[str]
) -> str | None:
    """Why a binary from this toolkit would not build or not run, worded to follow the toolkit's name."""
    if toolkit.version[:2] < rules.OLDEST_RELEASE:
        return f"is older than {dotted(rules.OLDEST_RELEASE)}, the oldest toolkit that builds llama.cpp"
    listed = [Target(f"architecture {entry}", parse_architecture(entry)[0]) for entry in architectures]
    problems = [_cannot_target(toolkit, target) for target in listed]
    problems = [_cannot_target(toolkit, target) for target in targets if _compiled_for(target, listed)] + problems
    problems += [_driver_cannot_run(toolkit, driver), miscompiles(toolkit)]
    problems += [_leaves_without_code(toolkit, target, driver, architectures) for target in targets]
    if toolkit.facts.get("open_to_all") is False:
        problems.append("is in a folder that the unprivileged build user cannot enter")
    return next(filter(None, problems), None)


def _compiled_for(target: Target, listed: Sequence[Target]) -> bool:
    return any(other.capability == target.capability for other in listed)


def _cannot_target(toolkit: Candidate, target: Target) -> str | None:
    generation, release = target.generation, toolkit.version[:2]
    asked = [parse_pair(capability) for capability in toolkit.facts.get("capabilities") or []]
    if target.capability in asked:
        return None
    if generation and release < generation.first_toolkit:
        return f"cannot compile for {target}, which needs CUDA {dotted(generation.first_toolkit)} or newer"
    if generation and generation.last_toolkit and release > generation.last_toolkit:
        return f"cannot compile for {target}, whose last toolkit is CUDA {dotted(generation.last_toolkit)}"
    if asked:
        return f"cannot compile for {target}: `nvcc --list-gpu-code` does not list it"
    if not generation and release < rules.NEWEST_RELEASE:
        return f"is not known to compile for {target}, which is newer than the tables"
    return None


def _driver_cannot_run(toolkit: Candidate, driver: TargetDriver) -> str | None:
    major = toolkit.version[0]
    floor = rules.DRIVER_FLOORS.get(major)
    too_old = major > driver.cuda[0] or bool(floor and driver.version and driver.version < floor)
    # With no driver yet, an installed toolkit stands: the driver that comes has to suit it.
    if too_old and not (driver.assumed and toolkit.installed and driver.cuda[0] >= min(rules.DRIVER_FLOORS)):
        needs = f"driver {dotted(floor)} or newer" if floor else f"a CUDA {major} driver"
        return f"needs {needs}, and {driver.name} goes up to CUDA {dotted(driver.cuda)}"
    if toolkit.version >= rules.COMPRESSING_TOOLKIT and driver.cuda < rules.UNPACKING_DRIVER_CUDA:
        return f"compresses llama.cpp's kernels in a way that {driver.name} cannot unpack (550 and newer can)"
    return None


def miscompiles(toolkit: Candidate) -> str | None:
    fixed, fault = rules.MISCOMPILING.get(toolkit.version[:2], ((), ""))
    # A release without a build number is installed at its latest build, and looked at again afterwards.
    if (toolkit.installed or len(toolkit.version) > 2) and toolkit.version < fixed:
        return f"{fault} (fixed in nvcc {dotted(fixed)})"
    return None


def _leaves_without_code(
    toolkit: Candidate, target: Target, driver: TargetDriver, architectures: Sequence[str]
) -> str | None:
    codes = codes_of(architectures, toolkit.version)
    if verdict(codes, target.capability, driver.cuda) != "ptx_too_new":
        return None
    return (
        f"is newer than {driver.name} (CUDA {dotted(driver.cuda)}), which will refuse its PTX, and the "
        f"architectures {';'.join(architectures)} hold no machine code for {target}"
    )
