"""Read values as people type them. `where` is the name of the variable, for the error."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Mapping
from typing import Any

from .errors import FleetError
from .network import ip_address

_SECONDS = {
    f"{name}{plural}": seconds
    for names, seconds in (("s sec second", 1), ("m min minute", 60), ("h hr hour", 3600), ("d day", 86400))
    for name in names.split()
    for plural in ("s", "")[len(name) == 1 :]
}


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


def as_words(value: object) -> list[str]:
    """Of a list, or of text with commas or spaces."""
    return [word for item in as_list(value) for word in str(item).replace(",", " ").split()]


def whole_number(value: object) -> int | None:
    """Also with the underscores, and in the hexadecimal, that YAML allows."""
    text = str(value).strip()
    if re.fullmatch(r"0x[0-9a-fA-F]{1,15}", text):
        return int(text, 16)
    match = re.fullmatch(r"([+-]?[0-9]{1,18})(\.0)?", re.sub(r"(?<=[0-9])_(?=[0-9])", "", text))
    return int(match[1]) if match else None


def token_count(value: object) -> int | None:
    """As contexts are written: 32768, 32,768 or 32k."""
    text = re.sub(r"^([1-9][0-9]{0,2})((?:,[0-9]{3})+)$", lambda match: match[0].replace(",", ""), str(value).strip())
    match = re.fullmatch(r"([0-9]{1,9}) ?[kK]", text)
    return int(match[1]) * 1024 if match else whole_number(text)


def as_int(value: object, where: str, low: int, high: int) -> int:
    if (number := whole_number(value)) is None or not low <= number <= high:
        raise FleetError(f"{where} must be a whole number from {low} to {high}, not '{value}'.")
    return number


def as_duration(value: object, where: str) -> int:
    """In seconds. A bare number is refused, since people mean minutes or hours by it as often."""
    text, part = str(value).strip().lower(), rf"([0-9]{{1,6}}(?:\.[0-9]{{1,2}})?) ?({'|'.join(_SECONDS)}) ?"
    parts = re.findall(rf"{part}(?![a-z])", text) if re.fullmatch(f"(?:{part})+", text) else []
    if not 1 <= (seconds := round(sum(float(number) * _SECONDS[unit] for number, unit in parts))) <= 366 * 86400:
        raise FleetError(f"{where} must be a time of up to a year with its unit, such as 45m or 1h30m, not '{value}'.")
    return seconds


def is_mistaken_key(key: str) -> bool:
    """What is left of `null` or of a list that was read as text, as in an INI file or after -e."""
    return bool(re.fullmatch(r"(?i)null|none|~|true|false|\[.*\]", key.strip()))


def as_bool(value: object, where: str) -> bool:
    word = str(value).strip().lower()
    if word in ("true", "yes", "y", "on", "1"):
        return True
    if word in ("false", "no", "n", "off", "0"):
        return False
    raise FleetError(f"{where} must be true or false, not '{value}'.")


def as_line(value: object, where: str) -> str:
    """One non-empty line. The value stays out of the error, since it may be a secret."""
    if isinstance(value, list):
        raise FleetError(f"{where} must be text, not a list. If it takes several values, put commas between them.")
    if isinstance(value, bool):
        raise FleetError(f"{where} must be text, and YAML read it as {str(value).lower()}. Put it in quotes.")
    if value is None or isinstance(value, Mapping) or not str(value).strip():
        raise FleetError(f"{where} must be text, and not empty.")
    text = str(value).strip()
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise FleetError(f"{where} must be one line, without control characters.")
    return text


def as_listen_address(value: object, where: str) -> str:
    text = as_line(value, where).strip("[]")
    if address := ip_address("127.0.0.1" if text == "localhost" else text):
        return address
    raise FleetError(f"{where} must be an IP address, such as 127.0.0.1 or 0.0.0.0, not '{text}'.")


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
