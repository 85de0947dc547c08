"""The end of a run, for people: what changed and why, the warnings, what waits, the endpoints and the errors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

PROGRESS = "..."
# Up to this many changes on a host, the minor ones are named too.
_ALL_NAMED = 12


class Section(str, Enum):
    WAITS = "waits"
    ENDPOINTS = "endpoints"
    GATEWAYS = "gateways"
    ADVICE = "advice"


@dataclass(frozen=True)
class SummaryStep:
    text: str
    is_minor: bool = False  # such as making a folder


@dataclass
class HostSummary:
    steps: list[SummaryStep] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    texts: dict[Section, list[str]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)


def printable(text: str) -> str:
    """Return the text less any terminal escapes, which a host or a model may have put there."""
    return "".join(letter for letter in text.rstrip() if letter.isprintable() or letter == "\n")


def change_lines(hosts: Mapping[str, HostSummary], check_mode: bool) -> Iterator[str]:
    for host, summary in hosts.items():
        if not (steps := list(dict.fromkeys(summary.steps))):
            continue
        named = [step for step in steps if len(steps) <= _ALL_NAMED or not step.is_minor]
        yield f"{'Would change' if check_mode else 'Changed'} on {host}:"
        yield from (f"  {step.text}" for step in named)
        if minor := len(steps) - len(named):
            yield f"  and {minor} smaller step(s), which -v shows"
    if unchanged := [host for host, summary in hosts.items() if not (summary.steps or summary.errors)]:
        yield f"Nothing {'would change' if check_mode else 'changed'} on {', '.join(unchanged)}."


def once_each(label: str, messages: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield each text once, with the hosts that it came from."""
    for message in dict.fromkeys(message for theirs in messages.values() for message in theirs):
        hosts = ", ".join(host for host, theirs in messages.items() if message in theirs)
        yield f"{label} on {hosts}: {message}".replace("\n", "\n  ")
