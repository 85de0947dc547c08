"""Documentation that several modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode, and then changes nothing.
    support: full
"""

    # ansible-test wants a GitHub name for each author, or this mark.
    PRIVATE = r"""
author: The gpufleet.lab maintainers (!UNKNOWN)
description: Private to this collection's roles. It may change in any release.
options: {}
"""

    SERVERS = r"""
options:
  host: {type: str, required: true, description: The host's name in the inventory.}
  servers: {type: list, elements: dict, required: true, description: The servers that the inventory asks for.}
  api_keys: {type: dict, default: {}, description: Each server's key.}
  binary: {type: path, description: The llama-server program.}
  named_binaries: {type: dict, default: {}, description: The same of each named build.}
  disabled: {type: list, elements: str, default: [], description: The instances that are not to run.}
  is_unset: {type: bool, default: false, description: Whether the inventory says nothing of instances.}
  build_variables: {type: dict, default: {}, description: The variables that chose the builds.}
  unit: {type: str, description: The text of the systemd unit.}
  cards: {type: list, elements: dict, default: [], description: The cards from the facts.}
  systemd: {type: bool, required: true, description: Whether systemd runs the services.}
  python: {type: path, required: true, description: The interpreter for the launcher.}
"""

    SERVICES = r"""
options:
  systemd: {type: bool, required: true, description: Whether systemd runs the services.}
  python: {type: path, required: true, description: The interpreter for the launcher.}
  drain_timeout: {type: int, required: true, description: Seconds to wait for running requests.}
  timeouts: {type: dict, default: {}, description: The seconds that each instance may take to start.}
"""

    HUB = r"""
options:
  hf_endpoint: {type: str, required: true, description: The address of the hub.}
  hf_token: {type: str, description: The token for the hub.}
"""

    POLLING = r"""
options:
  poll_seconds:
    description: How often progress is shown while the detached job runs.
    type: int
    default: 30
  joined:
    description: Set by the action plugin while it follows the job. Leave it out.
    type: bool
    default: false
"""

    GATHERING = r"""
options:
  root:
    description: Prefix for C(/sys), C(/proc), C(/etc) and C(/boot). Toolchains are always the running system's.
    type: path
    default: /
  nvidia_smi:
    description: The program to ask. By default it is looked for on C(PATH), and where WSL2 and containers put it.
    type: path
  kernel_log:
    description: A file to read instead of this boot's journal.
    type: path
  expected_links:
    description:
      - The PCIe link that a card should have, by its UUID, PCI address or name, as C(generation) and C(width).
      - A card that meets it is not reported as narrow or slow.
    type: dict
    default: {}
  toolkit_paths:
    description: Toolkit roots to look at, besides C(/usr/local/cuda*), C(/opt/cuda*), E(CUDA_HOME) and C(PATH).
    type: list
    elements: path
    default: []
  timeout:
    description: Seconds to wait for each program.
    type: float
    default: 20
"""
