# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: choose_split
short_description: Pick the measured setting that finishes a request soonest
version_added: 0.1.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - A request takes C(prompt_tokens / prefill + output_tokens / decode) seconds. Of equal results, the first wins.
  - A result with a speed of V(0) or V(null) is taken not to have run, and is passed over.
positional: prompt_tokens, output_tokens
options:
  _input:
    description: Results, each with C(split_mode), and C(prefill) and C(decode) in tokens a second.
    type: list
    elements: dict
    required: true
  prompt_tokens:
    description: The length of a typical prompt, such as V(20000) or V(20k).
    type: raw
    required: true
  output_tokens:
    description: The length of a typical reply.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Choose for long prompts, which gives layer
  ansible.builtin.debug:
    msg: "{{ (results | gpufleet.lab.choose_split(20000, 500)).split_mode }}"
  vars:
    results:
      - {split_mode: layer, prefill: 2098.89, decode: 23.95}
      - {split_mode: tensor, prefill: 489.16, decode: 37.34}
"""

RETURN = r"""
_value:
  description: The best result, with all of its keys.
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._core.errors import FleetError
from ..module_utils._tuning import choice


def choose_split(results: object, prompt_tokens: object, output_tokens: object) -> dict[str, Any]:
    try:
        return choice.choose_split(results, prompt_tokens, output_tokens)
    except FleetError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"choose_split": choose_split}
