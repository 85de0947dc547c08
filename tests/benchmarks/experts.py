"""A mixture of experts on a card that is too small for it: the roles' instance beside servers started by hand.

It runs the roles on this host, as root, and removes their instances afterwards. The last line is one JSON object.
"""

import argparse
import contextlib
import ctypes
import http.client
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks.random_model import Mixture

REPOSITORY, INSTANCES = Path(__file__).parents[2], Path("/etc/gpufleet/llama-server")
PORT, ROUNDS, CLIENTS = 18480, 3, 16
PINNED = "--load-mode none --ubatch-size 4096 --batch-size 4096"
EXPERT = f"--cpu-moe {PINNED} --moe-cache-mib 5000"
GRID = [
    EXPERT,
    f"--cpu-moe {PINNED} --moe-cache-mib 6000",
    f"{EXPERT} --backend-sampling",
    f"--n-cpu-moe 32 {PINNED}",
    "--cpu-moe --load-mode none --ubatch-size 8192 --batch-size 8192 --moe-cache-mib 4500",
]
RANDOM_ROUTING = {"LLAMA_MOE_RANDOM_ROUTING": "1"}
PARTS = ("defaults", "tuning", "conversations", "whole", "clients")


@contextlib.contextmanager
def held_to(gib):
    """Take all of the first card's free memory but this much, as another program would."""
    cuda, context, block = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    assert not cuda.cuInit(0)
    assert not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert not cuda.cuCtxSetCurrent(context)
    assert not cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
    assert not cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(max(free.value - int(gib * 2**30), 1)))
    try:
        yield
    finally:
        cuda.cuDevicePrimaryCtxRelease_v2(0)


