"""A user's overrides of the toolchain plan, checked for form."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from .._core.errors import FleetError
from .._core.inputs import as_line, as_list, as_mapping
from .._core.versions import Version, parse_version
from .verdicts import normalise_architecture

SOURCES = ("auto", "nvidia", "conda", "installed")
_KEYS = ("toolkit", "host_compiler", "architectures", "cuda_flags", "source", "ignored_cards", "key_fingerprint")
_REFUSED_FLAGS = {
    r"--?allow-unsupported-compiler": "it only trades nvcc's clear refusal for errors deep in GCC's headers",
    r"-ccbin|--compiler-bindir": "set the host_compiler override instead",
    r"-arch|-code|-gencode|--gpu-architecture|--gpu-code|--generate-code": "set the architectures override instead",
}


@dataclass(frozen=True)
class Overrides:
    toolkit: Version | str | None  # a version or its beginning, or a toolkit's root folder
    toolkit_was_number: bool
    host_compiler: int | str | None  # a GCC major, or a path
    architectures: list[str]
    cuda_flags: list[str]
    source: str
    ignored_cards: list[object]
    key_fingerprint: str | None


def read_overrides(overrides: Mapping[str, object]) -> Overrides:
    given = as_mapping(overrides, "The toolchain override", _KEYS)
    values = {key: value for key, value in given.items() if value not in (None, "", "auto")}
    source = str(values.get("source", "auto")).strip().lower().removesuffix("-forge")
    if source not in SOURCES:
        raise FleetError(f"cuda_toolchain_source must be one of {', '.join(SOURCES)}, not '{source}'.")
    return Overrides(
        toolkit=_toolkit(values.get("toolkit")),
        toolkit_was_number=isinstance(values.get("toolkit"), float),
        host_compiler=_host_compiler(values.get("host_compiler")),
        architectures=_architectures(values.get("architectures")),
        cuda_flags=_flags(values.get("cuda_flags")),
        source=source,
        ignored_cards=as_list(values.get("ignored_cards")),
        key_fingerprint=read_key_fingerprint(values.get("key_fingerprint")),
    )


def _toolkit(value: object) -> Version | str | None:
    if value is None:
        return None
    text = as_line(value, "cuda_toolchain_toolkit")
    if text.startswith("/"):
        return text.removesuffix("/bin/nvcc").rstrip("/")
    version = parse_version(text.lower().removeprefix("cuda-").removeprefix("v").replace("-", "."))
    if not version:
        raise FleetError(f"cuda_toolchain_toolkit must be a version such as \"12.9\", or a folder, not '{text}'.")
    return version


def _host_compiler(value: object) -> int | str | None:
    if value is None:
        return None
    text = as_line(value, "cuda_toolchain_host_compiler")
    if text.startswith("/"):
        return text
    match = re.fullmatch(r"(?:gcc|g\+\+)?[- ]?([0-9]{1,2})(\.[0-9]+)*", text.lower())
    if not match:
        raise FleetError(f"cuda_toolchain_host_compiler must be a GCC version such as 13, or a path, not '{text}'.")
    return int(match[1])


def _architectures(value: object) -> list[str]:
    entries = [word for item in as_list(value) for word in re.split(r"[;,\s]+", str(item).lower()) if word]
    try:
        return list(dict.fromkeys(map(normalise_architecture, entries)))
    except FleetError as error:
        raise FleetError(f"cuda_toolchain_architectures: {error}") from None


def _flags(value: object) -> list[str]:
    try:
        flags = [word for item in as_list(value) for word in shlex.split(str(item))]
    except ValueError as error:
        raise FleetError(f"cuda_toolchain_cuda_flags cannot be split into words: {error}.") from None
    for flag in flags:
        for pattern, why in _REFUSED_FLAGS.items():
            if re.fullmatch(pattern, flag.split("=")[0]):
                raise FleetError(f"Remove {flag} from cuda_toolchain_cuda_flags: {why}.")
    return flags


def read_key_fingerprint(value: object) -> str | None:
    if value in (None, "", "auto"):
        return None
    digits = "".join(str(value).split()).upper()
    if not re.fullmatch(r"[0-9A-F]{40}", digits):
        raise FleetError("gpufleet_nvidia_key_fingerprint must be a full fingerprint of 40 hexadecimal digits.")
    return digits
