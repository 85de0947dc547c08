"""Run llama-bench as the server would run: same cards, options, environment and user."""

from __future__ import annotations

import contextlib
import json
import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from .._core.process import last_lines
from .._llama.memory import Load
from .._llama.options import PLACING, tensor_overrides
from .choice import Workload
from .program import started
from .search import Samples, Unusable

PROGRAM = "llama-bench"
REPEATS = 3
# Decode speed hardly changes within a reply, so a short one stands for a long one.
DECODE_TOKENS = 64
_ALL_LAYERS = "999"
_SAME_FLAGS = (
    "split-mode", "ubatch-size", "batch-size", "flash-attn", "cache-type-k", "cache-type-v", "main-gpu",
    "load-mode", "numa",
)  # fmt: skip


def arguments(load: Load) -> list[str]:
    """llama-bench reads a comma as "try each", so its lists have other separators than the server's."""
    options = load.options
    flags = {"model": load.files["model"], "device": "/".join(load.devices) or "none"}
    flags |= {name: options[name] for name in _SAME_FLAGS if name in options}
    flags |= {name: "1" for name in ("no-kv-offload", "no-op-offload") if name in options}
    if "tensor-split" in options:
        flags["tensor-split"] = options["tensor-split"].replace(",", "/")
    # llama-bench has no n-cpu-ffn, and applies its n-cpu-moe before any override.
    in_order = "override-tensor" in options
    if overrides := tensor_overrides(options, PLACING if in_order else ["n-cpu-ffn"]):
        flags["override-tensor"] = ";".join(overrides)
    if re.fullmatch(r"[1-9][0-9]*", options.get("threads", "")):
        flags["threads"] = options["threads"]
    if options.keys() & {"cpu-moe", "n-cpu-moe"} and not in_order:
        flags["n-cpu-moe"] = _ALL_LAYERS if "cpu-moe" in options else options["n-cpu-moe"]
    if load.places_itself:
        # The server takes a margin for each card, and llama-bench one for all.
        flags["fit-target"] = max(re.findall(r"[0-9]+", options.get("fit-target", "")), key=int, default="1024")
        flags["fit-ctx"] = options.get("ctx-size") or options.get("fit-ctx", "4096")
    else:
        flags["n-gpu-layers"] = layers if (layers := options.get("n-gpu-layers", "")).isdigit() else _ALL_LAYERS
    words = [word for name, value in flags.items() for word in (f"--{name}", value)]
    return [str(load.binary.with_name(PROGRAM)), *words, "--repetitions", str(REPEATS), "--output", "jsonl"]


def parse_speeds(text: str) -> list[float]:
    """Tokens a second in each repeat of the one test that was asked for."""
    for line in text.splitlines():
        with contextlib.suppress(ValueError, TypeError, KeyError):
            speeds = [float(speed) for speed in json.loads(line)["samples_ts"]]
            if len(speeds) == REPEATS and all(0 < speed < math.inf for speed in speeds):
                return speeds
    raise Unusable(f"{PROGRAM} gave no speeds: {last_lines(text, 1)[:200] or 'it printed nothing'}")


@dataclass(frozen=True)
class Bench:
    workload: Workload
    user: str
    watch: Callable[[], None]

    def measure(self, load: Load, limit: float, deadline: float) -> Samples:
        prompt, reply = str(self.workload.prompt_tokens), str(min(self.workload.output_tokens, DECODE_TOKENS))
        give_up = time.monotonic() + limit
        # Two runs, since a depth applies to every test of a run, and a reply is written with the prompt in the cache.
        tests = (["-p", prompt, "-n", "0"], ["-p", "0", "-n", reply, "-d", prompt])
        return Samples(*(parse_speeds(self._run(load, test, give_up, deadline)) for test in tests))

    def _run(self, load: Load, test: list[str], give_up: float, deadline: float) -> str:
        with started([*arguments(load), *test], load.environment, self.user) as program:
            program.wait_until(program.has_ended, self.watch, give_up, deadline)
            if program.process.returncode:
                raise program.failure()
            return program.output()


def can_measure(load: Load) -> bool:
    """llama-bench lacks one of the server's cache types."""
    return "f32" not in (load.options.get("cache-type-k"), load.options.get("cache-type-v"))
