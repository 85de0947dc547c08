"""Ask a Hugging Face hub what a repository holds at one commit."""

from __future__ import annotations

import http.client
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from .._core.errors import FleetError
from .download import Download, open_url


@dataclass(frozen=True)
class Hub:
    endpoint: str
    token: str | None

    def files(self, repository: str, revision: str, folder: Path) -> dict[str, Download]:
        """By name. The revision is resolved first, so that a moving branch cannot mix two versions."""
        api = f"{self.endpoint}/api/models/{repository}"
        try:
            commit = self._get(f"{api}/revision/{quote(revision, safe='')}")[0]["sha"]
            entries: list[Any] = []
            page: str | None = f"{api}/tree/{commit}?recursive=true"
            while page:
                listed, page = self._get(page)
                entries += listed
            return {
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
            raise FleetError(
                f"Cannot list {repository} at {self.endpoint}: {error}. Check the host's network."
            ) from None

    def _get(self, url: str) -> tuple[Any, str | None]:
        own_server = urlsplit(url)[:2] == urlsplit(self.endpoint)[:2]
        with open_url(url, self.token if own_server else None) as response:
            following = re.search(r'<([^>]+)>;\s*rel="next"', response.headers.get("Link", ""))
            return json.loads(response.read(64 << 20)), following[1] if following else None
