"""The steps of the llama_server role for remote cards: the tunnel, and the workers that a host runs for others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from ..module_utils._core import paths
from ..module_utils._core.errors import FleetError
from ..module_utils._core.wanted_files import checksums
from ..module_utils._gpu.selection import label
from ..module_utils._instances.loans import CPU, Loan
from ..module_utils._model.change import as_dicts
from ..module_utils._model.facts import Card
from ..module_utils._model.outcome import HostOutcome
from ..module_utils._model.remote import Lender, RemoteCard
from ..module_utils._remote.lending import WorkerOrder
from ..plugin_utils._run.actions import StepAction
from ..plugin_utils._run.outcomes import outcomes
from ..plugin_utils._run.stores import BORROWERS, HELD, OFFERS
from ..plugin_utils._subjects.lending import LendingAction
from ..plugin_utils._subjects.loans import Borrower
from ..plugin_utils._subjects.programs import server_files
from ..plugin_utils._subjects.servers import host_arguments, note_pending


class ActionModule(StepAction, LendingAction):
    ARGUMENTS = {
        "inventory": {"type": "dict"},  # the role's variables, less their prefix
        "ends": {"type": "list", "elements": "str", "choices": ["head", "worker"]},
        "binary": {"type": "str"},
        "units": {"type": "dict"},  # their texts, by path
        "present": {"type": "bool"},
        "drain_timeout": {"type": "int"},
    }
    STEPS = {
        "tunnel": ("inventory", "ends", "units"),
        "lend": ("inventory", "binary", "units"),
        "unlend": ("present", "drain_timeout"),
    }

    def step_tunnel(self) -> Mapping[str, object]:
        """Give the host its programs and keys for the tunnel, and tell the lenders what its heads need."""
        files = server_files(self.args["units"])
        result = self.call_module("gpufleet.lab._llama_tunnel", {"ends": self.args["ends"], "files": checksums(files)})
        if result["outdated_files"] and not self._task.check_mode:
            self.call_module("gpufleet.lab._files", {"files": files})
        heads = [server for server in self.read_inventory(driver_to_come=True).servers if server.lenders]
        environments = {server.name: server.environment for server in heads}
        BORROWERS.publish(self.host, Borrower(result.pop("authority"), environments, result.pop("variants_in_use")))
        if self.planner:
            tools = self.planner.packages(result["lacks"]["programs"], "the tunnel for remote cards needs that")
            result["changes"] = as_dicts(tools) + result["changes"]
        return {**result, "is_blocked": any(result["lacks"].values()) and not self._task.check_mode}

    def step_lend(self) -> Mapping[str, object]:
        """Set up a worker for each card that a head of this run borrows, and tell that head of it."""
        driver_to_come = note_pending(self.variables) or self._task.check_mode
        if (lent := self.lent(driver_to_come)) is None:
            delay = f"the cards of {self.host} wait for their driver"
            waiting = {
                (one.head, one.instance): Lender(self.host, one.selection, delay=delay)
                for one in self.settings(True).loans
            }
            OFFERS.publish(self.host, waiting)
            return {}
        borrowers, own = BORROWERS.read(), self.read_inventory(driver_to_come).servers
        asked = [
            (loan, cards)
            for loan, cards in lent
            if loan.head in borrowers and loan.instance in borrowers[loan.head].environments
        ]
        orders = [order for loan, cards in asked for order in self._orders(loan, cards, borrowers[loan.head])]
        call = {
            "host": self.host,
            "orders": [asdict(order) for order in orders],
            "own_cards": {server.name: server.cards for server in own if not server.is_auto},
            "reserved_ports": [port for one in own for port in (one.endpoint.port, one.endpoint.status_port)],
            "unit": self.args["units"].get(str(paths.SERVER_UNIT)),
            "drain_timeout": self.drain_seconds(),
        }
        result = self.call_module(
            "gpufleet.lab._llama_lend", {**call, **self.worker_settings(), **host_arguments(self.gpu)}
        )
        made, held, offers = result.pop("offers"), result.pop("held"), {}
        for loan, __ in asked:
            names = [order.name for order in orders if (order.head, order.instance) == (loan.head, loan.instance)]
            delay = f"the cooling governor of {self.host} holds a worker" if set(names) & set(held) else ""
            cards = [RemoteCard(**made[name]) for name in names]
            offers[loan.head, loan.instance] = Lender(self.host, loan.selection, True, cards, delay)
        OFFERS.publish(self.host, offers)
        left = sorted({f"'{loan.instance}' on {loan.head}" for loan, cards in lent if (loan, cards) not in asked})
        notes = [
            f"The workers for {head} are left as they are, since that host has failed or is not in this run."
            for head in left
        ]
        notes += result.pop("notes")
        return {**result, "notes": notes, "warnings": notes}

    def _orders(self, loan: Loan, cards: Sequence[Card], borrower: Borrower) -> Iterator[WorkerOrder]:
        address, listen = self.place_for(loan.head)
        lent: Sequence[Card | None] = cards
        for card in lent or [None]:
            uuids = [str(card["uuid"])] if card else []
            yield WorkerOrder(
                name=loan.worker_name("".join(uuids) or CPU),
                head=loan.head,
                instance=loan.instance,
                label=label(card) if card else "the CPU",
                cards=uuids,
                memory_mib=card["memory_mib"] if card else None,
                address=address,
                listen=listen,
                authority=borrower.authority,
                binary=self.named_binary(loan.build) if loan.build else self.args["binary"],
                environment=borrower.environments[loan.instance],
                variants_in_use=borrower.variants_in_use,
            )

    def step_unlend(self) -> Mapping[str, object]:
        """Remove the workers that are no longer wanted, once their heads can do without them."""
        call = {"drain_timeout": self.args["drain_timeout"], **host_arguments(self.gpu)}
        found, remove, warnings = self.call_module("gpufleet.lab._llama_unlend", call), {}, []
        for name, owner in found["workers"].items():
            head, instance = owner or ("", "")
            if not self.args["present"]:
                self._refuse_to_split(head, instance, name in found["in_use"])
                remove[name] = "llama_server_state is absent"
            elif self._is_wanted(name, head, instance):
                continue
            elif self._may_still_use(head) or instance in HELD.read().get(head, ()):
                warnings.append(f"A worker that '{instance}' no longer wants stays until a run has changed {head} too.")
            else:
                remove[name] = "its card is no longer lent" if owner else "its record is damaged"
        result = (
            self.call_module("gpufleet.lab._llama_unlend", {**call, "remove": remove}) if remove else {"changes": []}
        )
        return {**result, "warnings": [*result.get("warnings", []), *warnings]}

    def _is_lent(self, head: str, instance: str) -> bool:
        return any(
            (one.head, one.instance, one.lender, one.enabled) == (head, instance, self.host, True) for one in self.loans
        )

    def _is_wanted(self, name: str, head: str, instance: str) -> bool:
        offer = OFFERS.read().get(self.host, {}).get((head, instance))
        if offer and not offer.delay:
            return name in [card.name for card in offer.cards]
        return self._is_lent(head, instance)

    def _may_still_use(self, head: str) -> bool:
        """Say whether a head may be unchanged. One in the run that is untouched is about to remove its instances."""
        unchanged = outcomes(self.variables)[head] in (HostOutcome.PENDING, HostOutcome.FAILED)
        return head in self.variables["groups"]["all"] and (
            unchanged or head not in self.variables["ansible_play_batch"]
        )

    def _refuse_to_split(self, head: str, instance: str, in_use: bool) -> None:
        """Stop at a worker whose head is left out. One in use counts as lent, since -e makes both look absent."""
        left_out = head in self.variables["groups"]["all"] and head not in self.variables["ansible_play_hosts_all"]
        if left_out and (in_use or self._is_lent(head, instance)):
            raise FleetError(
                f"'{instance}' on {head} runs on cards of {self.host}, and {head} is not in this run. Nothing was "
                "removed. Take it in, or change its remote_cards and run `make up` first."
            )
