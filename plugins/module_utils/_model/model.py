"""A model: its files, where they come from, and how it is served."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ModelFile:
    """A GGUF file, or the first part of a split one."""

    where: str  # in the inventory, for messages
    kind: str  # path, url, controller or hf_repo
    origin: str  # that key's value
    path: str  # on the host
    sha256: Sequence[str] = ()
    # For hf_repo, which has either a file or a type to convert to.
    revision: str = ""
    file: str = ""
    convert: str = ""
    projector: bool = False


@dataclass(frozen=True)
class Model:
    alias: str  # its names in the API, with commas between them
    files: Mapping[str, ModelFile]  # by the keys model, mmproj and draft
    context: int | None = None
    parallel: int | None = None
    options: Mapping[str, object] = field(default_factory=dict)  # by llama-server's flags, as the user typed them
    inherited: list[str] = field(default_factory=list)  # those of the options that are its shelf's

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Model:
        return cls(**{**data, "files": {key: ModelFile(**file) for key, file in data["files"].items()}})

    @property
    def names(self) -> list[str]:
        return [name for part in self.alias.split(",") if (name := part.strip())]

    @property
    def paths(self) -> dict[str, str]:
        return {key: file.path for key, file in self.files.items()}
