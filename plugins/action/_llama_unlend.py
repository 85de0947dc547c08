"""Remove the workers that are no longer wanted, once their heads can do without them."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core.errors import FleetError
from ..module_utils._model.outcome import HostOutcome
from ..plugin_utils._loans import HELD, OFFERS
from ..plugin_utils._run import outcomes
from ..plugin_utils._servers import ServersAction, host_arguments


class ActionModule(ServersAction):
    def act(self) -> Mapping[str, object]:
        call = {"drain_timeout": self.args["drain_timeout"], **host_arguments(self.args["gpu"])}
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
        """A host of the run that is untouched has llama_server_state: absent, and its turn is still to come."""
        unchanged = outcomes(self.variables)[head] in (HostOutcome.PENDING, HostOutcome.FAILED)
        return head in self.variables["groups"]["all"] and (
            unchanged or head not in self.variables["ansible_play_batch"]
        )

    def _refuse_to_split(self, head: str, instance: str, in_use: bool) -> None:
        """An extra variable makes the head's state look absent too, so a worker that is in use counts as lent."""
        left_out = head in self.variables["groups"]["all"] and head not in self.variables["ansible_play_hosts_all"]
        if left_out and (in_use or self._is_lent(head, instance)):
            raise FleetError(
                f"'{instance}' on {head} runs on cards of {self.host}, and {head} is not in this run. Nothing was "
                "removed. Take it in, or change its remote_cards and run site.yml first."
            )
