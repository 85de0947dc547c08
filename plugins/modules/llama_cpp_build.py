#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: llama_cpp_build
short_description: Build llama.cpp into a folder named by the fingerprint of its inputs
version_added: 0.1.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Configures from scratch and compiles with Ninja, as an unprivileged user, in a job that outlives the connection.
  - Does nothing if the build for these inputs exists. It puts no build into service; the C(llama_cpp) role does.
  - The CUDA and GCC run-time libraries go into the build's C(lib), so it runs without the toolkit.
  - With C(--diff), shows how the inputs differ from those of C(<prefix>/current).
extends_documentation_fragment: [gpufleet.lab._common, gpufleet.lab._common.polling, gpufleet.lab._build]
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
