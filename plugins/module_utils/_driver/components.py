"""The parts of the distribution's archive that hold the driver, from the mirrors that the host already uses."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .._core.files import read_text
from .._core.process import run

# apt stops working if two entries for one suite differ in these.
_OPTIONS = ("signed-by", "trusted", "check-valid-until", "check-date", "allow-insecure")
_ONE_LINE = re.compile(r"(?m)^\s*deb\s+(\[[^]]*\])?\s*(\S+)[ \t]+(\S+)([^#\n]*)")


class SourceEntry(NamedTuple):
    options: str
    uri: str
    suite: str
    components: list[str]


def official_suites() -> set[tuple[str, str]]:
    """Address and suite of each source that is the distribution's own, as its signed index says."""
    text = run(["apt-get", "indextargets", "--format", "$(ORIGIN)|$(SITE)|$(RELEASE)"], 600).output
    return {(_plain(uri), suite) for uri, suite in re.findall(r"^(?:Debian|Ubuntu)\|(\S+)\|(\S+)$", text, re.MULTILINE)}


def has_backports() -> bool:
    return any(suite.endswith("-backports") for __, suite in official_suites())


def suites_in(text: str) -> set[tuple[str, str]]:
    return {(_plain(uri), suite) for __, uri, suite, __ in _ONE_LINE.findall(text)}


def missing_components(root: Path, wanted: Sequence[str], official: Collection[tuple[str, str]]) -> str:
    """A source list that adds what the owner's files lack. Empty if they lack nothing."""
    entries = [entry for entry in _entries(root) if (_plain(entry.uri), entry.suite) in official]
    lines = {}
    for entry in entries:
        key = (_plain(entry.uri), entry.suite)
        present = {name for other in entries if (_plain(other.uri), other.suite) == key for name in other.components}
        if missing := [name for name in wanted if name not in present]:
            lines[key] = " ".join(filter(None, ("deb", entry.options, entry.uri, entry.suite, *missing))) + "\n"
    return "# Managed by Ansible (gpufleet.lab.nvidia_driver).\n" + "".join(lines.values()) if lines else ""


def _plain(uri: str) -> str:
    """As apt shows it: without a login or a closing slash."""
    return re.sub(r":/+([^/@]*@)?", ":", uri).rstrip("/")


def _entries(root: Path) -> Iterator[SourceEntry]:
    for path in (root / "etc/apt/sources.list", *sorted(root.glob("etc/apt/sources.list.d/*"))):
        text = "" if path.name.startswith("gpufleet") else (read_text(path) or "").replace("\r", "")
        if path.suffix == ".list":
            for options, uri, suite, rest in _ONE_LINE.findall(text):
                yield SourceEntry(options, uri, suite, rest.split())
        elif path.suffix == ".sources":
            for stanza in re.split(r"\n\s*\n", re.sub(r"(?m)^#.*\n?", "", text)):
                yield from _stanza(stanza)


def _stanza(text: str) -> Iterator[SourceEntry]:
    fields = {name.lower(): value.split() for name, value in re.findall(r"(?m)^([\w-]+):(.*(?:\n[ \t].*)*)", text)}
    # A key that is written into the file cannot be repeated on one line.
    if "deb" in fields.get("types", []) and fields.get("enabled") != ["no"] and "BEGIN" not in text:
        options = " ".join(f"{name}={','.join(fields[name])}" for name in _OPTIONS if name in fields)
        for uri in fields.get("uris", []):
            for suite in fields.get("suites", []):
                yield SourceEntry(options and f"[{options}]", uri, suite, fields.get("components", []))
