"""The boot files as they are, and as they would be after some edits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .._core.errors import FleetError

Edits = dict[str, str]  # each file's new text, by its path from the root; an empty one is removed


@dataclass(frozen=True)
class Files:
    root: Path
    edits: Mapping[str, str] = field(default_factory=dict)

    def text(self, name: str) -> str:
        if name in self.edits:
            return self.edits[name]
        try:
            # Line ends and stray bytes are kept as they are.
            return (self.root / name).read_bytes().decode(errors="surrogateescape")
        except (FileNotFoundError, NotADirectoryError):
            return ""

    def glob(self, pattern: str) -> list[str]:
        found = {str(path.relative_to(self.root)) for path in self.root.glob(pattern) if path.is_file()}
        found |= {name for name in self.edits if Path("/", name).match(f"/{pattern}")}
        return sorted(name for name in found if self.edits.get(name) != "")

    def after(self, edits: Mapping[str, str]) -> Files:
        return Files(self.root, {**self.edits, **edits})

    def refusal(self, name: str, offset: int, why: str) -> FleetError:
        text = self.text(name)
        number = text.count("\n", 0, offset) + 1
        line = text.split("\n")[number - 1].strip()[:200]
        return FleetError(f"{self.root / name}, line {number}: {why}: {line}\nCorrect it. Nothing was changed.")
