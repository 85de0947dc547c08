"""The gateway beside direct connections, on loopback. The last line is one JSON object.

Speed and the prompt cache are measured on real llama-servers, and queues and bursts on stand-ins. For speed, direct and
proxied requests take turns in random order, and each figure is the median over such pairs, so that whatever else the
machine does falls on both alike.
"""

import argparse
import contextlib
import getpass
import http.client
import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.control import wait_for
from ansible_collections.gpufleet.lab.plugins.module_utils._host.haproxy import find_haproxy
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.assess import assess
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.deploy import Deployment
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.request import ServingRequest
from tests.benchmarks.random_model import write_model
from tests.benchmarks.swap import complete as whole_reply
from tests.integration.gateway_load import beside_a_queue, bursts, seconds
from tests.integration.gateway_rig import DEFAULTS, KEY, free_port, temporary_gateway
from tests.integration.own_host import own_services
from tests.rig.cache import require_packages, run

SERVER_KEY = "bench"
WORDS = ("river", "stone", "green", "window", "music", "seven", "garden", "letter", "winter", "bread", "north")


def status(port):
    with contextlib.suppress(OSError), contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 5)) as link:
        link.request("GET", "/health")
        return link.getresponse().status


@contextlib.contextmanager
def llama_server(options, alias="bench", slots=1):
    port = free_port()
    words = ["--model", options.model, "--port", port, "--api-key", SERVER_KEY, "--alias", alias, "--metrics"]
    words += ["--threads", options.threads, "--parallel", slots, "--ctx-size", 2048 * slots]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = subprocess.Popen([options.binary, *map(str, words)], **quiet)
    try:
        wait_for(lambda: server.poll() is not None or status(port) == 200, 600)
        if status(port) != 200:
            sys.exit(f"{options.binary} did not start with {options.model}.")
        yield port
    finally:
        server.kill()
        server.wait()


def complete(port, key, tokens):
    """Seconds to the first token and to the last, and the share of them in which the server computed."""
    body = {"prompt": "Once upon a time", "max_tokens": tokens, "ignore_eos": True, "temperature": 0, "stream": True}
    content, first = json.dumps({**body, "model": "bench"}), None
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 600)) as link:
        start = time.perf_counter()
        link.request("POST", "/v1/completions", content, {"Authorization": f"Bearer {key}"})
        for line in link.getresponse():
            if line.startswith(b"data: {"):
                first, last = first or time.perf_counter(), line
        end = time.perf_counter()
    timings = json.loads(last[6:])["timings"]
    assert timings["predicted_n"] == tokens
    computing = (timings["prompt_ms"] + timings["predicted_ms"]) / 1e3
    return {"first": first - start, "total": end - start, "busy": computing / (end - start)}


def pairs(routes, count, tokens, chance):
    for _ in range(count):
        yield {name: complete(*routes[name], tokens) for name in chance.sample(list(routes), 2)}


def median_and_interval(values, digits, chance):
    """The median, and its 95 % bootstrap interval."""
    medians = sorted(statistics.median(chance.choices(values, k=len(values))) for _ in range(1000))
    return round(statistics.median(values), digits), [round(medians[at], digits) for at in (25, 974)]


def measure(routes, options):
    chance = random.Random(0)
    warm = min(pair["direct"]["total"] for pair in pairs(routes, 5, 16, chance))
    tokens = max(16, min(round(16 * options.seconds / warm), 2000))
    short = list(pairs(routes, 3 * options.pairs, 1, chance))
    long = list(pairs(routes, options.pairs, tokens, chance))
    added = [1e3 * (pair["gateway"]["first"] - pair["direct"]["first"]) for pair in short]
    ratios = [pair["direct"]["total"] / pair["gateway"]["total"] for pair in long]
    # Free of the server's own swings in speed, which dwarf the gateway's cost, but blind to a slowing of the server.
    busy = [pair["gateway"]["busy"] / pair["direct"]["busy"] for pair in long]
    return {
        **dict(zip(("throughput_ratio", "throughput_ratio_95"), median_and_interval(ratios, 3, chance))),
        **dict(zip(("busy_ratio", "busy_ratio_95"), median_and_interval(busy, 3, chance))),
        **dict(zip(("added_first_token_ms", "added_first_token_ms_95"), median_and_interval(added, 2, chance))),
        "reply_tokens": tokens,
        "direct_first_token_ms": round(1e3 * statistics.median(pair["direct"]["first"] for pair in short), 1),
        "direct_tokens_a_second": round(tokens / statistics.median(p["direct"]["total"] for p in long), 1),
    }


def instance_at(port, slots):
    ports = {"port": port, "status_port": free_port()}
    return {"alias": "bench", **ports, "parallel": slots, "api_key": SERVER_KEY, "options": {"metrics": True}}


