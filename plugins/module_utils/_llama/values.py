"""Refuse a flag's value that llama-server would read only in part: it takes 32k as 32, and 0,7 as 0. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from .._core.errors import FleetError
from .._core.inputs import as_origins, as_words, token_count, whole_number

# Flags that count tokens, where 32k has one meaning.
_TOKENS = r"c|u?b|n|fitc|ctx-size|u?batch-size|(n-)?predict|keep|.*-(ctx|tokens|last-n|per-slot|budget)|cache-reuse"
_DECIMAL = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NUMBERS = r"N|SEED|INDEX|SECONDS|<[0-9|.]+>|START END|MiB0,.*|[FLP]|SIMILARITY|P0,.*"
_WHOLE = r"SEED|INDEX|SECONDS|<.*>|START END|MiB0,.*"
_COUNTS = r"--n-|-(threads|layers|size|tokens|ram|mib|moe|ffn|slot|ubatch|hits|match|interval)\b|-n-(min|max)$"
_SAMPLERS = "dry|topk|topp|topnsigma|typp?|minp|temp|temperature|xtc|infill|penalties|adaptivep|nucleus"
# By the placeholder in --help: the whole of a value that has numbers in it, and an example.
_FORMS = {
    "lo-hi": (r"[0-9]*-[0-9]*", "0-7; for several ranges, use a mask"),
    "TOKEN_ID(+/-)BIAS": (rf"[0-9]+[+-](?:{_DECIMAL}|inf)", "15043+1.5"),
    "FNAME:SCALE,...": (rf"[^:]+:{_DECIMAL}(?:,[^:]+:{_DECIMAL})*", "/srv/adapter.gguf:0.5"),
    "KEY=TYPE:VALUE,...": (rf"(?:[^=,]+=(?:int:[+-]?[0-9]+|float:{_DECIMAL}|(?:bool|str):[^,]*),?)+", "a.b=int:4"),
    "SAMPLERS": (rf"(?i)(?:(?:{_SAMPLERS});)*(?:{_SAMPLERS})", "[top_k, temperature]"),
}


def plain_form(name: str, value: object, where: str) -> object:
    """What needs no --help, and what tuning and the memory estimate read too."""
    if name in ("ts", "tensor-split") and value is not None:
        return _shares(",".join(map(str, value)) if isinstance(value, list) else str(value), where)
    if name == "cors-origins" and as_words(value) not in (["*"], ["localhost"], ["null"], []):
        return ",".join(as_origins(value, where))
    if name == "samplers" and isinstance(value, str):
        return re.sub(r"[,;\s]+", ";", value.strip())
    if name in ("fitt", "fit-target") and re.fullmatch(r"[1-9][0-9]?,[0-9]{3}", text := str(value).strip()):
        raise FleetError(
            f"{where}: llama-server would take '{text}' for several numbers. Leave the comma out, or write a list "
            "with one number for each card."
        )
    if joined := next(_joined_keys(value), None):
        raise FleetError(f"{where}: YAML read '{joined}' as a key with no value. Write key: value, with a space.")
    count = token_count(value) if re.fullmatch(_TOKENS, name) else None
    return value if count is None else count


def _joined_keys(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (str(key) for key, item in value.items() if item is None and re.search("[:=]", str(key)))
    for item in value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ():
        yield from _joined_keys(item)


def _shares(text: str, where: str) -> str:
    found = [
        re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)([A-Za-z%]*)", part) for part in re.split(r"[,/:;\s]+", text.strip())
    ]
    shares = [match for match in found if match]
    if len(shares) < len(found) or len({match[2] for match in shares}) > 1:
        raise FleetError(f"{where} must be one number for each card, such as [3, 2], not '{text}'.")
    return ",".join(match[1] for match in shares)


def takes_fractions(names: Sequence[str], placeholder: str, description: str) -> bool:
    """--help calls both kinds N, and shows the difference only in a default. A flag that gives no sign may."""
    if default := re.search(r"\(default: -?[0-9]+(\.[0-9])?", " ".join(description.split())):
        return bool(default[1])
    return not (re.fullmatch(_WHOLE, placeholder) or any(re.search(_COUNTS, name) for name in names))


def checked(text: str, placeholder: str, fractional: bool, where: str) -> str:
    """One value of a flag, as llama-server will read the whole of it."""
    if re.fullmatch(_NUMBERS, placeholder):
        parts = re.split(r"\s*[,/]\s*", text.strip()) if "," in placeholder else [text.strip()]
        if any(re.match("0[0-9]", part) for part in parts[1:]):
            raise FleetError(f"{where}: llama-server would take '{text}' for several numbers. Leave the comma out.")
        return ",".join(_number(part, fractional, where) for part in parts)
    form, example = _FORMS.get(placeholder, (r"(?s).*", ""))
    if not re.fullmatch(form, re.sub("[_-]", "", text) if placeholder == "SAMPLERS" else text):
        raise FleetError(f"{where}: llama-server would read only a part of '{text}'. Write it like {example}.")
    return text


def _number(text: str, fractional: bool, where: str) -> str:
    # llama-server itself knows which flags take these words.
    if text in ("auto", "all"):
        return text
    if fractional and re.fullmatch(_DECIMAL, text) and not re.fullmatch(r"-?[0-9]+", text):
        return str(float(text))
    if (number := whole_number(text)) is not None:
        return str(number)
    kind = "a number with a point and no unit, such as 0.7" if fractional else "a whole number with no unit"
    raise FleetError(f"{where} must be {kind}, not '{text}'.")
