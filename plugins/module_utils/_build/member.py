"""A host that wants a build, and whether a given build suits it. No I/O."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._core.versions import dotted, parse_pair, parse_version
from .._cuda.candidates import Candidate, objection
from .._cuda.demands import Driver, Target, read_driver, read_targets
from .._cuda.overrides import Overrides, read_overrides
from .._cuda.verdicts import codes_of, native_architecture, verdict
from .._gpu.selection import own_cards
from .._model.facts import Facts, Toolkit


@dataclass(frozen=True)
class Member:
    name: str
    gpu: Facts
    overrides: Mapping[str, Any]  # of the toolchain plan
    survey: Mapping[str, Any]
    build_host: str = ""
    one_binary: bool = False
    serves: bool = True
    cache_dir: str = ""

    @cached_property
    def wishes(self) -> Overrides:
        return read_overrides(self.overrides)

    @cached_property
    def targets(self) -> list[Target]:
        return read_targets(own_cards(self.gpu, self.wishes.ignored_cards))

    @cached_property
    def driver(self) -> Driver:
        return read_driver(self.gpu.get("driver") or {}, self.targets)

    @property
    def capabilities(self) -> list[str]:
        return [dotted(pair) for pair in sorted({target.capability for target in self.targets})]

    def misfit(self, build: Mapping[str, Any]) -> str | None:
        """Why the build of this manifest will not do. The one in service is held to less than a newcomer."""
        inputs, in_service = build["inputs"], build["fingerprint"] == self.survey["current"]
        if changed := [key for key, value in self.survey["request"].items() if inputs.get(key) != value]:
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
        return self._cuda_misfit(inputs, in_service) if inputs["toolkit"] else "is for the CPU alone"

    def _cuda_misfit(self, inputs: Mapping[str, Any], in_service: bool) -> str | None:
        version, architectures = (
            parse_version(inputs["toolkit"]) or (),
            inputs["cmake"]["CMAKE_CUDA_ARCHITECTURES"].split(";"),
        )
        if override := self._unmet_override(inputs, architectures):
            return f"does not follow {override}"
        for target in [] if self.wishes.architectures else self.targets:
            # Code for a card's elder sibling runs, but is slower: good enough to keep, not to choose.
            runs = verdict(codes_of(architectures, version), target.capability, None) == "native"
            if not (runs if in_service else native_architecture(target.capability) in architectures):
                return f"has no machine code for {target}"
        # That it was built shows that its toolkit could compile for these architectures.
        built: Toolkit = {"capabilities": [dotted(code.capability) for code in codes_of(architectures, version)]}
        why = objection(Candidate(version, "installed", built), self.targets, self.driver, architectures)
        return why and f"is from CUDA {inputs['toolkit']}, which {why}"

    def _unmet_override(self, inputs: Mapping[str, Any], architectures: list[str]) -> str | None:
        wishes, cmake = self.wishes, inputs["cmake"]
        flags = shlex.split(cmake["CMAKE_CUDA_FLAGS"])
        version, compiler = parse_version(inputs["toolkit"]) or (), parse_version(inputs["compiler"]) or (0,)
        toolkit = cmake["CMAKE_CUDA_COMPILER"].removesuffix("/bin/nvcc")
        met = {
            "toolkit": wishes.toolkit in (None, toolkit, version[:1], version[:2], version),
            "host_compiler": wishes.host_compiler in (None, compiler[0], cmake["CMAKE_CUDA_HOST_COMPILER"]),
            "architectures": wishes.architectures in ([], architectures),
            # The plan may have put its own -isystem first.
            "cuda_flags": wishes.cuda_flags in (flags, flags[2:] if flags[:1] == ["-isystem"] else flags),
            "source": wishes.source != ("nvidia" if inputs["conda"] else "conda"),
        }
        return next((f"cuda_toolchain_{name}" for name, holds in met.items() if not holds), None)
