"""Tell a whole GGUF file from a truncated one by its header, without reading the weights."""

from __future__ import annotations

import math
import mmap
import struct
from pathlib import Path

from .._core.errors import FleetError

_SCALAR_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
_UINT32, _STRING, _ARRAY = 4, 8, 9
# Tensor type: weights in a block, bytes in a block. A type that is not listed is only checked to begin.
_BLOCKS = {
    0: (1, 4), 1: (1, 2), 2: (32, 18), 3: (32, 20), 6: (32, 22), 7: (32, 24), 8: (32, 34), 10: (256, 84),
    11: (256, 110), 12: (256, 144), 13: (256, 176), 14: (256, 210), 15: (256, 292), 16: (256, 66), 17: (256, 74),
    18: (256, 98), 19: (256, 50), 20: (32, 18), 21: (256, 110), 22: (256, 82), 23: (256, 136), 24: (1, 1),
    25: (1, 2), 26: (1, 4), 27: (1, 8), 28: (1, 8), 29: (256, 56), 30: (1, 2), 34: (256, 54), 35: (256, 66),
    39: (32, 17), 40: (64, 36), 41: (128, 18), 42: (64, 18), 43: (1, 1),
}  # fmt: skip


class _Reader:
    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.offset = data, 8  # past the magic and the version

    def number(self, size: int) -> int:
        (value,) = struct.unpack_from("<I" if size == 4 else "<Q", self.data, self.offset)
        self.offset += size
        return int(value)

    def string(self) -> bytes:
        length = self.number(8)
        self.offset += length
        return self.data[self.offset - length : self.offset] if length < 256 else b""

    def skip_value(self, kind: int) -> None:
        count = 1
        if kind == _ARRAY:
            kind, count = self.number(4), self.number(8)
        if count > len(self.data):
            raise struct.error("array longer than the file")
        if kind == _STRING:
            for __ in range(count):
                self.string()
        else:
            self.offset += _SCALAR_BYTES[kind] * count


def _promised_size(reader: _Reader) -> int:
    tensors, fields, alignment = reader.number(8), reader.number(8), 32
    if not tensors < 1 << 20 > fields:
        raise struct.error("implausible counts")
    for __ in range(fields):
        key, kind = reader.string(), reader.number(4)
        if key == b"general.alignment" and kind == _UINT32:
            alignment = reader.number(4) or alignment
        else:
            reader.skip_value(kind)
    end = 0
    for __ in range(tensors):
        reader.string()
        weights = math.prod(reader.number(8) for __ in range(min(reader.number(4), 8)))
        block, offset = _BLOCKS.get(reader.number(4)), reader.number(8)
        end = max(end, offset + (weights // block[0] * block[1] if block else 1))
    return -(-reader.offset // alignment) * alignment + end if tensors else reader.offset


def require_whole(path: Path) -> None:
    if not path.is_file():
        raise FleetError(f"{path} is not a file on this host. Correct the path, or copy the model there.")
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise FleetError(
                f"{path} is not a GGUF model ({size} bytes). It may be an error page or a Git LFS pointer."
            )
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                promised = _promised_size(_Reader(data))
            except (struct.error, KeyError, OverflowError):
                raise FleetError(f"{path} is truncated or damaged in its header. Download or copy it again.") from None
    if size < promised:
        raise FleetError(f"{path} is truncated: it has {size} of {promised} bytes. Download or copy it again.")
