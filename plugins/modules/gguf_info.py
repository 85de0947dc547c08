#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gguf_info
short_description: Read a GGUF model's header
version_added: 0.3.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Reads no weights, so it is quick for a model of any size. It needs no llama.cpp.
  - Fails for a file that is missing, truncated or no GGUF file, and so also tells whether a copy is whole.
extends_documentation_fragment: [gpufleet.lab._common]
options:
  path:
    description: The model's file on the host. For a model in several files, give any one of them.
    type: path
    required: true
seealso:
  - module: gpufleet.lab.llama_model
"""

EXAMPLES = r"""
- name: Read a model
  gpufleet.lab.gguf_info:
    path: /srv/models/Qwen3-8B-Q4_K_M.gguf
  register: model

- name: Show its longest context
  ansible.builtin.debug:
    msg: "{{ model.name }} takes {{ model.context_length }} tokens"
"""

RETURN = r"""
architecture:
  description: llama.cpp's name for the kind of model. That of a projector is V(clip).
  returned: success
  type: str
  sample: qwen3moe
name:
  description: The name that the header gives the model. This and the four numbers below are V(null) if it has none.
  returned: success
  type: str
context_length:
  description: The longest context that it was trained for, in tokens.
  returned: success
  type: int
  sample: 40960
block_count:
  description: The number of its layers.
  returned: success
  type: int
embedding_length:
  description: Its width, which is also the length of the vectors of an embedding model.
  returned: success
  type: int
expert_count:
  description: The number of experts in each layer of a mixture of experts.
  returned: success
  type: int
size:
  description: The bytes of all its files together.
  returned: success
  type: int
files:
  description: Its files, in order.
  returned: success
  type: list
  elements: str
metadata:
  description: The header's texts of up to 255 bytes, and its unsigned 32-bit numbers, under their own keys.
  returned: success
  type: dict
  sample: {general.architecture: qwen3moe, qwen3moe.expert_used_count: 8}
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._models.gguf import read_header, require_whole
from ..module_utils._models.spec import parts_of

ARGUMENTS = {"path": {"type": "path", "required": True}}
_NUMBERS = ("context_length", "block_count", "embedding_length", "expert_count")


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    files = [Path(part) for part in parts_of(params["path"])]
    for file in files:
        require_whole(file)
    header = read_header(files[0])
    return {
        "architecture": header.architecture,
        "name": header.fields.get("general.name") or None,
        **{name: header.number(name) or None for name in _NUMBERS},
        "size": sum(file.stat().st_size for file in files),
        "files": list(map(str, files)),
        "metadata": {key: value for key, value in header.fields.items() if value != ""},
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
