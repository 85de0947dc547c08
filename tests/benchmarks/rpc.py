"""An instance with a remote card beside llama.cpp's RPC started by hand. The last line is one JSON object.

The head, the worker and the tunnel are the role's own. The workers are in a network namespace behind a virtual cable,
whose bytes are counted and whose rate can be held. The two sides take turns, and the ratio is a median.
"""

import argparse
import contextlib
import json
import os
import random
import shutil
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.random_model import write_model
from tests.rig.cache import require_packages, run
from tests.rig.rpc import WORKER, Unit, process_group

INSIDE = "GPUFLEET_BENCH_NAMESPACE"
TUNNEL_PORT, PLAIN_PORT = 19840, 19841


def seconds_until(condition, limit=900):
    began = time.monotonic()
    while not condition():
        assert time.monotonic() < began + limit
        time.sleep(0.02)
    return round(time.monotonic() - began, 1)


def seconds_to_start(process, stored):
    taken = seconds_until(lambda: process.poll() is not None or stored.client.is_ready())
    assert process.poll() is None, f"{process.args} did not start"
    return taken


def complete(stored, tokens, prompt="Once"):
    # The random model's single bytes are no text, which the server would refuse to send.
    body = {"prompt": prompt, "n_predict": tokens, "temperature": 0, "ignore_eos": True}
    status, text = stored.client.request(
        "/completion", {**body, "logit_bias": [[one, False] for one in range(259)]}, 900
    )
    return json.loads(text) if status == 200 else None


def speed(stored, tokens):
    return complete(stored, tokens)["timings"]["predicted_per_second"]


