"""What the actions around llama-server instances share. The inventory is read here, where JMESPath is."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from ...module_utils._build.store import Store
from ...module_utils._core import paths
from ...module_utils._core.errors import FleetError, all_errors
from ...module_utils._core.files import fingerprint
from ...module_utils._core.inputs import YEAR, as_absolute_path, as_bool, as_mapping, as_secret, as_timeout
from ...module_utils._instances.entries import short_names
from ...module_utils._instances.inventory import HostSettings, Wanted, read_servers
from ...module_utils._instances.loans import Loan
from ...module_utils._model.facts import Card, Facts
from ...module_utils._model.model import Model, ModelFile
from ...module_utils._model.outcome import HostOutcome
from ...module_utils._model.remote import Lender
from ...module_utils._model.server import Server
from ...module_utils._models.spec import Meaning, parts_of, uploads_of
from .._inventory.typed import as_typed
from .._reports.access import Access
from .._reports.endpoints import instance_lines, with_addresses
from .._reports.summary import Section
from .._run.actions import FleetAction, say_last
from .._run.outcomes import name_of_run, own_run
from .._run.stores import HELD, IDENTITIES, MEANINGS, OFFERS
from .loans import read_loans, value_of

_BUILD_VARIABLES = [
    f"llama_cpp_{name}"
    for name in ("source", "builds", "patches", "targets", "cpu", "nccl", "openssl", "web_ui", "cmake_options")
]


def query(expression: str, card: Card) -> object:
    try:
        import jmespath
    except ImportError:
        raise FleetError("`cards: {where: ...}` needs JMESPath on the controller: pip install jmespath.") from None
    return jmespath.search(expression, card)


def host_arguments(gpu: Facts) -> dict[str, object]:
    return {"systemd": gpu["host"]["systemd"], "python": gpu["tools"].get("python3") or "/usr/bin/python3"}


class ServersAction(FleetAction):
    """An action whose argument `inventory` has the llama_server role's variables, less their prefix."""

    @functools.cached_property
    def inventory(self) -> Any:
        return as_typed(self.args["inventory"])

    @property
    def named_builds(self) -> list[str]:
        return list(as_mapping(self.inventory["builds"], "llama_cpp_builds"))

    @property
    def models_dir(self) -> str:
        return as_absolute_path(self.inventory["models_dir"], "llama_server_models_dir").rstrip("/")

    def drain_seconds(self) -> int:
        return as_timeout(self.inventory["drain_timeout"], "llama_server_drain_timeout", 0, YEAR)

    @property
    def hub_arguments(self) -> dict[str, object]:
        token = as_secret(self.inventory["hf_token"], "llama_server_hf_token")
        return {"hf_endpoint": self.inventory["hf_endpoint"], "hf_token": token}

    def meanings(self, ask_the_hub: bool = True) -> Mapping[str, Meaning]:
        """Return what the inventory's short names stand for. The host is asked once in a run."""
        hub, names = self.hub_arguments, short_names(self.inventory["instances"], ask_the_hub)
        call = {"names": names, "folder": self.models_dir, "keep": ask_the_hub}
        asked = f"{self.host} {self._task.check_mode} {fingerprint(call)}"
        if names and asked not in MEANINGS.read():
            MEANINGS.publish(asked, self.call_module("gpufleet.lab._llama_names", {**call, **hub})["meanings"])
        return MEANINGS.read()[asked] if names else {}

    @functools.cached_property
    def loans(self) -> list[Loan]:
        return read_loans(self._templar)

    def settings(self, driver_to_come: bool) -> HostSettings:
        given = self.inventory
        return HostSettings(
            models_dir=self.models_dir,
            api_key=given["api_key"],
            pdl=as_bool(given["pdl"], "llama_server_pdl"),
            ignored_cards=given["ignored_cards"],
            query=query,
            cooling=given["cooling"],
            driver_to_come=driver_to_come,
            builds=self.named_builds,
            hosts=self.variables["groups"]["all"],
            loans=[loan for loan in self.loans if loan.lender == self.host and loan.enabled and loan.selection],
        )

    def read_inventory(self, driver_to_come: bool = False) -> Wanted:
        settings = self.settings(driver_to_come)
        with all_errors() as check:
            with check():
                self.drain_seconds()
            with check():
                settings = replace(settings, meanings=self.meanings())
            wanted = read_servers(self.host, self.inventory["instances"], self.gpu, settings)
        servers = [self._with_files_found(server) for server in wanted.servers]
        return replace(
            wanted,
            servers=[replace(one, lenders=[self._offer(one, lender) for lender in one.lenders]) for one in servers],
        )

    def _offer(self, server: Server, lender: Lender) -> Lender:
        # site.yml checks the instances of a host that is about to remove them, too.
        if self.inventory.get("state") == "absent":
            return lender
        where, loan = f"{server.where}.remote_cards", (self.host, server.name, lender.host, lender.selection)
        if loan not in [(one.head, one.instance, one.lender, one.selection) for one in self.loans]:
            raise FleetError(
                f"{where}: {lender.host} has to read this too. Set llama_server_instances in the inventory, not in a "
                "play or a role, and write remote_cards without facts."
            )
        if value_of(self.variables["hostvars"], lender.host, "llama_server_state") == "absent":
            raise FleetError(f"{where}: {lender.host} has llama_server_state: absent, and so runs no worker.")
        in_run = lender.host in self.variables["ansible_play_batch"]
        if in_run and lender.host != self.host and not self.in_lockstep:
            raise FleetError(f"{where} needs its hosts to wait for each other. Use the strategy linear.")
        return OFFERS.read().get(lender.host, {}).get((self.host, server.name)) or replace(lender, in_run=in_run)

    def _with_files_found(self, server: Server) -> Server:
        def found(file: ModelFile) -> ModelFile:
            if file.kind != "controller":
                return file
            first, *__ = (self.find_file(part, f"{file.where}.controller") for part in parts_of(file.origin))
            return replace(file, origin=first)

        def with_files(member: Server) -> Model:
            return replace(member.model, files={key: found(file) for key, file in member.model.files.items()})

        return server.with_models(with_files)

    def named_binary(self, build: str) -> str:
        # In a dry run, a build's link does not yet lead to it.
        folders = self.variables.get("llama_cpp_result", {}).get("builds", {})
        return f"{folders.get(build, Store(paths.BUILDS, build).link)}/bin/llama-server"

    def arguments(self, wanted: Wanted) -> dict[str, object]:
        return {
            "named_binaries": {one.build: self.named_binary(one.build) for one in wanted.servers if one.build},
            "disabled": wanted.disabled,
            "is_unset": wanted.is_unset and self.inventory.get("state") == "present",
            "host": self.host,
            "servers": [asdict(server) for server in wanted.servers],
            "api_keys": wanted.api_keys,
            "binary": self.args.get("binary"),
            "unit": self.args.get("units", {}).get(str(paths.SERVER_UNIT)),
            "cards": self.gpu["cards"],
            **host_arguments(self.gpu),
        }

    def call(self, module: str, wanted: Wanted, **more: object) -> dict[str, Any]:
        result = self.try_module(f"gpufleet.lab.{module}", {**self.arguments(wanted), **more})
        if "held" in result:
            HELD.publish(self.host, result.pop("held"))
        if "identities" in result:
            IDENTITIES.publish(self.host, result.pop("identities"))
        return result

    def deploy(self, wanted: Wanted, has_turn: bool) -> dict[str, Any]:
        chosen = {name: self._templar.template(self.variables.get(name)) for name in _BUILD_VARIABLES}
        more = {"drain_timeout": self.drain_seconds(), "build_variables": as_typed(chosen)}
        return self.shown(self.call("_llama_deploy", wanted, has_turn=has_turn, run=name_of_run(), **more), wanted)

    def shown(self, result: dict[str, Any], wanted: Wanted) -> dict[str, Any]:
        """Add to a result each instance's address as the controller sees it, and the lines for the summary."""
        if not (result.get("instances") or result.get("paused")):
            return result
        access = Access.of(self._connection, self.variables)
        instances = with_addresses(result["instances"], wanted, access)
        lines = [f"{name} on {self.host} is paused {until}." for name, until in result["paused"].items()]
        lines += instance_lines(self.host, instances, wanted, access)
        return {**result, "instances": instances, **say_last(Section.ENDPOINTS, "\n".join(lines))}

    def lacking(self, wanted: Wanted, result: dict[str, Any]) -> dict[str, object]:
        """Return the models that the host lacks. The module cannot, since it hides any text that equals an API key."""
        missing = list(itertools.compress(wanted.model_files, result.pop("model_is_missing")))
        return {
            "missing_models": [asdict(file) for file in missing],
            "uploads": [{"src": src, "dest": dest} for file in missing for src, dest in uploads_of(file)],
        }

    def point_back(self) -> None:
        """Point `current` at the previous build after a failed rollout. The task's own failure is the one to show."""
        self.try_module("gpufleet.lab._llama_point_back", {"refused": self.args["binary"]})


def outcome_of(result: Mapping[str, object]) -> HostOutcome:
    if result.get("failed"):
        return HostOutcome.DEGRADED if result.get("applied") else HostOutcome.FAILED
    return HostOutcome.PENDING if result.get("needs_turn") else HostOutcome.CONVERGED


def note_pending(task_vars: Mapping[str, Any]) -> bool:
    """Note that the run has taken the host's servers in hand, and say whether a card waits for a reboot."""
    with own_run(task_vars) as run:
        if run.outcome is HostOutcome.UNTOUCHED:
            run.outcome = HostOutcome.PENDING
        return run.cards_wait
