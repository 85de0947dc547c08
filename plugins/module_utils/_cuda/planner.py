"""Search the installed toolkits, then the installable ones, for the first that builds and runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .._core.errors import FleetError
from .._core.versions import dotted, parse_version
from .._host.distributions import RELEASES, DistributionRelease, describe, release_of
from .._model.facts import Facts, Host
from . import rules
from .candidates import Candidate, installed_candidates, objection
from .compilers import choose_compiler
from .demands import Target, TargetDriver
from .overrides import Overrides
from .plan_types import PlannedCompiler
from .sources import CONDA_TOOLKITS


@dataclass(frozen=True)
class ToolchainEvidence:
    """What trying things on the host has shown. It outranks the tables."""

    failed_trials: Mapping[str, str] = field(default_factory=dict)  # toolkit root: its first error
    nvidia_offers: Sequence[str] | None = None  # nvcc versions in NVIDIA's repository, once it was asked


@dataclass
class ToolchainPlanner:
    gpu: Facts
    targets: Sequence[Target]
    driver: TargetDriver
    architectures: Sequence[str]
    overrides: Overrides
    evidence: ToolchainEvidence
    passed_over: list[str] = field(default_factory=list)

    @property
    def host(self) -> Host:
        return self.gpu.get("host") or {}

    @property
    def distribution(self) -> DistributionRelease | None:
        return release_of(self.host)

    def choose(self) -> tuple[Candidate, PlannedCompiler]:
        for name, group in self._groups():
            matching = sorted(filter(self._is_requested, group), key=self._preference, reverse=True)
            judged = [(toolkit, self._judge(toolkit)) for toolkit in matching]
            refusals = [f"{toolkit} {why}." for toolkit, why in judged if isinstance(why, str)]
            if name == "installed":
                self.passed_over += refusals
            for toolkit, compiler in judged:
                if not isinstance(compiler, str):
                    return toolkit, compiler
            if name != "installed":
                self.passed_over.append(f"{name} has no fitting toolkit{self._why_none(group, refusals)}")
        raise FleetError(self._refusal())

    def _groups(self) -> Iterator[tuple[str, list[Candidate]]]:
        source = self.overrides.source
        installed = installed_candidates(self.gpu)
        if source in ("conda", "nvidia"):
            installed = [toolkit for toolkit in installed if bool(toolkit.facts.get("conda")) == (source == "conda")]
        yield "installed", installed
        if source == "installed" or isinstance(self.overrides.toolkit, str):
            return
        if source in ("auto", "nvidia"):
            yield from self._nvidia()
        if source in ("auto", "conda"):
            yield "conda-forge", [Candidate(build, "conda") for build in CONDA_TOOLKITS]

    def _nvidia(self) -> Iterator[tuple[str, list[Candidate]]]:
        distribution, requested = self.distribution, self.overrides.toolkit
        releases = list(rules.RELEASES)
        if isinstance(requested, tuple) and requested[:2] > rules.NEWEST_RELEASE:
            releases.append(requested[:2])
        if not self.host.get("distribution"):
            yield "NVIDIA", [Candidate(release, None) for release in releases]
        elif not distribution:
            self.passed_over.append(f"NVIDIA has no known repository for {describe(self.host)}.")
        elif not (distribution.key.fingerprint or self.overrides.key_fingerprint):
            self.passed_over.append(
                f"The key of NVIDIA's {distribution.repository} repository cannot be checked until "
                "gpufleet_nvidia_key_fingerprint is set."
            )
        else:
            if self.evidence.nvidia_offers is not None:
                releases = list(filter(None, map(parse_version, self.evidence.nvidia_offers)))
            elif self.overrides.source == "auto":
                hinted = (distribution.first_toolkit, distribution.last_toolkit)
                releases = [r for r in releases if hinted[0] <= r <= hinted[1] or r > rules.NEWEST_RELEASE]
            yield f"NVIDIA's {distribution.repository} repository", [Candidate(r, "nvidia") for r in releases]

    def _is_requested(self, toolkit: Candidate) -> bool:
        requested = self.overrides.toolkit
        if isinstance(requested, str):
            return toolkit.facts.get("root") == requested
        return requested is None or all(asked == actual for asked, actual in zip(requested, toolkit.version))

    def _preference(self, toolkit: Candidate) -> tuple[object, ...]:
        """The newest that the driver knows, else the nearest above it. A release with bad builds comes last."""
        release = toolkit.version[:2]
        trusted = toolkit.installed or release not in rules.MISCOMPILING
        known = release <= self.driver.cuda
        return trusted, known, toolkit.version if known else (-release[0], -release[1], *toolkit.version[2:])

    def _judge(self, toolkit: Candidate) -> PlannedCompiler | str:
        requested = self.overrides.toolkit
        # An exact build that was asked for is judged as that build, even where only its release is listed.
        exact = isinstance(requested, tuple) and len(requested) > len(toolkit.version)
        judged = Candidate(requested, toolkit.source) if exact and isinstance(requested, tuple) else toolkit
        if why := objection(judged, self.targets, self.driver, self.architectures):
            return why
        if error := self.evidence.failed_trials.get(toolkit.facts.get("root", "")):
            return f"fails a trial compile and link with cuBLAS: {error.rstrip('.')}"
        if not toolkit.installed and any(
            self._asked_already(toolkit, other) for other in installed_candidates(self.gpu)
        ):
            return "is installed already, and its nvcc does not list every card"
        compilers, known = self.gpu.get("compilers") or [], bool(self.host.get("distribution"))
        return choose_compiler(toolkit, compilers, self.overrides.host_compiler, self.distribution, known)

    def _asked_already(self, toolkit: Candidate, installed: Candidate) -> bool:
        listed = installed.facts.get("capabilities")
        unlisted = listed and any(not t.generation and dotted(t.capability) not in listed for t in self.targets)
        return bool(unlisted) and installed.version[:2] >= toolkit.version[:2]

    @staticmethod
    def _why_none(group: Sequence[Candidate], refusals: Sequence[str]) -> str:
        if refusals:
            return f": {refusals[0]}"
        return f": it has {', '.join(dotted(toolkit.version[:2]) for toolkit in group) or 'none at all'}."

    def _way_out(self) -> str:
        """Name the toolkits that would work here, and each way to get one that exists."""
        sound = [Candidate(release, None) for release in rules.RELEASES]
        sound = [toolkit for toolkit in sound if not objection(toolkit, self.targets, self.driver, self.architectures)]
        if not sound or self.overrides.host_compiler:
            return "Change the driver, the cuda_toolchain_* overrides or gpufleet_ignored_cards, as the rules say."
        oldest, newest = sound[0], sound[-1]
        span = dict.fromkeys(dotted(toolkit.version) for toolkit in (oldest, newest))
        ways = [
            f"Install CUDA {(' or ' if len(sound) == 2 else ' to ').join(span)} by hand, without its driver, and a "
            f"GCC that it accepts ({newest.max_gcc} or older for {dotted(newest.version)})"
        ]
        if self.overrides.source != "auto":
            ways.append("set cuda_toolchain_source: auto")
        elif systems := [
            f"{release.distribution.name} {release.version}"
            for release in RELEASES
            if release != self.distribution and release.first_toolkit <= newest.version < min(CONDA_TOOLKITS)
        ]:
            ways.append(f"use a system for which NVIDIA's repository has it ({', '.join(systems)})")
        last = [t.generation.last_branch for t in self.targets if t.generation and t.generation.last_branch]
        if self.driver.cuda[0] < min(CONDA_TOOLKITS)[0] <= min(map(rules.cuda_of_branch, last), default=(99,))[0]:
            ways.append("set nvidia_driver_branch to a newer branch")
        return f"{', or '.join(ways)}."

    def _refusal(self) -> str:
        requested = self.overrides.toolkit
        lines = "".join(f"\n- {line}" for line in self.passed_over)
        if requested is None:
            fix = self._way_out()
            return (
                f"No CUDA toolkit can serve this host (cuda_toolchain_source is {self.overrides.source}).{lines}\n{fix}"
            )
        name = requested if isinstance(requested, str) else dotted(requested)
        number = " YAML reads 12.10 as 12.1, so quote versions." if self.overrides.toolkit_was_number else ""
        lines = lines or "\n- No such toolkit is installed."
        return f"cuda_toolchain_toolkit: {name} cannot be used.{lines}\nChoose another, or remove the override.{number}"
