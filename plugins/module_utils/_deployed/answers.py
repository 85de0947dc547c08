"""What is on record of each model's test answer.

Whether it was sound lets a change that spoils it be undone. With which settings it came spares a rerun the loading of
a shelf's models.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import TypedDict

from .._core import records
from .._core.errors import FleetError
from .._llama.answer import Answer
from .layout import Layout
from .record import Deployed

USUAL_CAUSES = (
    "The usual causes are a miscompiled build, a faulty driver, a damaged model file, transfers between cards "
    "(GGML_CUDA_P2P, the IOMMU), and options such as logit-bias or the cache's type. A model with random weights "
    "does this too."
)


class Spoiled(FleetError):
    """A change has turned a sound answer into garbage. The server's log has no fault to show."""


class Noted(TypedDict):
    model: str  # its file
    task: str  # a sound embedding says nothing of the same file's text
    garbage: str | None  # the answer, if it was that


def read_answers(layout: Layout, name: str, deployed: Deployed) -> dict[str, Noted]:
    """Return what is known of the models that the instance has now, by their keys in `members`."""
    noted = (records.ANSWERS.read(layout.answers_file(name)) or {}).get("models")
    asked = {key: (one.settings.files.get("model"), one.settings.task.value) for key, one in deployed.members.items()}
    entries = noted.items() if isinstance(noted, dict) else ()
    return {
        key: Noted(model=one["model"], task=one["task"], garbage=one.get("garbage"))
        for key, one in entries
        if isinstance(one, dict) and (one.get("model", ""), one.get("task")) == asked.get(key)
    }


def note_answer(layout: Layout, name: str, deployed: Deployed, key: str, answer: Answer, is_change: bool) -> None:
    """Keep the verdict on an answer. With `is_change`, refuse garbage from a model that was sound before."""
    known = read_answers(layout, name, deployed)
    if is_change and answer.is_garbage and key in known and known[key]["garbage"] is None:
        raise Spoiled(
            f"its answer was sound, and the change has turned it into garbage: '{answer.text}'. Look at the build or "
            "the options that changed. If you mean to keep them, set enabled: false for the instance for one run"
        )
    settings, garbage = deployed.members[key].settings, answer.text if answer.is_garbage else None
    now = Noted(model=settings.files["model"], task=settings.task.value, garbage=garbage)
    if known.get(key) != now:
        # A full disk is no reason to turn a working server down. The next run asks it again.
        with contextlib.suppress(OSError):
            layout.answers_file(name).parent.mkdir(parents=True, exist_ok=True)
            records.ANSWERS.write(layout.answers_file(name), {"models": {**known, key: now}})


def garbage_of(layout: Layout, name: str, deployed: Deployed) -> dict[str, str]:
    answers = read_answers(layout, name, deployed)
    return {key: one["garbage"] for key, one in answers.items() if one["garbage"] is not None}


def garbage_warnings(layout: Layout) -> Iterator[str]:
    for name, deployed in layout.read_all().items():
        for key, text in garbage_of(layout, name, deployed).items():
            yield f"'{name}{f'.models.{key}' if key else ''}' answers with garbage: '{text}'. {USUAL_CAUSES}"


def read_proven(layout: Layout, name: str) -> dict[str, str]:
    stamps = (records.PROVEN.read(layout.proven_file(name)) or {}).get("stamps")
    return stamps if isinstance(stamps, dict) else {}


def store_proven(layout: Layout, name: str, stamps: Mapping[str, str]) -> None:
    if stamps != read_proven(layout, name):
        # On a full disk, the next run loads the models again instead.
        with contextlib.suppress(OSError):
            layout.proven_file(name).parent.mkdir(parents=True, exist_ok=True)
            records.PROVEN.write(layout.proven_file(name), {"stamps": stamps})
