"""Values as they stand in the user's file. YAML reads 3:2 as 182, 3.10 as 3.1 and 0123456 as 42798.

Ansible notes where it read each value, and has no public way to ask for that.
"""

from __future__ import annotations

import contextlib
import datetime
import functools
import re
from collections.abc import Mapping
from typing import Any, cast

from ansible.errors import AnsibleError
from ansible.module_utils.common.yaml import yaml_load
from ansible.parsing.dataloader import DataLoader

try:
    from ansible._internal._datatag._tags import Origin
    from ansible.parsing.vault import VaultSecretsContext
except ImportError:
    Origin = VaultSecretsContext = None  # type: ignore[assignment, misc]

BLIND = (
    "gpufleet.lab cannot see how values were typed with this version of ansible-core. Put quotes around any that YAML "
    "would read as another number, such as 3:2, 3.10 or 0123, or upgrade the collection."
)


def _origin(value: object) -> tuple[str, int, int] | None:
    """Return the file, the line and the column, unless Ansible has not noted them or has changed how it does."""
    with contextlib.suppress(AttributeError, TypeError):
        if (tag := Origin.get_tag(value)) and tag.path and tag.line_num:
            return tag.path, tag.line_num, tag.col_num or 1
    return None


def knows_origins() -> bool:
    return _origin(DataLoader().load("- 1", file_name="/trial.yml")[0]) is not None


def place_of(value: object) -> tuple[str, int] | None:
    """Return the file and the line on which a value was typed."""
    return origin[:2] if (origin := _origin(value)) else None


def place_named_in(message: str, variables: Mapping[str, object]) -> str | None:
    """Return where the variable that a message starts with was typed, as deep as its keys are written out."""
    found, value = None, cast(object, variables)
    for name in re.split(r"[ :,]", message)[0].split("."):
        if not isinstance(value, Mapping) or name not in value:
            break
        # A variable that has a default keeps the default's key, so then its value has to tell.
        places = (place_of(next(key for key in value if key == name)), place_of(value[name]))
        found = next((place for place in places if place and not place[0].endswith("/defaults/main.yml")), found)
        value = value[name]
    return f"{found[0]}:{found[1]}" if found else None


@functools.cache
def lines_of(path: str) -> list[str]:
    loader = DataLoader()
    with contextlib.suppress(AttributeError, TypeError):
        loader.set_vault_secrets(cast(Any, VaultSecretsContext.current(optional=True)).secrets)
    with contextlib.suppress(AnsibleError):
        return re.split(r"\r\n?|\n", loader.get_text_file_contents(path))
    return []


def as_typed(value: object, keeps_json: bool = False) -> object:
    """Return the value with text in place of each number that was typed otherwise than it prints."""
    if isinstance(value, Mapping):
        # A mapping under `options` reaches llama-server as JSON, where a number has to stay one.
        return {
            as_typed(key): item if keeps_json and isinstance(item, Mapping) else as_typed(item, key == "options")
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [as_typed(item) for item in value]
    if isinstance(value, bool) or not isinstance(value, (int, float, datetime.date)):
        return value
    text = _text_of(value) or str(value)
    return value if text == str(value) and not isinstance(value, datetime.date) else text


def text_at(value: object) -> str:
    """Return the rest of the line on which a value starts. In an INI file, that is the whole line."""
    if not (origin := _origin(value)):
        return ""
    file, line, column = origin
    return "".join(lines_of(file)[line - 1 : line])[column - 1 :]


def _text_of(value: object) -> str | None:
    line = text_at(value)
    # An anchor may come first, or in an INI file another variable.
    for word in re.findall(r"(?<![\w&.])[-+.]?[0-9](?:[\w.:+-]*\w)?", line):
        with contextlib.suppress(ValueError):
            if isinstance(value, type(read := yaml_load(word))) and read == value:
                return str(word)
    return None
