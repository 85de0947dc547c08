"""Resumable, checked downloads. A file gets its real name only once its checksum is right."""

from __future__ import annotations

import errno
import http.client
import re
import socket
import ssl
import time
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from .._core.errors import FleetError
from .._core.files import hash_file, require_space
from .._core.jobs import Report
from .._core.network import without_secrets
from .gguf import is_cut
from .web import FIRST_CONTACT_SECONDS, OUTAGE_SECONDS, Patience, Web

GATED = "{} is gated. Accept its licence on the hub, and set llama_server_hf_token to a token of that account."
_RESTARTS = 4
# The hub refuses a very large file in one piece.
_PIECE_BYTES = 2 << 30


@dataclass(frozen=True)
class Download:
    url: str
    path: Path
    digest: str  # a SHA-256, or the SHA-1 of a git blob for a repository's small files
    size: int | None = None

    @property
    def partial(self) -> Path:
        # Named by content, so a file that changed upstream is never appended to an older one.
        return self.path.with_name(f".{self.digest[:16]}.part")

    @property
    def received(self) -> int:
        return self.partial.stat().st_size if self.partial.exists() else 0

    def digest_of(self, path: Path) -> str:
        if len(self.digest) == 64:
            return hash_file(path)
        return hash_file(path, "sha1", b"blob %d\0" % path.stat().st_size)


def size_of(url: str) -> int | None:
    """Only the headers are read. Not by HEAD, which signed links refuse and urllib drops at a redirect."""
    try:
        with Web().open(url, range(1), timeout=10) as response:
            return total_of(response)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise FleetError(f"{without_secrets(url)} cannot be reached: {error}") from None


def total_of(response: http.client.HTTPResponse) -> int | None:
    """The size of the whole file, before any of the reply is read."""
    total = re.search(r"/([0-9]+)$", response.headers.get("Content-Range", ""))
    return response.length if response.status != 206 else int(total[1]) if total else None


def fetch(download: Download, token: str | None, report: Report) -> None:
    shown = without_secrets(download.url)
    # The hub puts asterisks in place of a gated file's checksum.
    if "*" in download.digest:
        raise FleetError(GATED.format(shown))
    download.path.parent.mkdir(parents=True, exist_ok=True)
    download.partial.touch()  # an empty file has no range to send
    restarts, whole = 0, download.received == download.size
    patience = Patience(OUTAGE_SECONDS if download.received or download.size else FIRST_CONTACT_SECONDS)
    while not whole:
        before = download.received
        try:
            whole = _receive(download, Web(token, report), report)
            patience = Patience(OUTAGE_SECONDS)
        except (OSError, http.client.HTTPException) as error:
            if getattr(error, "code", None) == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and not _lacks_bytes(
                download
            ):
                break
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise
            # A server that starts anew each time may get further, and still never get there.
            restarts += isinstance(error, _StartedAnew)
            patience = Patience(OUTAGE_SECONDS) if download.received > before else patience
            report(f"downloading {download.path.name}: trying again after {error}")
            if restarts == _RESTARTS or not patience.wait():
                raise FleetError(f"Downloading {shown} failed: {error}. Run again to go on.") from None
    report(f"checking {download.path.name}")
    if (actual := download.digest_of(download.partial)) != download.digest:
        download.partial.unlink()
        raise FleetError(
            f"{shown} has checksum {actual}, not {download.digest}. The download was discarded. "
            "Correct sha256, or the address."
        )
    download.partial.replace(download.path)


def _lacks_bytes(download: Download) -> bool:
    """A server's word that there is no more is not enough, since the hub also says so by mistake."""
    return download.received < download.size if download.size is not None else is_cut(download.partial)


class _StartedAnew(ConnectionError):
    pass


def _receive(download: Download, web: Web, report: Report) -> bool:
    """One piece. Gives whether it was the last."""
    asked = range(download.received, download.received + _PIECE_BYTES)
    with web.open(download.url, asked) as response:
        resumed, total = response.status == 206, total_of(response) or download.size
        if resumed and not response.headers.get("Content-Range", "").startswith(f"bytes {asked.start}-"):
            raise ConnectionError("the server sent another part of the file than was asked for")
        require_space(download.path.parent, (total or 0) - asked.start, download.path.name)
        try:
            _save(response, download, total, report)
            if resumed and download.received == asked.stop != total:
                return False
            # With no length stated, a reply that was cut looks like a whole one, and only the file can tell.
            if download.received < total if total else is_cut(download.partial):
                raise ConnectionError(f"the connection closed after {download.received} of {total or 'more'} bytes")
        except (ConnectionError, TimeoutError, socket.timeout, ssl.SSLError, http.client.HTTPException) as error:
            if asked.start and not resumed:
                raise _StartedAnew(f"{error}, and the server cannot resume") from None
            raise
    return True


def _save(response: http.client.HTTPResponse, download: Download, total: int | None, report: Report) -> None:
    reported = 0.0
    with download.partial.open("ab" if response.status == 206 else "wb") as file:
        while chunk := response.read1(1 << 20):
            file.write(chunk)
            if time.monotonic() > reported + 2:
                reported, of = time.monotonic(), total // 10**6 if total else "?"
                report(f"downloading {download.path.name}: {file.tell() // 10**6} of {of} MB")
