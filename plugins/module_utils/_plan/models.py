"""What getting a model takes. The hub and a model's server are asked for sizes, and nothing is fetched."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from .._core.errors import FleetError
from .._model.change import Action, Change
from .._model.model import ModelFile
from .._models.convert import originals_of
from .._models.download import Download, size_of
from .._models.hub import Hub
from .._models.local_copies import likely_copies
from .._models.spec import parts_of
from .._models.store import downloads_of


def preview_models(
    missing: Sequence[ModelFile], hub: Hub, admit: Callable[[ModelFile, Hub], None], folder: Path
) -> tuple[list[Change], list[str]]:
    """With what kept a size from being known. Files from the controller are not among them."""
    changes, notes = [], []
    for model in {model.path: model for model in missing if model.kind in ("url", "hf_repo")}.values():
        size, name = None, Path(model.path).name
        # A file that was only touched, or brought by hand, is kept if its checksum is right.
        certain = not all(Path(part).is_file() for part in parts_of(model.path))
        try:
            downloads = _to_come(model, hub)
            copies = [None if model.convert else next(likely_copies(one, folder), None) for one in downloads]
            if copies and all(copies):
                reason = f"the host seems to have it as {copies[0]}, and it is downloaded only if the checksum differs"
                changes.append(Change(Action.CHECK, f"model {name}", reason))
                continue
            size = _total(downloads)
            admit(model, hub)
        except FleetError as error:
            notes.append(f"The run is likely to fail at {model.where}: {error}")
        subject = f"model {model.origin if model.convert else name}"
        reason = (
            f"{model.where} is not on the host" if certain else "it has changed, and is fetched again if it is damaged"
        )
        changes.append(Change(Action.DOWNLOAD, subject, reason, size, certain))
        if model.convert:
            changes.append(Change(Action.CONVERT, subject, f"it is served as {name}", certain=certain))
    return changes, notes


def _to_come(model: ModelFile, hub: Hub) -> list[Download]:
    if model.convert:
        return originals_of(model, hub, Path(model.path).parent)
    downloads = downloads_of(model, hub)
    return [download for download in downloads if not download.path.is_file()] or downloads


def _total(downloads: Sequence[Download]) -> int | None:
    total = 0
    for download in downloads:
        if (size := size_of(download.url) if download.size is None else download.size) is None:
            return None
        total += max(size - download.received, 0)
    return total
