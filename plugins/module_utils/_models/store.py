"""The models on a host: which are ready, and fetching the others."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._core import records
from .._core.errors import FleetError
from .._core.files import hash_file, require_space
from .._core.inputs import suggestion
from .._core.jobs import Report
from .._model.model import ModelFile
from .convert import Converter
from .download import Download, fetch
from .gguf import require_whole
from .hub import Hub
from .spec import parts_of, uploads_of


class Ledger:
    """Checksums by size and modification time, so that a rerun hashes nothing."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / ".checksums.json"
        self._files: dict[str, Any] = (records.MODEL_CHECKSUMS.read(self._path) or {}).get("files", {})

    def _key(self, path: Path) -> str:
        # Relative, so that the folder can move to another disk.
        return str(path.relative_to(self._path.parent) if path.is_relative_to(self._path.parent) else path)

    def recorded(self, path: Path) -> str | None:
        """The last checksum, though the file may have changed since."""
        digest: str | None = self._files.get(self._key(path), {}).get("sha256")
        return digest

    def known(self, path: Path) -> str | None:
        unchanged = path.is_file() and self._identity(path).items() <= self._files.get(self._key(path), {}).items()
        return self.recorded(path) if unchanged else None

    def confirm(self, path: Path, report: Report) -> None:
        """Know a file again that was only touched or copied."""
        if not self.known(path) and path.is_file() and self.recorded(path):
            report(f"checking {path.name}")
            if (digest := hash_file(path)) == self.recorded(path):
                self.note(path, digest)

    def digest(self, path: Path, report: Report) -> str:
        if not (digest := self.known(path)):
            report(f"checking {path.name}")
            self.note(path, digest := hash_file(path))
        return digest

    def note(self, path: Path, digest: str) -> None:
        self._files[self._key(path)] = {**self._identity(path), "sha256": digest}
        records.MODEL_CHECKSUMS.write(self._path, {"files": self._files})

    @staticmethod
    def _identity(path: Path) -> dict[str, int]:
        return {"size": path.stat().st_size, "mtime_ns": path.stat().st_mtime_ns}


def _paths(model: ModelFile) -> list[Path]:
    return [Path(name) for name in parts_of(model.path)]


def _is_ready(model: ModelFile, ledger: Ledger) -> bool:
    """Raises for the faults that no download can cure."""
    paths = _paths(model)
    if model.kind == "path":
        for path in paths:
            require_whole(path)
    elif not all(ledger.known(path) for path in paths):
        return False
    for path, wanted in zip(paths, model.sha256):
        if not (actual := ledger.known(path)):
            return False
        if actual != wanted:
            if model.kind in ("hf_repo", "controller"):
                return False
            raise FleetError(f"{path} has checksum {actual}, not {wanted}. Correct sha256, or replace the file.")
    return True


def _named(model: ModelFile, error: Exception) -> FleetError:
    return FleetError(f"{model.where}: {error}")


def pending(models: Sequence[ModelFile], ledger: Ledger) -> list[ModelFile]:
    waiting = []
    for model in models:
        try:
            waiting += [] if _is_ready(model, ledger) else [model]
        except FleetError as error:
            raise _named(model, error) from None
    return waiting


@dataclasses.dataclass(frozen=True)
class Fetcher:
    models: Sequence[ModelFile]
    folder: Path
    hub: Hub
    converter: Converter

    def __call__(self, report: Report) -> None:
        ledger = Ledger(self.folder)
        for model in self.models:
            try:
                # Asking the hub again would resolve `main` anew, and could replace a sound file with a newer one.
                for path in _paths(model):
                    ledger.confirm(path, report)
                if not _is_ready(model, ledger):
                    self._get(model, ledger, report)
            except FleetError as error:
                raise _named(model, error) from None
        pending(self.models, ledger)

    def _get(self, model: ModelFile, ledger: Ledger, report: Report) -> None:
        if model.convert:
            try:
                require_whole(Path(model.path))  # a converted file has no checksum to meet
            except FleetError:
                self.converter.convert(model, self.hub, report)
        elif model.kind in ("url", "hf_repo"):
            downloads = downloads_of(model, self.hub)
            missing = [d for d in downloads if not d.path.is_file() or ledger.digest(d.path, report) != d.digest]
            require_space(self.folder, sum((d.size or 0) - d.received for d in missing), "The download")
            for download in missing:
                fetch(download, self.hub.token if model.kind == "hf_repo" else None, report)
                require_whole(download.path)
                if len(download.digest) == 64:
                    ledger.note(download.path, download.digest)
        for path in _paths(model):
            require_whole(path)
            ledger.digest(path, report)
        for (origin, copy), wanted in zip(uploads_of(model), model.sha256):
            if (actual := ledger.known(Path(copy))) != wanted:
                Path(copy).unlink()
                raise FleetError(f"{origin} has checksum {actual}, not {wanted}. Correct sha256, or the file.")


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
    for name, wanted in zip(names, model.sha256):
        if listed[name].digest != wanted:
            raise FleetError(f"the hub gives '{name}' checksum {listed[name].digest}, not {wanted}. Correct sha256.")
    return [listed[name] for name in names]
