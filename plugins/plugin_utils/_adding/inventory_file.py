"""The file that has a host's instances, and an edit of it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible.parsing.dataloader import DataLoader

from ...module_utils._core.errors import FleetError
from ...module_utils._core.files import explain, staged
from ...module_utils._instances.endpoints import VARIABLE
from .._inventory.editing import entry_of, read_yaml, with_entry
from .._inventory.typed import place_of

# What a plain `make up` reads. It belongs to the collection, so that an upgrade would clash with an edit.
_QUICK_START = Path(__file__).parents[3] / "inventories/local/group_vars/all.yml"
_COPY = "---\n# This machine's instances. They take the place of those in group_vars, and git ignores this file.\n"


@dataclass(frozen=True)
class InventoryFile:
    path: Path
    host: str
    copied_from: Path | None = None

    @classmethod
    def of(cls, host: str, hostvars: Any) -> InventoryFile:
        """Find where the host's instances are written, or would be. The error says why they cannot be edited."""
        variables = hostvars.raw_get(host)
        if VARIABLE not in variables:
            return cls(_own_file(host, variables), host)
        if not (place := _place(variables)):
            raise FleetError(f"the {VARIABLE} of {host} is not written in a file")
        path = Path(place[0]).resolve()
        if path == _QUICK_START.resolve():
            return cls(_own_file(host, variables), host, path)
        if others := [other for other in hostvars if other != host and _place(hostvars.raw_get(other)) == place]:
            raise FleetError(f"{host} shares the {VARIABLE} of {path} with {', '.join(others)}")
        return cls(path, host)

    def edited(self, keys: Sequence[str], value: object) -> str:
        """Return the file's text with one more entry among the instances."""
        return self.with_entries([(keys, value)])

    def with_entries(self, entries: Iterable[tuple[Sequence[str], object]]) -> str:
        try:
            text = self.path.read_bytes().decode() if self.path.exists() else ""
            if self.copied_from:
                text = f"{text or _COPY}\n{entry_of(self.copied_from.read_text(), VARIABLE)}"
            folder = next(filter(Path.exists, self.path.parents))
            if not all(os.access(path, os.W_OK) for path in (folder, self.path) if path.exists()):
                raise FleetError("it is read-only")
            holder = next(_host_entries(read_yaml(text), self.host), [])
            for keys, value in entries:
                text = with_entry(text or "---\n", [*holder, VARIABLE, *keys], value)
            return text
        except (FleetError, OSError, UnicodeDecodeError) as error:
            raise FleetError(f"{self.path} cannot be edited safely: {error}") from None

    def write(self, text: str) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            exists = self.path.exists()
            like = (self.path if exists else self.path.parent).stat()
            with staged(self.path, text, like.st_mode & (0o777 if exists else 0o644)) as new:
                if not os.geteuid():  # under sudo, the file stays its owner's
                    os.chown(new, like.st_uid, like.st_gid)
                new.replace(self.path)
        except OSError as error:
            raise FleetError(explain(error)) from None


def _place(variables: Mapping[str, object]) -> tuple[str, int] | None:
    """Return where the instances are typed. A variable that has no value is found by its key."""
    key = next((key for key in variables if key == VARIABLE), None)
    return place_of(key if variables.get(VARIABLE) is None else variables[VARIABLE])


def _own_file(host: str, variables: Mapping[str, object]) -> Path:
    if not (folder := variables.get("inventory_dir")):
        raise FleetError(f"{host} is in no inventory file")
    found = DataLoader().find_vars_files(f"{folder}/host_vars", host)
    return Path(found[0] if found else f"{folder}/host_vars/{host}.yml").resolve()


def _host_entries(data: object, host: str, above: Sequence[str] = ()) -> Iterator[list[str]]:
    """Yield the keys that lead to the instances, in a file that lists hosts and groups."""
    if not isinstance(data, Mapping):
        return
    if VARIABLE in data and (not above or [*above[-2:]] == ["hosts", host]):
        yield [*above]
    for key, item in data.items():
        yield from _host_entries(item, host, [*above, key])
    if VARIABLE in data and [*above[-1:]] == ["vars"]:
        yield [*above]
