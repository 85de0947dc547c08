"""Find a build's worker program and its source. llama.cpp's own handshake lets unlike commits through."""

from __future__ import annotations

import functools
import re
from pathlib import Path

from .._build import manifest
from .._core.errors import FleetError
from .._core.process import require, run
from .._host.system import clean_environment
from .._instances.loans import BUILD_TARGET


def worker_program(server: Path) -> Path:
    if not (program := server.with_name(BUILD_TARGET)).is_file():
        raise FleetError(
            f"{server.parent} has no {BUILD_TARGET}, which remote_cards needs on each of its hosts. Run the llama_cpp "
            f"role, or build your own llama_server_binary with -DGGML_RPC=ON and that target."
        )
    return program


@functools.cache
def source_of(server: Path) -> str:
    if record := manifest.read(server.parent.parent):
        return " + patch ".join([record["inputs"]["source"], *record["inputs"]["patches"]])
    answer = run(
        [server, "--version"], 120, environment={**clean_environment(), "CUDA_VISIBLE_DEVICES": ""}, user="nobody"
    )
    return "".join(re.findall(r"(?m)^version: .*", require(answer, f"{server} --version")))
