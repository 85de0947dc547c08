"""Run llama-bench as the server would run: same cards, options, environment and user."""

from __future__ import annotations

import contextlib
import ctypes
import json
import math
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass

from .._core.process import OUTPUT_LIMIT, as_user, kill_group, last_lines
from .._llama.memory import Load
from .._llama.options import Options
from .choice import Workload
from .search import OutOfTime, Samples, Unusable

PROGRAM = "llama-bench"
REPEATS = 3
# Decode speed hardly changes within a reply, so a short one stands for a long one.
DECODE_TOKENS = 64
_ALL_LAYERS = "999"
_PR_SET_PDEATHSIG = 1
_SAME_FLAGS = (
    "split-mode", "ubatch-size", "batch-size", "flash-attn", "cache-type-k", "cache-type-v", "n-cpu-moe", "main-gpu",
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
    if overrides := _overrides(options):
        flags["override-tensor"] = ";".join(overrides)
    if re.fullmatch(r"[1-9][0-9]*", options.get("threads", "")):
        flags["threads"] = options["threads"]
    if "cpu-moe" in options:
        flags["n-cpu-moe"] = _ALL_LAYERS
    if load.places_itself:
        # The server takes a margin for each card, and llama-bench one for all.
        flags["fit-target"] = max(re.findall(r"[0-9]+", options.get("fit-target", "")), key=int, default="1024")
        flags["fit-ctx"] = options.get("ctx-size") or options.get("fit-ctx", "4096")
    else:
        flags["n-gpu-layers"] = layers if (layers := options.get("n-gpu-layers", "")).isdigit() else _ALL_LAYERS
    words = [word for name, value in flags.items() for word in (f"--{name}", value)]
    return [str(load.binary.with_name(PROGRAM)), *words, "--repetitions", str(REPEATS), "--output", "jsonl"]


def _overrides(options: Options) -> list[str]:
    """llama-bench has no n-cpu-ffn, so the tensors that it stands for are named."""
    overrides = options["override-tensor"].split(",") if "override-tensor" in options else []
    count = int(text) if (text := options.get("n-cpu-ffn", "")).isdigit() else 0
    layers = "|".join(map(str, range(min(count, int(_ALL_LAYERS)))))
    return [*overrides, rf"blk\.({layers})\.ffn_(up|down|gate)\.=CPU"] if layers else overrides


def parse_speeds(text: str) -> list[float]:
    """Tokens a second in each repeat of the one test that was asked for."""
    for line in text.splitlines():
        with contextlib.suppress(ValueError, TypeError, KeyError):
            speeds = [float(speed) for speed in json.loads(line)["samples_ts"]]
            if len(speeds) == REPEATS and all(0 < speed < math.inf for speed in speeds):
                return speeds
    raise Unusable(f"{PROGRAM} gave no speeds: {last_lines(text, 1)[:200] or 'it printed nothing'}")


def _end_with_parent() -> None:
    """If the tuning job is killed, nothing watches the cards' heat."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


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
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                [*arguments(load), *test],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd="/",
                env=dict(load.environment),
                start_new_session=True,
                preexec_fn=_end_with_parent,  # noqa: PLW1509 (the job has one thread)
                **as_user(self.user),
            )
            try:
                while process.poll() is None:
                    self.watch()
                    if time.monotonic() > deadline:
                        raise OutOfTime
                    if time.monotonic() > give_up or os.fstat(output.fileno()).st_size > OUTPUT_LIMIT:
                        raise Unusable("it is far slower than the current setting, and was stopped")
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(0.5)
            finally:
                if process.poll() is None:
                    kill_group(process)
                    # Its memory on the cards must be free before anything else starts.
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(20)
            output.seek(0)
            text = output.read(OUTPUT_LIMIT).decode(errors="replace")
        if process.returncode:
            said = re.search(r"(?im)^.*(\berror\b|assert).*$", text)
            raise Unusable(said[0][:200] if said else f"{PROGRAM} ended with status {process.returncode}")
        return text
