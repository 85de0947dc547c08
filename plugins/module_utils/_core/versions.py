"""Dotted versions as tuples of integers."""

from __future__ import annotations

import re

Version = tuple[int, ...]


def parse_version(value: object) -> Version | None:
    """Read `595.84` or `610.43.02`. Anything else is None."""
    text = str(value).strip()
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9}){0,3}", text):
        return None
    return tuple(int(part) for part in text.split("."))


def parse_pair(value: object) -> Version | None:
    """Read major and minor alone, as compute capabilities and CUDA releases are compared."""
    version = parse_version(value)
    return (*version, 0)[:2] if version else None


def dotted(version: Version) -> str:
    return ".".join(map(str, version))
