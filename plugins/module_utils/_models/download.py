"""Resumable, checked downloads. A file gets its real name only once its checksum is right."""

from __future__ import annotations

import http.client
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .._core.errors import FleetError
from .._core.files import hash_file, require_space
from .._core.jobs import Report
from .._core.network import without_secrets

TIMEOUT = 60
_ATTEMPTS = 4
_HINTS = {
    401: "If it is a gated or private repository, set llama_server_hf_token. Otherwise check its name.",
    403: "If it is a gated repository, accept its licence with the account of llama_server_hf_token.",
    404: "Check the name and the revision.",
}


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


class _Redirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, req: urllib.request.Request, *args: Any) -> urllib.request.Request | None:
        """The token follows a redirect within its server, and never to another."""
        request, token = super().redirect_request(req, *args), req.get_header("Authorization")
        if request and token and urlsplit(request.full_url)[:2] == urlsplit(req.full_url)[:2]:
            request.add_unredirected_header("Authorization", token)
        return request


def open_url(url: str, token: str | None, offset: int = 0, timeout: float = TIMEOUT) -> http.client.HTTPResponse:
    """A refusal is a FleetError. An OSError is worth another try."""
    request = urllib.request.Request(url, headers={"User-Agent": "gpufleet.lab"})
    if offset:
        request.add_header("Range", f"bytes={offset}-")
    if token:
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        response: http.client.HTTPResponse = urllib.request.build_opener(_Redirects).open(request, timeout=timeout)
    except urllib.error.HTTPError as error:
        if error.code >= 500 or error.code in (416, 429):
            raise
        raise FleetError(
            f"{without_secrets(url)} answered {error.code} {error.reason}. {_HINTS.get(error.code, '')}"
        ) from None
    return response


def size_of(url: str) -> int | None:
    """Only the headers are read. Not by HEAD, which signed links refuse and urllib drops at a redirect."""
    try:
        with open_url(url, None, timeout=10) as response:
            return response.length
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise FleetError(f"{without_secrets(url)} cannot be reached: {error}") from None


def fetch(download: Download, token: str | None, report: Report) -> None:
    download.path.parent.mkdir(parents=True, exist_ok=True)
    failures = 0
    while download.size is None or download.received < download.size or not download.partial.exists():
        before = download.received
        try:
            _receive(download, token, report)
            break
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, urllib.error.HTTPError) and error.code == 416:
                break  # nothing is left to send; the checksum will tell
            failures = 0 if download.received > before else failures + 1
            if failures == _ATTEMPTS:
                raise FleetError(
                    f"Downloading {without_secrets(download.url)} failed: {error}. Run again to resume."
                ) from None
            time.sleep(failures)
    report(f"checking {download.path.name}")
    if (actual := download.digest_of(download.partial)) != download.digest:
        download.partial.unlink()
        raise FleetError(
            f"{without_secrets(download.url)} has checksum {actual}, not {download.digest}. "
            "The download was discarded. Correct sha256, or the address."
        )
    download.partial.replace(download.path)


def _receive(download: Download, token: str | None, report: Report) -> None:
    with open_url(download.url, token, download.received) as response:
        resumed = response.status == 206
        done = download.received if resumed else 0
        total = None if response.length is None else done + response.length
        require_space(download.path.parent, (total or 0) - download.received, download.path.name)
        reported = 0.0
        with download.partial.open("ab" if resumed else "wb") as file:
            while chunk := response.read1(1 << 20):
                done += file.write(chunk)
                if time.monotonic() > reported + 2:
                    reported = time.monotonic()
                    report(
                        f"downloading {download.path.name}: {done // 10**6} of {total // 10**6 if total else '?'} MB"
                    )
    if total is not None and done < total:
        raise ConnectionError(f"the connection closed after {done} of {total} bytes")