@contextlib.contextmanager
def on_one_core():
    """A process keeps to its core, and one core of a virtual machine can be a fifth slower for minutes."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


class Cable:
    address = "10.99.0.2"

    def __init__(self, stack):
        far = stack.enter_context(process_group(["unshare", "--net", "sleep", "infinity"], os.environ)).pid
        seconds_until(lambda: Path(f"/proc/{far}/ns/net").readlink() != Path("/proc/self/ns/net").readlink())
        self.prefix = [shutil.which("nsenter"), f"--net=/proc/{far}/ns/net"]
        run("ip", "link", "add", "cable", "type", "veth", "peer", "name", "cable", "netns", far)
        for side, address in (([], "10.99.0.1"), (self.prefix, self.address)):
            run(*side, "ip", "address", "add", f"{address}/24", "dev", "cable")
            for device in ("lo", "cable"):
                run(*side, "ip", "link", "set", device, "up")

    def hold_to_a_gigabit(self):
        limit = ("tbf", "rate", "1gbit", "burst", "16k", "latency", "50ms")
        for side in ([], self.prefix):
            run(*side, "tc", "qdisc", "add", "dev", "cable", "root", *limit)

    def carried_by(self, work):
        def so_far():
            counters = Path("/proc/net/dev").read_text().partition("cable:")[2].split()
            return int(counters[0]) + int(counters[8])

        before = so_far()
        work()
        return so_far() - before


class Bench:
    def __init__(self, options, folder, cable):
        self.options, self.cable, self.prefix = options, cable, cable.prefix if cable else []
        self.address = cable.address if cable else "127.0.0.1"
        environment = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        self.unit = Unit(folder, options.binary, self.address, TUNNEL_PORT, options.card, environment)
        (self.variant,) = self.unit.worker.variants.values()
        if not options.card:
            self.variant["argv"] += ["--threads", "1"]

    def stored(self, port, remote=True, **more):
        # A head without a card keeps the last step, as one with a card does. A worker's CPU does not repack weights.
        on_cpu = {"threads": 1, "no-repack": True, "override-tensor": r"^output\.weight=CPU"}
        options = {**({} if self.options.card else on_cpu), **more}
        instance = {"model": str(self.options.model), "context": 8192, "parallel": 1, "port": port, "options": options}
        return self.unit.stored(instance, remote)

    @contextlib.contextmanager
    def by_hand(self, stored, *first_flags):
        program, *flags = stored.launch.argv
        with process_group([program, *first_flags, *flags], stored.launch.environment) as server:
            seconds_to_start(server, stored)
            yield stored

    @contextlib.contextmanager
    def plain(self):
        words = [*self.prefix, *self.variant["argv"], "--host", self.address, "--port", str(PLAIN_PORT)]
        with process_group(words, self.variant["environment"]) as worker:
            seconds_until(lambda: f":{PLAIN_PORT:04X} " in Path(f"/proc/{worker.pid}/net/tcp").read_text())
            with self.by_hand(self.stored(19851), "--rpc", f"{self.address}:{PLAIN_PORT}") as stored:
                yield stored

    @contextlib.contextmanager
    def ours(self, **options):
        with self.unit.running_head(stored := self.stored(19850, **options)) as head:
            self.load_seconds = seconds_to_start(head, stored)
            yield stored
        seconds_until(lambda: self.unit.state(WORKER)["state"] == "free")

    def compare(self):
        tokens = self.options.tokens
        with self.by_hand(self.stored(19852, remote=False)) as alone:
            text, local = complete(alone, tokens)["content"], speed(alone, tokens)
        with self.plain() as plain, self.ours() as ours:
            same, pairs = complete(ours, tokens)["content"] == text != "", []
            complete(plain, tokens)
            for turn in range(self.options.pairs):
                taken = {side: speed((plain, ours)[side], tokens) for side in ((0, 1), (1, 0))[turn % 2]}
                pairs.append((taken[0], taken[1]))
        return {
            "same_text": same,
            "decode_vs_plain_rpc": round(statistics.median(ours / plain for plain, ours in pairs), 3),
            "tokens_per_second": {
                "one_host": round(local, 1),
                "plain_rpc": round(statistics.median(plain for plain, _ in pairs), 1),
                "remote_cards": round(statistics.median(ours for _, ours in pairs), 1),
            },
        }

    def recover(self):
        with self.ours() as ours:
            seconds_until(lambda: self.unit.state(WORKER)["state"] == "serving")
            os.kill(self.unit.state(WORKER)["pid"], signal.SIGKILL)
            taken = seconds_until(lambda: complete(ours, 1))
        return {"seconds_to_recover": taken, "seconds_to_load": self.load_seconds}

    def change_of_conversation(self, **options):
        """The time of a short request that follows a long one of another conversation, and its bytes on the cable."""
        with self.ours(**options) as ours:
            complete(ours, 1, random.Random(1).choices(range(259, 32000), k=self.options.prompt_tokens))
            began, ask = time.monotonic(), lambda: complete(ours, 1)
            size = self.cable.carried_by(ask) if self.cable else ask() and None
            return {"bytes": size, "seconds": round(time.monotonic() - began, 3)}

    def on_a_gigabit(self):
        self.cable.hold_to_a_gigabit()
        with self.ours() as ours:
            cached, tokens = self.load_seconds, self.options.tokens
            rates = [speed(ours, tokens) for _ in range(3)]
            one, more = (self.cable.carried_by(lambda count=count: complete(ours, count)) for count in (1, tokens + 1))
        self.unit.turn_the_cache_off()
        with self.ours():
            loads = {"seconds_to_load": self.load_seconds, "seconds_to_load_from_cache": cached}
        rate = {"tokens_per_second": round(statistics.median(rates), 1)}
        return {"bytes_per_token": round((more - one) / tokens), "at_1_gbit": {**rate, **loads}}

    def figures(self):
        with contextlib.nullcontext() if self.options.card else on_one_core(), self.unit.running_worker(self.prefix):
            found = self.compare()
        with self.unit.running_worker(self.prefix):
            # The worker's own start is no part of a load.
            seconds_until(lambda: self.unit.state(WORKER))
            found |= self.recover() | (self.on_a_gigabit() if self.cable else {})
            changes = {
                "default": self.change_of_conversation(),
                "with_prompt_cache": self.change_of_conversation(cram=8192),
            }
        return {**found, "change_of_conversation": changes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("/opt/gpufleet/llama.cpp/current/bin/llama-server"))
    parser.add_argument("--model", type=Path, help="by default a Llama of --layers layers with random weights")
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--card", help="the UUID of a card for both the head and the worker; by default the CPU")
    parser.add_argument("--pairs", type=int, default=10)
    parser.add_argument("--tokens", type=int, default=32, help="of each reply")
    parser.add_argument("--prompt-tokens", type=int, default=256, help="of the conversation that another follows")
    parser.add_argument("--loopback", action="store_true", help="use no cable, where namespaces are not allowed")
    options = parser.parse_args()
    if not options.binary.with_name("ggml-rpc-server").is_file():
        sys.exit('This needs a build with RPC, as a host with remote_cards has. Give it as ARGS="--binary X".')
    if INSIDE not in os.environ and not options.loopback:
        require_packages("haproxy", "openssl", "iproute2")
        words = ["unshare", "--net", *["--map-root-user"] * bool(os.geteuid()), sys.executable, "-m", __spec__.name]
        os.execvpe("unshare", [*words, *sys.argv[1:]], {**os.environ, INSIDE: "1"})
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, contextlib.ExitStack() as stack:
        if not options.model:
            write_model(model := Path(folder, "random.gguf"), options.layers)
            options.model = model
        gigabytes = round(options.model.stat().st_size / 1e9, 2)
        figures = Bench(options, Path(folder), None if options.loopback else Cable(stack)).figures()
    print(json.dumps({**figures, "model_gb": gigabytes}))


if __name__ == "__main__":
    main()
