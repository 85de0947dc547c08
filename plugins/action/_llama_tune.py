"""Check what is asked on the controller, follow the measurements, and show them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..module_utils._core.errors import FleetError
from ..module_utils._core.files import write_atomically
from ..module_utils._llama.tuning_results import TuningResult
from ..module_utils._model.server import label_of
from ..module_utils._tuning.request import read_names, read_request
from ..module_utils._tuning.summary import summary
from ..plugin_utils._inventory.typed import as_typed
from ..plugin_utils._reports.sweep_plot import plot
from ..plugin_utils._run.actions import AS_TYPED, say
from ..plugin_utils._subjects.servers import ServersAction, host_arguments


class ActionModule(ServersAction):
    ARGUMENTS = {
        "names": AS_TYPED,
        "prompt_tokens": AS_TYPED,
        "output_tokens": AS_TYPED,
        "budget": AS_TYPED,
        "cool_celsius": AS_TYPED,
        "force": AS_TYPED,
        "clients": AS_TYPED,
        "sweep": AS_TYPED,
        "ngrams": AS_TYPED,
        "speed_loss": AS_TYPED,
        "plots": AS_TYPED,
        "inventory": {"type": "dict", "required": True},
        "quiet": {"type": "bool"},
    }

    def act(self) -> Mapping[str, object]:
        servers = self.read_inventory().servers
        known = {name for server in servers for one in server.members for name in (one.name, one.label)}
        for host in self.variables["ansible_play_hosts_all"] if self.args["names"] else []:
            theirs = self.variables["hostvars"][host].get("llama_server_instances")
            for name, instance in theirs.items() if isinstance(theirs, Mapping) else ():
                shelved = (instance.get("models") if isinstance(instance, Mapping) else None) or ()
                known |= {label_of(str(as_typed(name)), str(as_typed(key))) for key in ("", *shelved)}
        request = read_request(self.args, servers, read_names(as_typed(self.args["names"]), known))
        call = {
            "request": asdict(request),
            "servers": [asdict(server) for server in servers],
            "cards": self.gpu["cards"],
            "drain_timeout": self.drain_seconds(),
            "poll_seconds": 10,
            **host_arguments(self.gpu),
        }
        result = self.follow(call)
        if not (result.get("failed") or self.args.get("quiet")):
            _show(result, self.host)
            self._draw(result["instances"])
        return result

    def _draw(self, results: Mapping[str, TuningResult]) -> None:
        folder = Path(self.args["plots"]).expanduser()
        for name, record in results.items():
            if (sweep := record.get("sweep")) and not self._task.check_mode:
                file = folder / f"{quote(self.host, safe='')}-{name}.svg"
                try:
                    folder.mkdir(parents=True, exist_ok=True)
                    write_atomically(file, plot(f"{name} on {self.host}", sweep))
                except OSError as error:
                    raise FleetError(f"llama_tune_plots_dir: {file} cannot be written: {error.strerror}.") from None
                say(f"The sweep is drawn in {file}.")


def _show(result: Mapping[str, Any], host: str) -> None:
    for name, neighbours in result["due"].items():
        say(f"{name} on {host} would be measured, with {', '.join([name.split('@')[0], *neighbours])} out of service.")
    for name, record in result["instances"].items():
        say(summary(f"{name} on {host}", record))
