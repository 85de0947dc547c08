"""Read values as people type them. `where` is the name of the variable, for the error."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Collection, Mapping
from typing import Any

from .errors import FleetError
from .network import ip_address

YEAR = 366 * 86400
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
    if keys is not None and (unknown := [key for key in mapping if key not in keys]):
        lines = [f"{where} has an unknown key '{key}'.{suggestion(key, keys)}" for key in unknown]
        raise FleetError("\n".join(lines) + f" Known keys: {', '.join(sorted(keys))}.")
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
    """Read a size in tokens, such as 32768, 32,768 or 32k. As in a model's context, k is 1024 and M is 1024k."""
    text = re.sub(r"^[1-9][0-9]{0,2}(?:[, ][0-9]{3})+$", lambda match: re.sub("[, ]", "", match[0]), str(value).strip())
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,2})?) ?([kKM])", text)
    return round(float(match[1]) * 1024 ** (1 + (match[2] == "M"))) if match else whole_number(text)


def as_tokens(value: object, where: str, low: int = 0, high: int = 1 << 30) -> int:
    if (tokens := token_count(value)) is None or not low <= tokens <= high:
        raise FleetError(
            f"{where} must be a whole number of tokens from {low} to {high}, such as 4096 or 32k, not '{value}'."
        )
    return tokens


def as_int(value: object, where: str, low: int, high: int) -> int:
    if (number := whole_number(value)) is None or not low <= number <= high:
        raise FleetError(f"{where} must be a whole number from {low} to {high}, not '{value}'.")
    return number


def as_duration(value: object, where: str, low: int = 1, high: int = YEAR, bare_from: float = math.inf) -> int:
    """Return the seconds of a time such as 45m or 1h30m.

    A number without a unit counts as seconds from `bare_from` up. Below that, people mean minutes by it as often.
    """
    text, part = str(value).strip().lower(), rf"([0-9]{{1,8}}(?:\.[0-9]{{1,3}})?) ?({'|'.join(_SECONDS)}) ?"
    seconds = bare if (bare := whole_number(text)) is not None and bare >= bare_from else -1
    if re.fullmatch(f"(?:{part})+", text):
        seconds = round(sum(float(number) * _SECONDS[unit] for number, unit in re.findall(rf"{part}(?![a-z])", text)))
    if not low <= seconds <= high:
        unit = " with its unit" * bool(bare_from)
        limits = " to ".join(f"{limit // 86400}d" if limit >= 86400 else f"{limit}s" for limit in (low, high))
        raise FleetError(f"{where} must be a time from {limits}{unit}, such as 90s or 1h30m, not '{value}'.")
    return seconds


def as_timeout(value: object, where: str, low: int = 1, high: int = 86400) -> int:
    """Return the seconds of a time for which a number without a unit always means seconds."""
    return as_duration(value, where, low, high, bare_from=0)


def as_bytes(value: object, where: str) -> int:
    """Read a size such as 20G, 500 MB or 1.5TiB. Only a unit with an i counts in powers of 1024."""
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]{1,2})?) ?([mgt])(i?)b?", str(value).strip().lower())
    if not match or not float(match[1]):
        raise FleetError(f"{where} must be a size with its unit, such as 20G or 500M, not '{value}'.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** (2 + "mgt".index(match[2])))


def as_secret(value: object, where: str) -> str:
    """Return a secret for an HTTP header. The error leaves the value out, where an HTTP library's would quote it."""
    if not re.fullmatch(r"[!-~]*", token := str(value or "").strip()):
        raise FleetError(f"{where} must be one word of ASCII characters.")
    return token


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


def as_origins(value: object, where: str) -> list[str]:
    """Return web sites in the form in which browsers send them."""
    origins = set()
    for word in as_words(value):
        match = re.fullmatch(r"([a-z][a-z0-9+.-]*)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?/?", word.lower())
        if not match:
            raise FleetError(
                f"{where}: '{word}' is no origin. List each site with its scheme and without a path "
                "or a '*', as in https://chat.example.org or http://localhost:3000."
            )
        scheme, host, port = match.groups("")
        origins.add(f"{scheme}://{host}{'' if (scheme, port) in (('http', ':80'), ('https', ':443')) else port}")
    return sorted(origins)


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
