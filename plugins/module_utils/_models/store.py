"""The models on a host: which are ready, and fetching the others."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from .._core.errors import FleetError, all_errors
from .._core.files import hash_file, require_space
from .._core.inputs import suggestion
from .._core.jobs import Report
from .._model.change import Action, Change
from .._model.model import ModelFile
from .convert import Converter
from .download import GATED, Download, fetch
from .gguf import require_whole
from .hub import Hub, Unreachable
from .ledger import Ledger
from .local_copies import take_copy
from .spec import parts_of, uploads_of


def _paths(model: ModelFile) -> list[Path]:
    return [Path(name) for name in parts_of(model.path)]


def _is_ready(model: ModelFile, ledger: Ledger) -> bool:
    """Raises for the faults that no download can cure."""
    paths = _paths(model)
    if model.kind == "path":
        for path in paths:
            require_whole(path)
    else:
        _refuse_replaced(model, ledger)
        if not all(ledger.known(path) for path in paths):
            return False
    for path, wanted in zip(paths, model.sha256):
        if not (actual := ledger.known(path)):
            return False
        if actual != wanted:
            if model.kind != "path":
                return False
            raise FleetError(f"{path} has checksum {actual}, not {wanted}. Correct sha256, or replace the file.")
    return True


def _refuse_replaced(model: ModelFile, ledger: Ledger) -> None:
    """Stop at a file of the owner's that lies where a download or a copy belongs, if that is quick to tell."""
    for path, wanted in itertools.zip_longest([] if model.convert else _paths(model), model.sha256):
        if (known := ledger.known(path)) and wanted and known != wanted and not ledger.is_fetched(path):
            _refuse_to_overwrite(path)
        elif not known and model.kind == "controller" and _is_model(path):
            # Ansible's copy, which comes next, would not ask.
            if hash_file(path) != wanted:
                _refuse_to_overwrite(path)
        elif not known and ledger.has_other_size(path):
            _refuse_to_overwrite(path)


def _refuse_to_overwrite(path: Path) -> None:
    """A file that is cut short, or no model at all, is of no use to anyone and may go."""
    if _is_model(path):
        raise FleetError(
            f"{path} is not the file that the inventory names, and is left as it is. If it is your own, move it out "
            "of this folder and give its path as the model. Otherwise delete it, and it is fetched again."
        )


def _is_model(path: Path) -> bool:
    try:
        require_whole(path)
    except FleetError:
        return False
    return True


@contextlib.contextmanager
def _named(model: ModelFile) -> Iterator[None]:
    try:
        yield
    except FleetError as error:
        raise FleetError(f"{model.where}: {error}") from None


def pending(models: Sequence[ModelFile], ledger: Ledger) -> list[ModelFile]:
    waiting = []
    with all_errors() as check:
        for model in models:
            with check(), _named(model):
                waiting += [] if _is_ready(model, ledger) else [model]
    return waiting


