#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: llama_model
short_description: Download or remove a GGUF model
version_added: 0.3.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Puts a model where the llama_server role would put it, so an instance with the same name downloads nothing.
  - A download is checked, goes on after a lost connection, and keeps to the commit that the name first stood for.
  - C(make prune) treats the files like any other download, and so offers to remove them while nothing uses them.
extends_documentation_fragment: [gpufleet.lab._common, gpufleet.lab._common.polling]
options:
  name:
    description:
      - The model, written like an instance's C(model), such as V(unsloth/Qwen3-8B-GGUF:Q4_K_M).
      - A path on the host is only checked. The forms with C(convert) and C(controller) need the llama_server role.
    type: raw
    required: true
  state:
    description: V(absent) removes a download. It fails for a file of your own, and for one that is in use or exported.
    type: str
    choices: [present, absent]
    default: present
  mmproj:
    description: Whether to download the projector too, if a name stands for a repository that has one.
    type: bool
    default: true
  models_dir:
    description: The folder for models, as in C(llama_server_models_dir).
    type: path
    default: /var/lib/gpufleet/models
  hf_endpoint:
    description: The address of the Hugging Face hub, or of a mirror.
    type: str
    default: https://huggingface.co
  hf_token:
    description: A token for gated and private repositories.
    type: str
seealso:
  - module: gpufleet.lab.gguf_info
"""

EXAMPLES = r"""
- name: Download a model
  gpufleet.lab.llama_model:
    name: unsloth/Qwen3-8B-GGUF:Q4_K_M
  become: true
  register: model

- name: Read its header
  gpufleet.lab.gguf_info:
    path: "{{ model.path }}"
  when: not ansible_check_mode

- name: Remove it again
  gpufleet.lab.llama_model:
    name: unsloth/Qwen3-8B-GGUF:Q4_K_M
    state: absent
  become: true
"""

RETURN = r"""
path:
  description:
    - The model's file, or the first of its files. In check mode it may not exist yet.
    - With O(state=absent), it is V(null) for a name that the host has never had.
  returned: success
  type: str
  sample: /var/lib/gpufleet/models/unsloth/Qwen3-8B-GGUF/a6adef130ffb23ddaf1a62fec9dced968c9bc482/Qwen3-8B-Q4_K_M.gguf
mmproj:
  description: The projector's file, or V(null) if there is none.
  returned: success
  type: str
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..module_utils._core import paths
from ..module_utils._core.jobs import POLL_ARGUMENTS
from ..module_utils._core.module import run_module
from ..module_utils._models.hub import Hub
from ..module_utils._operate.single_model import SingleModel

ARGUMENTS = {
    "name": {"type": "raw", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "mmproj": {"type": "bool", "default": True},
    "models_dir": {"type": "path", "default": str(paths.MODELS)},
    "hf_endpoint": {"type": "str", "default": "https://huggingface.co"},
    "hf_token": {"type": "str", "no_log": True},
    **POLL_ARGUMENTS,
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    hub = replace(Hub.of(params), report=None if check_mode else lambda __: None)
    model = SingleModel(params["name"], Path(params["models_dir"]).absolute(), hub, check_mode)
    if params["state"] == "absent":
        return model.remove()
    return model.fetch(params["mmproj"], params["poll_seconds"], params["joined"])


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
