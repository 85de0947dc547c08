"""Read values as people type them. `where` is the name of the variable, for the error."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Mapping
from typing import Any

from .errors import FleetError


def suggestion(word: str, known: Collection[str]) -> str:
    close = sorted(name for name in known if word and name.startswith(word)) or difflib.get_close_matches(
        word, known, n=1
    )
    return f" Did you mean '{close[0]}'?" if close else ""


def as_mapping(value: object, where: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    """A mapping with only the given keys. A key left empty in YAML is kept, with None as its value."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise FleetError(f"{where} must be a mapping, written as {{key: value}}.")
    mapping = {str(key): item for key, item in value.items()}
    for key in mapping:
        if keys is not None and key not in keys:
            raise FleetError(
                f"{where} has an unknown key '{key}'.{suggestion(key, keys)} Known keys: {', '.join(sorted(keys))}."
            )
    return mapping


def as_list(value: object) -> list[Any]:
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]


def as_int(value: object, where: str, low: int, high: int) -> int:
    match = re.fullmatch(r"([0-9]{1,18})(\.0)?", str(value).strip())
    if not match or not low <= int(match[1]) <= high:
        raise FleetError(f"{where} must be a whole number from {low} to {high}, not '{value}'.")
    return int(match[1])


def as_bool(value: object, where: str) -> bool:
    word = str(value).strip().lower()
    if word in ("true", "yes", "on", "1"):
        return True
    if word in ("false", "no", "off", "0"):
        return False
    raise FleetError(f"{where} must be true or false, not '{value}'.")


def as_line(value: object, where: str) -> str:
    """One non-empty line. The value stays out of the error, since it may be a secret."""
    if isinstance(value, list):
        raise FleetError(f"{where} must be text, not a list. If it takes several values, put commas between them.")
    if value is None or isinstance(value, (bool, Mapping)) or not str(value).strip():
        raise FleetError(f"{where} must be text, and not empty.")
    text = str(value).strip()
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise FleetError(f"{where} must be one line, without control characters.")
    return text


def as_absolute_path(value: object, where: str) -> str:
    path = as_line(value, where)
    if not path.startswith("/"):
        raise FleetError(f"{where} must be an absolute path on the host, starting with '/', not '{path}'.")
    return path


def as_sha256(value: object, where: str) -> str:
    digest = str(value).strip().lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise FleetError(f"{where} must be a SHA-256 checksum of 64 hexadecimal digits, as sha256sum prints it.")
    return digest


def one_of(mapping: Mapping[str, object], keys: Collection[str], where: str) -> str:
    """The single key of `keys` that the mapping sets."""
    found = [key for key in keys if mapping.get(key) is not None]
    if len(found) != 1:
        raise FleetError(f"{where} needs exactly one of {', '.join(keys)}; it has {', '.join(found) or 'none'}.")
    return found[0]
