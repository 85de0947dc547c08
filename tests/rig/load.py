"""Steady streaming load from the official client, which is told to retry nothing."""

from __future__ import annotations

import contextlib
import threading
import time
from dataclasses import dataclass

import openai

from tests.support import eventually

TOKENS = 160


@dataclass
class Request:
    started: float
    ended: float
    fault: str | None


class Load:
    def __init__(self, url, key, model):
        self.client, self.model = openai.OpenAI(base_url=url, api_key=key, max_retries=0, timeout=240), model
        self.requests, self._over = [], threading.Event()

    def _stream(self):
        chunks = list(
            self.client.chat.completions.create(
                model=self.model,
                # A new conversation each time, or the gateway would keep them all on one replica.
                messages=[{"role": "user", "content": f"Tell long story number {time.monotonic_ns()}."}],
                max_tokens=TOKENS,
                stream=True,
                stream_options={"include_usage": True},
                extra_body={"ignore_eos": True},
            )
        )
        usage = chunks[-1].usage if chunks else None
        return None if usage and usage.completion_tokens == TOKENS else f"cut off after {len(chunks)} chunks"

    def _work(self):
        while not self._over.is_set():
            started = time.monotonic()
            try:
                fault = self._stream()
            except Exception as error:  # the client lets its transport's errors through in mid-stream
                fault = repr(error)
                time.sleep(0.2)
            self.requests.append(Request(started, time.monotonic(), fault))

    @contextlib.contextmanager
    def running(self, clients):
        threads = [threading.Thread(target=self._work) for _ in range(clients)]
        for thread in threads:
            thread.start()
        try:
            yield self
        finally:
            self._over.set()
            for thread in threads:
                thread.join()

    def await_a_new_answer(self):
        now = time.monotonic()
        eventually(lambda: any(request.started > now and not request.fault for request in self.requests), 240)

    @property
    def faults(self):
        return [request for request in self.requests if request.fault]
