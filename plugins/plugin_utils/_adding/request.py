"""The model that is to be added, its name, and what the inventory has of either. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...module_utils._core.errors import FleetError
from ...module_utils._core.inputs import as_line, as_mapping
from ...module_utils._instances.endpoints import VARIABLE, enabled_instances, place_of, read_offer, shelf_entries
from ...module_utils._models.names import read_name, without_quantisation


@dataclass(frozen=True)
class Listed:
    """A model that the inventory has."""

    host: str
    instance: str
    key: str  # on its shelf; empty if it has the instance to itself
    names: frozenset[str]
    model: str  # empty if it is written as a mapping
    is_enabled: bool

    def __str__(self) -> str:
        return f"{place_of(self.instance, self.key)} on {self.host}"


def listed_on(host: str, instances: object) -> Iterator[Listed]:
    enabled = enabled_instances(instances)
    for name, value in as_mapping(instances, VARIABLE).items():
        served = shelf_entries(name, value) if "models" in value else {"": value}
        for key, entry in (shelf_entries(name, value, also_disabled=True) if "models" in value else served).items():
            names = {key or name, *(word.strip() for word in read_offer(name, entry, key).alias.split(","))}
            model = entry.get("model")
            model = model.get("path") if isinstance(model, Mapping) else model
            yield Listed(host, name, key, frozenset(names), str(model or "").strip(), name in enabled and key in served)


@dataclass(frozen=True)
class AddRequest:
    model: str
    name: str
    is_named: bool

    @classmethod
    def read(cls, model: object, name: object) -> AddRequest:
        if not str(model or "").strip():
            raise FleetError("gpufleet_add: name a model, as in make add MODEL=unsloth/Qwen3-8B-GGUF.")
        text = as_line(model, "gpufleet_add")
        source = text if _is_path(text) else read_name(text, "gpufleet_add").repository
        if not str(name or "").strip():
            stem = re.sub(r"(?i)(-[0-9]{5}-of-[0-9]{5})?[-_.]gguf$", "", PurePosixPath(source).name)
            return cls(text, _as_key(without_quantisation(stem).lower()), is_named=False)
        if not re.fullmatch(r"[^\s,;#]{1,200}", given := as_line(name, "gpufleet_add_name")):
            raise FleetError("gpufleet_add_name must be up to 200 characters, with no space, ',', ';' or '#'.")
        return cls(text, given, is_named=True)

    @property
    def key(self) -> str:
        """Return its name on the shelf. Any other name that clients are to use becomes its alias."""
        return _as_key(self.name)

    def is_model_of(self, listed: Listed) -> bool:
        if not listed.model or _is_path(self.model) or _is_path(listed.model):
            return self.model == listed.model
        ours, theirs = (read_name(text, str(listed)) for text in (self.model, listed.model))
        return ours.repository.lower() == theirs.repository.lower() and all(
            mine.lower() in (other.lower(), unsaid)
            for mine, other, unsaid in (
                (ours.tag, theirs.tag, ""),
                (ours.path, theirs.path, ""),
                (ours.revision, theirs.revision, "main"),
            )
        )

    def found_in(self, inventory: list[Listed]) -> list[Listed]:
        """Return the entries that are this model already. Refuse a name that another model has."""
        namesakes = [one for one in inventory if one.names & {self.name, self.key}]
        same = [one for one in (namesakes if self.is_named else inventory) if self.is_model_of(one)]
        if namesakes and not same:
            raise FleetError(
                f"gpufleet_add_name: {namesakes[0]} is another model with the name '{self.name}'. "
                "Choose another, as in make add NAME=second."
            )
        return same


def _is_path(text: str) -> bool:
    return text.startswith(("/", "~"))


def _as_key(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "-", name).strip("-_.")[:63] or "model"
