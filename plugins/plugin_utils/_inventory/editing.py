"""Add an entry to a YAML text. Only the lines of that entry change, and the result is checked. No I/O."""

from __future__ import annotations

import functools
import io
import itertools
import re
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import yaml

from ...module_utils._core.errors import FleetError

if TYPE_CHECKING:
    from ruamel.yaml import YAML


class _Writer(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def text(self, value: str) -> yaml.Node:
        if re.search(r"\{[{%#]", value):
            return self.represent_scalar("!unsafe", value, '"')
        # YAML 1.2 reads more texts as numbers than Ansible does, such as 1e3 and 0o7.
        is_odd = re.fullmatch(r"[-+.]?[0-9][0-9._]*([eo][-+]?[0-9]+)?", value, re.IGNORECASE) or not value.isprintable()
        return self.represent_scalar("tag:yaml.org,2002:str", str(value), '"' if is_odd else None)


class _Reader(yaml.SafeLoader):
    """Reads YAML as Ansible does, and leaves a vault value closed."""


_Writer.add_representer(str, _Writer.text)
_Writer.add_multi_representer(str, _Writer.text)
_Reader.add_multi_constructor(
    "!", lambda reader, tag, node: (tag, yaml.serialize(node) if node.id != "scalar" else node.value)
)


def as_yaml(value: object, indent: int = 2) -> str:
    """Return block YAML in which Ansible takes no text for a number, a switch or a template."""
    return yaml.dump(value, Dumper=_Writer, sort_keys=False, allow_unicode=True, indent=indent, width=sys.maxsize)


def nested(path: Sequence[str], value: object) -> Any:
    return functools.reduce(lambda inner, key: {key: inner}, reversed(path), value)


def read_yaml(text: str) -> object:
    """Return the data with text for each key, and with no part shared by way of an anchor."""

    def plain(value: object) -> object:
        if isinstance(value, Mapping):
            return {str(key): plain(item) for key, item in value.items()}
        return [plain(item) for item in value] if isinstance(value, list) else value

    try:
        return plain(yaml.load(text, _Reader))
    except (yaml.YAMLError, ValueError, RecursionError):
        raise FleetError("it is not one YAML document") from None


def _round_trip() -> YAML:
    try:
        from ruamel.yaml import YAML
    except ImportError:
        raise FleetError("editing needs the Python package ruamel.yaml on the controller") from None
    made = YAML()
    made.preserve_quotes, made.width = True, sys.maxsize
    made.indent(mapping=2, sequence=4, offset=2)
    return made


def _load(text: str) -> Any:
    parser = _round_trip()
    from ruamel.yaml.error import YAMLError

    try:
        return parser.load(text)
    except (YAMLError, ValueError) as error:
        raise FleetError(f"its YAML cannot be rewritten ({type(error).__name__})") from None


def _dump(value: object) -> str:
    _round_trip().dump(value, stream := io.StringIO())
    return stream.getvalue()


def entry_of(text: str, key: str) -> str:
    """Return one top-level entry of a YAML text, with the comments inside it."""
    if not isinstance(root := _load(text), Mapping) or key not in root:
        raise FleetError(f"it has no {key}")
    return "".join(_without_tail(_dump({key: root[key]}).splitlines(keepends=True), 1))


def with_entry(text: str, path: Sequence[str], value: object) -> str:
    """Return the text with a new key at this path. The error says why that cannot be done safely."""
    mark, body = ("\ufeff", text[1:]) if text.startswith("\ufeff") else ("", text)
    expected = _added(read_yaml(body), path, read_yaml(as_yaml(value)))
    lines, newline = re.findall(r"[^\n]*\n|[^\n]+", body), "\r\n" if "\r\n" in body else "\n"
    start, end, new = _change(_load(body.replace("\r\n", "\n")), lines, path, value)
    before = "".join(lines[:start])
    before += newline if before and not before.endswith("\n") else ""
    result = before + new.replace("\n", newline) + "".join(lines[end:])
    if read_yaml(result) != expected:
        raise FleetError("the edit would change other entries too, as it does where they share an anchor")
    return mark + result


def _added(data: object, path: Sequence[str], value: object) -> object:
    if not isinstance(data, Mapping | None):
        raise FleetError(f"what would hold {path[0]} is not written out as a mapping, but encrypted or a template")
    given = data or {}
    if len(path) == 1 and path[0] in given:
        raise FleetError(f"it has {path[0]} already")
    return {**given, path[0]: _added(given.get(path[0]), path[1:], value) if path[1:] else value}


def _change(holder: Any, lines: Sequence[str], path: Sequence[str], value: object) -> tuple[int, int, str]:
    """Return the range of lines to replace, and the text for it."""
    end, column, step = len(lines), 0, 2
    if holder is None:
        return end, end, as_yaml(nested(path, value))
    if holder.fa.flow_style():
        raise FleetError("it is written as JSON")
    for depth, name in enumerate(path):
        places = {str(key): place[:2] for key, place in (holder.lc.data or {}).items()}
        indent = min((place[1] for place in places.values()), default=column + step)
        column, step = indent, indent - column if indent > column else step
        key = next((key for key in holder if str(key) == name), None)
        if key is None:
            end = len(_without_tail(lines[:end], column))
            return end, end, textwrap.indent(as_yaml(nested(path[depth:], value), step), " " * column)
        if name not in places:
            raise FleetError(f"{name} comes from an anchor")
        start = places[name][0]
        end = min((line for line, __ in places.values() if line > start), default=end)
        if not holder[key] or holder[key].fa.flow_style():
            end = len(_without_tail(lines[:end], sys.maxsize))
            own = textwrap.dedent("".join(lines[start:end]).replace("\r\n", "\n"))
            return start, end, textwrap.indent(_rewritten(own, path[depth:], value), " " * column)
        holder = holder[key]
    raise FleetError(f"it has {path[-1]} already")


def _rewritten(entry: str, path: Sequence[str], value: object) -> str:
    """Add to an entry that is empty or in braces, which has to be written anew."""
    root = holder = _load(entry)
    for depth, name in enumerate(path):
        key = next((key for key in holder if str(key) == name), name)
        if not holder.get(key):
            holder[key] = _load(as_yaml(nested(path[depth + 1 :], value)))
            break
        holder = holder[key]
    return _dump(root)


def _without_tail(lines: Sequence[str], column: int) -> Sequence[str]:
    """Drop the last blank lines, and the comments left of this column, since they belong to what follows."""

    def is_tail(line: str) -> bool:
        return not line.strip() or (line.lstrip().startswith("#") and line.index("#") < column)

    return [*itertools.dropwhile(is_tail, reversed(lines))][::-1]
