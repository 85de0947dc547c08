"""Clear up after a model that could not be added."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypedDict

from .._core import records
from .._deployed.layout import Layout
from .._models.resolving import RECORD, recorded_names
from .._models.spec import parts_of, read_model
from .storage import Storage


class Earlier(TypedDict):
    """What a host had before the attempt, and a run would not bring back."""

    files: list[str]  # in the models' folder
    names: list[str]  # that were on record
    last_change: Mapping[str, object] | None


def read_earlier(layout: Layout, folder: Path) -> Earlier:
    last = records.LAST_CHANGE.read(layout.last_change_file)
    return Earlier(files=[*map(str, folder.rglob("*"))], names=[*recorded_names(folder)], last_change=last)


def clear_up(layout: Layout, folder: Path, earlier: Earlier, model: str) -> list[str]:
    """Remove what was downloaded for a model that has gone again, and return those files."""
    storage, names = Storage(folder, layout, {}, ()), recorded_names(folder)
    meaning = names.get(model) or {"file": {}, "projector": None}
    files = [
        read_model(file, "gpufleet_add", str(folder)).path for file in (meaning["file"], meaning["projector"]) if file
    ]
    with storage.at_rest(is_removing=True):
        due = [item for item in storage.models() if item.removable and _is_new(item.path, files, earlier["files"])]
        for item in due:
            storage.remove(item)
        if model in names and model not in earlier["names"]:
            records.MODEL_NAMES.write(folder / RECORD, {"names": {key: names[key] for key in names.keys() - {model}}})
        # A rollback would otherwise bring the failed model back.
        if earlier["last_change"]:
            records.LAST_CHANGE.write(layout.last_change_file, earlier["last_change"], 0o600)
        else:
            layout.last_change_file.unlink(missing_ok=True)
    return [item.path for item in due]


def _is_new(path: str, firsts: Collection[str], before: Collection[str]) -> bool:
    return parts_of(path)[0] in firsts and path not in before
