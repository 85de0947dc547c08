"""A model that somebody has or serves, in llama-server's own terms, wherever it was found. It holds no secret."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypedDict

from .._llama.command_line import SECRET_FLAGS, FlagValues, is_flag_variable

# What only running a script would tell stands between two of these, which no real word can hold.
UNKNOWN = "\0"
# The shelf of the models that lie in a store, and that no command serves.
STORED = "adopted"
FILE_FLAGS = ("model", "mmproj", "model-draft")
_BEARS_ON_THE_SERVER = re.compile(r"(?!.*(KEY|TOKEN|SECRET|PASS))(GGML|CUDA|CUBLAS|NCCL|OMP|GOMP|MTMD|LLAMA)_\w+")
_SECRETS = {
    "hf-token": "the Hugging Face token is not shown. For a gated model, set llama_server_hf_token.",
    "connect-code": "connect-code is a secret, and is not shown. Add it to options yourself.",
    "mcp-servers-json": "mcp-servers-json may hold secrets, and is not shown. Add it to options yourself.",
}


@dataclass
class Found:
    origin: str  # where it was found, for messages
    flags: FlagValues  # with its names under alias
    environment: dict[str, str] = field(default_factory=dict)
    shelf: str = ""  # empty for a server with one model
    folders: list[str] = field(default_factory=list)  # where a relative path may start, the likeliest first
    has_key: bool = False
    is_named_by_file: bool = False
    notes: list[str] = field(default_factory=list)  # on what is not carried over
    unsure: list[str] = field(default_factory=list)  # flags with only an unknown word after them, which may be switches
    # What the host adds.
    pid: int | None = None
    missing: list[str] = field(default_factory=list)  # its files that are not there
    opening: str = ""  # the commands that let the service read its files
    fault: str = ""  # why it is left out
    dense_mib: int = 0  # the size of a stored model that has no experts

    @property
    def names(self) -> list[str]:
        given = self.flags.get("alias", "")
        text = ",".join(given) if isinstance(given, list) else given if isinstance(given, str) else ""
        return list(dict.fromkeys(name for part in text.split(",") if (name := part.strip())))

    @property
    def is_router(self) -> bool:
        return not (self.shelf or self.flags.keys() & {"model", "hf-repo", "model-url", "docker-repo"})


class HostSurvey(TypedDict):
    found: list[Found]
    listening: list[int]
    help: str  # of the host's llama-server; empty if it has none yet


def found_in_command(origin: str, flags: FlagValues, variables: Mapping[str, str]) -> Found:
    """Leave out the secrets, the variables that are not a server's, and whatever is not known."""
    found = Found(origin, {}, has_key=bool(flags.keys() & {"api-key", "api-key-file"}))
    found.notes += [note for name, note in _SECRETS.items() if name in flags]
    for name, value in flags.items():
        if name in (*SECRET_FLAGS, "api-key-file"):
            continue
        words = value if isinstance(value, list) else [value]
        if not (unknown := unknown_in(*words)):
            found.flags[name] = value
            continue
        found.notes.append(f"{unknown}, after --{name}, has no value that can be read from the file.")
        if known := [word for word in words if not unknown_in(word)]:
            found.flags[name] = known if len(known) > 1 else known[0]
        elif name in ("model", "hf-repo"):
            found.fault = f"its model is named by {unknown}, which has no value that can be read from the file."
        else:
            found.unsure.append(name)
    for name, text in variables.items():
        if _BEARS_ON_THE_SERVER.fullmatch(name) and not is_flag_variable(name) and name != "LLAMA_CACHE":
            if unknown := unknown_in(text):
                found.notes.append(f"{name} is set by {unknown}, which has no value that can be read from the file.")
            else:
                found.environment[name] = text
    return found


def as_unknown(name: str) -> str:
    return f"{UNKNOWN}{name}{UNKNOWN}"


def unknown_in(*words: object) -> str:
    """Name the first thing in these words whose value is not known."""
    return next((str(word).split(UNKNOWN)[1] for word in words if UNKNOWN in str(word)), "")
