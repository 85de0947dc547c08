"""What can be found wrong with an instance before any running server is touched."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from .._core.errors import FleetError
from .._core.network import is_taken
from .._core.process import last_lines, run
from .._llama.flags import advice
from .._models.spec import parts_of

PORTS = ("port", "status_port")
_TIMEOUT = 120


def _where(instance: Mapping[str, Any]) -> str:
    return f"llama_server_instances.{instance['name']}"


def check_ports(instance: Mapping[str, Any], our_ports: Collection[int]) -> None:
    """Another program on the port would also answer the proof in the new server's place."""
    host = instance["host"]
    for key in PORTS:
        try:
            taken = is_taken(host, instance[key])
        except OSError as error:
            raise FleetError(f"{_where(instance)}.host: cannot listen on {host}: {error.strerror}.") from None
        if taken and instance[key] not in our_ports:
            raise FleetError(
                f"{_where(instance)}.{key}: another program listens on {instance[key]}. Choose another {key}."
            )


def check_readable(instance: Mapping[str, Any], user: str) -> None:
    for key, first in instance["files"].items():
        for path in parts_of(first):
            if Path(path).exists() and not run(["test", "-r", path], 30, user=user).ok:
                raise FleetError(
                    f"{_where(instance)}.{key}: the service's unprivileged user cannot read {path}. Make the file and "
                    "its folders readable, or move it to a place such as /srv/models."
                )


def check_flags(
    instance: Mapping[str, Any], argv: list[str], environment: Mapping[str, str], user: str, cache: Path
) -> None:
    """With --version last, llama-server parses every flag and finds its devices, and loads no model."""
    # Parsing opens the log file anew, and wants folders to exist, though the instance's own comes with its start.
    words = [os.devnull if flag == "--log-file" else word for flag, word in zip(["", *argv], argv)]
    words = ["/" if word.rstrip("/") == str(cache) else word for word in words]
    result = run([*words, "--version"], _TIMEOUT, environment=environment, user=user)
    if result.ok:
        return
    said = re.search(r"^error.*$", result.output, re.MULTILINE)
    flag = re.search(r"argument:? \"?-+([\w.-]+)", said[0]) if said else None
    if flag and flag[1] == "device":
        raise FleetError(
            f"{_where(instance)}.cards: {argv[0]} cannot use these cards. It is a CPU build, or CUDA does not "
            f"start for the user {user}.\n{last_lines(result.output.split('usage:')[0], 4)}"
        )
    detail = (
        f"{said[0].rstrip('.')}. {advice(flag[1])}" if said and flag else last_lines(result.output, 4) or "no answer"
    )
    raise FleetError(f"{_where(instance)}.options: llama-server refuses its flags: {detail}")
