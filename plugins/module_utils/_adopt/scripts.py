"""Find the llama-servers that a script, a systemd unit or a pasted line would start. No I/O."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from .._llama.command_line import is_flag_variable, read_command
from .found import Found, found_in_command, unknown_in
from .shell import commands_in

_PROGRAM = re.compile(r"(?:.*/)?(?:llama[-_]server[\w.-]*|server)")
_IMAGE = re.compile(r"[\w.:/-]*llama[._-]?cpp[\w.:/@-]*")
_MODEL_FLAGS = {"-m", "--model", "-hf", "--hf-repo"}
# These start the command that follows them. $ is the prompt in a pasted line.
_WRAPPERS = (
    "$", "exec", "nohup", "setsid", "env", "sudo", "time", "nice", "ionice", "chrt", "taskset", "numactl", "stdbuf",
    "command", "timeout", "screen", "tmux", "sh", "bash",
)  # fmt: skip
_OF_THE_PROCESS = ("nice", "ionice", "chrt", "taskset", "numactl")
_CONTAINERS = ("docker", "podman")
_UNIT_LINES = {"Environment": "export", "WorkingDirectory": "cd", "EnvironmentFile": "source", "ExecStart": "exec"}


def servers_in_script(text: str, origin: str, own_folder: str = "") -> list[Found]:
    servers, has_sourced = [], False
    for command in commands_in(_from_unit(text) if re.search(r"(?m)^\[Service\]", text) else text, own_folder):
        has_sourced |= command.words[0] in ("source", ".")
        for found in servers_in_words(command.words, command.variables, origin):
            starts = (own_folder, "~") if own_folder else ("~",)
            found.folders = [
                posixpath.join(start, command.folder) for start in starts if not unknown_in(command.folder)
            ]
            found.notes += ["it reads another file, whose variables are not known here."] * has_sourced
            servers.append(found)
    return servers


def _from_unit(text: str) -> str:
    """Write a unit's lines as a script's, with the command last."""
    lines = re.findall(r"(?m)^\s*(\w+)\s*=[-+@!]*(.*)", text.replace("\\\n", " ").replace("%h", "${HOME}"))
    # systemd allows quotes around a whole assignment.
    lines = [(key, re.sub(r'"(\w+)=', r'\1="', value) if key == "Environment" else value) for key, value in lines]
    return "".join(f"{word} {value}\n" for wanted, word in _UNIT_LINES.items() for key, value in lines if key == wanted)


def servers_in_words(words: Sequence[str], variables: Mapping[str, str], origin: str) -> Iterator[Found]:
    if not words:
        return
    first = posixpath.basename(words[0])
    if first in _CONTAINERS or (first == "sudo" and set(words[1:2]) & set(_CONTAINERS)):
        yield from _in_container(words, variables, origin)
        return
    for index, word in enumerate(words if first in _WRAPPERS else words[:1]):
        if _is_server(word, words[index + 1 :]):
            variables = {**variables, **_assignments(words[:index])}
            found = _found(origin, words[index + 1 :], variables)
            wrappers = [name for name in map(posixpath.basename, words[:index]) if name in _OF_THE_PROCESS]
            found.notes += [f"it is started through {name}, and an instance is not." for name in wrappers]
            yield found
            return
        if first in _WRAPPERS and re.search(r"llama-server\s+-", word):
            exports = "".join(f"export {name}='{text}'\n" for name, text in variables.items() if _is_plain(text))
            yield from servers_in_script(exports + word.replace("\0", "`"), origin)


def _is_plain(text: str) -> bool:
    return text.isprintable() and "'" not in text


def _is_server(program: str, arguments: Sequence[str]) -> bool:
    if set(arguments) & {"--help", "-h", "--version", "--list-devices"}:
        return False
    is_named = bool(_PROGRAM.fullmatch(program))
    if is_named and "llama" in posixpath.basename(program):
        return not arguments or arguments[0].startswith("-") or bool(unknown_in(arguments[0]))
    # The program's old name, or a variable that nobody can read.
    return (is_named or program.endswith("\0")) and bool(_MODEL_FLAGS & set(arguments))


def _assignments(words: Sequence[str]) -> dict[str, str]:
    return dict(word.partition("=")[::2] for word in words if re.match(r"[A-Za-z_]\w*=", word))


def _found(origin: str, arguments: Sequence[str], variables: Mapping[str, str]) -> Found:
    found = found_in_command(origin, read_command(arguments, variables), variables)
    if stray := unknown_in(*arguments[:1]):
        found.notes.append(f"{stray}, its first argument, has no value that can be read from the file.")
    if others := [name for name in variables if name not in found.environment and not is_flag_variable(name)]:
        reason = ", since a build finds its own libraries" * (others == ["LD_LIBRARY_PATH"])
        found.notes.append(f"the instance does without {', '.join(others)}{reason}.")
    return found


def _in_container(words: Sequence[str], variables: Mapping[str, str], origin: str) -> Iterator[Found]:
    """Take the paths, the port and the cards from the container's side to the host's."""
    words = [part for word in words for part in (word.split("=", 1) if re.match(r"--\w+=", word) else [word])]
    pairs = list(zip(["", *words], words))
    images = [index for index, (flag, word) in enumerate(pairs) if _IMAGE.fullmatch(word) and flag != "--name"]
    if "run" not in words or not (images := [index for index in images if not words[index].startswith("/")]):
        return

    def given(*flags: str) -> list[str]:
        return [word for flag, word in pairs[: images[0]] if flag in flags]

    own = {name: variables[name] for name in given("-e", "--env") if name in variables}
    found = _found(origin, words[images[0] + 1 :], {**own, **_assignments(given("-e", "--env"))})
    mounts = [mount.split(":")[:2] for mount in given("-v", "--volume") if ":" in mount and not unknown_in(mount)]
    for outside, inside in sorted(mounts, key=lambda mount: -len(mount[1])):
        for name, value in found.flags.items():
            if isinstance(value, str) and value.startswith(prefix := f"{inside.rstrip('/')}/"):
                found.flags[name] = posixpath.join(outside, value.removeprefix(prefix))
    for published in given("-p", "--publish"):
        ports = re.fullmatch(r"(?:([0-9.]+):)?([0-9]+):([0-9]+)(?:/tcp)?", published)
        if ports and ports[3] == found.flags.get("port", "8080"):
            found.flags.update(host=ports[1] or "0.0.0.0", port=ports[2])
    if chosen := re.search(r"device=([\w,-]+)", " ".join(given("--gpus"))):
        found.environment.update(CUDA_VISIBLE_DEVICES=chosen[1], CUDA_DEVICE_ORDER="PCI_BUS_ID")
    yield found
