"""Requests to a hub or a file server: tokens, redirects, refusals and rate limits."""

from __future__ import annotations

import contextlib
import email.utils
import http.client
import re
import time
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from email.message import Message
from typing import Any
from urllib.parse import urlsplit

from .._core.errors import FleetError
from .._core.jobs import Report
from .._core.network import without_secrets

_HINTS = {
    401: "If it is a gated or private repository, set llama_server_hf_token. Otherwise check its name.",
    403: "If it is a gated repository, accept its licence with the account of llama_server_hf_token.",
    404: "Check the name and the revision.",
}
# The hub's limits are counted over five minutes.
_LONGEST_WAIT, _UNSTATED_WAIT = 900, 30
# A server that has never answered may not exist. One that has will be back, as after a router's restart.
FIRST_CONTACT_SECONDS, OUTAGE_SECONDS = 20, 600


class _Redirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, req: urllib.request.Request, *args: Any) -> urllib.request.Request | None:
        """The token follows a redirect within its server, and never to another."""
        request, token = super().redirect_request(req, *args), req.get_header("Authorization")
        if request and token and urlsplit(request.full_url)[:2] == urlsplit(req.full_url)[:2]:
            request.add_unredirected_header("Authorization", token)
        return request


def stated_wait(headers: Message) -> float | None:
    """Retry-After has seconds or a date. The hub's RateLimit has the seconds until its count starts anew, as t=."""
    after = headers.get("Retry-After", "").strip()
    waits = [float(text) for text in re.findall(r";\s*t=([0-9]{1,9})", headers.get("RateLimit", ""))]
    with contextlib.suppress(TypeError, ValueError):
        waits.append(
            int(after) if after.isdigit() else email.utils.parsedate_to_datetime(after).timestamp() - time.time()
        )
    return max(waits, default=None)


class Patience:
    """How long to go on trying while the network or the server is out."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._began, self._waited = seconds, time.monotonic(), 0.0

    def wait(self) -> bool:
        """Wait for the next try, longer each time. Return False once the time is up."""
        if max(self._waited, time.monotonic() - self._began) >= self._seconds:
            return False
        time.sleep(pause := min(1 + self._waited / 2, 15))
        self._waited += pause
        return True


@dataclass(frozen=True)
class Web:
    token: str | None = field(default=None, repr=False)
    report: Report | None = None  # None for a caller that must not be kept waiting

    def open(self, url: str, span: range | None = None, timeout: float = 60) -> http.client.HTTPResponse:
        """A refusal is a FleetError. An OSError is worth another try."""
        request, shown, waited = (
            urllib.request.Request(url, headers={"User-Agent": "gpufleet.lab"}),
            without_secrets(url),
            0.0,
        )
        if span:
            request.add_header("Range", f"bytes={span.start}-{span.stop - 1}")
        if self.token:
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        while True:
            try:
                response: http.client.HTTPResponse = urllib.request.build_opener(_Redirects).open(
                    request, None, timeout
                )
                return response
            except urllib.error.HTTPError as error:
                wait = stated_wait(error.headers) if error.code in (429, 503) else None
                if error.code == 416 or (error.code >= 500 and wait is None):
                    raise
                if error.code not in (429, 503):
                    raise FleetError(
                        f"{shown} answered {error.code} {error.reason}. {_HINTS.get(error.code, '')}"
                    ) from None
            wait = max(_UNSTATED_WAIT if wait is None else wait, 1)
            if not self.report or (waited := waited + wait) > _LONGEST_WAIT:
                raise FleetError(
                    f"{shown} takes no more requests for {wait:.0f} s. Run again later. The hub allows more with "
                    "llama_server_hf_token."
                )
            self.report(f"waiting {wait:.0f} s, as {urlsplit(url).hostname} asks")
            time.sleep(wait)
            # urllib counts a request's redirects, and would take the repeats for a loop.
            vars(request).pop("redirect_dict", None)
