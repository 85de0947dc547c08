#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kernel_cmdline
short_description: Set or remove kernel parameters, on whichever boot loader starts the host
version_added: 0.1.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Knows GRUB with its drop-ins, GRUB with BLS entries, systemd-boot, unified kernel images and Proxmox's boot tool.
  - Keeps every other word, and tries its edits on a copy first. A file that does not parse is refused with its line.
  - If the boot loader's configuration cannot be made anew, or lacks the change, the old files come back.
  - So do the old unified images, if a new one is cut short, would not find the system, or has lost its signature.
  - Where kernel-install would give later kernels the running one's line, C(/etc/kernel/cmdline) is created.
  - The settings of GRUB and dracut are shell code, and are run to learn their effect, also in check mode and under
    O(root).
extends_documentation_fragment: [gpufleet.lab._common]
options:
  parameters:
    description:
      - Names and values. An empty value gives the bare name, and a list repeats the parameter.
      - A value replaces every earlier one of that name. Quote values such as V("on"), which YAML reads as a boolean.
      - Parameters that locate the system, such as C(root), are refused.
    type: dict
    required: true
  state:
    description: V(absent) removes the names, whatever their values.
    type: str
    choices: [present, absent]
    default: present
  root:
    description: The system to change. For any other than the running one, the boot loader's tool runs in a chroot.
    type: path
    default: /
  regenerate:
    description: Run the boot loader's tool. If false, the next call that allows it does so.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Prepare for passing a card through
  gpufleet.lab.kernel_cmdline:
    parameters: {iommu: pt, intel_iommu: "on"}
  register: cmdline
"""

RETURN = r"""
reboot_required:
  description: The running kernel was booted otherwise. This stays true until the reboot.
  returned: success
  type: bool
mechanism:
  description: V(grub), V(bls), V(systemd-boot), V(uki) or V(proxmox).
  returned: success
  type: str
cmdline:
  description: The words that the settings now give, less those that the boot loader adds by itself.
  returned: success
  type: str
backup:
  description: The folder with copies of the files as they were.
  returned: when changed
  type: str
"""

from ..module_utils._boot.ensure import ensure_cmdline
from ..module_utils._core.module import run_module

ARGUMENTS = {
    "parameters": {"type": "dict", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "root": {"type": "path", "default": "/"},
    "regenerate": {"type": "bool", "default": True},
}


def main() -> None:
    run_module(ARGUMENTS, ensure_cmdline)


if __name__ == "__main__":
    main()
