"""Read-only questions to apt and dnf about NVIDIA's repository."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from .._core.errors import FleetError
from .._core.files import read_text
from .._core.process import require, run

_TIMEOUT = 600
_SOURCE_FILES = (
    "etc/apt/sources.list",
    "etc/apt/sources.list.d/*.list",
    "etc/apt/sources.list.d/*.sources",
    "etc/yum.repos.d/*.repo",
)
_DRIVER_PACKAGE = re.compile(r"nvidia|^cuda-(drivers|compat|runtime)|^libcuda\w*1$|^libnvcuvid|^libxnvctrl|^dkms$")


def other_sources(root: Path, repository_path: str) -> list[str]:
    """Source files, not ours, that already name the repository. apt breaks if two name it with different keys."""
    files = [path for pattern in _SOURCE_FILES for path in sorted(root.glob(pattern)) if "gpufleet" not in path.name]
    live = re.compile(rf"^[^#\n]*/{re.escape(repository_path)}\b", re.MULTILINE)
    disabled = re.compile(r"^enabled\s*(:\s*no|=\s*0)", re.MULTILINE | re.IGNORECASE)
    return [str(path) for path in files if live.search(text := read_text(path) or "") and not disabled.search(text)]


def is_superseded(root: Path) -> bool:
    """Whether the owner has since added the repository too. Our pin would keep their driver from it."""
    ours = read_text(root / "etc/apt/sources.list.d/gpufleet-cuda.sources") or ""
    address = re.search(r"^URIs: \S*/([^/\s]+/[^/\s]+)/$", ours, re.MULTILINE)
    return bool(address and other_sources(root, address[1]))


def dependants(manager: str, packages: Sequence[str]) -> list[str]:
    """Other packages that removing these would take along."""
    if manager == "apt":
        # apt refuses names that it no longer knows.
        listed = run(["dpkg-query", "--show", "--showformat=${Package}\n"], _TIMEOUT).output.split()
        words = ["apt-get", "--simulate", "purge", "--", *(name for name in packages if name in listed)]
        actions = parse_apt(require(run(words, _TIMEOUT), "Simulating the removal"))
    else:
        words = ["dnf", "--assumeno", "--setopt=clean_requirements_on_remove=False", "remove", *packages]
        actions = parse_dnf(run(words, _TIMEOUT).output)
    return sorted(set(actions) - set(packages))


def offered_toolkits(manager: str) -> list[str]:
    """The nvcc version that each `cuda-nvcc-X-Y` would install."""
    if manager == "apt":
        text = require(run(["apt-cache", "policy", "^cuda-nvcc-[0-9]+-[0-9]+$"], _TIMEOUT), "apt-cache policy")
        return re.findall(r"^\s+Candidate: ([0-9]+\.[0-9]+\.[0-9]+)", text, re.MULTILINE)
    query = ["dnf", "-q", "-y", "repoquery", "--latest-limit=1", "--qf", "%{version}\n", "cuda-nvcc-[0-9]*"]
    return re.findall(r"^([0-9]+\.[0-9]+\.[0-9]+)$", require(run(query, _TIMEOUT), "dnf repoquery"), re.MULTILINE)


def simulate(manager: str, packages: Sequence[str]) -> list[str]:
    """The packages that installing these would add. Refuses if the driver would be touched, or anything removed."""
    if manager == "apt":
        words = ["apt-get", "--simulate", "--no-install-recommends", "install", "--", *packages]
        actions = parse_apt(require(run(words, _TIMEOUT), "Simulating the installation"))
    else:
        result = run(["dnf", "--assumeno", "--setopt=install_weak_deps=False", "install", *packages], _TIMEOUT)
        # dnf exits 1 when told no, just as on an error.
        actions = parse_dnf(result.output if "Transaction Summary" in result.output else require(result, "dnf"))
    if harmed := [
        f"{verb} {name}" for name, verb in actions.items() if verb == "remove" or _DRIVER_PACKAGE.search(name)
    ]:
        raise FleetError(
            f"Installing {', '.join(packages)} would {', '.join(harmed)}. The toolkit must leave the driver and "
            "other packages alone, so nothing was installed. Set cuda_toolchain_source: conda."
        )
    return sorted(name for name, verb in actions.items() if verb == "install")


def parse_apt(text: str) -> dict[str, str]:
    lines = re.findall(r"^(Inst|Remv|Purg) ([^\s:]+)\S*( \[)?", text, re.MULTILINE)
    return {name: "remove" if word != "Inst" else "upgrade" if old else "install" for word, name, old in lines}


def parse_dnf(text: str) -> dict[str, str]:
    verbs = {"Installing": "install", "Upgrading": "upgrade", "Downgrading": "downgrade", "Removing": "remove"}
    actions, verb = {}, None
    for line in text.split("Transaction Summary")[0].splitlines():
        if heading := re.fullmatch(r"([A-Z]\w+)[\w /()]*:", line.rstrip()):
            verb = verbs.get(heading[1])
        elif verb and (row := re.match(r" (\S+)", line)):
            actions[row[1]] = verb
    return actions
