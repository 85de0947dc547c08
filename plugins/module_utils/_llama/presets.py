"""A shelf's models as the router's preset file, which cannot carry all that a command line can. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from .._core.errors import FleetError
from .._model.server import Server
from .flags import Flag, argument_groups
from .options import PLACING, tensor_overrides

# The router sets these for each model itself.
_THE_ROUTERS = ("--host", "--port", "--alias")
_OVERRIDES = {
    "override-tensor": PLACING,
    "spec-draft-override-tensor": ("spec-draft-override-tensor", "spec-draft-cpu-moe", "spec-draft-n-cpu-moe"),
}


def presets(server: Server, flags: Mapping[str, Flag]) -> str:
    return "".join(f"{line}\n" for member in server.members for line in _section(member, flags))


def _section(member: Server, flags: Mapping[str, Flag]) -> Iterator[str]:
    others = [name for name in member.model.names if name != member.shelved]
    groups = [group for group in argument_groups(member, flags) if group[0] not in _THE_ROUTERS]
    for override, others_too in _OVERRIDES.items():
        groups = _in_order(groups, override, others_too, flags)
    seen = set[str]()
    yield f"[{member.shelved}]"
    for spelling, *values in [*groups, *([["--alias", ",".join(others)]] if others else [])]:
        name = spelling.lstrip("-")
        if name in seen or len(values) > 1:
            raise FleetError(f"{member.where}: a model on a shelf can have only one value for {name}.")
        if values and re.search(r"[;#\r\n]|^\s|\s$|^$", values[0]):
            fix = "Use sampler-seq." if name == "samplers" else "Change it, or give the model an instance of its own."
            raise FleetError(
                f"{member.where}: llama-server would cut the value of {name} short. On a shelf, a value cannot be "
                f"empty, hold ';', '#' or a line break, or have spaces around it. {fix}"
            )
        seen.add(name)
        yield f"{name} = {values[0] if values else 'true'}"
    if member.conversation_bytes:
        # The router's own 10 s may be too short to save in, and the unit allows 20.
        yield "stop-timeout = 18"


def _in_order(
    groups: list[list[str]], override: str, names: Sequence[str], flags: Mapping[str, Flag]
) -> list[list[str]]:
    """The router sorts a model's flags, and so puts `override` last. Write those that should follow it into it."""
    by_entry = {flags[name].entry: name for name in names if name in flags}
    named = [by_entry.get(flags[flag].entry) if (flag := group[0].lstrip("-")) in flags else None for group in groups]
    start = named.index(override) if override in named else len(groups)
    folded = {name: "".join(group[1:]) for name, group in zip(named[start:], groups[start:]) if name}
    if len(folded) < 2:
        return groups
    rest = [group for name, group in zip(named[start:], groups[start:]) if not name]
    return [*groups[:start], [groups[start][0], ",".join(tensor_overrides(folded, names))], *rest]
