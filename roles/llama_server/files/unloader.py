"""unloader.py CONFIG: free the cards of a shelf whose models have been idle for long enough.

The launcher starts this beside llama-server's router. It does not call /models/unload, which would cut off a request
that comes at that moment. It asks for entries that have no file: the router makes room for them as for any model,
between requests, and they then fail to load.
"""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

_LONGEST_PAUSE = 30


def ask(config: dict[str, Any], path: str, timeout: float) -> Any:
    place = ({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(config["host"], config["host"]), config["port"])
    connection = http.client.HTTPConnection(*place, timeout=timeout)
    if config["settings"]["tls"]:
        # Its certificate names some other address.
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(*place, timeout=timeout, context=context)
    key = Path(config["api_key_file"]).read_text().strip() if config["api_key_file"] else ""
    with contextlib.closing(connection):
        connection.request("GET", config["settings"]["prefix"] + path, headers={"Authorization": f"Bearer {key}"})
        return json.load(connection.getresponse())


def last_work(config: dict[str, Any]) -> dict[str, object] | None:
    """For each loaded model, what any request changes. None while one is at work, or cannot be asked."""
    try:
        work: dict[str, object] = {}
        for model in ask(config, "/models", 10)["data"]:
            if model["status"]["value"] == "loading":
                return None
            if model["id"] in config["shelved"] and model["status"]["value"] == "loaded":
                slots = ask(config, f"/slots?model={model['id']}&autoload=false", 10)
                if any(slot["is_processing"] for slot in slots):
                    return None
                # The arguments hold the port, which tells one load from the next.
                work[model["id"]] = model["status"]["args"], [slot.get("id_task") for slot in slots]
        return work
    except (OSError, ValueError, LookupError, TypeError, http.client.HTTPException):
        return None


def unload(config: dict[str, Any]) -> None:
    """All at once, since the router ends only as many models as it needs room for."""
    names = [name.replace(" ", "%20") for name in config["router"]["unloaders"]]
    with ThreadPoolExecutor(len(names)) as pool:
        for name in names:
            pool.submit(ask, config, f"/props?model={name}", 30)


def main() -> None:
    config, router = json.loads(Path(sys.argv[1]).read_text()), os.getppid()
    patience = config["router"]["unload_after"]
    seen, since = None, time.monotonic()
    while os.getppid() == router:
        time.sleep(min(max(patience / 10, 0.5), _LONGEST_PAUSE))
        if not (work := last_work(config)) or work != seen:
            seen, since = work, time.monotonic()
        elif time.monotonic() - since >= patience:
            print(f"Unloading {', '.join(work)}. The error that follows is how that is done.", flush=True)
            unload(config)


if __name__ == "__main__":
    main()
