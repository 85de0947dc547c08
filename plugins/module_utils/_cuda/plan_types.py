"""The toolchain plan, as the toolchain_plan filter and the cuda_toolchain role give it."""

from __future__ import annotations

from typing import TypedDict

from .._model.facts import Card, Driver


class BuildOrder(TypedDict, total=False):
    """The cards and the driver to plan for, in place of a host's own. They may be several hosts'."""

    cards: list[Card]
    driver: Driver
    # The build reads these, and the plan does not.
    cpu_flags: list[str]
    glibc: str | None
    machine: str


class Repository(TypedDict):
    path: str | None
    manager: str
    key_file: str
    key_fingerprint: str | None


class PlannedToolkit(TypedDict, total=False):
    installed: bool
    source: str | None  # installed, nvidia or conda; None where the distribution is unknown
    version: str | None
    root: str | None
    nvcc: str | None
    include: str | None
    lib: str | None
    conda: bool | None
    # These two only for one that is to be installed.
    packages: list[str]
    repository: Repository | None


class PlannedCompiler(TypedDict, total=False):
    major: int
    installed: bool
    path: str | None
    version: str | None
    package: str  # only for one that the distribution is to supply


class ToolchainPlan(TypedDict):
    toolkit: PlannedToolkit | None  # None, like the compiler, for a CPU build
    host_compiler: PlannedCompiler | None
    architectures: list[str]
    cuda_flags: list[str]
    compute_capabilities: list[str]
    driver_cuda: str | None
    reasons: list[str]
