"""Checks that find an instance's faults before any running server is touched."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from .._binary.attention import LIBRARY, compiled_pairs
from .._build.attention import CMAKE_OPTION
from .._core import paths
from .._core.errors import FleetError
from .._core.files import read_text
from .._core.network import is_taken
from .._core.process import last_lines, run
from .._deployed.conversations import can_keep
from .._deployed.record import Launch
from .._gpu.access import device_groups
from .._llama.cache_types import PLAIN, kernel_for, missing_kernel, option_with
from .._llama.flags import advice
from .._model.server import Server
from .._models.readable import opening_commands
from .._models.spec import parts_of

_TIMEOUT = 120


def refuse_unset(host: str, names: Collection[str]) -> None:
    """Stop where the inventory is silent on a host's instances, as after a slip in a variable's or a file's name."""
    if names:
        raise FleetError(
            f"llama_server_instances is not set for {host}, which has {', '.join(names)}. Check the name of the "
            f"variable, and of its file, such as host_vars/{host}.yml. To have none, set it to {{}}."
        )


def check_ports(server: Server, our_ports: Collection[int]) -> None:
    """Refuse a port that another program has, since that would answer the test in the new server's place."""
    host = server.endpoint.address
    for key, port in (("port", server.endpoint.port), ("status_port", server.endpoint.status_port)):
        try:
            taken = is_taken(host, port)
        except OSError as error:
            raise FleetError(f"{server.where}.host: cannot listen on {host}: {error.strerror}.") from None
        if taken and port not in our_ports:
            raise FleetError(f"{server.where}.{key}: another program listens on {port}. Choose another {key}.")


def check_system_config(file: Path = paths.LLAMA_SYSTEM_CONFIG) -> None:
    """Refuse settings in llama.cpp's own file, which all its programs apply and no flag turns off."""
    # Named sections are presets, which a server takes only when asked.
    applied = re.sub(r"(?ms)^[ \t]*\[(?!(?:\*|default)\]).*?(?=^[ \t]*\[|\Z)", "", read_text(file) or "")
    if keys := re.findall(r"(?m)^[ \t\ufeff]*([\w.-]+)[ \t]*=", applied):
        raise FleetError(
            f"{file} sets {', '.join(keys)} for every llama-server, unchecked and unseen by the inventory. Put what "
            "an instance needs under its options, and move the file to ~/.config/llama.cpp for your own programs."
        )


def check_readable(server: Server, user: str) -> None:
    for file in server.files:
        for path in parts_of(file.path):
            if Path(path).exists() and not run(["test", "-r", path], 30, user=user).ok:
                opening = opening_commands([Path(path)]) or "see its access control list, with getfacl"
                raise FleetError(
                    f"{file.where}: the service's unprivileged user cannot read {path}. Move it to a place such as "
                    f"/srv/models, or let all users reach it: {opening}"
                )


def check_flags(server: Server, launch: Launch, user: str) -> None:
    """Have llama-server parse every flag and find its devices. With --version last, it loads no model."""
    argv, cache = launch.argv, paths.SERVER_CACHE / server.name
    # Parsing opens the log file anew, and wants folders to exist, though the instance's own comes with its start.
    words = [os.devnull if flag == "--log-file" else word for flag, word in zip(["", *argv], argv)]
    words = ["/" if word.rstrip("/") == str(cache) else word for word in words]
    # It would connect to the workers, and wait for as long as the running server has them.
    if server.remote_cards:
        place = words.index("--device") + 1
        words[place] = re.sub(r"RPC[0-9]+,?", "", words[place]) or "none"
    result = run([*words, "--version"], _TIMEOUT, environment=launch.environment, user=user, groups=device_groups())
    if result.ok:
        return
    said = re.search(r"^error.*$", result.output, re.MULTILINE)
    flag = re.search(r"argument:? \"?-+([\w.-]+)", said[0]) if said else None
    if flag and flag[1] == "device":
        raise FleetError(
            f"{server.where}.cards: {argv[0]} cannot use these cards. It is a CPU build, or CUDA does not "
            f"start for the user {user}.\n{last_lines(result.output.split('usage:')[0], 4)}"
        )
    detail = (
        f"{said[0].rstrip('.')}. {advice(flag[1])}" if said and flag else last_lines(result.output, 4) or "no answer"
    )
    raise FleetError(f"{server.where}.options: llama-server refuses its flags: {detail}")


def check_keeping(server: Server, binary: Path) -> None:
    if server.conversation_bytes and not can_keep(binary):
        raise FleetError(
            f"{server.where}.keep_conversations: {binary} was built without the code for it. Run the llama_cpp role "
            "where it sees this instance, or with llama_cpp_keep_conversations: true, and serve its build."
        )


def cache_warnings(server: Server, binary: Path) -> Iterator[str]:
    """Warn of each model whose cache types the build has no attention kernel for."""
    for member in server.members if server.cards else ():
        pair = kernel_for(member.model.options) or PLAIN
        if pair != PLAIN and (compiled := compiled_pairs(binary.with_name(LIBRARY))) and pair not in compiled:
            variable = f"llama_cpp_builds.{server.build}.cmake_options" if server.build else "llama_cpp_cmake_options"
            yield (
                f"{member.where}.options: {missing_kernel(pair)}. To compile one, "
                f"add {CMAKE_OPTION}: '{option_with(pair, compiled)}' to {variable}."
            )
