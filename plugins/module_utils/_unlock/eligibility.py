"""The cards that gpu-unlock 2.0.0 acts on. It goes by PCI device ID alone, and so must we: names mislead."""

from __future__ import annotations

CMP_90HX = "220d"

_STABLE = (
    "2200 2203 2204 2205 2206 2207 2208 220a 220d 2216 222b 222f "  # GA102
    "2414 "  # GA103
    "2480 2482 2483 2484 2486 2487 2488 2489 248a 248c 248d 248e 249c 249d 249f 24a0 24a4 24ac 24ad 24af 24bf "
    "24c0 24c7 24c8 24c9 24dc 24dd 24df 24e0 "  # GA104
    "2501 2503 2504 2505 2507 2508 2509 252f 2544"  # GA106
)
_EXPERIMENTAL = (
    "2684 2685 2689 2702 2704 2705 2709 2757 2782 2783 2786 2803 2805 2882 28a0 28e0 28e1 "  # Ada
    "1e03 1e04 1e07 1e2d 1e2e 1e81 1e82 1e84 1e87 1e89 1ec2 1ec7 1f02 1f03 1f06 1f07 1f08 1f42 1f47"  # Turing
)
STANDING = {**dict.fromkeys(_STABLE.split(), "stable"), **dict.fromkeys(_EXPERIMENTAL.split(), "experimental")}
