"""Undo the last run's changes to this host's instances, in its turn, and say how to make that last."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

import yaml

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_mapping
from ..module_utils._instances.endpoints import VARIABLE, api_keys
from ..module_utils._model.outcome import HostOutcome
from ..module_utils._operate.rollback import ToStay
from ..module_utils._serving.rollout import begin_turn
from ..plugin_utils._inventory.typed import as_typed
from ..plugin_utils._reports.summary import Section
from ..plugin_utils._run.actions import AS_TYPED, say_last
from ..plugin_utils._run.outcomes import note_outcome, runs_of_play
from ..plugin_utils._run.stores import IDENTITIES, ROLLED_BACK
from ..plugin_utils._subjects.operating import OperatingAction
from ..plugin_utils._subjects.servers import outcome_of


class ActionModule(OperatingAction):
    ARGUMENTS = {"instances": AS_TYPED, "api_key": AS_TYPED, "drain_timeout": {"type": "int", "required": True}}

    def act(self) -> Mapping[str, object]:
        own, latest = self.fleet[self.host], max(overview["last_run"] for overview in self.fleet.values())
        if not latest:
            raise FleetError("There is nothing to go back to: no run has changed these instances since their first.")
        if own["last_run"] != latest:
            older = f"{self.host} was last changed earlier, at {own['last_run']}. To roll that back, name it alone."
            return say_last(Section.WAITS, older if own["can_roll_back"] else "")
        if not own["can_roll_back"]:
            return say_last(Section.WAITS, f"{self.host} is already as it was before {latest}.")
        instances = {**as_mapping(as_typed(self.args["instances"]), VARIABLE), "": {}}
        keys = api_keys(instances, self.args["api_key"])
        arguments = {**self.service_arguments(), "api_keys": keys, "cards": self.gpu["cards"]}
        with runs_of_play(self.variables) as runs:
            if refusal := begin_turn(runs, self.host):
                raise FleetError(refusal)
        result = self.try_module(None, arguments)
        note_outcome(self.variables, HostOutcome.ROLLED_BACK if "served" in result else outcome_of(result))
        if "served" in result:
            ROLLED_BACK.publish(self.host, result.pop("served"))
            IDENTITIES.publish(self.host, result.pop("identities"))
        if "to_stay" not in result:
            return result
        advice = "\n".join(_advice(self.host, result.pop("to_stay")))
        return {**result, **say_last(Section.ADVICE, advice)}


def _advice(host: str, stay: ToStay) -> Iterator[str]:
    yield f"The next run takes {host} forward again. To stay here, change its inventory, and then run `make up`:"
    settings = {name: value for name, value in stay["variables"].items() if value is not None}
    if instances := {name: entry for name, entry in stay["instances"].items() if entry}:
        settings["llama_server_instances"] = instances
        yield "  # Keep the other instances, and any api_key."
    if settings:
        # Through JSON, since YAML's writer knows none of Ansible's own types.
        text = yaml.safe_dump(json.loads(json.dumps(settings)), sort_keys=False)
        yield from (f"  {line}" for line in text.splitlines())
    gone = [name for name, value in stay["variables"].items() if value is None]
    gone += [f"llama_server_instances.{name}" for name, entry in stay["instances"].items() if not entry]
    yield from (f"  # Delete {name}." for name in gone)
    yield from (f"  # {remark}" for remark in stay["remarks"])
