"""The processes that a shelf's router runs, one for each loaded model."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path

from .._core.files import read_text
from .._llama.client import Client
from .record import Deployed


@dataclass(frozen=True)
class Child:
    state: str  # loaded, loading, unloaded or failed
    client: Client  # for its own port, which is new at each load

    @property
    def is_running(self) -> bool:
        return self.state in ("loaded", "loading")

    @property
    def port(self) -> int:
        return self.client.endpoint.port

    def pid(self, router: int) -> int | None:
        for process in Path("/proc").glob("[0-9]*"):
            is_child = f"\nPPid:\t{router}\n" in (read_text(process / "status") or "")
            if is_child and f"\0--port\0{self.port}\0" in f"{read_text(process / 'cmdline')}\0":
                return int(process.name)
        return None

    def is_frozen(self, patience: float) -> bool:
        """Say whether a loaded model is silent. One that is busy on every slot still answers /health."""
        return self.state == "loaded" and "timed out" in self.client.request("/health", None, patience)[1]


def read_children(shelf: Deployed, timeout: float = 10) -> dict[str, Child] | None:
    """Return the state of each model that the router knows, or None if it does not tell. Asking loads none."""
    router, children = shelf.client, {}
    try:
        for model in json.loads(router.request("/models", None, timeout)[1])["data"]:
            status = model["status"]
            port = int(dict(zip(status["args"], status["args"][1:])).get("--port", 0))
            client = replace(router, endpoint=replace(router.endpoint, address="127.0.0.1", port=port, tls=False))
            children[model["id"]] = Child("failed" if status.get("failed") else status["value"], client)
    except (ValueError, LookupError, TypeError):
        return None
    return children
