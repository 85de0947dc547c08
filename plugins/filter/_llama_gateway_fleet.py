"""The few variables of each host that the gateway needs.

Nothing else is templated: an instance's model or cards may hang on facts, which a host outside --limit has not got.
"""

from __future__ import annotations

DOCUMENTATION = r"""
name: _llama_gateway_fleet
short_description: Private. Collect the instances that a gateway serves
extends_documentation_fragment: gpufleet.lab._common.private
"""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError
from jinja2 import Undefined, UndefinedError

from ..module_utils._core.errors import FleetError
from ..module_utils._gateway.replicas import HostEntry, chosen_hosts
from ..module_utils._instances.endpoints import KEYS, OPTIONS
from ..module_utils._llama.flags import flag_name

# hostvars lacks a role's defaults.
DEFAULT_GOVERNOR = "127.0.0.1:9835"


def trimmed(instance: object) -> object:
    if not isinstance(instance, Mapping):
        return instance
    options = instance.get("options")
    if isinstance(options, Mapping):
        options = {key: options[key] for key in options if flag_name(key) in OPTIONS}
    kept = {**{key: instance[key] for key in KEYS if key in instance}, "options": options}
    if isinstance(models := instance.get("models"), Mapping):
        kept["models"] = {key: trimmed(models[key]) if isinstance(models[key], Mapping) else {} for key in models}
    return kept


def host_entry(host: str, variables: Mapping[str, object], is_rolled_back: bool = False) -> HostEntry:
    def value(name: str) -> object:
        # `get` would give Jinja's undefined for a missing name.
        found = variables[name] if name in variables else None  # noqa: SIM401
        # hostvars puts off a template's failure until the value is used, so use it while the host is known.
        return str(found) if isinstance(found, Undefined) else found

    instances = {} if value("llama_server_state") == "absent" else value("llama_server_instances")
    # A rollback may have brought back instances that the inventory no longer has.
    if not instances and not is_rolled_back:
        return {"instances": None if instances is None else {}, "api_key": None, "address": host, "governor": None}
    if isinstance(instances, Mapping):
        instances = {name: trimmed(instances[name]) for name in instances}
    address = value("llama_gateway_replica_address") or value("ansible_host") or host
    governor = value("gpu_cooling_metrics") if "gpu_cooling_metrics" in variables else DEFAULT_GOVERNOR
    return {"instances": instances, "api_key": value("llama_server_api_key"), "address": address, "governor": governor}


def fleet(
    hostvars: Mapping[str, Any],
    hosts: object,
    groups: Mapping[str, Sequence[str]],
    own: Mapping[str, Any],
    rolled_back: Sequence[str] = (),
) -> dict[str, HostEntry]:
    """`own` holds the gateway host's variables as the play sees them, since hostvars lacks a play's own."""
    try:
        chosen = chosen_hosts(hosts, groups)
    except FleetError as error:
        raise AnsibleFilterError(str(error)) from None
    entries = {}
    for host in chosen:
        try:
            variables = ChainMap(dict(own), hostvars[host]) if host == own["inventory_hostname"] else hostvars[host]
            entries[host] = host_entry(host, variables, host in rolled_back)
        except UndefinedError as error:
            raise AnsibleFilterError(
                f"The gateway cannot work out llama_server_instances, their key or their address on {host}: {error}. "
                f"It reads them for hosts outside the run too, so give {', '.join(KEYS)} values that need no facts, "
                f"or leave {host} out of llama_gateway_hosts."
            ) from None
    return entries


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_llama_gateway_fleet": fleet}
