"""Talk to a llama-server on this host."""

from __future__ import annotations

import http.client
import json
from dataclasses import dataclass

from .._core.network import own_connection, reachable_here
from .._model.server import Endpoint
from .options import Task

QUESTION = "What is the capital of France?"


def example_request(task: Task, model: str) -> tuple[str, dict[str, object]]:
    """The path and the body of a request for real work."""
    if task is Task.RERANK:
        return "/v1/rerank", {"model": model, "query": QUESTION, "documents": ["Paris"]}
    if task is Task.EMBED:
        return "/v1/embeddings", {"model": model, "input": QUESTION}
    # The limit keeps the printed curl line from running on with a small model that never stops.
    messages = [{"role": "user", "content": QUESTION}]
    return "/v1/chat/completions", {"model": model, "messages": messages, "max_tokens": 100}


@dataclass(frozen=True)
class Client:
    endpoint: Endpoint
    api_key: str | None

    def request(self, path: str, body: object, timeout: float) -> tuple[int, str]:
        """The status and the text of the reply. Status 0 means that none came, and the text then says why."""
        endpoint = self.endpoint
        connection = own_connection(reachable_here(endpoint.address), endpoint.port, endpoint.tls, timeout)
        headers = {"Content-Type": "application/json"}
        if self.api_key:
            headers["Authorization"] = f"Bearer {self.api_key}"
        try:
            method, content = ("POST", json.dumps(body)) if body else ("GET", None)
            connection.request(method, f"{endpoint.prefix}{path}", content, headers)
            response = connection.getresponse()
            return response.status, response.read(16 << 20).decode(errors="replace")
        except (OSError, http.client.HTTPException) as error:
            return 0, str(error)
        except ValueError:  # its text would quote the key
            return 401, "the stored key is damaged"
        finally:
            connection.close()

    def json(self, path: str, body: object = None, timeout: float = 10) -> object:
        """Return the reply as data, or None unless it is JSON with status 200."""
        status, text = self.request(path, body, timeout)
        try:
            return json.loads(text) if status == 200 else None
        except ValueError:
            return None

    def is_busy(self) -> bool:
        slots = self.json("/slots")
        return isinstance(slots, list) and any(slot.get("is_processing") for slot in slots)

    def last_work(self) -> list[object] | None:
        """Return what every request changes: the port and each slot's task. None while it works or does not tell."""
        # Briefly, since a server that is told to stop waits for this request, which it no longer works on.
        slots = self.json("/slots", None, 2)
        if not isinstance(slots, list) or any(slot.get("is_processing") for slot in slots):
            return None
        return [self.endpoint.port, *(slot.get("id_task") for slot in slots)]

    def is_hung(self) -> bool:
        """A server that is loading, or busy on every slot, still answers /health with something."""
        return not any(self.request("/health", None, 10)[0] for __ in range(2))

    def is_ready(self) -> bool:
        return self.request("/health", None, 5)[0] == 200
