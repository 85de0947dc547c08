"""Read a GGUF file's header, which tells a whole file from a truncated one without reading the weights."""

from __future__ import annotations

import math
import mmap
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .._core.errors import FleetError

_SCALAR_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
# Eight times the tokens and merges of the largest vocabularies.
_MOST_STRINGS = 6_000_000
_UINT64 = struct.Struct("<Q").unpack_from
_UINT32, _STRING, _ARRAY = 4, 8, 9
# Tensor type: weights in a block, bytes in a block. A type that is not listed is only checked to begin.
_BLOCKS = {
    0: (1, 4), 1: (1, 2), 2: (32, 18), 3: (32, 20), 6: (32, 22), 7: (32, 24), 8: (32, 34), 10: (256, 84),
    11: (256, 110), 12: (256, 144), 13: (256, 176), 14: (256, 210), 15: (256, 292), 16: (256, 66), 17: (256, 74),
    18: (256, 98), 19: (256, 50), 20: (32, 18), 21: (256, 110), 22: (256, 82), 23: (256, 136), 24: (1, 1),
    25: (1, 2), 26: (1, 4), 27: (1, 8), 28: (1, 8), 29: (256, 56), 30: (1, 2), 34: (256, 54), 35: (256, 66),
    39: (32, 17), 40: (64, 36), 41: (128, 18), 42: (64, 18), 43: (1, 1),
}  # fmt: skip


class Damaged(Exception):
    """No more bytes would make this a header."""


class Cut(Exception):
    """The bytes end inside the header."""


@dataclass(frozen=True)
class Header:
    length: int
    file_size: int  # that it promises
    fields: Mapping[str, int | str]  # the short texts and the 32-bit numbers
    tensors: Mapping[str, int]  # the bytes of each

    @property
    def architecture(self) -> str:
        return str(self.fields.get("general.architecture", ""))

    def number(self, name: str) -> int:
        """Of those that are named after the architecture. 0 if it is missing."""
        value = self.fields.get(f"{self.architecture}.{name}")
        return value if isinstance(value, int) else 0


class _Reader:
    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data, self.offset, self.strings = data, 4, 0  # past the magic

    def number(self, size: int) -> int:
        self.skip(size)
        return int.from_bytes(self.data[self.offset - size : self.offset], "little")

    def skip(self, size: int) -> None:
        self.offset += size
        if self.offset > 1 << 30:
            raise Damaged
        if self.offset > len(self.data):
            raise Cut

    def string(self) -> str:
        self.skip(length := self.number(8))
        return self.data[self.offset - length : self.offset].decode(errors="replace") if length < 256 else ""

    def value(self, kind: int) -> int | str | None:
        if kind in (_UINT32, _STRING):
            return self.string() if kind == _STRING else self.number(4)
        kind, count = (self.number(4), self.number(8)) if kind == _ARRAY else (kind, 1)
        self.strings += count if kind == _STRING else 0
        if self.strings > _MOST_STRINGS or kind not in (_STRING, *_SCALAR_BYTES):
            raise Damaged
        self.skip(self._length_of_strings(count) if kind == _STRING else _SCALAR_BYTES[kind] * count)
        return None

    def _length_of_strings(self, count: int) -> int:
        """Return their bytes, or more than there are. The loop is tight, since a vocabulary has 300,000."""
        data, end, last = self.data, self.offset, len(self.data) - 8
        for __ in range(count):
            if end > last:
                return end + 8 - self.offset
            end += 8 + _UINT64(data, end)[0]
        return end - self.offset


def parse_header(data: bytes | mmap.mmap) -> Header:
    if not b"GGUF".startswith(data[:4]):
        raise Damaged
    reader, fields, tensors, end = _Reader(data), dict[str, "int | str"](), {}, 0
    version, tensor_count, field_count = reader.number(4), reader.number(8), reader.number(8)
    if version not in (2, 3) or not 0 < field_count < 1 << 16 or tensor_count > 1 << 20:
        raise Damaged
    for __ in range(field_count):
        if not (key := reader.string()):
            raise Damaged
        if (value := reader.value(reader.number(4))) is not None:
            fields[key] = value
    for __ in range(tensor_count):
        if not (name := reader.string()):
            raise Damaged
        weights = math.prod(reader.number(8) for __ in range(min(reader.number(4), 8)))
        block, offset = _BLOCKS.get(reader.number(4)), reader.number(8)
        tensors[name] = weights // block[0] * block[1] if block else 1
        end = max(end, offset + tensors[name])
    alignment = given if isinstance(given := fields.get("general.alignment"), int) and given else 32
    size = -(-reader.offset // alignment) * alignment + end if tensors else reader.offset
    return Header(reader.offset, size, fields, tensors)


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        if not path.stat().st_size:
            raise Cut
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return parse_header(data)


def read_leading_fields(path: Path) -> dict[str, int | str]:
    """Read the fields that stand before the vocabulary, which takes far longer to pass."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:4] != b"GGUF":
            raise Damaged
        reader, fields = _Reader(data), dict[str, "int | str"]()
        reader.skip(12)
        for __ in range(min(reader.number(8), 1 << 16)):
            key = reader.string()
            if key == "tokenizer.ggml.tokens" and any(name.endswith(".block_count") for name in fields):
                break
            if (value := reader.value(reader.number(4))) is not None:
                fields[key] = value
        return fields


def is_cut(path: Path) -> bool:
    """It is the start of a GGUF file."""
    try:
        return path.stat().st_size < read_header(path).file_size
    except (Cut, Damaged) as error:
        return isinstance(error, Cut)


def require_whole(path: Path) -> None:
    if not path.is_file():
        raise FleetError(f"{path} is not a file on this host. Correct the path, or copy the model there.")
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise FleetError(
                f"{path} is not a GGUF model ({size} bytes). It may be an error page or a Git LFS pointer."
            )
    try:
        promised = read_header(path).file_size
    except (Cut, Damaged):
        raise FleetError(f"{path} is truncated or damaged in its header. Download or copy it again.") from None
    if size < promised:
        raise FleetError(f"{path} is truncated: it has {size} of {promised} bytes. Download or copy it again.")
