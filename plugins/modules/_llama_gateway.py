#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_gateway
short_description: Private. Configure, reload, prove or remove the gateway's HAProxy
extends_documentation_fragment: gpufleet.lab._common.private
options:
  settings: {type: dict, description: The role's variables.}
  reason: {type: str, description: Why the gateway is to be removed. Without one it is only looked at.}
  replicas: {type: list, elements: dict, default: [], description: The instances to send requests to.}
  replica_keys: {type: dict, default: {}, description: The instances' keys.}
  client_digests: {type: list, elements: str, default: [], description: Digests of the clients' keys.}
  outcomes: {type: dict, default: {}, description: How the run went on each host.}
  identities: {type: dict, default: {}, description: Which model each host has reported for each name.}
  governors: {type: dict, default: {}, description: Where each host's governor serves its metrics.}
  scripts: {type: dict, default: {}, description: The text of each script that the gateway runs.}
  paths: {type: dict, required: true, description: The gateway's folders.}
  user: {type: str, required: true, description: The user that HAProxy runs as.}
"""

EXAMPLES = r"""
[]
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.module import run_module
from ..module_utils._gateway.ensure import check_unmentioned, ensure_gateway, remove_gateway
from ..module_utils._gateway.layout import GatewayLayout
from ..module_utils._gateway.plan import Plan
from ..module_utils._gateway.replicas import Replica
from ..module_utils._gateway.settings import GatewaySettings
from ..module_utils._model.outcome import HostOutcome

ARGUMENTS = {
    "settings": {"type": "dict"},  # left out, the gateway is removed
    "reason": {"type": "str"},
    "replicas": {"type": "list", "elements": "dict", "default": []},
    "replica_keys": {"type": "dict", "default": {}, "no_log": True},
    "client_digests": {"type": "list", "elements": "str", "default": [], "no_log": True},
    "outcomes": {"type": "dict", "default": {}},  # of each host that it serves
    "identities": {"type": "dict", "default": {}},
    "governors": {"type": "dict", "default": {}},
    "scripts": {"type": "dict", "default": {}},
    "paths": {"type": "dict", "required": True},
    "user": {"type": "str", "required": True},
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    layout = GatewayLayout(user=params["user"], **{name: Path(path) for name, path in params["paths"].items()})
    if params["settings"] is None:
        if params["reason"] is None:
            return dict(check_unmentioned(layout))
        return dict(remove_gateway(layout, check_mode, params["reason"]))
    replicas = [Replica(**replica) for replica in params["replicas"]]
    settings = GatewaySettings(**params["settings"])
    plan = Plan(settings, replicas, params["replica_keys"], params["client_digests"], params["governors"])
    outcomes = {host: HostOutcome(word) for host, word in params["outcomes"].items()}
    return dict(ensure_gateway(plan, layout, params["scripts"], check_mode, outcomes, params["identities"]))


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
