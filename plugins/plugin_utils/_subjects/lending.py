"""What the actions around a host's workers share."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...module_utils._core.errors import FleetError
from ...module_utils._core.inputs import as_bool, as_int, as_line
from ...module_utils._core.network import ip_address, is_loopback
from ...module_utils._instances.loan_cards import read_lent
from ...module_utils._instances.loans import Loan
from ...module_utils._model.facts import Card
from ...module_utils._remote.lending import PORTS
from .loans import value_of
from .servers import ServersAction


class LendingAction(ServersAction):
    def lent(self, driver_to_come: bool) -> Sequence[tuple[Loan, Sequence[Card]]] | None:
        """Return each loan with its cards, or None while they wait for their driver."""
        return read_lent(self.gpu, self.settings(driver_to_come))

    def check_loans(self, driver_to_come: bool) -> bool:
        """Check what this host lends, and say whether it lends any card."""
        if not (loans := self.settings(driver_to_come).loans):
            return False
        self.lent(driver_to_come)
        self.worker_settings()
        for loan in loans:
            self.place_for(loan.head)
        return True

    def worker_settings(self) -> dict[str, int | None]:
        cache = self.inventory["worker_cache_gib"]
        is_auto = str(cache).strip().lower() == "auto"
        local_users = self.inventory["worker_allow_local_users"]
        return {
            "allows_local_users": as_bool(local_users, "llama_server_worker_allow_local_users"),
            "first_port": as_int(self.inventory["worker_port"], "llama_server_worker_port", 1024, 65536 - PORTS),
            "cache_gib": None
            if is_auto
            else as_int(cache, "llama_server_worker_cache_gib, unless it is auto,", 0, 65536),
        }

    def place_for(self, head: str) -> tuple[str, str]:
        """Return the address at which a head's host finds this one, and the address to listen on."""
        if head == self.host:
            return "127.0.0.1", "127.0.0.1"
        others = (
            value_of(self.variables["hostvars"], self.host, name)
            for name in ("llama_gateway_replica_address", "ansible_host")
        )
        given = self.inventory["worker_address"] or next(filter(None, others), self.host)
        address = as_line(given, "llama_server_worker_address").strip("[]")
        if not (ip_address(address) or re.fullmatch(r"\w[\w.-]*", address, re.ASCII)):
            raise FleetError(f"llama_server_worker_address must be a host's name or an IP address, not '{address}'.")
        if is_loopback(address) or address in ("0.0.0.0", "::"):
            raise FleetError(
                f"llama_server_worker_address: {head} cannot find {self.host} at {address}. "
                "Give its address in your network."
            )
        return address, "::" if ":" in address else "0.0.0.0"