def chat(port, key, seed, turns):
    """For each turn, the server that answered and the prompt tokens that it computed."""
    chance, messages, seen = random.Random(seed), [{"role": "system", "content": "Answer briefly."}], []
    for _ in range(turns):
        messages.append({"role": "user", "content": " ".join(chance.choices(WORDS, k=40))})
        body = json.dumps({"model": "bench", "messages": messages, "max_tokens": 8, "temperature": 0})
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 600)) as link:
            link.request("POST", "/v1/chat/completions", body, {"Authorization": f"Bearer {key}"})
            reply = json.load(link.getresponse())
        messages.append(reply["choices"][0]["message"])
        seen.append((reply["model"], reply["timings"]["prompt_n"]))
        time.sleep(chance.uniform(0, 0.5))
    return seen


def affinity(options):
    with contextlib.ExitStack() as stack:
        direct, *ports = (stack.enter_context(llama_server(options, name, 2)) for name in "abcde")
        gateway = stack.enter_context(temporary_gateway())
        gateway.apply({f"r{port}": instance_at(port, 2) for port in ports})
        alone, spread = (sum(n for _, n in chat(*route, 0, 6)) for route in ((direct, SERVER_KEY), (gateway.port, KEY)))
        gateway.apply({f"r{port}": instance_at(port, 2) for port in ports[:3]})
        with ThreadPoolExecutor(6) as pool:
            chats = list(pool.map(lambda seed: chat(gateway.port, KEY, seed, 8), range(1, 7)))
    stayed = [before[0] == after[0] for turns in chats for before, after in itertools.pairwise(turns)]
    return {
        "prompt_tokens_direct": alone,
        "prompt_tokens_over_4_replicas": spread,
        "prompt_tokens_ratio": round(spread / alone, 3),
        "turns_that_stay": round(statistics.mean(stayed), 3),
    }


def unequal_replicas(options):
    """A lone client on two replicas that are deployed as the role does it. The slow one has a deeper model."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, contextlib.ExitStack() as stack:
        services, entries = own_services(Path(folder), getpass.getuser()), {}
        for name, layers in (("a-slow", 16), ("fast", 4)):
            write_model(file := Path(folder, f"{name}.gguf"), layers, 1024)
            settings = {"model": str(file), "context": 512, "options": {"threads": options.threads}}
            entries[name] = {**instance_at(free_port(), 1), **settings}
            stack.callback(services.stop, name)
        wanted = read_servers("here", entries, {"cards": []}, HostSettings("/", None, True, [], None))
        request = ServingRequest("here", wanted.servers, wanted.api_keys, Path(options.binary), None, [], services)
        Deployment("here", services, assess(request), {}, 0).apply()
        gateway = stack.enter_context(temporary_gateway())
        gateway.apply(entries)
        routes = {name: (entry["port"], SERVER_KEY) for name, entry in entries.items()}
        routes["gateway"], chance = (gateway.port, KEY), random.Random(0)
        rounds = [
            {name: seconds(partial(whole_reply, routes[name], "bench", 64)) for name in chance.sample(list(routes), 3)}
            for _ in range(options.pairs // 2)
        ]
    # Of the sums, since a median would hide the requests that went to the slow one.
    total = {name: sum(one[name] for one in rounds) for name in routes}
    return {
        "replicas_apart": round(total["a-slow"] / total["fast"], 2),
        "lone_client_vs_fast_replica": round(total["fast"] / total["gateway"], 3),
    }


def under_load():
    with temporary_gateway() as gateway:
        slowest = beside_a_queue(gateway, 500)
    with temporary_gateway() as gateway:
        errors, megabytes = bursts(gateway, 10)
    return {"seconds_beside_500_waiting": round(slowest, 3), "burst_errors": errors, "burst_peak_mb": round(megabytes)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="/opt/gpufleet/llama.cpp/current/bin/llama-server")
    parser.add_argument("--model", help="by default the smallest in /var/lib/gpufleet/models")
    parser.add_argument("--pairs", type=int, default=100, help="of whole replies; three times as many first tokens")
    parser.add_argument("--seconds", type=float, default=1, help="about how long a whole reply is to take")
    parser.add_argument("--max-body-mib", type=int, default=DEFAULTS["max_body_mib"])
    parser.add_argument("--threads", type=int, default=1, help="llama-server's; leave a core for client and gateway")
    options = parser.parse_args()
    models = Path("/var/lib/gpufleet/models").rglob("*.gguf")
    options.model = options.model or min(models, key=lambda path: path.stat().st_size, default=None)
    if not (options.model and Path(options.model).is_file() and Path(options.binary).is_file()):
        sys.exit('This needs a llama-server and a model. Run `make up` first, or give ARGS="--binary X --model Y".')
    require_packages("haproxy")
    with llama_server(options) as port, temporary_gateway() as gateway:
        # Both replicas are the one server, so that both routes meet the same caches.
        gateway.apply(dict.fromkeys("ab", instance_at(port, 1)), max_body_mib=options.max_body_mib)
        figures = measure({"direct": (port, SERVER_KEY), "gateway": (gateway.port, KEY)}, options)
    figures |= affinity(options) | unequal_replicas(options) | under_load()
    version = run(find_haproxy(), "-v").split()[2]
    print(json.dumps({**figures, "pairs": options.pairs, "haproxy": version, "model": Path(options.model).name}))


if __name__ == "__main__":
    main()
