"""A host that wants a build, and whether a given build suits it. No I/O."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from .._core.errors import FleetError
from .._core.versions import dotted, parse_pair, parse_version
from .._cuda.candidates import Candidate, objection
from .._cuda.demands import Target, TargetDriver, read_driver, read_targets
from .._cuda.overrides import Overrides, read_overrides
from .._cuda.verdicts import codes_of, native_architecture, verdict
from .._gpu.selection import own_cards
from .._model.facts import Facts, Toolkit
from .build_types import BuildSurvey, Hardware, Inputs, KnownBuild
from .source import comparable


@dataclass(frozen=True)
class Member:
    name: str
    gpu: Facts
    given_overrides: Mapping[str, object]  # of the toolchain plan
    survey: BuildSurvey
    build_host: str = ""
    one_binary: bool = False
    serves: bool = True
    cache_dir: str = ""
    fetches_source: bool = True
    build_name: str = ""  # in llama_cpp_builds

    @cached_property
    def overrides(self) -> Overrides:
        return read_overrides(self.given_overrides)

    @cached_property
    def targets(self) -> list[Target]:
        return read_targets(own_cards(self.gpu, self.overrides.ignored_cards))

    @cached_property
    def driver(self) -> TargetDriver:
        return read_driver(self.gpu.get("driver") or {}, self.targets)

    @property
    def capabilities(self) -> list[str]:
        return _capabilities(self.targets)

    @property
    def hardware(self) -> Hardware | None:
        return _hardware(self.targets, self.driver)

    def why_unsuitable(self, build: KnownBuild) -> str | None:
        """Why the build of this manifest will not do. The rules are looser for the one in service."""
        inputs, in_service = build["inputs"], build["fingerprint"] == self.survey["current"]
        asked, built = comparable(self.survey["request"]), comparable(inputs)
        if changed := [key for key, value in asked.items() if built.get(key) != value]:
            return f"was built with other {', '.join(changed)}"
        if (parse_pair(inputs["glibc"]) or ()) > (parse_pair(self.survey["glibc"]) or ()):
            return f"needs glibc {inputs['glibc']}"
        has, uses = set(self.survey["cpu"]), set(inputs["cpu"])
        if not uses <= has:
            return f"uses what this CPU lacks: {', '.join(sorted(uses - has))}"
        if uses != has and not (self.one_binary and "GGML_BACKEND_DL" not in has):
            return f"leaves out what this CPU is to use: {', '.join(sorted(has - uses))}"
        if not self.targets:
            starts = in_service and (self.gpu.get("driver") or {}).get("library")
            return "is for CUDA, and this host has no card" if inputs["toolkit"] and not starts else None
        return self._why_unsuitable_for_cards(inputs, in_service) if inputs["toolkit"] else "is for the CPU alone"

    def _why_unsuitable_for_cards(self, inputs: Inputs, in_service: bool) -> str | None:
        version, architectures = (
            parse_version(inputs["toolkit"]) or (),
            inputs["cmake"]["CMAKE_CUDA_ARCHITECTURES"].split(";"),
        )
        if override := self._unmet_override(inputs, architectures):
            return f"does not follow {override}"
        for target in [] if self.overrides.architectures else self.targets:
            # Code for an earlier card of the same generation runs, but is slower: good enough to keep, not to choose.
            runs = verdict(codes_of(architectures, version), target.capability, None) == "native"
            if not (runs if in_service else native_architecture(target.capability) in architectures):
                return f"has no machine code for {target}"
        # That it was built shows that its toolkit could compile for these architectures.
        built: Toolkit = {"capabilities": [dotted(code.capability) for code in codes_of(architectures, version)]}
        why = objection(Candidate(version, "installed", built), self.targets, self.driver, architectures)
        return why and f"is from CUDA {inputs['toolkit']}, which {why}"

    def _unmet_override(self, inputs: Inputs, architectures: list[str]) -> str | None:
        overrides, cmake = self.overrides, inputs["cmake"]
        flags = shlex.split(cmake["CMAKE_CUDA_FLAGS"])
        version, compiler = parse_version(inputs["toolkit"]) or (), parse_version(inputs["compiler"]) or (0,)
        toolkit = cmake["CMAKE_CUDA_COMPILER"].removesuffix("/bin/nvcc")
        met = {
            "toolkit": overrides.toolkit in (None, toolkit, version[:1], version[:2], version),
            "host_compiler": overrides.host_compiler in (None, compiler[0], cmake["CMAKE_CUDA_HOST_COMPILER"]),
            "architectures": overrides.architectures in ([], architectures),
            # The plan may have put its own -isystem first.
            "cuda_flags": overrides.cuda_flags in (flags, flags[2:] if flags[:1] == ["-isystem"] else flags),
            "source": overrides.source != ("nvidia" if inputs["conda"] else "conda"),
        }
        return next((f"cuda_toolchain_{name}" for name, holds in met.items() if not holds), None)


def _capabilities(targets: list[Target]) -> list[str]:
    return [dotted(pair) for pair in sorted({target.capability for target in targets})]


def _hardware(targets: list[Target], driver: TargetDriver) -> Hardware | None:
    return {"compute_capabilities": _capabilities(targets), "driver_cuda": dotted(driver.cuda)} if targets else None


def hardware_so_far(gpu: Facts, ignored_cards: object) -> Hardware | None:
    """None also where the cards or the driver are not known yet, as on a bare host."""
    try:
        targets = read_targets(own_cards(gpu, ignored_cards))
        return _hardware(targets, read_driver(gpu.get("driver") or {}, targets))
    except FleetError:
        return None
