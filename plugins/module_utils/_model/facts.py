"""`ansible_facts.gpu`, which docs/ansible.md describes.

Gathered facts have every key, with None for what could not be read. The filters also take facts that users have
written, in which a missing key counts as unknown. So no key is required, and code behind a filter reads with `get`.
"""

from __future__ import annotations

from typing import TypedDict

from .card_parts import Activity, Bus, Link, Probe, Thermal, Unlock
from .governor_facts import Cooling


class Card(TypedDict, total=False):
    address: str
    state: str  # ok, no_driver, lost or passthrough
    reason: str | None
    kernel_driver: str | None
    device_id: str | None
    name: str | None
    uuid: str | None
    compute_capability: str | None
    architecture: str | None
    memory_mib: int | None
    vbios: str | None
    minor: int | None
    compute_mode: str | None
    mig: bool | None
    thermal: Thermal
    activity: Activity
    link: Link
    bus: Bus | None
    unlock: Unlock
    unknown: dict[str, str]  # why each None is one
    probe: Probe  # only from gpu_probe


class DkmsEntry(TypedDict):
    module: str
    version: str
    kernel: str | None
    state: str


class InstalledKernel(TypedDict):
    release: str
    running: bool
    headers: bool
    module: bool


class Complaint(TypedDict):
    kind: str
    address: str | None
    detail: str | None


class XidEvent(TypedDict):
    address: str | None
    code: int
    message: str
    count: int


class ClosedDevice(TypedDict):
    mode: str  # in octal
    gid: int
    group: str | None  # the name of its group, if that may use it and a service may safely be given it
    open_to: list[str]  # the services' users that can open it as they are


class OomKill(TypedDict):
    program: str
    pid: int
    unit: str | None
    by_limit: bool  # of its cgroup, such as a container's


class Driver(TypedDict, total=False):
    state: str  # ok, absent, not_loaded, mismatch or unresponsive
    reason: str | None
    loaded: str | None
    installed: str | None
    cuda: str | None
    flavour: str | None
    module: str | None
    module_flavour: str | None
    library: str | None
    default_gcc: str | None
    unknown: dict[str, str]
    ours: bool
    dkms: list[DkmsEntry] | None
    kernels: list[InstalledKernel]
    kernel_compiler: str | None
    secure_boot: bool | None
    nouveau_loaded: bool
    xid_events: list[XidEvent] | None
    complaints: list[Complaint] | None
    device_files: dict[str, str] | None
    closed_devices: dict[str, ClosedDevice] | None
    parameters: dict[str, int | None]
    from_run_file: bool


class Host(TypedDict, total=False):
    distribution: str | None
    release: str | None
    machine: str
    kernel: str | None
    container: str | None
    systemd: bool
    jetson: str | None
    sleeps: int | None
    virtual: bool | None
    avx: bool | None
    oom_kills: list[OomKill] | None


class Cmp90hxDriver(TypedDict, total=False):
    installed: bool
    starting: bool
    hands_off: bool
    # These two only where it is installed.
    built_for_kernel: bool
    patched_loaded: bool


class HostUnlock(TypedDict, total=False):
    module_loaded: bool | None
    active: str | None
    configured: str | None
    configured_in: str | None
    overridden_by: str | None
    cmp90hx: Cmp90hxDriver


class MissingKernel(TypedDict):
    pair: str
    compiled: list[str]


class ServerProcess(TypedDict, total=False):
    pid: int
    program: str | None
    wants_gpu: bool
    cuda_build: bool | None
    on_gpu: bool | None
    visible_devices: str | None
    device_order: str | None
    tensor_split: str | None  # set or tuned
    by_position: dict[str, list[str]] | None
    instance: str | None
    unused_prediction_layers: bool
    cache_types: str | None  # of K and V, as in q8_0-q4_0, unless the cache is kept off the cards
    missing_kernel: MissingKernel | None


class Compiler(TypedDict, total=False):
    path: str
    version: str
    default: bool  # not for the one that comes with a toolkit


class Toolkit(TypedDict, total=False):
    root: str
    nvcc: str
    version: str
    include: str | None
    lib: str | None
    capabilities: list[str] | None
    max_gcc: int | None
    conda: bool
    compiler: Compiler | None
    open_to_all: bool


class NvccOnPath(TypedDict, total=False):
    path: str
    root: str | None
    version: str | None


class InstalledServices(TypedDict):
    """What the collection has set up on the host, running or not."""

    instances: list[str]
    running: dict[str, str]  # each with its footprint
    gateway: bool


class Facts(TypedDict, total=False):
    cards: list[Card]
    driver: Driver
    unlock: HostUnlock
    servers: list[ServerProcess]
    build: str | None
    cooling: Cooling | None
    services: InstalledServices
    host: Host
    toolkits: list[Toolkit]
    nvcc_on_path: NvccOnPath | None
    compilers: list[Compiler]
    glibc: str | None
    tools: dict[str, str | None]
