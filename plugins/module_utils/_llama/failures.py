"""Why llama-server failed, from the end of its log. No I/O."""

from __future__ import annotations

import re
from typing import TypedDict

from .memory import NEWER_BUILD


class Failure(TypedDict):
    cause: str
    fix: str


_LESS_RAM = "Lower cache-ram, the prompts that each server keeps in RAM, or run fewer servers"
KILLED = Failure(cause="the kernel killed it for lack of the host's memory", fix=f"{_LESS_RAM}.")
KILLED_AT_LIMIT = Failure(
    cause="the kernel killed it at the memory limit of its container or unit", fix=f"{_LESS_RAM}, or raise that limit."
)
SIGKILLED = Failure(
    cause="it was killed, as by a kernel that runs out of memory",
    fix=f"If nobody did that by hand, read the host's kernel log. {_LESS_RAM}.",
)
OUT_OF_MEMORY = r"out of memory|failed to allocate|unable to allocate"
# A router puts a model's port before each of its lines.
_ERROR = re.compile(r"(?i)\berror\b|failed|^(\[ *\d+\] )?[\d.]+ E |assert|bad_alloc|\boomd?\b|status=")
_KNOWN = (
    (r"result 'oom-kill'|OOM killer|systemd-oomd", KILLED["cause"], KILLED["fix"]),
    (r"std::bad_alloc", "the host ran out of memory", KILLED["fix"]),
    (
        r"CUDA error: out of memory",
        "its card ran out of memory at work",
        "Lower context or options.ubatch-size. As it is, it passes a short test and fails at the next long prompt.",
    ),
    (
        OUT_OF_MEMORY,
        "its model does not fit in memory",
        "Lower context, or set options.n-gpu-layers: auto.",
    ),
    (
        r"does not support split buffers",
        "it has split-mode row",
        "CUDA no longer has split-mode row: use layer or tensor.",
    ),
    (
        r"failed to create MTP context",
        "it cannot use prediction layers",
        "If the model has none, give it its mtp- file as draft, or remove draft-mtp from options.spec-type.",
    ),
    (r"unknown model architecture", "it does not know the model's architecture", NEWER_BUILD),
    (
        r"unsupported toolchain|no kernel image",
        "it cannot run on its card",
        "The binary has no machine code for the card: use the llama_cpp role.",
    ),
    (
        r"invalid device|failed to initialize CUDA",
        "it found no card",
        "CUDA did not start for the service: check `nvidia-smi`.",
    ),
    (r"CUDA error: ", "CUDA gave it an error", "See whether `make doctor` finds an Xid of its card."),
    (r"GGML_ASSERT|status=[0-9]+/(ABRT|SEGV|BUS)", "llama.cpp crashed", "Try a later version of llama.cpp."),
    (r"status=4/ILL", "it was built for another CPU", "Build it for this one, as llama_cpp_cpu: detect does."),
    # systemd also kills one that is slow to stop.
    (r"(?s)status=9/KILL(?!.*result 'timeout')", SIGKILLED["cause"], SIGKILLED["fix"]),
)


def error_lines(log: str) -> list[str]:
    # On a shelf, earlier lines are of other models.
    lines = log.rpartition("spawning server instance with name=")[2].splitlines()
    # Without pinned memory a server only gets slower.
    lines = [line for line in lines if "pinned memory" not in line]
    return [line for line in lines if _ERROR.search(line)]


def failure_in(log: str) -> Failure | None:
    errors = "\n".join(error_lines(log))
    return next((Failure(cause=cause, fix=fix) for pattern, cause, fix in _KNOWN if re.search(pattern, errors)), None)


def cause_of_death(log: str) -> Failure | None:
    """Judge only what came after the server was ready, if it got that far. It has outlived all earlier complaints."""
    return failure_in(re.split(r"model loaded|listening on", log)[-1])


def lines_of_model(log: str, key: str) -> list[str]:
    """Pick one model's lines from a shelf's log. The router names it, and marks its process's lines with a port."""
    owners, found = dict[str, str](), []
    for line in log.splitlines():
        if spawned := re.search(r"spawning server instance with name=(\S+) on port (\d+)", line):
            owners[spawned[2]] = spawned[1]
        port = re.search(r"\[ ?(\d{4,5})\] ", re.sub(r"\w\[\d+\]:", "", line))
        if owners.get(port[1]) == key if port else re.search(rf"\bname={re.escape(key)}(?![\w.-])", line):
            found.append(line)
    return found
