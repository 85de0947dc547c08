#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cuda_binary_info
short_description: Tell whether a binary holds CUDA code that runs on given cards
version_added: 0.1.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Reads the device code's headers itself. It needs no toolkit, driver or card, and runs nothing.
  - Follows a program to the libraries beside it or on its RPATH, so C(llama-server) leads to C(libggml-cuda.so).
    NVIDIA's own libraries are left out.
  - Every compiled source file must have code for a card; the worst one gives the verdict.
extends_documentation_fragment: [gpufleet.lab._common]
options:
  path:
    description: A program, a shared library, or a folder of them.
    type: path
    required: true
  compute_capabilities:
    description: The cards to judge it for, such as V(8.6) and V(12.0).
    type: list
    elements: raw
    default: []
  driver_cuda:
    description: The newest CUDA version that the driver knows. If left out, the driver is taken to be new enough.
    type: raw
"""

EXAMPLES = r"""
- name: Check a hand-built server against this host
  gpufleet.lab.cuda_binary_info:
    path: /usr/local/bin/llama-server
    compute_capabilities: "{{ ansible_facts.gpu.cards | map(attribute='compute_capability') }}"
    driver_cuda: "{{ ansible_facts.gpu.driver.cuda }}"
  register: binary
  failed_when: binary.problems | length > 0
"""

RETURN = r"""
verdicts:
  description:
    - For each capability, V(native) (machine code), V(jit) (PTX that the driver will compile), V(ptx_too_new)
      (error 222), V(driver_too_old) (error 35) or V(no_code) (error 209).
  returned: success
  type: dict
  sample: {"8.6": native, "12.0": ptx_too_new}
problems:
  description: A sentence with the cause and the fix for each capability that will not run.
  returned: success
  type: list
  elements: str
cubins:
  description: The machine code found.
  returned: success
  type: list
  elements: str
  sample: [sm_86, sm_120a]
ptx:
  description: The PTX found.
  returned: success
  type: list
  elements: str
  sample: [compute_86]
toolkit_at_least:
  description: The oldest toolkit that can have built it. Compressed machine code tells only the major version.
  returned: success
  type: str
built_with:
  description: The exact nvcc version, if the binary still lies in its CMake folder or in a build of this collection.
  returned: success
  type: str
files:
  description: The files that hold device code.
  returned: success
  type: list
  elements: str
"""

from pathlib import Path
from typing import Any

from ..module_utils._binary.inspection import inspect
from ..module_utils._core.module import run_module

ARGUMENTS = {
    "path": {"type": "path", "required": True},
    "compute_capabilities": {"type": "list", "elements": "raw", "default": []},
    "driver_cuda": {"type": "raw"},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return {**inspect(Path(params["path"]), params["compute_capabilities"], params["driver_cuda"])}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
