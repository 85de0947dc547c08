"""Set up a worker for each card that a head of this run borrows, and tell that head of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from ..module_utils._core import paths
from ..module_utils._gpu.selection import label
from ..module_utils._instances.loans import CPU, Loan
from ..module_utils._model.facts import Card
from ..module_utils._model.remote import Lender, RemoteCard
from ..module_utils._remote.lending import WorkerOrder
from ..plugin_utils._lending import LendingAction
from ..plugin_utils._loans import BORROWERS, OFFERS, Borrower
from ..plugin_utils._servers import host_arguments, note_pending


class ActionModule(LendingAction):
    def act(self) -> Mapping[str, object]:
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
            "unit": self.args["files"].get(str(paths.SERVER_UNIT)),
            "drain_timeout": self.drain_seconds(),
        }
        result = self.call_module(
            "gpufleet.lab._llama_lend", {**call, **self.worker_settings(), **host_arguments(self.args["gpu"])}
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
