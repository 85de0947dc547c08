"""Which cards, drivers, toolkits, compilers and C libraries work together.

This file is data: a new toolkit or driver branch is one more row. docs/drivers.md explains the rules.
"""

from __future__ import annotations

from dataclasses import dataclass

from .._core.versions import Version


@dataclass(frozen=True)
class CudaRelease:
    max_gcc: int
    ptx_isa: Version
    newest_glibc: Version | None  # later ones clash with the toolkit's maths header; None if no clash is known


RELEASES: dict[Version, CudaRelease] = {
    (11, 7): CudaRelease(11, (7, 7), (2, 40)),
    (11, 8): CudaRelease(11, (7, 8), (2, 40)),
    (12, 0): CudaRelease(12, (8, 0), (2, 40)),
    (12, 1): CudaRelease(12, (8, 1), (2, 40)),
    (12, 2): CudaRelease(12, (8, 2), (2, 40)),
    (12, 3): CudaRelease(12, (8, 3), (2, 40)),
    (12, 4): CudaRelease(13, (8, 4), (2, 40)),
    (12, 5): CudaRelease(13, (8, 5), (2, 40)),
    (12, 6): CudaRelease(13, (8, 5), (2, 40)),
    (12, 8): CudaRelease(14, (8, 7), (2, 40)),
    (12, 9): CudaRelease(14, (8, 8), (2, 40)),
    (13, 0): CudaRelease(15, (9, 0), (2, 41)),
    (13, 1): CudaRelease(15, (9, 1), (2, 41)),
    (13, 2): CudaRelease(15, (9, 2), None),
    (13, 3): CudaRelease(15, (9, 3), None),
    (13, 4): CudaRelease(16, (9, 4), None),
    (13, 5): CudaRelease(16, (9, 5), None),
}
OLDEST_RELEASE, NEWEST_RELEASE = min(RELEASES), max(RELEASES)

# llama.cpp is C++17, whose <filesystem> GCC has from 8.
MIN_GCC = 8


# llama.cpp compiles these majors as architecture-specific code (120a), whatever it is asked for.
SPECIFIC_MAJORS = (12,)

# The newest CUDA that each driver branch reports. A running driver's own word comes first.
BRANCH_CUDA: dict[int, Version] = {
    450: (11, 0), 470: (11, 4), 510: (11, 6), 515: (11, 7), 520: (11, 8), 525: (12, 0), 530: (12, 1), 535: (12, 2),
    545: (12, 3), 550: (12, 4), 555: (12, 5), 560: (12, 6), 565: (12, 7), 570: (12, 8), 575: (12, 9), 580: (13, 0),
    590: (13, 1), 595: (13, 2), 610: (13, 3), 615: (13, 4), 620: (13, 5),
}  # fmt: skip

# The oldest driver that runs any toolkit of a major version.
DRIVER_FLOORS: dict[int, Version] = {11: (450, 80, 2), 12: (525, 60, 13), 13: (580,)}

# In the order in which they are preferred for a first driver. 580 is the last to drive Maxwell, and drives Blackwell.
LONG_TERM_BRANCHES = (580, 620)
# The open module exists from 515, but refuses GeForce cards before 545.
FIRST_OPEN_BRANCH, FIRST_OPEN_DEFAULT_BRANCH, FIRST_OPEN_ONLY_BRANCH = 545, 560, 615

# With no driver to ask, plan for this branch. Every later driver runs the result too.
ASSUMED_BRANCH = LONG_TERM_BRANCHES[0]

# From this toolkit on llama.cpp compresses its kernels, which drivers older than this CUDA cannot unpack.
COMPRESSING_TOOLKIT, UNPACKING_DRIVER_CUDA = (12, 8), (12, 4)

# Release: the first sound nvcc build, and what the earlier ones do.
MISCOMPILING: dict[Version, tuple[Version, str]] = {
    (13, 2): ((13, 2, 86), "miscompiles llama.cpp's IQ1_S, IQ2_S and IQ3_S kernels, so models answer with garbage"),
}

# Toolkits from, and before; the driver that cures it; the fault. Worth a mention, not a refusal.
BLACKWELL_REGISTER_FAULT = ((12, 8), (13, 2, 86), (615, 71, 9), "can, rarely, corrupt registers on Blackwell")


def release_rule(version: Version) -> CudaRelease:
    """The row for a toolkit. One that is not listed takes after the nearest earlier row."""
    return RELEASES[max((release for release in RELEASES if release <= version[:2]), default=OLDEST_RELEASE)]


def cuda_of_branch(branch: int) -> Version:
    return BRANCH_CUDA.get(max((known for known in BRANCH_CUDA if known <= branch), default=0), (10, 2))


def toolkit_of_ptx(isa: Version) -> Version:
    """The oldest toolkit that writes this PTX version. CUDA 11.x wrote 7.x, and 13.x writes 9.x."""
    listed = [release for release, rule in RELEASES.items() if rule.ptx_isa == isa]
    return min(listed, default=(isa[0] + 4, isa[1]))
