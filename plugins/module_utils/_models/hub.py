"""Ask a Hugging Face hub what a repository holds at one commit."""

from __future__ import annotations

import http.client
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from .._core.errors import FleetError
from .._core.jobs import Report
from .download import Download
from .web import FIRST_CONTACT_SECONDS, Patience, Web

ARGUMENTS = {"hf_endpoint": {"type": "str", "required": True}, "hf_token": {"type": "str", "no_log": True}}


class Unreachable(FleetError):
    pass


@dataclass(frozen=True)
class Hub:
    endpoint: str
    token: str | None = field(repr=False)
    report: Report | None = None  # given by a caller that can wait out a rate limit

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Hub:
        return cls(params["hf_endpoint"].rstrip("/"), (params["hf_token"] or "").strip() or None)

    def files(self, repository: str, revision: str, folder: Path) -> dict[str, Download]:
        return self.listing(repository, revision, folder)[1]

    def listing(self, repository: str, revision: str, folder: Path) -> tuple[str, dict[str, Download]]:
        """The commit, and its files by name. It is resolved first, so that a moving branch cannot mix two versions."""
        api = f"{self.endpoint}/api/models/{repository}"
        try:
            commit = self._get(f"{api}/revision/{quote(revision, safe='')}")[0]["sha"]
            entries: list[Any] = []
            page: str | None = f"{api}/tree/{commit}?recursive=true"
            while page:
                listed, page = self._get(page)
                entries += listed
            return commit, {
                entry["path"]: Download(
                    f"{self.endpoint}/{repository}/resolve/{commit}/{quote(entry['path'])}",
                    folder / entry["path"],
                    (entry.get("lfs") or entry)["oid"],
                    entry["size"],
                )
                for entry in entries
                if entry["type"] == "file" and not re.search(r"^/|(^|/)\.\.(/|$)", entry["path"])
            }
        except (OSError, http.client.HTTPException, ValueError, KeyError, TypeError) as error:
            raise Unreachable(
                f"Cannot list {repository} at {self.endpoint}: {error}. Check the host's network."
            ) from None

    def _get(self, url: str) -> tuple[Any, str | None]:
        own_server = urlsplit(url)[:2] == urlsplit(self.endpoint)[:2]
        patience = Patience(FIRST_CONTACT_SECONDS if self.report else 0)
        while True:
            try:
                with Web(self.token if own_server else None, self.report).open(url) as response:
                    following = re.search(r'<([^>]+)>;\s*rel="next"', response.headers.get("Link", ""))
                    return json.loads(response.read(64 << 20)), following[1] if following else None
            except (OSError, http.client.HTTPException):
                if not patience.wait():
                    raise
