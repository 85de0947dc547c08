"""apt and dnf, as far as a driver needs them. Ansible's own modules cannot install and remove in one transaction."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from .._core.errors import FleetError
from .._core.process import last_lines, require, run
from .._cuda.packages import parse_apt, parse_dnf
from .._cuda.sources import nvidia_repository
from . import pins
from .catalogue import Offer, Package, Transaction, is_driver_package

APT_ORIGIN_PIN = Path("/etc/apt/preferences.d/gpufleet-driver")
_ASKING, _INSTALLING = 600, 7200


class Manager(Protocol):
    @property
    def name(self) -> str: ...

    def installed(self) -> dict[str, str]:
        """Every package's version."""

    def drivers(self) -> list[Package]:
        """Each version of each driver package in the repositories, whatever is pinned."""

    def obtainable(self, names: Sequence[str]) -> list[str]: ...

    def simulate(self, change: Transaction, offer: Offer | None) -> dict[str, str]:
        """The verb for each package that it would touch."""

    def download(self, change: Transaction, offer: Offer | None) -> None: ...

    def apply(self, change: Transaction, offer: Offer | None) -> None: ...


@dataclass(frozen=True)
class Apt:
    nvidia_path: str | None  # how the address of NVIDIA's repository ends
    name: str = "apt"

    def installed(self) -> dict[str, str]:
        native = require(run(["dpkg", "--print-architecture"], _ASKING), "dpkg").strip()
        form = "--showformat=${db:Status-Status} ${Package} ${Architecture} ${Version}\n"
        rows = [line.split() for line in require(run(["dpkg-query", "--show", form], _ASKING), "dpkg").splitlines()]
        present = [row[1:] for row in rows if len(row) == 4 and row[0] not in ("not-installed", "config-files")]
        return {name if arch in (native, "all") else f"{name}:{arch}": version for name, arch, version in present}

    def _versions(self, names: Sequence[str]) -> list[Package]:
        text = require(run(["apt-cache", "madison", "--", *names], _ASKING), "apt-cache madison") if names else ""
        return parse_madison(text, self.nvidia_path)

    def drivers(self) -> list[Package]:
        names = require(run(["apt-cache", "pkgnames"], _ASKING), "apt-cache pkgnames").split()
        return self._versions([name for name in names if is_driver_package(name) and not name.startswith("linux-")])

    def obtainable(self, names: Sequence[str]) -> list[str]:
        text = run(["apt-cache", "policy", "--", *names], _ASKING).output
        found = re.findall(r"^(\S+):\n\s+Installed: .*\n\s+Candidate: [0-9]", text, re.MULTILINE)
        return [name for name in names if name in found]

    def simulate(self, change: Transaction, offer: Offer | None) -> dict[str, str]:
        return parse_apt(self._get(change, offer, "Simulating the change", "--simulate"))

    def download(self, change: Transaction, offer: Offer | None) -> None:
        self._get(change, offer, "Downloading the driver", "--download-only")

    def apply(self, change: Transaction, offer: Offer | None) -> None:
        # apt refuses to work after dpkg was interrupted. A package that still fails is dealt with by the change.
        run(["dpkg", "--force-confold", "--configure", "--pending"], _INSTALLING, environment=_unattended())
        self._get(change, offer, "Installing the driver's packages")

    def _get(self, change: Transaction, offer: Offer | None, what: str, *options: str) -> str:
        words = [
            "apt-get",
            "--yes",
            "--quiet",
            "--no-install-recommends",
            "--allow-downgrades",
            "--fix-broken",
            *options,
        ]
        words += ["-oDPkg::Lock::Timeout=600", "-oDPkg::Options::=--force-confold", "-oAPT::Get::AutomaticRemove=0"]
        names = [f"{package.name}={package.version}".rstrip("=") for package in change.install]
        names += [f"{name}-" for name in change.remove]
        with _preferences(offer) as folder:
            argv = [*words, f"-oDir::Etc::PreferencesParts={folder}", "install", "--", *names]
            return require(run(argv, _INSTALLING, environment=_unattended()), what)


