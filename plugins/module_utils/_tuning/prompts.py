"""Prompts of natural text, from the Python that every host has. Drafts and experts' routing both depend on the text."""

from __future__ import annotations

import functools
import itertools
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path

from .._llama.client import Client
from .search import Unusable

PROSE, EDIT = "prose", "edit"
_TASKS = {
    PROSE: "Explain the following to a beginner, at length and in your own words.",
    EDIT: "Give this code back in full, and change nothing but the name self, which becomes this.",
}
_MARK = "<<TEXT>>"
_CHARACTERS_A_TOKEN, _MOST_CHARACTERS = 5, 1 << 20


@functools.cache
def _text(kind: str) -> str:
    if kind == PROSE:
        from pydoc_data.topics import topics  # here, since it is large and only the job needs it

        return "\n".join(topics.values())
    modules = ("argparse", "configparser", "difflib", "ipaddress", "tarfile", "mailbox", "optparse", "pdb", "smtplib")
    return "\n".join(Path(sysconfig.get_path("stdlib"), f"{name}.py").read_text("utf-8") for name in modules)


@dataclass(frozen=True)
class Prompts:
    """Each number gives another passage, and the same one for every server with this model."""

    client: Client
    most_tokens: int  # of one kind, in all
    _parts: dict[str, list[list[int]]] = field(default_factory=dict)

    def prompt(self, kind: str, number: int, length: int) -> list[int]:
        if kind not in self._parts:
            self._parts[kind] = self._tokenize(kind)
        opening, text, closing = self._parts[kind]
        if (room := length - len(opening) - len(closing)) < 1:
            opening, closing, room = [], [], length
        start = number * room % len(text)
        return [*opening, *itertools.islice(itertools.cycle(text), start, start + room), *closing]

    def _tokenize(self, kind: str) -> list[list[int]]:
        task = f"{_TASKS[kind]}\n\n{_MARK}"
        chat = self.client.json("/apply-template", {"messages": [{"role": "user", "content": task}]})
        opening, __, closing = str(chat["prompt"] if isinstance(chat, dict) else task).partition(_MARK)
        text = _text(kind)[: min(self.most_tokens * _CHARACTERS_A_TOKEN, _MOST_CHARACTERS)]
        return [self._tokens(part, is_first=part is opening) for part in (opening, text, closing)]

    def _tokens(self, text: str, is_first: bool) -> list[int]:
        reply = self.client.json("/tokenize", {"content": text, "add_special": is_first}, 120)
        if not isinstance(reply, dict):
            raise Unusable("the server did not split a text into tokens")
        return list(reply["tokens"])
