"""Whether a piece of device code runs on a card. Planned builds and finished binaries share these rules."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .._core.errors import FleetError
from .._core.versions import Version
from .rules import SPECIFIC_MAJORS

# Best first.
VERDICTS = ("native", "jit", "ptx_too_new", "driver_too_old", "no_code")


@dataclass(frozen=True, order=True)
class Code:
    kind: str  # cubin or ptx
    capability: Version
    suffix: str  # '' is plain, 'a' runs on this capability alone, 'f' on its family
    toolkit: Version  # the oldest toolkit that can have written it

    @property
    def name(self) -> str:
        prefix = "sm" if self.kind == "cubin" else "compute"
        return f"{prefix}_{self.capability[0]}{self.capability[1]}{self.suffix}"

    def fits(self, card: Version) -> bool:
        if self.suffix == "a":
            return card == self.capability
        if self.kind == "cubin" or self.suffix == "f":
            return card[0] == self.capability[0] and card >= self.capability
        return card >= self.capability


def verdict(codes: Iterable[Code], card: Version, driver_cuda: Version | None) -> str:
    """The driver takes machine code if any fits, and otherwise compiles PTX that is not newer than itself."""
    fitting = [code for code in codes if code.fits(card)]
    if not fitting:
        return "no_code"
    if driver_cuda and max(code.toolkit[0] for code in fitting) > driver_cuda[0]:
        return "driver_too_old"
    if any(code.kind == "cubin" for code in fitting):
        return "native"
    return "jit" if not driver_cuda or min(code.toolkit for code in fitting) <= driver_cuda else "ptx_too_new"


def native_architecture(card: Version) -> str:
    return f"{card[0]}{card[1]}{'a' if card[0] in SPECIFIC_MAJORS else ''}-real"


def parse_architecture(entry: str) -> tuple[Version, str, str]:
    """Capability, suffix and kind of a CMake entry such as `120a-real`. Also takes `8.6` and `sm_86`."""
    match = re.fullmatch(r"(?:sm_)?([0-9]{1,2})\.?([0-9])([af]?)(-real|-virtual)?", entry)
    if not match:
        raise FleetError(
            f"'{entry}' is not a CUDA architecture. Write entries such as 86-real or 120a-real, "
            "or leave the list empty to build for the cards present."
        )
    capability = (int(match[1]), int(match[2]))
    return capability, match[3] or ("a" if capability[0] in SPECIFIC_MAJORS else ""), match[4] or ""


def normalise_architecture(entry: str) -> str:
    capability, suffix, kind = parse_architecture(entry)
    return f"{capability[0]}{capability[1]}{suffix}{kind}"


def codes_of(architectures: Iterable[str], toolkit: Version) -> list[Code]:
    """What a build with these CMake entries will hold."""
    kinds = {"-real": ["cubin"], "-virtual": ["ptx"], "": ["cubin", "ptx"]}
    parsed = map(parse_architecture, architectures)
    return [Code(kind, capability, suffix, toolkit[:2]) for capability, suffix, word in parsed for kind in kinds[word]]
