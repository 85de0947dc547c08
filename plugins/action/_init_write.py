"""Write the new inventory, whole or not at all, where nothing is yet."""

from __future__ import annotations

import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ..module_utils._core.errors import FleetError
from ..module_utils._core.files import write_atomically
from ..module_utils._core.inputs import as_line
from ..plugin_utils._inventory.new_inventory import inventory_files
from ..plugin_utils._run.actions import AS_TYPED, FleetAction, say
from ..plugin_utils._run.stores import NEW_HOSTS


class ActionModule(FleetAction):
    ARGUMENTS = {"folder": AS_TYPED, "next_command": {"type": "str"}, "only_check": {"type": "bool"}}

    def act(self) -> Mapping[str, object]:
        folder = Path(as_line(self.args["folder"], "gpufleet_init_dir")).expanduser().resolve()
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise FleetError(f"gpufleet_init_dir: {folder} exists, and nothing is overwritten. Name another folder.")
        if self.args.get("only_check"):
            return {}
        found = NEW_HOSTS.read()
        files = inventory_files([found[host] for host in self.variables["ansible_play_hosts_all"]])
        if not self._task.check_mode:
            _write(folder, files)
        heading = f"{'Would write' if self._task.check_mode else 'Wrote'} {folder}:"
        command = self.args["next_command"] or f"ansible-playbook -i {shlex.quote(str(folder))} gpufleet.lab.site"
        say("\n  ".join([heading, *sorted(files)]) + f"\nRead them, and then run: {command}")
        return {"changed": True, "is_report": True}


def _write(folder: Path, files: Mapping[str, str]) -> None:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            for name, text in files.items():
                (path := Path(scratch, "new", name)).parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, text, 0o600 if name.endswith("-key.txt") else 0o644)
            # This fails if the folder has got a file meanwhile.
            Path(scratch, "new").rename(folder)
    except OSError as error:
        raise FleetError(f"gpufleet_init_dir: cannot write {folder}: {error.strerror}.") from None
