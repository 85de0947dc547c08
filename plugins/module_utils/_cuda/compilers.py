"""Choose the one GCC that compiles both the host code and the host side of the CUDA code."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.errors import FleetError
from .._core.versions import parse_version
from .._host.distributions import DistributionRelease
from .._model.facts import Compiler
from .candidates import Candidate
from .plan_types import PlannedCompiler
from .rules import MIN_GCC
from .sources import CONDA_TOOLKITS


def major_of(compiler: Compiler) -> int:
    return (parse_version(compiler.get("version")) or (0,))[0]


def choose_compiler(
    toolkit: Candidate,
    compilers: Sequence[Compiler],
    requested: int | str | None,
    distribution: DistributionRelease | None,
    distribution_known: bool,
) -> PlannedCompiler | str:
    """The compiler, or the objection to the toolkit if it can have none."""
    bundled = toolkit.facts.get("compiler")
    present = [bundled] if bundled else [] if toolkit.source == "conda" else list(compilers)
    wanted = _major_at(requested, [*present, *compilers]) if isinstance(requested, str) else requested
    if wanted is not None and not MIN_GCC <= wanted <= toolkit.max_gcc:
        return f"works with GCC {MIN_GCC} to {toolkit.max_gcc}, and cuda_toolchain_host_compiler asks for {wanted}"
    allowed = [wanted] if wanted else list(range(toolkit.max_gcc, MIN_GCC - 1, -1))

    fitting = [compiler for compiler in present if major_of(compiler) in allowed]
    if isinstance(requested, str):
        fitting = [compiler for compiler in fitting if compiler.get("path") == requested]
    if fitting:
        best = max(fitting, key=lambda compiler: (bool(compiler.get("default")), major_of(compiler)))
        return {"major": major_of(best), "installed": True, "path": best.get("path"), "version": best["version"]}
    if bundled or (toolkit.source == "conda" and isinstance(requested, str)):
        return "comes with a GCC of its own, which is not the one that cuda_toolchain_host_compiler asks for"

    missing: PlannedCompiler = {"installed": False, "path": None, "version": None}
    if toolkit.source == "conda":
        return {**missing, "major": wanted or CONDA_TOOLKITS[toolkit.version][1]}
    if not distribution_known:
        return {**missing, "major": allowed[0]}
    for major in distribution.gccs if distribution else ():
        if distribution and major in allowed:
            return {**missing, "major": major, "package": distribution.compiler_package(major)}
    return f"needs GCC {wanted or f'{toolkit.max_gcc} or older'}, and this distribution is not known to offer it"


def _major_at(path: str, compilers: Sequence[Compiler]) -> int:
    for compiler in compilers:
        if compiler.get("path") == path:
            return major_of(compiler)
    found = ", ".join(str(compiler.get("path")) for compiler in compilers) or "none"
    raise FleetError(f"cuda_toolchain_host_compiler: {path} is not a g++ that was found on this host. Found: {found}.")