def parse_madison(text: str, nvidia_path: str | None) -> list[Package]:
    rows = re.findall(r"^\s*([^\s:]+) \|\s*(\S+) \| (.*) Packages$", text, re.MULTILINE)
    return [
        Package(name, version, "nvidia" if nvidia_path and f"/{nvidia_path}" in place else "distribution")
        for name, version, place in rows
        if not re.search(r"(-proposed|experimental)/", place)
    ]


def _unattended() -> dict[str, str]:
    # needrestart would restart a running server, which cannot get its cards back before the reboot.
    return {**os.environ, "DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}


@contextlib.contextmanager
def _preferences(offer: Offer | None) -> Iterator[str]:
    """The host's pins, with the offer's in place of our earlier one. So a simulation changes no file."""
    with tempfile.TemporaryDirectory() as folder:
        for path in APT_ORIGIN_PIN.parent.glob("*"):
            if not offer or path != APT_ORIGIN_PIN:
                Path(folder, path.name).symlink_to(path)
        if offer:
            Path(folder, "0-gpufleet").write_text(pins.apt_origin(offer.source, offer.branch, offer.kernel.version))
        yield folder


@dataclass(frozen=True)
class Dnf:
    name: str = "dnf"

    def _dnf(self, *words: str) -> list[str]:
        # Without module_hotfixes, EL 9 hides every branch but that of the enabled stream.
        settings = (
            "excludepkgs=",
            "install_weak_deps=False",
            "clean_requirements_on_remove=False",
            "*.module_hotfixes=1",
        )
        return ["dnf", *(f"--setopt={setting}" for setting in settings), *words]

    def installed(self) -> dict[str, str]:
        text = require(run(["rpm", "-qa", "--qf", "%{NAME} %{VERSION}-%{RELEASE} %{ARCH}\n"], _ASKING), "rpm")
        rows = re.findall(r"^(\S+) (\S+) (\S+)$", text, re.MULTILINE)
        # Several kernels' headers are installed at once, and are asked for by their whole name.
        headers = {f"{name}-{version}.{arch}": version for name, version, arch in rows if name == "kernel-devel"}
        return {**{name: version for name, version, _ in rows}, **headers}

    def drivers(self) -> list[Package]:
        query = self._dnf("-q", "-y", "repoquery", "--available", "--qf", "%{name} %{version}-%{release}\n", "*nvidia*")
        rows = re.findall(r"^(\S+) ([0-9]\S+)$", require(run(query, _ASKING), "dnf repoquery"), re.MULTILINE)
        return [Package(name, version, "nvidia") for name, version in rows if is_driver_package(name)]

    def obtainable(self, names: Sequence[str]) -> list[str]:
        def query(name: str) -> str:
            return run(self._dnf("-q", "-y", "repoquery", "--available", "--qf", "found\n", name), _ASKING).output

        return [name for name in names if "found" in query(name).split()]

    def _change(self, change: Transaction, *options: str) -> list[str]:
        if not change.install:
            return self._dnf(*options, "remove", *change.remove)
        # dnf has no way to name removals here. The old parts conflict with the new, and go by that.
        names = [f"{package.name}-{package.version}".rstrip("-") for package in change.install]
        return self._dnf("install", "--allowerasing", *options, *names)

    def simulate(self, change: Transaction, offer: Offer | None) -> dict[str, str]:
        result = run(self._change(change, "--assumeno"), _ASKING)
        # dnf exits 1 when told no, just as on an error.
        if not result.ok and "Transaction Summary" not in result.output:
            hint = "\nOn EL, DKMS comes from EPEL: enable that first." if "provides dkms" in result.output else ""
            raise FleetError(f"Simulating the change failed:\n{last_lines(result.output)}{hint}")
        return parse_dnf(result.output)

    def download(self, change: Transaction, offer: Offer | None) -> None:
        require(run(self._change(change, "-y", "--downloadonly"), _INSTALLING), "Downloading the driver")

    def apply(self, change: Transaction, offer: Offer | None) -> None:
        require(run(self._change(change, "-y"), _INSTALLING), "Installing the driver's packages")


def manager_of(host: Mapping[str, Any]) -> Manager | None:
    if host["distribution"] in ("debian", "ubuntu"):
        return Apt((nvidia_repository(host, None) or {}).get("path"))
    return Dnf() if host["distribution"] in ("el", "fedora") else None
