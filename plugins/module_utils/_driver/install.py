"""Change the driver's packages as one transaction, and put the old ones back if the new module does not come."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.errors import FleetError
from .._core.files import read_record, read_text, write_atomically, write_record
from .._core.jobs import Report
from .._core.versions import parse_version
from .._gpu.driver import module_on_disk
from .._host.kernels import read_dkms
from . import modules, pins
from .catalogue import Offer, Package, Transaction, is_driver_package, is_kernel_part
from .managers import APT_ORIGIN_PIN, Manager
from .selection import rehearse
from .survey import RECORD

_TOO_NEW = (
    "The kernel may be too new for this driver. Set nvidia_driver_source: nvidia or a later nvidia_driver_branch, "
    "enable Debian's backports, or boot an older kernel."
)
_RECORD = Path("/", RECORD)


@dataclass(frozen=True)
class Installation:
    manager: Manager
    offer: Offer
    change: Transaction
    releases: Sequence[str]  # the kernels that may boot next

    def __call__(self, report: Report) -> None:
        rehearse(self.manager, self.change, self.offer)
        report(f"downloading the driver: {self.offer}")
        self.manager.download(self.change, self.offer)
        before, old_pin, old_record = self._driver_packages(), read_text(APT_ORIGIN_PIN), read_record(_RECORD)
        record = {"source": self.offer.source, "branch": self.offer.branch, "flavour": self.offer.flavour}
        # Only a driver that this role brought to the host is ever purged by it.
        record["first"] = (old_record or {}).get("first", not any(map(is_kernel_part, before)))
        _RECORD.parent.mkdir(parents=True, exist_ok=True)
        write_record(_RECORD, {**record, "unfinished": True})
        if self.manager.name == "apt":
            write_atomically(APT_ORIGIN_PIN, pins.apt_origin(self.offer.source, self.offer.branch))
        try:
            report("installing the driver, and building its module")
            self.manager.apply(self.change, self.offer)
            self._require_modules(self.offer.kernel, report)
        except FleetError as error:
            cause = f"{error}{modules.build_errors()}"
            cause += f"\n{_TOO_NEW}" if "make.log" in cause else ""
            report("undoing the change")
            raise FleetError(f"{cause}\n{self._undo(before, old_pin, old_record)}") from None
        write_record(_RECORD, record)

    def _driver_packages(self) -> dict[str, str]:
        return {name: version for name, version in self.manager.installed().items() if is_driver_package(name)}

    def _require_modules(self, package: Package, report: Report) -> None:
        """The packages' scripts skip some kernels, and dnf's end well even when the build has failed."""
        entries = [entry for entry in read_dkms(120) or [] if parse_version(entry["version"]) == package.upstream]
        for release in self.releases:
            if parse_version(module_on_disk(Path("/"), release, 60)[0]) != package.upstream:
                if not entries:
                    raise FleetError(f"{package.name} gave DKMS no source for its version.")
                modules.build("{module}/{version}".format(**entries[-1]), [release], report)

    def _undo(self, before: Mapping[str, str], old_pin: str | None, old_record: dict[str, Any] | None) -> str:
        if old_pin:
            write_atomically(APT_ORIGIN_PIN, f"{old_pin}\n")
        else:
            APT_ORIGIN_PIN.unlink(missing_ok=True)
        now = self._driver_packages()
        old = [Package(name, version) for name, version in before.items() if now.get(name) != version]
        try:
            if now != before:
                self.manager.apply(Transaction(old, sorted(set(now) - set(before))), None)
        except FleetError as error:
            return f"The earlier packages could NOT be put back. Do not reboot; run again, with another branch. {error}"
        if old_record:
            write_record(_RECORD, old_record)
        else:
            _RECORD.unlink()
        return "The driver's packages are as they were before."


@dataclass(frozen=True)
class Purge:
    manager: Manager

    def change(self) -> Transaction:
        ours = (read_record(_RECORD) or {}).get("first")
        installed = self.manager.installed().items() if ours else ()
        return Transaction([], [name for name, v in installed if is_driver_package(name) and Package(name, v).branch])

    def __call__(self, report: Report) -> None:
        report("removing the driver")
        rehearse(self.manager, change := self.change(), None)
        self.manager.apply(change, None)
        modules.unblock_nouveau()
        APT_ORIGIN_PIN.unlink(missing_ok=True)
        _RECORD.unlink()
