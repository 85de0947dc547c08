"""A shelf beside llama-server started by hand, on loopback. The last line is one JSON object.

The shelf is made and launched by the role's own code, without systemd. The two take turns, and each ratio is a median.
"""

import argparse
import contextlib
import http.client
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._core import records
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.configure import configure, read_flags
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from tests.benchmarks.random_model import write_model
from tests.integration.gateway_rig import KEY, free_port, temporary_gateway, until
from tests.rig.cache import require_packages, run
from tests.rig.rpc import install_launcher

CLIENTS, UNLOAD_SECONDS, SERVER_KEY = 4, 2, "bench"


def complete(route, model, tokens=1):
    """Raises unless the whole reply comes, from that model."""
    body = {
        "model": model,
        "prompt": "Once",
        "max_tokens": tokens,
        "ignore_eos": True,
        "temperature": 0,
        "stream": True,
    }
    # The random model's single bytes are no text, which the server would refuse to stream.
    body["logit_bias"] = [[token, False] for token in range(259)]
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", route[0], 600)) as link:
        link.request("POST", "/v1/completions", json.dumps(body), {"Authorization": f"Bearer {route[1]}"})
        last = json.loads([line for line in link.getresponse() if line.startswith(b"data: {")][-1][6:])
    assert (last["model"], last["timings"]["predicted_n"]) == (model, tokens), last


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def together(route, model, tokens):
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda _: complete(route, model, tokens), range(CLIENTS)))


@contextlib.contextmanager
def started(words, environment, is_ready):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(words, env=environment, start_new_session=True, **quiet) as process:
        try:
            while not is_ready():
                assert process.poll() is None, f"{words} did not start"
                time.sleep(0.005)
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


class Bench:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        models = {name: str(options.model) for name in "ab"}
        self.instance = {
            "models": models,
            "max_loaded": 1,
            "context": 4096,
            "port": free_port(),
            "status_port": free_port(),
        }
        self.instance |= {"api_key": SERVER_KEY, "options": {"threads": options.threads, "poll": 0}}

    def stored(self, instance):
        gpu = {"cards": [{"uuid": self.options.card}] if self.options.card else []}
        (server,) = read_servers("here", {"s": instance}, gpu, HostSettings("/", None, True, [], None)).servers
        (self.folder / "s.key").write_text(SERVER_KEY)
        binary = self.options.binary
        return configure(server, binary, read_flags(binary, None), SERVER_KEY, self.folder / "s.key", None)

    @contextlib.contextmanager
    def shelf(self, **keys):
        stored = self.stored({**self.instance, **keys})
        records.INSTANCE.write(config := self.folder / "s.json", stored.record())
        words = [sys.executable, install_launcher(self.folder), "serve", config]
        (own := self.folder / "s").mkdir(exist_ok=True)
        environment = dict.fromkeys(("RUNTIME_DIRECTORY", "CACHE_DIRECTORY"), str(own))
        with started(words, environment, stored.client.is_ready) as router, contextlib.ExitStack() as stack:
            route = stored.launch.port, SERVER_KEY
            if not self.options.direct:
                gateway = stack.enter_context(temporary_gateway())
                gateway.apply({"s": self.instance})
                route = gateway.port, KEY
            yield route, lambda: run("pgrep", "-P", router.pid, "-x", "llama-server", check=False).split()

    def by_hand(self):
        """The same command line as the router gives a model."""
        member = self.stored({**self.instance, "port": free_port()}).shelved["a"]
        return member.launch.port, lambda: started(
            member.launch.argv, member.launch.environment, member.client.is_ready
        )

    def swap(self):
        port, start = self.by_hand()

        def cold():
            began = time.perf_counter()
            with start():
                complete((port, ""), "a")
                return time.perf_counter() - began

        with self.shelf() as (route, _):
            complete(route, "b")
            pairs = [(cold(), seconds(complete, route, name)) for name in "ab" * (self.options.pairs // 2)]
        return {
            "cold_start_seconds": round(statistics.median(alone for alone, _ in pairs), 2),
            "swap_seconds": round(statistics.median(swap for _, swap in pairs), 2),
            "swap_vs_cold_start": round(statistics.median(swap / alone for alone, swap in pairs), 3),
        }

    def throughput(self):
        port, start = self.by_hand()
        with self.shelf() as (route, _), start():
            routes = [(port, ""), route]
            for one in routes:
                together(one, "a", 16)
            tokens = max(16, round(16 * 2 / seconds(together, routes[0], "a", 16)))
            ratios = []
            for turn in range(2 * self.options.pairs):
                taken = {one: seconds(together, one, "a", tokens) for one in routes[:: 1 if turn % 2 else -1]}
                ratios.append(taken[routes[0]] / taken[route])
        return {"throughput_vs_by_hand": round(statistics.median(ratios), 3), "reply_tokens": tokens}

    def unloading(self):
        with self.shelf(unload_after=f"{UNLOAD_SECONDS}s") as (route, children):
            complete(route, "a")
            idle = seconds(until, lambda: not children())
            # Requests at moments spread around that of the unloading.
            for step in range(self.options.pairs):
                complete(route, "a", 8)
                time.sleep(UNLOAD_SECONDS + step / self.options.pairs)
            complete(route, "a", 8)
            until(lambda: not children())
        return {"seconds_to_unload": round(idle, 1), "racing_requests_answered": self.options.pairs}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("/opt/gpufleet/llama.cpp/current/bin/llama-server"))
    parser.add_argument("--model", type=Path, help="by default a Llama of --layers layers with random weights")
    parser.add_argument("--layers", type=int, default=8)
    parser.add_argument("--card", help="the UUID of a card; by default the CPU")
    parser.add_argument("--pairs", type=int, default=10)
    parser.add_argument("--threads", type=int, default=1, help="llama-server's; leave a core for the rest")
    parser.add_argument("--direct", action="store_true", help="ask the shelf itself, and not through a gateway")
    options = parser.parse_args()
    if not options.binary.is_file():
        sys.exit('This needs a llama-server. Run `make up` first, or give ARGS="--binary X".')
    if not options.direct:
        require_packages("haproxy")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        if not options.model:
            write_model(model := Path(folder, "random.gguf"), options.layers)
            options.model = model
        bench, gigabytes = Bench(options, Path(folder)), round(options.model.stat().st_size / 1e9, 2)
        figures = bench.swap() | bench.throughput() | bench.unloading()
    print(json.dumps({**figures, "model_gb": gigabytes, "through_gateway": not options.direct}))


if __name__ == "__main__":
    main()
