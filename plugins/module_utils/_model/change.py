"""One difference between a host and the inventory. The same changes drive the run, its diff and the plan."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from enum import Enum
from typing import Any


class Action(str, Enum):
    INSTALL = "install"
    REMOVE = "remove"
    DOWNLOAD = "download"
    COPY = "copy"
    COMPILE = "compile"
    CONVERT = "convert"
    CHECK = "check"
    CONFIGURE = "configure"
    SWITCH = "switch"
    START = "start"
    RESTART = "restart"
    PAUSE = "pause"
    RESUME = "resume"
    RELOAD = "reload"
    REBOOT = "reboot"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Change:
    action: Action
    subject: str  # such as "instance chat" or "driver 580"
    reason: str
    size: int | None = None  # in bytes, where it is known
    certain: bool = True  # False if it depends on what an earlier step brings to light

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Change:
        return cls(**{**data, "action": Action(data["action"])})

    def as_json(self) -> dict[str, object]:
        return {**asdict(self), "action": self.action.value}

    def __str__(self) -> str:
        return f"{self.action} {self.subject}: {self.reason}"


def as_dicts(changes: Iterable[Change]) -> list[dict[str, object]]:
    return [change.as_json() for change in changes]


def as_phrase(sentence: str) -> str:
    """Turn a sentence into a change's reason, which follows a colon. A name keeps its capital."""
    return re.sub(r"^(The|An?|No|It|Kernel|Driver)\b", lambda word: word[0].lower(), sentence.removesuffix("."))
