#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: llama_cpp_build
short_description: Build llama.cpp into a folder named by the fingerprint of its inputs
version_added: 0.1.0
author: The gpufleet.lab maintainers
description:
  - Configures from scratch and compiles with Ninja, as an unprivileged user, in a job that outlives the connection.
  - Does nothing if the build for these inputs exists. It puts no build into service; the C(llama_cpp) role does.
  - The CUDA and GCC run-time libraries go into the build's C(lib), so it runs without the toolkit.
  - With C(--diff), shows how the inputs differ from those of C(<prefix>/current).
extends_documentation_fragment: [gpufleet.lab._common, gpufleet.lab._common.polling]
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
"""

EXAMPLES = r"""
- name: Build a working copy for this host's cards
  gpufleet.lab.llama_cpp_build:
    source: {path: /srv/src/llama.cpp}
    toolchain: "{{ ansible_facts.gpu | gpufleet.lab.toolchain_plan }}"
    prefix: /opt/experiment
    work_dir: /var/cache/experiment
    user: nobody
"""

RETURN = r"""
path:
  description: The build's folder. Its programs are in C(bin).
  returned: success
  type: str
fingerprint:
  description: The hash of the inputs.
  returned: success
  type: str
changed_inputs:
  description: The inputs that differ from those of C(<prefix>/current).
  returned: success
  type: list
  elements: str
  sample: ["toolkit: 12.4.131 -> 12.8.93"]
manifest:
  description: The build's manifest.
  returned: when the build exists
  type: dict
"""

from typing import cast

from ..module_utils._build.arguments import ARGUMENTS
from ..module_utils._build.build_types import Parameters
from ..module_utils._build.ensure import ensure_build
from ..module_utils._core.module import run_module


def main() -> None:
    run_module(ARGUMENTS, lambda params, check_mode: ensure_build(cast(Parameters, params), check_mode))


if __name__ == "__main__":
    main()
