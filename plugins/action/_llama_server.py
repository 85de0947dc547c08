"""The steps of the llama_server role for a host's own instances."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..module_utils._core import paths
from ..module_utils._core.errors import FleetError
from ..module_utils._core.wanted_files import checksums
from ..module_utils._instances.inventory import Wanted
from ..module_utils._model.change import Action, Change, as_dicts
from ..module_utils._model.footprint import footprint
from ..module_utils._model.model import ModelFile
from ..module_utils._model.outcome import HostOutcome
from ..module_utils._model.server import Server
from ..module_utils._models.spec import parts_of, uploads_of
from ..module_utils._serving.rollout import begin_turn
from ..plugin_utils._inventory.ignored_cards import warn_of_unmatched_cards
from ..plugin_utils._run.actions import StepAction
from ..plugin_utils._run.outcomes import name_of_run, note_outcome, one_host_at_a_time, runs_of_play
from ..plugin_utils._run.plans import PIP, Planner
from ..plugin_utils._subjects.lending import LendingAction
from ..plugin_utils._subjects.programs import server_files
from ..plugin_utils._subjects.servers import note_pending, outcome_of

_DEPLOYING = ("inventory", "binary", "units")


class ActionModule(StepAction, LendingAction):
    ARGUMENTS = {
        "inventory": {"type": "dict"},  # the role's variables, less their prefix
        "binary": {"type": "str"},
        "units": {"type": "dict"},  # their texts, by path
        "converter": {"type": "dict"},
        "models": {"type": "list"},
        "program": {"type": "str"},  # the binary, before it need exist
        "driver_to_come": {"type": "bool"},
        "is_due": {"type": "bool"},  # a change is known to come next, so the looks before it can be short
        "builds_go": {"type": "bool"},
        "drain_timeout": {"type": "int"},
    }
    STEPS = {
        "check": ("inventory", "program", "driver_to_come", "builds_go", "is_due"),
        "compare": (*_DEPLOYING, "converter", "is_due"),
        "install": ("units",),
        "fetch": ("inventory", "binary", "models", "converter"),
        "start": _DEPLOYING,
        "restart": _DEPLOYING,
        "remove": ("drain_timeout",),
    }

    def step_check(self) -> Mapping[str, object]:
        """Check the instances, their cards, ports and local models. That needs no build, and changes nothing."""
        driver_to_come = note_pending(self.variables) or self.args["driver_to_come"]
        wanted = self.read_inventory(driver_to_come)
        warn_of_unmatched_cards(self.variables, self.inventory["ignored_cards"])
        lends = self.check_loans(driver_to_come)
        runs_our_build = (lends or wanted.servers) and Path(self.args["program"]).is_relative_to(paths.BUILDS)
        if runs_our_build and self.args["builds_go"]:
            raise FleetError(
                "llama_cpp_state is absent, and the instances run the build that it would delete. "
                "Set llama_server_state: absent too, or give llama_server_binary a build of your own."
            )
        ends = {"ends": [*["head"] * any(server.lenders for server in wanted.servers), *["worker"] * lends]}
        services = self.gpu.get("services", {})
        # One that already runs as it is written has its ports and its files.
        is_new = any(services.get("running", {}).get(server.name) != _footprint(server) for server in wanted.servers)
        if self.args["is_due"] or not (is_new or (wanted.is_unset and services.get("instances"))):
            return ends
        result = self.call("_llama_inspect", wanted, models_dir=self.models_dir)
        return result if result.get("failed") else {**self.lacking(wanted, result), **ends}

    def step_compare(self) -> Mapping[str, object]:
        """Return the changes to the instances. If none is due, get an answer from each."""
        cards_wait = note_pending(self.variables)
        wanted = self.read_inventory(driver_to_come=cards_wait or bool(self.planner))
        # A server that runs on the old driver goes on working. Once stopped, it could not get its cards back.
        if cards_wait and wanted.servers and (wanted.waits_for_driver or self.planner):
            return {"due": False}
        files = checksums(server_files(self.args["units"])) if wanted.servers else {}
        call: dict[str, object] = {"models_dir": self.models_dir, "files": files, "is_due": self.args["is_due"]}
        if self.planner:
            call |= {"plans": True, "driver_to_come": wanted.waits_for_driver, **self.hub_arguments}
        result = self.call("_llama_inspect", wanted, **call)
        if result.get("failed"):
            note_outcome(self.variables, outcome_of(result))
            if not result.get("applied"):
                self.point_back()
            return result
        if self._task.check_mode or not result["due"]:
            note_outcome(self.variables, HostOutcome.CONVERGED)
        if self.planner:
            changes = as_dicts(self._before_the_instances(self.planner, wanted, result)) + result["changes"]
            return {**result, "due": False, "changes": changes + as_dicts(_delayed(wanted))}
        lacking = self.lacking(wanted, result)
        return {**(result if result["due"] else self.shown(result, wanted)), **lacking, "serves": bool(wanted.servers)}

    def _before_the_instances(self, planner: Planner, wanted: Wanted, found: Mapping[str, Any]) -> list[Change]:
        """Return what the role installs and copies first."""
        changes, missing = [], list(itertools.compress(wanted.model_files, found["model_is_missing"]))
        if wanted.servers and not self.gpu["tools"].get("python3"):
            changes += planner.packages(["python3"], "the instances' launcher needs it")
        if found["outdated_files"]:
            changes.append(
                Change(Action.CONFIGURE, "the instances' launcher and units", "they are missing or outdated")
            )
        if any(file.convert for file in missing):
            prefix = {**self.args["converter"], "channel": "", "library": ""}
            if self.call_module("gpufleet.lab._conda_prefix", prefix)["changed"]:
                changes += planner.packages(PIP, "pip fetches the conda installer")
                reason = "a model has to be converted; it is from conda-forge"
                changes.append(Change(Action.INSTALL, "the converter", reason))
        return changes + [_upload(file) for file in missing if uploads_of(file)]

    def step_install(self) -> Mapping[str, object]:
        """Write the launcher and the units."""
        result = self.call_module("gpufleet.lab._files", {"files": server_files(self.args["units"])})
        result.pop("invocation", None)
        return result

    def step_fetch(self) -> Mapping[str, object]:
        servers = self.arguments(self.read_inventory(driver_to_come=True))
        own = {"models": self.args["models"], "converter": self.args["converter"], "folder": self.models_dir}
        if not self.args["binary"]:
            servers["named_binaries"] = {}
        return self.follow({**servers, **self.hub_arguments, **own}, "gpufleet.lab._llama_models")

    def step_start(self) -> Mapping[str, object]:
        """Make the changes that stop no running server. All hosts may do so at once."""
        # A host that has the play to itself need not wait for a turn.
        if len(self.variables["ansible_play_hosts_all"]) == 1:
            return self.step_restart()
        return self._noted(self.deploy(self.read_inventory(), has_turn=False))

    def step_restart(self) -> Mapping[str, object]:
        """Take this host's turn in a rollout. A failure ends all later turns."""
        with one_host_at_a_time():
            wanted = self.read_inventory()
            with runs_of_play(self.variables) as runs:
                refusal = begin_turn(runs, self.host)
            if refusal:
                self.point_back()
                raise FleetError(refusal)
            return self._noted(self.deploy(wanted, has_turn=True))

    def step_remove(self) -> Mapping[str, object]:
        call = {"drain_timeout": self.args["drain_timeout"], "has_turn": True, "run": name_of_run()}
        result = self._noted(self.call("_llama_deploy", Wanted([], {}, waits_for_driver=False), **call))
        changes = [{**change, "reason": "llama_server_state is absent"} for change in result.get("changes", [])]
        return {**result, "changes": changes}

    def _noted(self, result: Mapping[str, Any]) -> Mapping[str, Any]:
        note_outcome(self.variables, outcome_of(result))
        return result


def _footprint(server: Server) -> str:
    files, endpoint = [part for file in server.files for part in parts_of(file.path)], server.endpoint
    return footprint(server.as_written, files, endpoint.address, [endpoint.port, endpoint.status_port])


def _upload(file: ModelFile) -> Change:
    size = sum(Path(source).stat().st_size for source, __ in uploads_of(file))
    return Change(Action.COPY, f"model {Path(file.path).name}", "it is on the controller, and not on the host", size)


def _delayed(wanted: Wanted) -> Sequence[Change]:
    return [
        Change(Action.START, f"instance {server.name}", f"it is compared once that is possible: {delay}", certain=False)
        for server in wanted.servers
        for delay in [lender.delay for lender in server.lenders if lender.delay][:1]
    ]
