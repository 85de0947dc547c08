"""Turn what a host has, or what a file starts, into entries of the inventory. No host is changed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from ..module_utils._adopt.found import Found, HostSurvey
from ..module_utils._adopt.instances import Adoption, adopt
from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_mapping
from ..module_utils._instances.endpoints import VARIABLE
from ..plugin_utils._reports.adoption import HostAdoption, adoption_text
from ..plugin_utils._run.actions import StepAction, say
from ..plugin_utils._run.stores import ADOPTIONS
from ..plugin_utils._subjects.adopting import FROM, TO, Destination, read_source
from ..plugin_utils._subjects.servers import ServersAction


class ActionModule(StepAction, ServersAction):
    STEPS = {"survey": ("inventory", "binary"), "report": ()}
    ARGUMENTS = {
        "inventory": {"type": "dict"},
        "binary": {"type": "raw"},
        "source": {"type": "raw"},
        "file": {"type": "raw"},
    }

    def step_survey(self) -> Mapping[str, object]:
        source = read_source(self.args.get("source"))
        destination = Destination.of(self.args["file"], self.host) if self.args.get("file") else None
        existing = as_mapping(self.inventory["instances"], VARIABLE)
        written = destination.instances() if destination else {}
        call = {"commands": list(map(asdict, source.commands)), "folder": source.folder, "binary": self.args["binary"]}
        seen = self.call_module("gpufleet.lab._adopt_survey", {**call, "models_dir": self.models_dir})
        survey = HostSurvey(
            found=[Found(**one) for one in seen["found"]], listening=seen["listening"], help=seen["help"]
        )
        settings = replace(self.settings(driver_to_come=True), meanings=self.meanings(ask_the_hub=False))
        # A shelf can be joined only in the file that has it.
        shelves = written if destination else existing
        adoption = adopt(survey, {**written, **existing}, shelves, self.gpu, settings)
        if destination and adoption.instances and (others := [name for name in existing if name not in written]):
            adoption.steps.append(
                f"Put these and {', '.join(others)} into one file. Ansible takes {VARIABLE} from one file alone, and "
                "`make up` removes an instance that it no longer finds."
            )
        ADOPTIONS.publish(self.host, HostAdoption(adoption, str(destination.file) if destination else None))
        return {"instances": adoption.instances}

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
        texts: dict[Destination, str] = {}
        for one in hosts.values():
            if not (one.file and one.adoption.instances):
                continue
            if (destination := Destination(Path(one.file))) in texts:
                raise FleetError(
                    f"{TO}: {one.file} can hold the instances of one host, and several have some. Choose one with "
                    "HOST=, or name a folder such as host_vars, which gets a file for each."
                )
            texts[destination] = destination.with_entries(one.adoption)
        for destination, text in texts.items():
            if not self._task.check_mode:
                destination.write(text)
            say(f"# {'Would be added' if self._task.check_mode else 'Added'} to {destination.file}.")
        return bool(texts)


def _has_any(adoption: Adoption) -> bool:
    return bool(adoption.instances or adoption.notes or adoption.known)
