"""Change the driver's packages as one transaction, and put the old ones back if the new module does not come."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .._core import paths, records
from .._core.errors import FleetError
from .._core.files import read_text, require_space, write_atomically
from .._core.jobs import Report
from .._core.versions import parse_version
from .._host import kernels
from .._host.kernel_packages import new_kernels
from .._host.packages import Actions, DriverManager, Package, Transaction, is_driver_package
from . import modules, pins
from .catalogue import DriverOffer, driver_packages, is_kernel_part
from .selection import rehearse
from .step_types import DriverRecord
from .survey import Kernel, read_kernels

_TOO_NEW = (
    "The kernel may be too new for this driver. Set nvidia_driver_source: nvidia or a later nvidia_driver_branch, "
    "enable the distribution's backports, or boot an older kernel."
)
_BOOTED = ("vmlinuz", "initrd.img")


def _next_kernels() -> list[Kernel]:
    """Read anew, since signed modules can bring a kernel along."""
    listed = kernels.read_kernels(Path("/"), read_text(Path("/proc/sys/kernel/osrelease")), None)
    return [kernel for kernel in read_kernels(Path("/"), {"kernels": listed}) if kernel.boots_next]


def _require_room(actions: Actions) -> None:
    """A kernel whose initramfs did not fit would be the boot loader's first choice all the same."""
    if new_kernels(actions):
        largest = [
            max((path.stat().st_size for path in Path("/boot").glob(f"{name}-*")), default=0) for name in _BOOTED
        ]
        # Twice, since each is written beside its place first.
        require_space(Path("/boot"), 2 * sum(largest), "The kernel that comes with the driver's modules")


@dataclass(frozen=True)
class DriverInstallation:
    manager: DriverManager
    offer: DriverOffer
    change: Transaction

    def __call__(self, report: Report) -> None:
        _require_room(rehearse(self.manager, self.change))
        report(f"downloading the driver: {self.offer}")
        self.manager.download(self.change)
        before, old_pin, old_record = (
            self._driver_packages(),
            read_text(paths.APT_DRIVER_PIN),
            records.DRIVER.read(paths.DRIVER_RECORD),
        )
        record: DriverRecord = {"source": self.offer.source, "branch": self.offer.branch, "flavour": self.offer.flavour}
        # Only a driver that this role brought to the host is ever purged by it.
        record["first"] = (old_record or {}).get("first", not any(map(is_kernel_part, before)))
        paths.DRIVER_RECORD.parent.mkdir(parents=True, exist_ok=True)
        records.DRIVER.write(paths.DRIVER_RECORD, {**record, "unfinished": True})
        if self.manager.name == "apt":
            write_atomically(paths.APT_DRIVER_PIN, pins.apt_origin(self.offer.source, self.offer.branch))
        try:
            report("installing the driver and its module")
            self.manager.apply(self.change)
            self._require_modules(report)
        except FleetError as error:
            cause = f"{error}{modules.build_errors()}"
            cause += f"\n{_TOO_NEW}" if "make.log" in cause else ""
            report("undoing the change")
            raise FleetError(f"{cause}\n{self._undo(before, old_pin, old_record)}") from None
        records.DRIVER.write(paths.DRIVER_RECORD, record)

    def _driver_packages(self) -> dict[str, str]:
        return {name: version for name, version in self.manager.installed().items() if is_driver_package(name)}

    def _require_modules(self, report: Report) -> None:
        """The packages' scripts skip some kernels, and dnf's end well even when the build has failed."""
        version = self.offer.module.upstream
        entries = [entry for entry in kernels.read_dkms(120) or [] if parse_version(entry["version"]) == version]
        for kernel in _next_kernels():
            if parse_version(kernel.module) != version:
                if not entries:
                    raise FleetError(
                        f"The packages gave kernel {kernel.release} no module, and DKMS no source for one."
                    )
                modules.build("{module}/{version}".format(**entries[-1]), [kernel.release], report)

    def _undo(self, before: Mapping[str, str], old_pin: str | None, old_record: Mapping[str, object] | None) -> str:
        if old_pin:
            write_atomically(paths.APT_DRIVER_PIN, f"{old_pin}\n")
        else:
            paths.APT_DRIVER_PIN.unlink(missing_ok=True)
        now = self._driver_packages()
        old = [Package(name, version) for name, version in before.items() if now.get(name) != version]
        try:
            if now != before:
                self.manager.apply(Transaction(old, sorted(set(now) - set(before)), of_driver=True))
        except FleetError as error:
            return f"The earlier packages could NOT be put back. Do not reboot; run again, with another branch. {error}"
        if old_record:
            records.DRIVER.write(paths.DRIVER_RECORD, old_record)
        else:
            paths.DRIVER_RECORD.unlink()
        bare = [kernel.release for kernel in _next_kernels() if not kernel.module and any(map(is_kernel_part, before))]
        warning = f" Do not reboot yet: kernel {bare[0]} boots next, and has no module." if bare else ""
        return f"The driver's packages are as they were before.{warning}"


@dataclass(frozen=True)
class Completion:
    """Add or reinstall parts of the driver that is there."""

    manager: DriverManager
    change: Transaction

    def __call__(self, report: Report) -> None:
        report(f"installing {', '.join(package.name for package in self.change.install)}")
        rehearse(self.manager, self.change)
        self.manager.apply(self.change)


@dataclass(frozen=True)
class Purge:
    manager: DriverManager

    def change(self) -> Transaction:
        ours = (records.DRIVER.read(paths.DRIVER_RECORD) or {}).get("first")
        return Transaction(remove=driver_packages(self.manager.installed()) if ours else [], of_driver=True)

    def __call__(self, report: Report) -> None:
        report("removing the driver")
        rehearse(self.manager, change := self.change())
        self.manager.apply(change)
        modules.unblock_nouveau()
        paths.APT_DRIVER_PIN.unlink(missing_ok=True)
        paths.DRIVER_RECORD.unlink()
