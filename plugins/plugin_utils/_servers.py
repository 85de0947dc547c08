"""What the actions around llama-server instances share. The inventory is read here, where JMESPath is."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from ..module_utils._core import paths
from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_absolute_path, as_bool, as_int
from ..module_utils._model.facts import Card
from ..module_utils._model.model import ModelFile
from ..module_utils._model.outcome import HostOutcome
from ..module_utils._model.server import Server
from ..module_utils._models.spec import parts_of
from ..module_utils._serving.inventory import Settings, Wanted, read_servers
from ._actions import Action
from ._run import own_run


def query(expression: str, card: Card) -> object:
    try:
        import jmespath
    except ImportError:
        raise FleetError("`cards: {where: ...}` needs JMESPath on the controller: pip install jmespath.") from None
    return jmespath.search(expression, card)


class ServersAction(Action):
    """Its arguments are `gpu`, the facts, and `inventory`: the llama_server role's variables, less their prefix."""

    def read_inventory(self, driver_to_come: bool = False) -> Wanted:
        given, gpu = self.args["inventory"], self.args["gpu"]
        # The message leaves the value out, where an HTTP library's would quote it.
        if not re.fullmatch(r"[!-~]*", str(given.get("hf_token") or "").strip()):
            raise FleetError("llama_server_hf_token must be one word of ASCII characters.")
        as_int(given["drain_timeout"], "llama_server_drain_timeout", 0, 86400)
        settings = Settings(
            models_dir=as_absolute_path(given["models_dir"], "llama_server_models_dir").rstrip("/"),
            api_key=given["api_key"],
            pdl=as_bool(given["pdl"], "llama_server_pdl"),
            ignored_cards=given["ignored_cards"],
            query=query,
            cooling=given["cooling"],
            driver_to_come=driver_to_come,
        )
        wanted = read_servers(self.host, given["instances"], gpu, settings)
        return replace(wanted, servers=[self._with_files_found(server) for server in wanted.servers])

    def _with_files_found(self, server: Server) -> Server:
        def found(file: ModelFile) -> ModelFile:
            if file.kind != "controller":
                return file
            first, *__ = (self.find_file(part, f"{file.where}.controller") for part in parts_of(file.origin))
            return replace(file, origin=first)

        files = {key: found(file) for key, file in server.model.files.items()}
        return replace(server, model=replace(server.model, files=files))

    def host_arguments(self) -> dict[str, object]:
        gpu = self.args["gpu"]
        return {"systemd": gpu["host"]["systemd"], "python": gpu["tools"].get("python3") or "/usr/bin/python3"}

    def arguments(self, wanted: Wanted) -> dict[str, object]:
        return {
            "host": self.host,
            "servers": [asdict(server) for server in wanted.servers],
            "api_keys": wanted.api_keys,
            "binary": self.args.get("binary"),
            "unit": self.args.get("files", {}).get(str(paths.SERVER_UNIT)),
            "cards": self.args["gpu"]["cards"],
            **self.host_arguments(),
        }

    def call(self, module: str, wanted: Wanted, **more: object) -> dict[str, Any]:
        return self.try_module(f"gpufleet.lab.{module}", {**self.arguments(wanted), **more})

    def deploy(self, wanted: Wanted, has_turn: bool) -> dict[str, Any]:
        patience = self.args["inventory"]["drain_timeout"]
        return self.call("_llama_deploy", wanted, drain_timeout=patience, has_turn=has_turn)

    def point_back(self) -> None:
        """After the servers have turned a build down. The task's own failure is the one to show."""
        self.try_module("gpufleet.lab._llama_point_back", {"refused": self.args["binary"]})


def outcome_of(result: Mapping[str, object]) -> HostOutcome:
    if result.get("failed"):
        return HostOutcome.DEGRADED if result.get("applied") else HostOutcome.FAILED
    return HostOutcome.PENDING if result.get("needs_turn") else HostOutcome.CONVERGED


def note_outcome(task_vars: Mapping[str, Any], outcome: HostOutcome) -> None:
    with own_run(task_vars) as run:
        run.outcome = outcome


def note_pending(task_vars: Mapping[str, Any]) -> bool:
    """The run has taken the host's servers in hand. Gives whether a card waits for a reboot."""
    with own_run(task_vars) as run:
        if run.outcome is HostOutcome.UNTOUCHED:
            run.outcome = HostOutcome.PENDING
        return run.cards_wait
