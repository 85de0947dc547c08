"""Ask a running server for real work. /health is 200 even when the GPU was never reached."""

from __future__ import annotations

import http.client
import ipaddress
import json
import shlex
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.errors import FleetError
from .._core.files import read_text
from .._core.network import own_connection, reachable_here
from .._gpu.processes import maps_a_gpu
from .._gpu.smi import compute_processes
from .layout import Stored, start_time

QUESTION = "What is the capital of France?"
START_SECONDS = 600


@dataclass(frozen=True)
class Server:
    stored: Stored
    pid: int

    def _value(self, flag: str) -> str | None:
        argv: list[str] = self.stored.config["argv"]
        return argv[argv.index(flag) + 1] if flag in argv[:-1] else None

    @property
    def _address(self) -> str:
        return reachable_here(str(ipaddress.ip_address(self.stored.config["host"])))

    @property
    def endpoint(self) -> str:
        host = f"[{self._address}]" if ":" in self._address else self._address
        scheme = "https" if self._value("--ssl-cert-file") else "http"
        return f"{scheme}://{host}:{self.stored.config['port']}{self._value('--api-prefix') or ''}"

    def _request(self, path: str, body: object, timeout: float) -> tuple[int, str]:
        port = self.stored.config["port"]
        connection = own_connection(self._address, port, self.endpoint.startswith("https"), timeout)
        headers = {"Content-Type": "application/json"}
        if self.stored.api_key:
            headers["Authorization"] = f"Bearer {self.stored.api_key}"
        try:
            method, content = ("POST", json.dumps(body)) if body else ("GET", None)
            connection.request(method, f"{self._value('--api-prefix') or ''}{path}", content, headers)
            response = connection.getresponse()
            return response.status, response.read(16 << 20).decode(errors="replace")
        except (OSError, http.client.HTTPException) as error:
            return 0, str(error)
        finally:
            connection.close()

    def _work(self) -> tuple[str, dict[str, Any]]:
        argv, model = set(self.stored.config["argv"]), {"model": self._value("--alias")}
        if argv & {"--rerank", "--reranking"}:
            return "/v1/rerank", {**model, "query": QUESTION, "documents": ["Paris"]}
        if argv & {"--embedding", "--embeddings"}:
            return "/v1/embeddings", {**model, "input": QUESTION}
        # The limit keeps the printed curl line from running on with a small model that never stops.
        return "/v1/chat/completions", {**model, "messages": [{"role": "user", "content": QUESTION}], "max_tokens": 100}

    def is_hung(self) -> bool:
        """A server that is loading, or busy on every slot, still answers /health with something."""
        return not any(self._request("/health", None, 10)[0] for _ in range(2))

    def is_ready(self) -> bool:
        return self._request("/health", None, 5)[0] == 200

    def prove(self, timeout: float) -> dict[str, Any]:
        deadline = time.monotonic() + timeout
        while not self.is_ready():
            if start_time(self.pid) is None:
                raise FleetError("the server exited while starting")
            if time.monotonic() > deadline:
                raise FleetError(f"the server was not ready after {timeout} s; raise start_timeout if it loads slowly")
            time.sleep(0.2)
        path, body = self._work()
        status, text = self._request(path, {**body, "max_tokens": 16, "temperature": 0}, max(timeout, 60))
        if status != 200:
            raise FleetError(f"the server is up, but a real request gave {status or 'no answer'}: {text[:300]}")
        key = ['-H "Authorization: Bearer $API_KEY"'] if self.stored.api_key else []
        curl = ["curl", shlex.quote(self.endpoint + path), *key, "-d", shlex.quote(json.dumps(body))]
        proof = {"endpoint": f"{self.endpoint}/v1", "question": QUESTION, "answer": _answer(text), "pid": self.pid}
        return {**proof, "runs_on": self._runs_on(), "curl": " ".join(curl)}

    def _runs_on(self) -> str:
        cards = self.stored.config["cards"]
        if not cards:
            return "the CPU"
        if seen := compute_processes(30).get(self.pid):
            return f"{', '.join(sorted(seen))} (nvidia-smi lists the process)"
        # In containers and WSL2, nvidia-smi shows other process numbers, or none.
        maps = read_text(Path(f"/proc/{self.pid}/maps"))
        if not maps:
            return f"{', '.join(cards)} (by --device alone: the process cannot be inspected here)"
        if maps_a_gpu(maps):
            return f"{', '.join(cards)} (the process has the driver's device mapped)"
        raise FleetError("the server answers, but its process is not on any GPU")


def _answer(text: str) -> str:
    try:
        reply = json.loads(text)
        if "results" in reply:
            return f"(a relevance score of {reply['results'][0]['relevance_score']:.3f})"
        if "data" in reply:
            return f"(an embedding of {len(reply['data'][0]['embedding'])} numbers)"
        message = reply["choices"][0]["message"]
        if reply["usage"]["completion_tokens"] > 0:
            return " ".join(str(message.get("content") or message.get("reasoning_content") or "").split())
    except (ValueError, LookupError, TypeError):
        pass
    raise FleetError(f"the server generated nothing: {text[:300]}")
