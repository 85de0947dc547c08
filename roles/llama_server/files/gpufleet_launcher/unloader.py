"""Free the cards of a shelf whose models have been idle for long enough.

This runs beside llama-server's router. It does not call /models/unload, which would cut off a request that comes at
that moment. It asks for entries that have no file: the router makes room for them as for any model, between requests,
and they then fail to load.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from ansible_collections.gpufleet.lab.plugins.module_utils._core import records
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Deployed
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.client import Client

from .unit import Unit

_LONGEST_PAUSE = 30


def _last_work(shelf: Deployed) -> dict[str, object] | None:
    """Return what any request changes, for each loaded model, or None while one is at work or cannot be asked."""
    try:
        work: dict[str, object] = {}
        for model in json.loads(shelf.client.request("/models", None, 10)[1])["data"]:
            name, status = model["id"], model["status"]
            if status["value"] == "loading":
                return None
            if name in shelf.shelved and status["value"] == "loaded":
                slots = json.loads(shelf.client.request(f"/slots?model={quote(name)}&autoload=false", None, 10)[1])
                if any(slot["is_processing"] for slot in slots):
                    return None
                # The arguments hold the port, which tells one load from the next.
                work[name] = status["args"], [slot.get("id_task") for slot in slots]
        return work
    except (ValueError, LookupError, TypeError):
        return None


def _unload(client: Client, unloaders: Sequence[str]) -> None:
    """Ask for all the entries at once, since the router ends only as many models as it needs room for."""
    with ThreadPoolExecutor(len(unloaders)) as pool:
        for name in unloaders:
            pool.submit(client.request, f"/props?model={quote(name)}", None, 30)


def run(unit: Unit) -> None:
    # From the record, since the parent may have ended by now.
    shelf, router = unit.deployed(), (records.PROCESS.read(unit.layout.process_file(unit.name)) or {}).get("pid")
    seen, since = None, time.monotonic()
    while shelf.router and (patience := shelf.router.unload_after) and os.getppid() == router:
        time.sleep(min(max(patience / 10, 0.5), _LONGEST_PAUSE))
        if not (work := _last_work(shelf)) or work != seen:
            seen, since = work, time.monotonic()
        elif time.monotonic() - since >= patience:
            print(f"Unloading {', '.join(work)}. The error that follows is how that is done.", flush=True)
            _unload(shelf.client, shelf.router.unloaders)
