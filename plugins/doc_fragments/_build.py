"""The options of a build."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  source:
    description: The source, which is already on the host.
    type: dict
    required: true
    suboptions:
      path:
        description: A folder, or a tar archive.
        type: path
        required: true
      sha256:
        description: The archive's checksum. Required for an archive.
        type: str
      commit:
        description: The commit that the folder is a clean checkout of. Without it, the folder's files are hashed.
        type: str
      subdir:
        description: The folder inside that holds C(CMakeLists.txt).
        type: str
  patches:
    description: Patch files on the controller, applied in order with C(patch -p1).
    type: list
    elements: raw
    default: []
  toolchain:
    description: A result of P(gpufleet.lab.toolchain_plan#filter) with everything installed. Empty for a CPU build.
    type: dict
    default: {}
  targets:
    description: The programs to build.
    type: list
    elements: str
    default: [llama-server]
  cpu:
    description: The CPU instructions to use. The C(llama_cpp) role describes the choices.
    type: str
    choices: [detect, avx2, baseline, all]
    default: detect
  nccl:
    description: Link NCCL, and fail if it is missing.
    type: bool
    default: false
  openssl:
    description: Link OpenSSL, and fail if it is missing.
    type: bool
    default: false
  web_ui:
    description: The web UI build to download and embed, such as V(b9900). None by default.
    type: raw
  cmake_options:
    description: Further CMake options. One that the source does not use is an error.
    type: dict
    default: {}
  keep_conversations:
    description: Add the code that an instance's C(keep_conversations) needs to llama-server. V(true) or V(false).
    type: raw
    default: false
  cache_pairs:
    description:
      - Pairs of cache types, such as V(q8_0-q4_0), that a new CUDA build gets attention kernels for, beside
        llama.cpp's usual ones. They are no reason to compile again.
    type: list
    elements: str
    default: []
  runs_on:
    description:
      - The C(machine), C(glibc) and C(cpu_flags) of the hosts that will run the build, if not this host's own.
    type: dict
  prove_start:
    description: Start the new C(llama-server) once. A host that compiles for others may be unable to.
    type: bool
    default: true
  prefix:
    description: Builds go to C(<prefix>/builds/<fingerprint>).
    type: path
    required: true
  work_dir:
    description: Holds the source copy, the objects, the log and the ccache folder.
    type: path
    required: true
  user:
    description: The user who compiles.
    type: str
    required: true
  jobs:
    description: Compilers at once. V(0) is one for each core, as far as free memory allows.
    type: int
    default: 0
  ccache:
    description: Compile through ccache.
    type: bool
    default: true
  timeout:
    description: Seconds that the build may take.
    type: int
    default: 14400
  wait:
    description: V(false) returns as soon as the compile is under way. Call the module again to wait for its end.
    type: bool
    default: true
"""
