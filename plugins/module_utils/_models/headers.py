"""A model's headers alone. Each in a sparse file of the full length, they give llama.cpp all it needs to estimate."""

from __future__ import annotations

import contextlib
import http.client
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._core.errors import FleetError
from .._core.network import without_secrets
from .download import Download
from .gguf import Cut, Damaged, parse_header
from .web import Web

_FIRST_BYTES = 2 << 20


@contextlib.contextmanager
def without_weights(parts: Sequence[Download], web: Web) -> Iterator[list[Path]]:
    # Not in /tmp, which may count a sparse file's whole length.
    with tempfile.TemporaryDirectory(prefix="gpufleet-headers-", dir="/var/tmp") as folder:
        Path(folder).chmod(0o755)
        yield [_fetch(part, web, Path(folder, part.path.name)) for part in parts]


def _fetch(part: Download, web: Web, path: Path) -> Path:
    data = b""
    try:
        while True:
            span = range(len(data), max(_FIRST_BYTES, 4 * len(data)))
            with web.open(part.url, span) as response:
                data = data + response.read(len(span)) if response.status == 206 else response.read(span.stop)
            try:
                header = parse_header(data)
                break
            except Cut:
                if len(data) < span.stop:
                    raise
        with path.open("wb") as file:
            file.write(data[: header.length])
            file.truncate(header.file_size)
    except (Cut, Damaged):
        raise FleetError(f"{without_secrets(part.url)} does not begin with a GGUF header.") from None
    except (OSError, OverflowError, http.client.HTTPException) as error:
        raise FleetError(f"The header of {without_secrets(part.url)} cannot be read: {error}") from None
    return path
