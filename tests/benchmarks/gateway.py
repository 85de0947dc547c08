"""What the gateway costs, before real llama-servers on loopback. The last line is one JSON object.

Direct and proxied requests take turns in random order, and each figure is the median over such pairs, so that
whatever else the machine does falls on both alike.
"""

import argparse
import contextlib
import http.client
import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.control import wait_for
from tests.integration.gateway_rig import DEFAULTS, KEY, free_port, temporary_gateway
from tests.rig.cache import require_packages, run

SERVER_KEY = "bench"


def status(port):
    with contextlib.suppress(OSError), contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 5)) as link:
        link.request("GET", "/health")
        return link.getresponse().status


@contextlib.contextmanager
def llama_server(options):
    port = free_port()
    words = ["--model", options.model, "--port", port, "--api-key", SERVER_KEY, "--parallel", 1, "--ctx-size", 2048]
    words += ["--threads", options.threads]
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
        instance = {"alias": "bench", "port": port, "status_port": free_port(), "parallel": 1, "api_key": SERVER_KEY}
        gateway.apply({"a": instance, "b": instance}, max_body_mib=options.max_body_mib)
        figures = measure({"direct": (port, SERVER_KEY), "gateway": (gateway.port, KEY)}, options)
    version = run("/usr/sbin/haproxy", "-v").split()[2]
    print(json.dumps({**figures, "pairs": options.pairs, "haproxy": version, "model": Path(options.model).name}))


if __name__ == "__main__":
    main()
