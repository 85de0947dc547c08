# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: free_port
short_description: Choose a port for an instance on the controller itself
version_added: 0.3.0
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Gives the port that the instance has while it runs or is paused. Otherwise it gives the first of 8080, 8180, 8280
    and so on to 9980 that is free on loopback, and whose status port is too. It passes over the other instances'
    ports.
  - It looks at the controller, so it suits only a host with the local connection. Use it for one instance there,
    which is no shelf.
options:
  _terms:
    description: The instance's name.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
llama_server_instances:
  chat:
    model: /srv/models/chat.gguf
    port: "{{ lookup('gpufleet.lab.free_port', 'chat') }}"
"""

RETURN = r"""
_raw:
  description: The port.
  type: list
  elements: int
"""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import whole_number
from ..module_utils._instances.endpoints import VARIABLE
from ..plugin_utils._subjects.local_port import port_for


def _ports_of_others(instances: object, name: str) -> list[int | None]:
    """Return the ports that the inventory gives the other instances, which may not be running now."""
    others = [instances[key] for key in instances if key != name] if isinstance(instances, Mapping) else []
    # `get` would give Jinja's undefined for a missing key.
    return [whole_number(one["port"]) if "port" in one else 8080 for one in others if isinstance(one, Mapping)]


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: object) -> list[int]:
        instances = (variables or {}).get(VARIABLE)
        try:
            for name in terms:
                # Under another name the instance would not be recognised, and would move at every run.
                if isinstance(instances, Mapping) and name not in instances:
                    raise FleetError(f"{VARIABLE} has no '{name}'. Give free_port the name of its instance.")
            return [port_for(name, promised=_ports_of_others(instances, name)) for name in terms]
        except FleetError as error:
            raise AnsibleLookupError(str(error)) from None
