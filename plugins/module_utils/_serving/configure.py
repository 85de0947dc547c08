"""From the inventory's servers to what is stored for each: arguments, environment, and a stamp of all its inputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from .._core.files import fingerprint
from .._core.process import require, run
from .._host.system import clean_environment
from .._llama.flags import Flag, arguments, parse_help
from .._llama.options import of_model, task_of
from .._model.server import Server
from .._models.spec import parts_of
from .deployed import Deployed, Launch, Settings


def read_flags(binary: Path, user: str) -> dict[str, Flag]:
    # With the cards hidden, --help does not spend seconds starting CUDA.
    answer = run([binary, "--help"], 120, environment={**clean_environment(), "CUDA_VISIBLE_DEVICES": ""}, user=user)
    return parse_help(require(answer, f"{binary} --help"))


def configure(
    server: Server, binary: Path, flags: Mapping[str, Flag], api_key: str | None, key_file: Path, unit: str | None
) -> Deployed:
    model, endpoint = server.model, server.endpoint
    pinning = {"CUDA_VISIBLE_DEVICES": ",".join(server.cards), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    files = [Path(part) for first in model.paths.values() for part in parts_of(first)]
    launch = Launch(
        argv=[str(binary), *arguments(server, flags)],
        environment={**clean_environment(), **server.environment, **pinning},
        files=[str(file) for file in files],
        api_key_file=str(key_file) if api_key else None,
        host=endpoint.address,
        port=endpoint.port,
        status_port=endpoint.status_port,
        cards=server.cards,
    )
    task = task_of(model.options)
    settings = Settings(str(binary), model.alias, task, model.paths, of_model(model), endpoint.tls, endpoint.prefix)
    versions = [(file.stat().st_size, file.stat().st_mtime_ns) for file in (binary, *files) if file.exists()]
    return Deployed(launch, fingerprint([asdict(launch), api_key, unit, versions]), api_key, settings)
