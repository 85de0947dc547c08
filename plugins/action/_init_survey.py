"""Note what a new inventory has to say of this host."""

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._inventory.new_inventory import NewHost
from ..plugin_utils._reports.access import Access
from ..plugin_utils._run.actions import FleetAction
from ..plugin_utils._run.stores import NEW_HOSTS

_SSH_VARIABLES = {
    "ansible_host": "host",
    "ansible_user": "remote_user",
    "ansible_port": "port",
    "ansible_ssh_private_key_file": "private_key_file",
    "ansible_ssh_common_args": "ssh_common_args",
}


class ActionModule(FleetAction):
    ARGUMENTS = {"gpu": {"type": "dict", "required": True}}

    def act(self) -> Mapping[str, object]:
        found, transport = self.call_module("gpufleet.lab._init_survey", {}), self._connection.transport
        connection = {"ansible_connection": transport}
        if transport == "ssh":
            given = {variable: self._connection.get_option(name) for variable, name in _SSH_VARIABLES.items()}
            connection = {variable: value for variable, value in given.items() if value}
        address = Access.of(self._connection, self.variables).address
        ports = found["port"], found["gateway_port"]
        NEW_HOSTS.publish(
            self.host, NewHost(self.host, found["hostname"], address, connection, self.args["gpu"], *ports)
        )
        return {}