@dataclasses.dataclass(frozen=True)
class Fetcher:
    models: Sequence[ModelFile]
    folder: Path
    hub: Hub
    converter: Converter
    admit: Callable[[ModelFile, Hub], None] = lambda *_: None  # raises for a model that is not worth its download

    def __call__(self, report: Report) -> None:
        ledger, hub = Ledger(self.folder), dataclasses.replace(self.hub, report=report)
        for model in self.models:
            with _named(model):
                # Asking the hub again would resolve `main` anew, and could replace a sound file with a newer one.
                for path in _paths(model):
                    ledger.confirm(path, report)
                    if model.sha256 and model.kind != "controller" and _is_model(path):
                        ledger.digest(path, report)
                if model.convert and not self.converter.script:
                    self.converter.fetch_originals(model, hub, report)
                elif not _is_ready(model, ledger):
                    self._get(model, hub, ledger, report)
        pending(self.models, ledger)

    def _get(self, model: ModelFile, hub: Hub, ledger: Ledger, report: Report) -> None:
        if model.convert and not _is_whole(model):  # a converted file has no checksum to meet
            self.converter.convert(model, hub, report)
            ledger.digest(Path(model.path), report)
            ledger.note_fetched(Path(model.path))
        elif model.kind in ("url", "hf_repo") and not model.convert:
            try:
                self._download(model, hub, ledger, report)
            except Unreachable:
                # A file gets its name only once it is checked, so only the note of that is lost.
                if model.sha256 or any(map(ledger.recorded, _paths(model))) or not _is_whole(model):
                    raise
        for path in _paths(model):
            require_whole(path)
            ledger.digest(path, report)
        for (origin, copy), wanted in zip(uploads_of(model), model.sha256):
            if (actual := ledger.known(Path(copy))) != wanted:
                Path(copy).unlink()
                raise FleetError(f"{origin} has checksum {actual}, not {wanted}. Correct sha256, or the file.")
            ledger.note_fetched(Path(copy))

    def _download(self, model: ModelFile, hub: Hub, ledger: Ledger, report: Report) -> None:
        downloads = downloads_of(model, hub)
        missing = [download for download in downloads if not _is_there(download, ledger, report)]
        missing = [download for download in missing if not ledger.link_copy(download.path, download.digest)]
        missing = [download for download in missing if not self._take_copy(download, ledger, report)]
        if missing:
            self.admit(model, hub)
        require_space(self.folder, sum((d.size or 0) - d.received for d in missing), "The download")
        for download in missing:
            fetch(download, hub.token if model.kind == "hf_repo" else None, report)
            require_whole(download.path)
            ledger.note(download.path, _sha256_of(download))
            ledger.note_fetched(download.path)

    def _take_copy(self, download: Download, ledger: Ledger, report: Report) -> bool:
        if original := take_copy(download, self.folder, report):
            ledger.note(download.path, _sha256_of(download))
            ledger.note_fetched(download.path, original)
        return bool(original)


def _sha256_of(download: Download) -> str:
    return download.digest if len(download.digest) == 64 else hash_file(download.path)


def _is_there(download: Download, ledger: Ledger, report: Report) -> bool:
    """Say whether the file is in place already. Raise if another file is there that no run has fetched."""
    if not (path := download.path).is_file():
        return False
    report(f"checking {path.name}")
    if (ledger.known(path) or download.digest_of(path)) == download.digest:
        return True
    if not ledger.is_fetched(path):
        _refuse_to_overwrite(path)
    return False


def _is_whole(model: ModelFile) -> bool:
    return all(map(_is_model, _paths(model)))


def downloads_of(model: ModelFile, hub: Hub) -> list[Download]:
    if model.kind == "url":
        return [Download(*part) for part in zip(parts_of(model.origin), _paths(model), model.sha256)]
    names = parts_of(model.file)
    listed = hub.files(model.origin, model.revision, Path(model.path.removesuffix(names[0])))
    offered = [name for name in listed if name.endswith(".gguf")]
    for name in names:
        if name not in listed:
            hint = f"It has: {', '.join(offered[:20])}." if offered else "It has no GGUF file: use 'convert: q8_0'."
            raise FleetError(f"{model.origin} has no file '{name}'.{suggestion(name, offered)} {hint}")
    if "*" in listed[names[0]].digest:
        raise FleetError(GATED.format(model.origin))
    for name, wanted in zip(names, model.sha256):
        if listed[name].digest != wanted:
            raise FleetError(f"the hub gives '{name}' checksum {listed[name].digest}, not {wanted}. Correct sha256.")
    return [listed[name] for name in names]


def change_for(model: ModelFile, can_convert: bool, ledger: Ledger) -> Change:
    subject = f"model {Path(model.path).name}"
    if all(originals := [ledger.original_of(path) for path in _paths(model)]):
        return Change(Action.CHECK, subject, f"the host has it as {originals[0]}, so it was not downloaded")
    if model.convert and not can_convert:
        return Change(Action.DOWNLOAD, model.origin, f"it is to be converted for {model.where}")
    verbs = {"controller": Action.COPY, "path": Action.CHECK}
    action = Action.CONVERT if model.convert else verbs.get(model.kind, Action.DOWNLOAD)
    return Change(action, subject, f"{model.where} names it")
