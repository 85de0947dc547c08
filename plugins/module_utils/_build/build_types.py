"""What describes a build, as it crosses between the controller, the modules and manifest.json."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from .._cuda.plan_types import BuildOrder, ToolchainPlan


class Source(TypedDict, total=False):
    path: str
    sha256: str | None
    commit: str | None
    subdir: str | None


@dataclass(frozen=True)
class Tag:
    repository: str
    name: str


class SourcePlan(TypedDict):
    fetch: str | None  # git, archive or pypi; None for a source that is on the host already
    origin: str
    download: str  # where the role puts it
    build: Source


class Patch(TypedDict):
    name: str
    content: str


class Parameters(TypedDict):
    """The arguments of llama_cpp_build."""

    source: Source
    patches: list[Patch]
    toolchain: ToolchainPlan  # may be empty, for a CPU build
    targets: list[str]
    cpu: str
    nccl: bool
    openssl: bool
    web_ui: object
    cmake_options: dict[str, object]
    keep_conversations: dict[str, str]  # our headers by name, or none
    cache_pairs: list[str]
    runs_on: BuildOrder | None
    prove_start: bool
    prefix: str
    work_dir: str
    user: str
    jobs: int
    ccache: bool
    timeout: int
    wait: bool
    poll_seconds: int
    joined: bool


class Machine(TypedDict):
    machine: str
    glibc: str | None
    cpu_flags: set[str]


class BuildCompiler(TypedDict):
    path: str
    version: str | None


class BuildRequest(TypedDict):
    """The inputs that the user chooses. A build that differs in one of them never stands in for another."""

    source: str
    patches: list[str]  # checksums
    targets: list[str]
    machine: str
    web_ui: str | None
    options: dict[str, bool | str]


class Inputs(BuildRequest):
    """A build's fingerprint is the hash of these, so a new key would make every host compile again."""

    toolkit: str | None
    conda: bool
    compiler: str | None
    glibc: str | None
    cpu: list[str]
    cmake: dict[str, str]


class KnownBuild(TypedDict):
    fingerprint: str
    inputs: Inputs


class BuiltFile(TypedDict):
    size: int
    sha256: str


class Manifest(KnownBuild):
    version: str | None
    files: dict[str, BuiltFile]
    built_at: str
    seconds: int


class PackedBuild(TypedDict):
    manifest: Manifest
    archive: str  # its checksum
    libraries: dict[str, str]  # paths on the host, by checksum


class Hardware(TypedDict):
    """What a build's device code has to run on."""

    compute_capabilities: list[str]
    driver_cuda: str | None


class BuildSurvey(TypedDict):
    """What a host asks for, what it can run, and what it has."""

    request: BuildRequest
    glibc: str | None
    cpu: list[str]
    cpu_choice: str
    cpu_flags: list[str]
    current: str | None
    damaged: list[str]  # files of the current build
    proven_for: Hardware | None  # what the current build's device code was read for, and found to serve
    builds: list[KnownBuild]
    has_source: bool
