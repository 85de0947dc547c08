"""A card's PCIe link: what it is, what it could be, and where the path to the CPU is narrowest."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from .._core.files import read_text
from .._core.inputs import as_int, as_mapping
from .._model.card_parts import Hop, Link
from .pci import path_to_cpu

_GENERATIONS = {2.5: 1, 5.0: 2, 8.0: 3, 16.0: 4, 32.0: 5, 64.0: 6}
# GB/s of one lane in one direction, after line coding.
LANE_RATES = {1: 0.25, 2: 0.5, 3: 0.985, 4: 1.969, 5: 3.938, 6: 7.563}
# What packet headers leave for data: 6.3 of 8 GB/s at Gen2 x16, and 49 to 55 of 63 at Gen5 x16.
_PAYLOAD_SHARE = 0.8


def read_expectations(value: object) -> dict[str, dict[str, int]]:
    limits, where = {"generation": (1, 6), "width": (1, 32)}, "gpufleet_expected_links"
    return {
        card: {
            # Also as people write them: Gen2, x4.
            key: as_int(re.sub(r"(?i)^(gen|x) ?", "", str(number)), f"{where}.{card}.{key}", *limits[key])
            for key, number in as_mapping(link, f"{where}.{card}", limits).items()
        }
        for card, link in as_mapping(value, where).items()
    }


def _generation(device: Path, name: str) -> int | None:
    speed = re.match(r"([0-9]+(?:\.[0-9]+)?) GT/s", read_text(device / name) or "")
    return _GENERATIONS.get(float(speed[1])) if speed else None


def _width(device: Path, name: str) -> int | None:
    # A device that does not answer reads as 0, 63 or 255.
    text = read_text(device / name) or ""
    return int(text) if text in ("1", "2", "4", "8", "12", "16", "32") else None


def read_hops(root: Path, address: str) -> list[tuple[str, Link]]:
    """Each link from the card up to the CPU, with the address of its lower end. Devices pair up along the path."""
    chain = path_to_cpu(root, address)
    hops = []
    for index in range(0, len(chain), 2):
        device, ends = chain[index], chain[index : index + 2]
        maxima = [_generation(end, "max_link_speed") for end in ends]
        link = Link(
            generation=_generation(device, "current_link_speed"),
            max_generation=min(filter(None, maxima), default=None),
            card_max_generation=maxima[0],
            width=_width(device, "current_link_width"),
            max_width=_width(device, "max_link_width"),
            slot_width=_width(ends[1], "max_link_width") if ends[1:] else None,
        )
        hops.append((device.name, link))
    return hops


def describe_link(hops: Sequence[tuple[str, Link]], reported: Link, loaded: bool, expected: Mapping[str, int]) -> Link:
    """The driver's reading outranks sysfs: it is taken at the same moment as the load, and sees through a VM."""
    (address, own), *upstream = hops
    generation, width = reported.get("generation") or own["generation"], reported.get("width") or own["width"]
    fastest = reported.get("max_generation") or own["max_generation"]
    widest = reported.get("max_width") or own["max_width"]
    if generation and fastest:
        # An unlocked CMP 90HX may run above the maximum that it declares.
        fastest = max(generation, fastest)
    link = Link(
        generation=generation,
        max_generation=fastest,
        card_max_generation=reported.get("card_max_generation") or own["card_max_generation"],
        width=width,
        max_width=widest,
        expected=dict(expected) or None,
        narrowest_hop=None,
        usable_gb_per_s=None,
        slot_width=own.get("slot_width"),
    )
    if generation not in LANE_RATES or fastest not in LANE_RATES or not width:
        return {**link, "state": "unknown"}

    # An idle link drops to Gen1 and comes back by itself, so only a loaded one is taken at its word.
    working = generation if loaded else fastest
    path = [Hop(address=address, generation=working, width=width)]
    path += [
        Hop(address=port, generation=hop["max_generation"], width=hop["width"])
        for port, hop in upstream
        if hop["max_generation"] and hop["width"]
    ]
    narrowest = min(path, key=_rate)
    if narrowest["width"] < expected.get("width", widest or 0):
        state = "narrow"
    elif narrowest["generation"] < expected.get("generation", 0) or (
        "generation" not in expected and working < fastest
    ):
        state = "slow"
    else:
        state = "idle" if generation < expected.get("generation", fastest) else "full"
    usable = round(_rate(narrowest) * _PAYLOAD_SHARE, 1)
    return {**link, "narrowest_hop": narrowest, "usable_gb_per_s": usable, "state": state}


def _rate(hop: Hop) -> float:
    return LANE_RATES[hop["generation"]] * hop["width"]


def usable_speed(link: str) -> float | None:
    """Return the GB/s that a link such as Gen4 x16 has for data."""
    generation, width = map(int, re.findall(r"[0-9]+", link))
    return round(LANE_RATES[generation] * width * _PAYLOAD_SHARE, 1) if generation in LANE_RATES else None
