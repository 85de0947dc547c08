"""The steps of adding a model. The inventory is written last, once the model has answered."""

from __future__ import annotations

import contextlib
import re
import textwrap
from collections.abc import Iterator, Mapping

from ansible.errors import AnsibleError
from jinja2 import UndefinedError

from ..module_utils._core.errors import FleetError
from ..module_utils._core.files import fingerprint
from ..module_utils._core.inputs import as_mapping
from ..module_utils._instances.endpoints import VARIABLE, api_keys, enabled_instances
from ..module_utils._instances.entries import given_keys
from ..module_utils._instances.inventory import usable_cards
from ..module_utils._llama.client import QUESTION
from ..plugin_utils._adding.addition import HostRoom, NewEntry, choose
from ..plugin_utils._adding.inventory_file import InventoryFile
from ..plugin_utils._adding.request import AddRequest, Listed, listed_on
from ..plugin_utils._adding.shelves import read_shelves
from ..plugin_utils._inventory.editing import as_yaml, nested
from ..plugin_utils._inventory.typed import as_typed
from ..plugin_utils._reports.summary import Section
from ..plugin_utils._run.actions import StepAction, say, say_last
from ..plugin_utils._run.stores import ADDITION, ROOMS
from ..plugin_utils._subjects.loans import value_of
from ..plugin_utils._subjects.servers import ServersAction, host_arguments