def ask(path, body=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", PORT, 900)) as link:
        link.request("POST" if body else "GET", path, body and json.dumps(body))
        response = link.getresponse()
        reply = json.load(response)
        if response.status != 200:
            raise OSError(reply)
        return reply


def complete(prompt, tokens, **more):
    body = {"prompt": prompt, "n_predict": tokens, "ignore_eos": True, "cache_prompt": False, "seed": 1, **more}
    return ask("/completion", {**body, "response_fields": ["timings"]})["timings"]


class Bench:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.card = subprocess.check_output(
            ["nvidia-smi", "-i", "0", "--query-gpu=uuid", "--format=csv,noheader"], text=True, timeout=60
        ).strip()
        os.environ["CUDA_VISIBLE_DEVICES"] = self.card
        self.model = str(Mixture(layers=options.layers).write(folder / "experts.gguf"))

    def text(self, seed, length):
        return random.Random(seed).choices(range(300, Mixture.vocabulary), k=length)

    def role(self, name, instance=None, **variables):
        play = self.folder / "play.json"
        instance = instance and {"cards": self.card, "port": PORT, **instance}
        variables |= {"llama_server_instances": {"bench": instance} if instance else {}}
        variables |= {"gpu_cooling_cards": {"all": {"airflow": self.options.airflow}} if self.options.airflow else {}}
        variables |= {"llama_server_binary": str(self.options.binary), "ansible_python_interpreter": "/usr/bin/python3"}
        play.write_text(
            json.dumps([{"hosts": "all", "gather_facts": False, "vars": variables, "roles": [f"gpufleet.lab.{name}"]}])
        )
        words = ["ansible-playbook", "-i", "localhost,", "-c", "local", play]
        subprocess.run(words, cwd=REPOSITORY, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True, timeout=3600)

    @contextlib.contextmanager
    def by_role(self, instance):
        try:
            self.role("llama_server", instance)
            print(*json.loads((INSTANCES / "bench.json").read_text())["argv"], file=sys.stderr)
            yield
        finally:
            self.role("llama_server")

    def tune(self, instance, **request):
        request["budget"] = self.options.budget
        self.role("llama_tune", instance, **{f"llama_tune_{name}": value for name, value in request.items()})
        # Other settings may tip a random model into repeating one token, and a run would undo that change.
        self.role("llama_server", {**instance, "enabled": False})
        self.role("llama_server", instance)

    @contextlib.contextmanager
    def by_hand(self, flags, environment=None):
        words = [self.options.binary, "--model", self.model, "--port", str(PORT), "--n-gpu-layers", "all"]
        words += ["--ctx-size", "32768", *flags.split()]
        words += ["--device", "CUDA0", "--verbosity", "1"]
        with subprocess.Popen(words, env={**os.environ, **(environment or {})}, stdout=sys.stderr) as server:
            try:
                while True:
                    assert server.poll() is None, f"The server did not start with {flags}."
                    with contextlib.suppress(OSError):
                        ask("/health")
                        break
                    time.sleep(0.2)
                yield
            finally:
                server.kill()

    def speeds(self, label, rounds=ROUNDS):
        """The medians of prefill and decode, after a short request that fills any cache of experts."""
        complete(self.text(0, 64), self.options.reply)
        timings = [complete(self.text(1 + n, self.options.prompt), self.options.reply) for n in range(rounds)]
        found = [statistics.median(one[f"{phase}_per_second"] for one in timings) for phase in ("prompt", "predicted")]
        print(f"{label}: prefill {found[0]:.0f}, decode {found[1]:.1f}", flush=True)
        return found

    def seconds(self, label):
        prefill, decode = self.speeds(label)
        return self.options.prompt / prefill + self.options.reply / decode

    def defaults(self):
        ours, hand = [], []
        with held_to(self.options.gib):
            for environment in ({}, RANDOM_ROUTING):
                with self.by_role({"model": self.model, "environment": environment}):
                    ours.append(self.speeds(f"no options {environment}"))
                with self.by_hand(EXPERT, environment):
                    hand.append(self.speeds(f"by hand {environment}"))
            with self.by_hand("--cpu-moe"):
                plain = self.speeds("cpu-moe", rounds=1)
        # Each is the worse of the two routings.
        return {
            "prefill_vs_cpu_moe": min(prefill for prefill, _ in ours) / plain[0],
            "prefill_vs_hand": min(one[0] / other[0] for one, other in zip(ours, hand)),
            "decode_vs_hand": min(one[1] / other[1] for one, other in zip(ours, hand)),
        }

    def tuning(self):
        instance, grid = {"model": self.model}, []
        with held_to(self.options.gib):
            with self.by_role(instance):
                self.tune(instance, prompt_tokens=self.options.prompt, output_tokens=self.options.reply)
                tuned = self.seconds("tuned")
            self.role("llama_tune", llama_tune_state="absent", llama_tune_instances="bench")
            for flags in GRID:
                with self.by_hand(flags):
                    grid.append(self.seconds(flags))
        return {"tuned_time_vs_grid": tuned / min(grid)}

    def conversations(self):
        chat = self.text(9, self.options.chat)
        other = Mixture(1, 512, 8, 256, 2, 1000).write(self.folder / "other.gguf")
        shelf = {"models": {"chat": self.model, "other": str(other)}, "max_loaded": 1, "keep_conversations": "20G"}

        def next_turn():
            chat.extend(self.text(len(chat), 100))
            return complete(chat, 1, model="chat", cache_prompt=True)["prompt_n"] / len(chat)

        with held_to(self.options.gib), self.by_role(shelf):
            next_turn()
            ask("/props?model=other")
            swapped = next_turn()
            self.role("llama_server", {**shelf, "environment": {"RESTARTED": 1}})
            return {"computed_after_swap": swapped, "computed_after_restart": next_turn()}

    def whole(self):
        with self.by_role({"model": self.model, "context": 32768}):
            ours = self.speeds("whole")
        with self.by_hand(""):
            hand = self.speeds("whole, by hand")
        return {"whole_prefill_vs_hand": ours[0] / hand[0], "whole_decode_vs_hand": ours[1] / hand[1]}

    def clients(self):
        def throughput():
            rates = []
            with ThreadPoolExecutor(CLIENTS) as pool:
                for turn in range(ROUNDS):
                    start, seeds = time.perf_counter(), range(turn * CLIENTS, (turn + 1) * CLIENTS)
                    list(pool.map(lambda seed: complete(self.text(seed, 200), 256), seeds))
                    rates.append(CLIENTS * 256 / (time.perf_counter() - start))
            print(f"{CLIENTS} clients: {statistics.median(rates):.0f} tokens a second", flush=True)
            return statistics.median(rates)

        with self.by_role(instance := {"model": self.model, "context": 32768}):
            self.tune(instance, prompt_tokens=200, output_tokens=256, clients=CLIENTS)
            ours = throughput()
        self.role("llama_tune", llama_tune_state="absent", llama_tune_instances="bench")
        with self.by_hand(f"--parallel {CLIENTS} --kv-unified"):
            return {"clients_vs_slots_alone": ours / throughput()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("/opt/gpufleet/llama.cpp/current/bin/llama-server"))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--gib", type=float, default=12, help="of the card that stay free")
    parser.add_argument("--layers", type=int, default=Mixture.layers)
    parser.add_argument("--prompt", type=int, default=8192)
    parser.add_argument("--reply", type=int, default=128)
    parser.add_argument("--chat", type=int, default=24000)
    parser.add_argument("--budget", default="15m", help="of each tuning")
    parser.add_argument("--airflow", help="how the card is cooled, if it has no fan")
    options = parser.parse_args()
    if os.geteuid() or not options.binary.is_file():
        sys.exit("This needs root, and a llama-server that was built with llama_cpp_keep_conversations: true.")
    if any(INSTANCES.glob("*.json")):
        sys.exit("This would remove the host's instances. Run `make up` with llama_server_instances: {} first.")
    # Not in a tmp folder, which the service's sandbox hides.
    with tempfile.TemporaryDirectory(dir="/var/lib", prefix="bench-experts-") as folder:
        Path(folder).chmod(0o755)
        os.umask(0o022)
        bench, figures = Bench(options, Path(folder)), {}
        for part in options.parts:
            figures |= {name: round(value, 4) for name, value in getattr(bench, part)().items()}
            print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
