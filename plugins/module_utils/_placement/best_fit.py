"""Choose the quantisation, the context and the place that serve a model best. No I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from enum import IntEnum
from typing import TypedDict

from .._llama.capacity import Fit
from .._models.names import HubName, ModelVariant, choose, matching

# Coding agents need the first. More than the last would crowd other models out, and is seldom used.
GOOD_CONTEXT, FAIR_CONTEXT, LONGEST_CONTEXT = 32768, 8192, 65536
_GOOD_BITS, _MOST_BITS = 4, 8
# Of several quantisations with the same bits, the usual ones.
_USUAL = (r"Q._K_M", r"UD-Q._K_M", r"Q._K", r"Q8_0", r"UD-Q._K_XL")


class Grade(IntEnum):
    WHOLE = 0
    SHORTER = 1
    EXPERTS_IN_RAM = 2
    SQUEEZED = 3
    CPU = 4


class ShelfChoice(TypedDict):
    """One quantisation on one shelf."""

    shelf: str
    model: str  # as the inventory would name it
    label: str
    size: int
    fit: Fit
    trained_context: int
    has_experts_in_ram: bool
    options: dict[str, object]


def bits_of(label: str) -> int:
    """Return the bits of a weight by a quantisation's name. One that does not tell counts as usual."""
    found = re.fullmatch(r"(?:UD-)?(?:[IT]?Q|B?F|MXFP|NVFP)([0-9]+)\w*", label)
    return int(found[1]) if found else _GOOD_BITS


def worth_trying(name: HubName, sizes: Mapping[str, int]) -> list[ModelVariant]:
    """Return the quantisation that is named, or else the usual one for each number of bits up to eight."""
    found = matching(name, sizes)
    if name.tag or len(found) == 1:
        return [choose(name, sizes)]

    def oddness(variant: ModelVariant) -> tuple[int, int]:
        usual = (index for index, pattern in enumerate(_USUAL) if re.fullmatch(pattern, variant.label))
        return next(usual, len(_USUAL)), -variant.size

    best = {bits_of(one.label): one for one in sorted(found, key=oddness, reverse=True)}
    most = max(_MOST_BITS, min(best))
    # This refuses a repository that has several models, as a run does.
    return [choose(replace(name, tag=one.label), sizes) for bits, one in sorted(best.items()) if bits <= most]


def pinned_name(text: str, name: HubName, variant: ModelVariant) -> str:
    """Return a name that stands for this quantisation alone."""
    if name.tag or name.path.lower().endswith(".gguf"):
        return text
    revision = "" if name.revision == "main" else f"@{name.revision}"
    return f"{name.repository}:{variant.file if name.path else variant.label}{revision}"


def grade(choice: ShelfChoice) -> Grade:
    context, is_good = choice["fit"]["context"], bits_of(choice["label"]) >= _GOOD_BITS
    if not choice["fit"]["cards"]:
        return Grade.CPU
    if is_good and choice["has_experts_in_ram"]:
        return Grade.EXPERTS_IN_RAM
    if is_good and context >= min(FAIR_CONTEXT, choice["trained_context"]):
        return Grade.WHOLE if context >= min(GOOD_CONTEXT, choice["trained_context"]) else Grade.SHORTER
    return Grade.SQUEEZED


def rank(choice: ShelfChoice) -> tuple[int, ...]:
    """Return a key by which the best comes first."""
    fit, bits, found = choice["fit"], bits_of(choice["label"]), grade(choice)
    # The host's memory is slow, so there more bits cost much speed.
    if found in (Grade.EXPERTS_IN_RAM, Grade.CPU):
        return found, bits < _GOOD_BITS, abs(bits - _GOOD_BITS), -fit["context"]
    if found is Grade.WHOLE:
        return found, len(fit["cards"]), -bits, -fit["context"]
    if found is Grade.SHORTER:
        return found, -fit["context"], len(fit["cards"]), -bits
    return found, choice["has_experts_in_ram"], fit["context"] < FAIR_CONTEXT, -bits, -fit["context"]
