"""What the unlock roles and their modules hand to each other, and what they store."""

from __future__ import annotations

from typing import TypedDict

from .._model.waiting import Waiting


class GpuUnlockSettings(TypedDict):
    present: bool
    cards: object
    experimental: bool
    resume: bool
    keep_powered: bool
    probe: bool
    retry: bool
    source: object
    inputs: object
    inputs_dir: object
    cmp90hx: bool
    ignored_cards: object


class TargetPlan(TypedDict):
    targets: list[str]
    reasons: list[str]


class UnlockInput(TypedDict):
    url: str
    name: str
    sha256: str


class Cmp90hxSettings(TypedDict):
    present: bool
    consent: bool
    other_cards: bool
    other_release: bool
    gen2: bool
    retry: bool
    download_check: str
    source: object
    nested_source: object


class Cmp90hxRecord(TypedDict, total=False):
    cards: list[str]
    unfinished: bool
    said: str  # the installer's exit status and last lines
    failure: str  # why the stock driver was put back


class Cmp90hxStep(TypedDict, total=False):
    step: str  # install, gen2 or ready
    waiting: list[Waiting]
    cards: list[str]
    headers: list[str]
