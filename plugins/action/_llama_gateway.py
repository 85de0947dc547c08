"""Plan the gateway on the controller, and hand the plan to the module. Keys never enter a registered result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, cast

from ansible.utils.display import Display

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_words
from ..module_utils._gateway.plan import plan_gateway
from ..module_utils._gateway.replicas import HostEntry, after_rollback
from ..module_utils._model.outcome import HostOutcome
from ..plugin_utils._inventory.misplaced import check_indentation
from ..plugin_utils._inventory.spelling import check_spelling
from ..plugin_utils._inventory.typed import as_typed
from ..plugin_utils._reports.access import Access
from ..plugin_utils._reports.endpoints import gateway_lines, listener_of
from ..plugin_utils._reports.summary import Section
from ..plugin_utils._run.actions import FleetAction, say_last
from ..plugin_utils._run.outcomes import outcomes
from ..plugin_utils._run.stores import CURRENT_GATEWAYS, HELD, IDENTITIES, ROLLED_BACK
from ..plugin_utils._subjects.gateway_scripts import read_scripts


class ActionModule(FleetAction):
    ARGUMENTS = {"variables": {"type": "dict"}, "fleet": {"type": "dict"}, "host": {"type": "dict"}}

    def act(self) -> Mapping[str, object]:
        call = dict(self.args.get("host") or {})
        if "variables" not in self.args:
            return self.try_module(None, call)
        variables, fleet = (cast(Any, as_typed(self.args[name])) for name in ("variables", "fleet"))
        rolled_back = {host: served for host, served in ROLLED_BACK.read().items() if host in fleet}
        fleet |= {host: after_rollback(fleet[host], served) for host, served in rolled_back.items()}
        plan, warnings = plan_gateway(variables, fleet, self.host, is_rollback=bool(rolled_back))
        if not call:
            return {}
        for warning in warnings:
            Display().warning(warning)
        outcome = self._outcomes(fleet)
        # Any other host may still serve its earlier files.
        applied = {host for host in fleet if outcome[host].follows_inventory or host in rolled_back}
        identities = {host: theirs for host, theirs in IDENTITIES.read().items() if host in applied}
        words = {host: one.value for host, one in outcome.items()}
        call.update(asdict(plan), outcomes=words, identities=identities, scripts=read_scripts())
        if "gateway" not in (result := self.try_module(None, call)):
            return result
        CURRENT_GATEWAYS.publish(self.host, True)
        plan = replace(plan, settings=replace(plan.settings, port=result["gateway"]["port"]))
        access, keys = Access.of(self._connection, self.variables), as_words(variables["api_keys"])
        result["gateway"]["endpoint"] = access.url(listener_of(plan))
        lines = gateway_lines(self.host, plan, result["gateway"], keys, access)
        return {**result, **say_last(Section.GATEWAYS, "\n".join(lines))}

    def _outcomes(self, fleet: Mapping[str, HostEntry]) -> dict[str, HostOutcome]:
        known, held = outcomes(self.variables), HELD.read()
        # Where hosts do not wait for each other, the servers' tasks may not even have begun on one.
        ahead = not self.in_lockstep and known[self.host] is not HostOutcome.UNTOUCHED
        still_to_come = self.variables["ansible_play_batch"] if ahead else []

        def outcome(host: str) -> HostOutcome:
            # Some of its instances are as they were, so the gateway has to ask.
            if known[host].follows_inventory and held.get(host):
                return HostOutcome.UNTOUCHED
            if known[host] is not HostOutcome.UNTOUCHED:
                return known[host]
            doubtful = host in still_to_come or _is_misspelt(host, self.variables["hostvars"].raw_get(host))
            return HostOutcome.PENDING if doubtful or fleet[host]["instances"] is None else HostOutcome.UNTOUCHED

        return {host: outcome(host) for host in fleet}


def _is_misspelt(host: str, variables: Mapping[str, object]) -> bool:
    """No task has checked a host that the run leaves out, and a typo there would read as "no instances"."""
    try:
        check_spelling(variables)
        check_indentation(variables)
    except FleetError as error:
        Display().warning(f"{host}: {error}")
        return True
    return False
