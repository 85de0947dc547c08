"""Fetch or remove one model by its name, apart from any instance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from .._core.errors import FleetError
from .._core.files import fingerprint
from .._core.jobs import Job
from .._deployed.layout import STANDARD
from .._model.change import Action, Change, as_dicts
from .._model.model import ModelFile
from .._models.convert import Converter
from .._models.hub import Hub
from .._models.ledger import Ledger
from .._models.names import read_name
from .._models.resolving import AskedName, recorded_names, resolve_all
from .._models.spec import parts_of, read_model, short_name
from .._models.store import Fetcher, change_for, pending
from .storage import Item, Storage

_WHERE = "name"


@dataclass(frozen=True)
class SingleModel:
    name: object  # as an instance's model is written
    folder: Path
    hub: Hub
    check_mode: bool

    def fetch(self, with_projector: bool, poll_seconds: int, joined: bool) -> dict[str, object]:
        files = self._files(asks_the_hub=True)[: 1 + with_projector]
        missing = pending(files, Ledger(self.folder))
        if any(file.convert or file.kind == "controller" for file in missing):
            raise FleetError(f"{_WHERE}: only the llama_server role converts or copies a model. Give it an instance.")
        due = files if joined else missing
        result = {**_result(files), "changed": bool(due), "changes": self._changes(due)}
        if self.check_mode or not missing:
            return result
        fetcher = Fetcher(files, self.folder, self.hub, Converter("", "", ""))
        job = Job(self.folder, fingerprint([asdict(file) for file in files]))
        return {**result, **job.advance(fetcher, poll_seconds, joined), "changes": self._changes(due)}

    def _changes(self, files: Sequence[ModelFile]) -> list[dict[str, object]]:
        changes = (change_for(file, False, Ledger(self.folder)) for file in files)
        return as_dicts(
            replace(one, reason="its state is present") if one.action is Action.DOWNLOAD else one for one in changes
        )

    def remove(self) -> dict[str, object]:
        files, storage = self._files(asks_the_hub=False), Storage(self.folder, STANDARD, {}, ())
        with storage.at_rest(not self.check_mode):
            due = _removable(storage, _present(files[:1]), _present(files[1:]))
            for item in [] if self.check_mode else due:
                storage.remove(item)
        changes = [Change(Action.REMOVE, f"model {Path(item.path).name}", "its state is absent") for item in due]
        warnings = [] if files else self._other_names()
        return {**_result(files), "changed": bool(due), "changes": as_dicts(changes), "warnings": warnings}

    def _other_names(self) -> list[str]:
        """Warn of downloads from the same repository, since only the hub could tell whether one of them is meant."""
        repository = read_name(str(self.name).strip(), _WHERE).repository
        names = [name for name, one in recorded_names(self.folder).items() if one["file"].get("hf_repo") == repository]
        is_there = any((self.folder / repository).rglob("*.gguf"))
        return [f"{self.name} was never downloaded under that name. These were: {', '.join(names)}."] * bool(
            names and is_there
        )

    def _files(self, asks_the_hub: bool) -> list[ModelFile]:
        """Return the model and any projector. A name that is not on record has none, unless the hub is asked."""
        if (text := short_name(self.name)) is None:
            return [read_model(self.name, _WHERE, str(self.folder))]
        if not asks_the_hub and text not in (names := recorded_names(self.folder)):
            text = next((name for name in names if name.lower() == text.lower()), text)
        asked = AskedName(text=text, role="", where=_WHERE, needed=asks_the_hub)
        keep = asks_the_hub and not self.check_mode
        if not (meaning := resolve_all([asked], self.folder, self.hub, keep, forgets_others=False).get(text)):
            return []
        given = self.name if isinstance(self.name, Mapping) else {}
        values = filter(None, ({**given, **meaning["file"]}, meaning["projector"]))
        return [read_model(value, _WHERE, str(self.folder)) for value in values]


def _present(files: Sequence[ModelFile]) -> list[Path]:
    return [path for file in files for path in map(Path, parts_of(file.path)) if path.exists()]


def _removable(storage: Storage, model: Sequence[Path], projector: Sequence[Path]) -> list[Item]:
    """Return the model's files, and its projector unless another quantisation is left that may need it."""
    items = {Path(item.path): item for item in storage.models()}
    for path in model:
        if not (item := items.get(path)) or not item.removable:
            raise FleetError(f"{_WHERE}: {path} is left as it is ({item.use if item else 'not a download'}).")
    others = {path for file in projector for path in file.parent.rglob("*.gguf")} - {*model, *projector}
    return [items[path] for path in (*model, *([] if others else projector)) if items[path].removable]


def _result(files: Sequence[ModelFile]) -> dict[str, object]:
    paths = [*(file.path for file in files), None, None]
    return {"path": paths[0], "mmproj": paths[1], "finished": True}
