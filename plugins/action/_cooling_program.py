"""Pack the governor into one file on the controller, so that a host gets all of a release or none."""

from __future__ import annotations

import tempfile
import zipfile
from pathlib import Path
from typing import Any

from ansible import constants

from ..plugin_utils._actions import Action

_PACKAGE = Path(__file__).parents[2] / "roles/gpu_cooling/files/gpufleet_cooling"
_START = """import sys
sys.path.append({library!r})
from gpufleet_cooling.__main__ import main
sys.exit(main())
"""


def pack(path: Path, python: str, library: str) -> None:
    """The same bytes each time: zipapp would record the files' dates."""
    with path.open("wb") as file:
        file.write(f"#!{python} -I\n".encode())
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo("__main__.py"), _START.format(library=library))
            for source in sorted(_PACKAGE.glob("*.py")):
                archive.writestr(zipfile.ZipInfo(f"{_PACKAGE.name}/{source.name}"), source.read_bytes())


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # Ansible removes its own folder at the end of the run.
        path = Path(tempfile.mkdtemp(dir=vars(constants)["DEFAULT_LOCAL_TMP"]), "gpufleet-cooling")
        pack(path, args["python"], args["library"])
        return {"path": str(path)}
