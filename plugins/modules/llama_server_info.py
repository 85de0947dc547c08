#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: llama_server_info
short_description: Report the state of a host's llama-server instances
version_added: 0.3.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Reports the instances that the llama_server role has set up on the host. It does not read the inventory.
  - Changes nothing, and loads or wakes no model.
  - Without root it finds only the instances' names, and gives the reason under each one's C(unknown).
extends_documentation_fragment: [gpufleet.lab._common]
options:
  timeout:
    description: Seconds to wait for an instance's answer before it counts as frozen.
    type: float
    default: 3
seealso:
  - module: gpufleet.lab.gpu_facts
"""

EXAMPLES = r"""
- name: Wait until no request is running
  gpufleet.lab.llama_server_info:
  become: true
  register: servers
  until: servers.instances.values() | selectattr('busy_slots') | list == []
  retries: 60
  delay: 10
"""

RETURN = r"""
instances:
  description: Each instance by its name, as in the JSON of C(make status). docs/ansible.md lists every key.
  returned: success
  type: dict
  sample: {chat: {state: serving, models: [chat], slots: 4, busy_slots: 1, endpoint: "http://127.0.0.1:8080/v1"}}
"""

from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._status.asking import Question
from ..module_utils._status.host import read_status

ARGUMENTS = {"timeout": {"type": "float", "default": Question.patience}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return {"instances": read_status(Question(patience=params["timeout"]), None)["instances"]}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
