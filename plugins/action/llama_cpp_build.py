"""Send the patches along, and follow the build."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_list
from ..plugin_utils._actions import FollowingAction


class ActionModule(FollowingAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        patches = [self._read_patch(str(name)) for name in as_list(args.get("patches"))]
        return super().act({**args, "patches": patches}, task_vars)

    def _read_patch(self, name: str) -> dict[str, str]:
        try:
            content = Path(
                self._loader.path_dwim_relative_stack(self._task.get_search_path(), "files", name)
            ).read_bytes()
        except (AnsibleError, OSError):
            raise FleetError(
                f"llama_cpp_patches: {name} is not a file on the controller. For one beside your inventory, "
                "start the path with the variable inventory_dir."
            ) from None
        return {"name": name, "content": content.decode(errors="replace")}
