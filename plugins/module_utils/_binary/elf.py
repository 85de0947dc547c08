"""The little of ELF that is needed to find device code and the libraries that a binary loads."""

from __future__ import annotations

import contextlib
import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .._core.errors import FleetError

_MAGIC = b"\x7fELF\x02\x01"  # 64-bit, little-endian
_NEEDED, _RPATH, _RUNPATH = 1, 15, 29


@dataclass(frozen=True)
class Elf:
    data: mmap.mmap
    sections: dict[str, tuple[int, int]]  # name: offset, size

    def _dynamic(self, *tags: int) -> list[str]:
        offset, size = self.sections.get(".dynamic", (0, 0))
        strings = self.sections.get(".dynstr", (0, 0))[0]
        entries = struct.iter_unpack("<qQ", self.data[offset : offset + size])
        return [_string(self.data, strings + value) for tag, value in entries if tag in tags]

    @property
    def needed(self) -> list[str]:
        return self._dynamic(_NEEDED)

    @property
    def search_path(self) -> list[str]:
        return [folder for path in self._dynamic(_RPATH, _RUNPATH) for folder in path.split(":") if folder]


def _string(data: mmap.mmap, offset: int) -> str:
    return data[offset : offset + 4096].split(b"\0", 1)[0].decode(errors="replace")


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


@contextlib.contextmanager
def open_elf(path: Path) -> Iterator[Elf]:
    """Damage found while the file is open, also by the caller, becomes an error that names the file."""
    if not is_elf(path):
        raise FleetError(f"{path} is not a 64-bit ELF program or library.")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            (table,) = struct.unpack_from("<Q", data, 0x28)
            size, count, names_index = struct.unpack_from("<HHH", data, 0x3A)
            headers = [struct.unpack_from("<I20xQQ", data, table + index * size) for index in range(count)]
            names = headers[names_index][1]
            yield Elf(data, {_string(data, names + name): (offset, length) for name, offset, length in headers})
        except (struct.error, IndexError, ValueError, OverflowError):
            raise FleetError(f"{path} is damaged or cut short. Build or copy it again.") from None
