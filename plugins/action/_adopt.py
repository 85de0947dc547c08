"""Turn what a host has, or what a file starts, into entries of the inventory. No host is changed."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from ..module_utils._adopt.found import Found, HostSurvey
from ..module_utils._adopt.instances import Adoption, Holdings, adopt
from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_bool, as_mapping, whole_number
from ..module_utils._instances.endpoints import VARIABLE
from ..plugin_utils._adding.inventory_file import InventoryFile
from ..plugin_utils._reports.adoption import HostAdoption, adoption_text
from ..plugin_utils._run.actions import StepAction, say
from ..plugin_utils._run.stores import ADOPTIONS
from ..plugin_utils._subjects.adopting import FROM, TO, destination_of, instances_in, new_entries, read_source
from ..plugin_utils._subjects.servers import ServersAction


class ActionModule(StepAction, ServersAction):
    STEPS = {"survey": ("inventory", "binary", "gateway"), "report": ()}
    ARGUMENTS = {
        "inventory": {"type": "dict"},
        "gateway": {"type": "dict"},
        "binary": {"type": "raw"},
        "source": {"type": "raw"},
        "file": {"type": "raw"},
    }

    def step_survey(self) -> Mapping[str, object]:
        existing = as_mapping(self.inventory["instances"], VARIABLE)
        file, written = self._destination(existing) if self.args.get("file") else (None, existing)
        settings = replace(self.settings(driver_to_come=True), meanings=self.meanings(ask_the_hub=False))
        survey, gateway_port = self._survey()
        holdings = Holdings({**written, **existing}, written, self._gateway_ports(gateway_port))
        adoption = adopt(survey, holdings, self.gpu, settings)
        if adoption.instances and (others := [name for name in existing if name not in written]):
            adoption.steps.append(
                f"Put these and {', '.join(others)} into one file. Ansible takes {VARIABLE} from one file alone, and "
                "`make up` removes an instance that it no longer finds."
            )
        ADOPTIONS.publish(self.host, HostAdoption(adoption, file))
        return {"instances": adoption.instances}

    def _survey(self) -> tuple[HostSurvey, int | None]:
        """Return what the host has, and the port of its gateway."""
        source = read_source(self.args.get("source"))
        call = {"commands": list(map(asdict, source.commands)), "folder": source.folder, "binary": self.args["binary"]}
        seen = self.call_module("gpufleet.lab._adopt_survey", {**call, "models_dir": self.models_dir})
        found = [Found(**one) for one in seen["found"]]
        return HostSurvey(found=found, listening=seen["listening"], help=seen["help"]), seen["gateway_port"]

    def _destination(self, existing: Mapping[str, object]) -> tuple[InventoryFile, Mapping[str, object]]:
        """Return the file that gets the entries, and the instances that it has."""
        path = destination_of(self.args["file"], self.host)
        with contextlib.suppress(FleetError):  # the host has no file of its own
            if (own := InventoryFile.of(self.host, self.variables["hostvars"])).path == path:
                return own, existing
        return InventoryFile(path, self.host), instances_in(path)

    def _gateway_ports(self, present: int | None) -> list[int]:
        is_enabled = as_bool(self.args["gateway"]["enabled"], "llama_gateway_enabled")
        return list(filter(None, [whole_number(self.args["gateway"]["port"]) or present])) if is_enabled else []

    def step_report(self) -> Mapping[str, object]:
        surveyed = ADOPTIONS.read()
        hosts = {host: surveyed[host] for host in self.variables["ansible_play_hosts_all"] if host in surveyed}
        source = read_source(self.args.get("source"))
        if source.folder and not any(_has_any(one.adoption) for one in hosts.values()):
            raise FleetError(f"{FROM}: {source.folder} is no file here, and no folder with models on any host.")
        # A script is for the hosts that have its models, if any has.
        holders = {host: one for host, one in hosts.items() if one.adoption.has_files or one.adoption.known}
        hosts = holders if source.commands and holders else hosts
        say("\n" + "\n".join(adoption_text(host, one.adoption) for host, one in hosts.items()))
        return {"changed": self._write(hosts), "is_report": True}

    def _write(self, hosts: Mapping[str, HostAdoption]) -> bool:
        """Write no file unless all can be edited."""
        texts: dict[Path, tuple[InventoryFile, str]] = {}
        for one in hosts.values():
            if not (one.file and one.adoption.instances):
                continue
            if one.file.path in texts:
                raise FleetError(
                    f"{TO}: {one.file.path} can hold the instances of one host, and several have some. Choose one with "
                    "HOST=, or name a folder such as host_vars, which gets a file for each."
                )
            texts[one.file.path] = one.file, one.file.with_entries(new_entries(one.adoption))
        for file, text in texts.values():
            if not self._task.check_mode:
                file.write(text)
            say(f"# {'Would be added' if self._task.check_mode else 'Added'} to {file.path}.")
        return bool(texts)


def _has_any(adoption: Adoption) -> bool:
    return bool(adoption.instances or adoption.notes or adoption.known)
