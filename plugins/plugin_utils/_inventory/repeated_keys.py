"""Find a key that a file has twice, such as two instances of one name. YAML would keep only the last.

Ansible's own setting for this also refuses a key that overrides one from an anchor, and the user's own variables.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from ...module_utils._core.errors import FleetError
from .spelling import ENDINGS, ROLES, public_variables
from .typed import lines_of, place_of


def check_repeated_keys(variables: Mapping[str, Any]) -> None:
    lines = []
    for file in sorted(_files_of(variables)):
        # JSON may be indented with tabs. What YAML still refuses is an INI file or a script.
        text = "\n".join(lines_of(str(file))).expandtabs()
        with contextlib.suppress(yaml.YAMLError):
            lines += [
                f"{file} has the key {key.value} again on line {key.start_mark.line + 1}, and only that one would "
                "count. Rename or delete one of the two."
                for key in _repeated(yaml.compose(text, yaml.SafeLoader), is_ours=False)
            ]
    if lines:
        raise FleetError("\n".join(dict.fromkeys(lines)))


def _files_of(variables: Mapping[str, Any]) -> set[Path]:
    """Return the files of this host's variables. Ansible notes no origin on a boolean, a null or a value from JSON."""
    found = [Path(place[0]) for name in public_variables() & variables.keys() if (place := place_of(variables[name]))]
    if folder := variables.get("inventory_dir"):
        owners = [f"group_vars/{group}" for group in ("all", *variables["group_names"])]
        for owner in (f"host_vars/{variables['inventory_hostname']}", *owners):
            for ending in ENDINGS:
                found += [Path(folder, owner + ending), *Path(folder, owner).rglob(f"*{ending or '.yml'}")]
        found.append(Path(variables["inventory_file"]))
    return {file for file in map(Path.resolve, found) if file.is_file() and not file.is_relative_to(ROLES.resolve())}


def _repeated(node: yaml.Node | None, is_ours: bool) -> Iterator[yaml.Node]:
    for item in node.value if isinstance(node, yaml.SequenceNode) else ():
        yield from _repeated(item, is_ours)
    earlier = dict[str, yaml.Node]()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        counts = is_ours or str(key.value) in public_variables()
        if (lost := earlier.get(str(key.value))) and key.value != "<<" and (counts or _holds_ours(lost)):
            yield key
        earlier[str(key.value)] = value
        yield from _repeated(value, counts)


def _holds_ours(node: yaml.Node) -> bool:
    """Say whether a host, a group or a helper of the user's has one of our variables in it, or an instance."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return any(str(key.value) in {*public_variables(), "model", "models"} or _holds_ours(value) for key, value in pairs)
