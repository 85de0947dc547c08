"""List the device code in a binary from its fat binary headers: no toolkit is needed, and nothing is unpacked.

NVIDIA does not document the layout. tests/integration checks this reading against real compilers and cuobjdump.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

from .._core.versions import Version
from .._cuda import rules
from .._cuda.verdicts import Code
from .._gpu.generations import GENERATIONS
from .elf import Elf

_MAGIC = b"\x50\xed\x55\xba"
_CONTAINER = struct.Struct("<4sHHQ")  # magic, version, header size, size
# kind, header size, payload size, minor and major code version, architecture, flags
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ")
# One for each fat binary, in the same order. Its version tells the linker's output from a source file's.
_WRAPPER, _LINKED = struct.Struct("<4xI16x"), 2
_KINDS = {1: "ptx", 2: "cubin"}
_SPECIFIC, _FAMILY = 0x100000, 0x200000
_NEW_CUBIN_FORMAT = (1, 8)


def read_modules(elf: Elf) -> list[frozenset[Code]]:
    """The code of each compiled source file. A card needs something that fits in every one of them."""
    start, size = elf.sections.get(".nv_fatbin", (0, 0))
    end, runtime = start + size, _runtime(elf)
    modules = []
    while (start := elf.data.find(_MAGIC, start, end)) >= 0:
        __, __, header, length = _CONTAINER.unpack_from(elf.data, start)
        if header < _CONTAINER.size or start + header + length > end:
            raise ValueError("fat binary runs past its section")
        modules.append(frozenset(_entries(elf, start + header, start + header + length, runtime)))
        start += header + length
    stubs = _link_stubs(elf, len(modules))
    return [module for index, module in enumerate(modules) if module and index not in stubs]


def _link_stubs(elf: Elf, count: int) -> set[int]:
    """When nvcc links, it adds a fat binary with no PTX. That holds no kernel, unless there was relocatable code."""
    start, size = elf.sections.get(".nvFatBinSegment", (0, 0))
    if "__nv_relfatbin" in elf.sections or size != count * _WRAPPER.size:
        return set()
    versions = _WRAPPER.iter_unpack(elf.data[start : start + size])
    return {index for index, (version,) in enumerate(versions) if version == _LINKED}


def _entries(elf: Elf, offset: int, end: int, runtime: Version) -> Iterator[Code]:
    while offset < end:
        kind, header, payload, minor, major, architecture, flags = _ENTRY.unpack_from(elf.data, offset)
        if header < _ENTRY.size:
            raise ValueError("entry header too short")
        if kind in _KINDS:
            capability = divmod(architecture, 10)
            if _KINDS[kind] == "ptx":
                toolkit = rules.toolkit_of_ptx((major, minor))
            else:
                toolkit = _cubin_toolkit(elf, offset + header, payload, (major, minor), capability)
            suffix = "a" if flags & _SPECIFIC else "f" if flags & _FAMILY else ""
            yield Code(_KINDS[kind], capability, suffix, max(toolkit, runtime))
        offset += header + payload


def _runtime(elf: Elf) -> Version:
    majors = [match[1] for name in elf.needed if (match := re.match(r"libcudart\.so\.([0-9]+)", name))]
    return (int(majors[0]), 0) if majors else (0, 0)


def _cubin_toolkit(elf: Elf, offset: int, size: int, cubin_format: Version, capability: Version) -> Version:
    # Uncompressed cubins of recent toolkits name their compiler.
    note = elf.data.find(b"Cuda compilation tools, release ", offset, offset + size)
    if note >= 0 and (match := re.search(rb"release ([0-9]+)\.([0-9]+)", elf.data[note : note + 48])):
        return int(match[1]), int(match[2])
    # CUDA 12 wrote the new format for Blackwell alone; 13 writes it for every card.
    if cubin_format >= _NEW_CUBIN_FORMAT and capability < (10, 0):
        return 13, 0
    generation = GENERATIONS.get(capability)
    return generation.first_toolkit if generation else (0, 0)
