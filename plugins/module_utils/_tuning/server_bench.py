"""Measure with a llama-server of its own, which has the instance's build, cards, environment and user."""

from __future__ import annotations

import contextlib
import json
import secrets
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from .._llama.client import Client
from .._llama.memory import Load
from .._llama.options import as_words
from .._model.server import Endpoint
from .choice import Workload
from .program import Program, started
from .prompts import EDIT, PROSE, Prompts
from .search import OutOfTime, Samples, Unusable

# Long enough for the clients' replies to overlap as longer ones would.
REPLY_TOKENS = 256
REPEATS = 3


@dataclass(frozen=True)
class Round:
    """One request from each client, all at once."""

    seconds: float
    prefill_share: float  # of the time that the slots worked


@dataclass(frozen=True)
class RunningBench:
    bench: ServerBench
    program: Program
    client: Client
    prompts: Prompts
    pool: ThreadPoolExecutor
    give_up: float
    deadline: float

    def wait_until(self, is_done: Callable[[], bool]) -> None:
        self.program.wait_until(
            lambda: self.program.has_ended() or is_done(), self.bench.watch, self.give_up, self.deadline
        )
        if self.program.has_ended():
            raise self.program.failure()

    def round(
        self, prompt_tokens: int, reply_tokens: int, cached: bool = False, kind: str = PROSE, number: int = 0
    ) -> Round:
        clients = self.bench.clients
        prompts = [self.prompts.prompt(kind, number * clients + client, prompt_tokens) for client in range(clients)]
        start = time.monotonic()

        def ask(prompt: list[int]) -> tuple[int, str, float]:
            body = {"prompt": prompt, "n_predict": reply_tokens, "ignore_eos": True, "cache_prompt": cached, "seed": 1}
            # Without the text, which may be cut inside a character.
            reply = self.client.request(
                "/completion", {**body, "response_fields": ["timings"]}, self.deadline - start + 5
            )
            return (*reply, time.monotonic())

        self.bench.watch()
        if start > self.deadline:
            raise OutOfTime
        replies = [self.pool.submit(ask, prompt) for prompt in prompts]
        self.wait_until(lambda: not wait(replies, 0.5).not_done)
        results = [reply.result() for reply in replies]
        if refusal := next((text for code, text, end in results if code != 200), None):
            hint = ". Give the instance a context that holds all their requests" if "ontext" in refusal else ""
            raise Unusable(f"the server failed {self.bench.clients} clients at once: {refusal[:160]}{hint}")
        timings = [json.loads(text)["timings"] for code, text, end in results]
        prefill, decode = (sum(max(one[key], 0.001) for one in timings) for key in ("prompt_ms", "predicted_ms"))
        return Round(max(end for code, text, end in results) - start, prefill / (prefill + decode))


@dataclass(frozen=True)
class ServerBench:
    workload: Workload
    clients: int
    shares_context: bool
    user: str
    watch: Callable[[], None]
    speculates: bool = False  # if so, half of the requests are edits, in which drafts do best

    @contextlib.contextmanager
    def running(self, load: Load, give_up: float, deadline: float) -> Iterator[RunningBench]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port, key = free.getsockname()[1], secrets.token_hex(16)
        flags = {"model": load.files["model"], "device": ",".join(load.devices) or "none", "n-gpu-layers": "all"}
        flags |= {"model-draft": load.files["draft"]} if "draft" in load.files else {}
        flags |= {**load.options, "host": "127.0.0.1", "port": str(port), "cache-ram": "0", "verbosity": "1"}
        argv = [str(load.binary), *as_words(flags), *["--kv-unified"] * self.shares_context]
        # The server ends first, and that ends the clients' requests.
        with ThreadPoolExecutor(self.clients) as pool:  # noqa: SIM117 (Python 3.9 has no parentheses here)
            with started(argv, {**load.environment, "LLAMA_API_KEY": key}, self.user) as program:
                client = Client(Endpoint("127.0.0.1", port, 0), key)
                prompts = Prompts(client, (REPEATS + 1) * self.clients * self.workload.prompt_tokens)
                server = RunningBench(self, program, client, prompts, pool, give_up, deadline)
                server.wait_until(client.is_ready)
                # An expert cache starts empty.
                server.round(1, REPLY_TOKENS // 4 if int(load.options.get("moe-cache-mib", 0)) else 2)
                yield server

    def measure(self, load: Load, limit: float, deadline: float) -> Samples:
        """The speeds are those of all clients together."""
        prompt, reply = self.workload.prompt_tokens, min(self.workload.output_tokens, REPLY_TOKENS)
        kinds = (PROSE, EDIT) if self.speculates else (PROSE,)
        with self.running(load, time.monotonic() + limit, deadline) as server:
            # No prompt comes twice, since n-grams would draft the second reply from the first.
            repeats = [
                [server.round(prompt, reply, kind=kind, number=number + 1) for kind in kinds]
                for number in range(REPEATS)
            ]
        requests = self.clients * len(kinds)
        return Samples(
            [requests * prompt / sum(one.seconds * one.prefill_share for one in rounds) for rounds in repeats],
            [requests * reply / sum(one.seconds * (1 - one.prefill_share) for one in rounds) for rounds in repeats],
        )
