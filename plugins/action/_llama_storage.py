"""List what takes room on the host. For `prune`, list what may go, and remove it only when told to."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._core.inputs import as_bool
from ..module_utils._core.sizes import shown_size
from ..module_utils._instances.entries import files_by_instance
from ..module_utils._model.change import Action, Change
from ..module_utils._operate.storage import Item
from ..plugin_utils._reports.summary import Section
from ..plugin_utils._reports.tables import table
from ..plugin_utils._run.actions import say, say_last
from ..plugin_utils._subjects.servers import ServersAction


class ActionModule(ServersAction):
    ARGUMENTS = {"inventory": {"type": "dict", "required": True}, "confirm": {"type": "raw"}}

    def act(self) -> Mapping[str, object]:
        pruning = "confirm" in self.args
        call = {
            "folder": self.models_dir,
            "wanted": files_by_instance(self.inventory["instances"], self.models_dir, self.meanings(ask_the_hub=False)),
            "builds": self.named_builds,
            "unset_for": self.host if pruning and self.inventory["instances"] is None else None,
        }
        remove = pruning and as_bool(self.args["confirm"], "gpufleet_prune_confirm")
        result = self.call_module("gpufleet.lab._llama_storage", {**call, "remove": remove})
        items = [item for item in (Item(**given) for given in result["items"]) if item.removable or not pruning]
        rows = [{"size": _size(item.size), "use": item.use, "path": item.path} for item in items]
        total = shown_size(sum(item.size or 0 for item in items if item.removable))
        if remove:
            changes = [Change(Action.REMOVE, "{path} ({size})".format_map(row), row["use"]).as_json() for row in rows]
            return {**result, "changes": changes}
        lines = table(("size", "use", "path"), rows) if rows else []
        say("\n  ".join([f"{self.host}: pruning would free {total}", *lines]))
        advice = "Nothing was removed. To remove these, add CONFIRM=yes to make, or -e gpufleet_prune_confirm=true."
        return {**result, "is_report": True, **say_last(Section.ADVICE, advice if pruning and items else "")}


def _size(size: int | None) -> str:
    return "missing" if size is None else shown_size(size)