class ActionModule(StepAction, ServersAction):
    ARGUMENTS = {
        "request": {"type": "dict"},  # the model, its name, and the hosts that it may go to
        "gateways": {"type": "list"},
        "inventory": {"type": "dict"},
        "binary": {"type": "str"},
        "units": {"type": "dict"},
        "failure": {"type": "raw"},
    }
    STEPS = {
        "check": ("request",),
        "survey": ("request", "gateways", "inventory", "binary", "units"),
        "pass_over": ("failure",),
        "choose": ("request",),
        "ask": (),
        "stop": ("failure",),
        "write": (),
        "give_up": ("failure",),
        "clear_up": ("inventory",),
    }

    def step_check(self) -> Mapping[str, object]:
        """Check the request against the inventory, before any host is asked."""
        if not self.args["request"]["hosts"]:
            raise FleetError(f"gpufleet_add_host: name one of {', '.join(self.variables['ansible_play_hosts_all'])}.")
        return {"is_new": not self._request()[1]}

    def step_survey(self) -> Mapping[str, object]:
        """Note where on this host the model would fit."""
        instances = self.inventory["instances"]
        if self.inventory["state"] == "absent" or (instances is None and self.gpu["services"]["instances"]):
            raise FleetError("the inventory gives it no instances.")
        settings = self.settings(driver_to_come=False)
        cards = usable_cards(self.gpu, settings) or []
        shelves = read_shelves(instances, cards, settings, bool(set(self.args["gateways"]) - {self.host}))
        call = {"model": self._request()[0].model, "binary": self.args["binary"], "folder": self.models_dir}
        call |= {"cards": cards, "shelves": shelves.cards, "ports": shelves.ports, **self.hub_arguments}
        found = self.call_module("gpufleet.lab._add_survey", call)
        self._refuse_waiting_edits(found["written"])
        new_shelf = {**shelves.new, "port": found["port"]}
        ROOMS.publish(self.host, HostRoom(found["choices"], shelves.contexts, new_shelf, found["earlier"]))
        return {}

    def _refuse_waiting_edits(self, stored: Mapping[str, str]) -> None:
        """Refuse a host that differs from the inventory, since a failure could not leave it as it was."""
        given = enabled_instances(self.inventory["instances"])
        keys = api_keys(given, self.inventory["api_key"])
        own = {name: given_keys(name, {**value, "api_key": None}) for name, value in as_mapping(given, "").items()}
        if stored == {name: fingerprint([value, keys.get(name)]) for name, value in own.items()}:
            return
        # The words may differ where the settings do not.
        call = {"models_dir": self.models_dir, "plans": True, **self.hub_arguments}
        if (found := self.call("_llama_inspect", self.read_inventory(), **call)).get("failed"):
            raise FleetError(found["msg"])
        if changes := ", ".join(f"{change['action']} {change['subject']}" for change in found["changes"]):
            raise FleetError(f"the inventory has changes that wait ({changes}). Run `make up` first.")

    def step_pass_over(self) -> Mapping[str, object]:
        ROOMS.publish(self.host, str(self.args["failure"]))
        return {}

    def step_choose(self) -> Mapping[str, object]:
        """Choose the place, and show the edit. Return the host, and what to merge into its instances."""
        (request, listed), rooms = self._request(), ROOMS.read()
        if listed and listed.host in rooms:
            raise FleetError(f"gpufleet_add: {listed} is that model, but {rooms[listed.host]}")
        if listed:
            say(f"{request.model} is in the inventory already, as {listed}.")
            ADDITION.publish("", NewEntry(listed.host, listed.instance, listed.key, listed.model))
            return {"host": listed.host, "instances": {}}
        addition = choose(request, {host: rooms[host] for host in self.args["request"]["hosts"] if host in rooms})
        edit = nested(addition.path, addition.value)
        lines = textwrap.indent(as_yaml({VARIABLE: edit}), "  ")
        say("\n  ".join(addition.reasons))
        try:
            file = InventoryFile.of(addition.host, self.variables["hostvars"])
            file.edited(addition.path, addition.value)
        except FleetError as error:
            advice = f"Add this to the instances of {addition.host} yourself, and run `make up`:"
            raise FleetError(f"Nothing was changed, since {error}.\n{advice}\n{lines}") from None
        copy = f", with a copy of the instances in {file.copied_from}" if file.copied_from else ""
        say(f"This goes into {file.path}{copy}:\n{lines}")
        ADDITION.publish("", addition)
        return {"host": addition.host, "instances": edit}

    def step_ask(self) -> Mapping[str, object]:
        # An instance with one model has just been asked.
        if self._task.check_mode or not (addition := ADDITION.read()[""]).key:
            return {}
        call = {"instance": addition.shelf, "key": addition.key, **host_arguments(self.gpu)}
        reply = self.call_module("gpufleet.lab._add_ask", call)["reply"]
        speed = f", at {speed:.0f} tokens a second" if (speed := reply["tokens_per_second"]) else ""
        addition.answer = f'{addition.key} answers "{QUESTION}"{speed}:\n  {reply["text"]}'
        ADDITION.publish("", addition)
        return {}

    def step_stop(self) -> Mapping[str, object]:
        """Note a failure, after which the model is taken off again."""
        # What follows the log's name says what stays served, and is about to be untrue.
        cause = re.sub(r"(?s)(\nMore: [^\n]*).*", r"\1", str(self.args["failure"]))
        with ADDITION.edit() as values:
            values[""].failure = values[""].failure or cause
        return {}

    def step_write(self) -> Mapping[str, object]:
        addition = ADDITION.read()[""]
        if addition.failure:
            raise FleetError(addition.failure)
        said = say_last(Section.ADVICE, addition.answer)
        if not addition.path:
            return said
        # Anew, since the file may have been edited during a long download.
        file = InventoryFile.of(self.host, self.variables["hostvars"])
        file.write(file.edited(addition.path, addition.value))
        change = {"action": "configure", "subject": str(file.path), "reason": f"it has {addition.key} now"}
        return {"changed": True, "changes": [change], **said}

    def step_give_up(self) -> Mapping[str, object]:
        addition = ADDITION.read()[""]
        faults = dict.fromkeys([addition.failure, str(self.args["failure"])])
        heading = f"{addition.key} was not added. The host fails without it too, so mend that and run `make up`."
        raise FleetError("\n".join([heading, *faults]))

    def step_clear_up(self) -> Mapping[str, object]:
        """Remove the failed model's download, and fail with the cause."""
        addition, room = ADDITION.read()[""], ROOMS.read().get(self.host)
        if self._task.check_mode or not isinstance(room, HostRoom):
            raise FleetError(addition.failure)
        call = {"model": addition.model, "folder": self.models_dir, "earlier": room.earlier}
        self.call_module("gpufleet.lab._add_clear_up", call)
        raise FleetError(
            f"{addition.key} was not added. The inventory and the host are as they were.\n{addition.failure}"
        )

    def _request(self) -> tuple[AddRequest, Listed | None]:
        """Return the request, and the entry that fulfils it already."""
        request = AddRequest.read(*(as_typed(self.args["request"][key]) for key in ("model", "name")))
        same = request.found_in([*self._listed()])
        if here := [one for one in same if one.host in self.args["request"]["hosts"]]:
            if not (enabled := [one for one in here if one.is_enabled]):
                raise FleetError(
                    f"gpufleet_add: {here[0]} is that model. Remove its `enabled: false`, and run `make up`."
                )
            return request, enabled[0]
        # Replicas have to serve the same file.
        return (AddRequest(same[0].model, request.name, request.is_named) if same else request), None

    def _listed(self) -> Iterator[Listed]:
        for host in self.variables["groups"]["all"]:
            # A host's own run reports its mistakes, and its instances may need facts.
            with contextlib.suppress(AnsibleError, UndefinedError, FleetError):
                yield from listed_on(host, value_of(self.variables["hostvars"], host, VARIABLE))
