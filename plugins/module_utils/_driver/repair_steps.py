"""The steps that complete a driver which is kept."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict

from .._core.errors import FleetError
from .._core.versions import dotted, parse_version
from .._host.packages import Package, Transaction
from . import catalogue, kernel_fit, signed, waiting
from .catalogue import DriverOffer
from .driver_host import DriverHost, job_step
from .install_steps import fitting, headers, install, installation, missing_headers, refuse_unasked
from .plan import read_branch
from .selection import Repositories
from .step_types import DriverStep
from .survey import Kernel


def repair(host: DriverHost) -> DriverStep | None:
    return _signed_modules(host) or _smi(host) or _headers(host) or _dkms(host) or _activate(host) or _nvapi(host)


def _headers(host: DriverHost) -> DriverStep | None:
    return (
        headers(host, kernel_fit.last_kernel_of_installed(host))
        if host.sources and missing_headers(host, None)
        else None
    )


def reinstall(host: DriverHost) -> DriverStep | None:
    """Packages that count as installed, and whose files another installer has deleted."""
    if not host.repositories or host.driver["state"] in ("ok", "mismatch"):
        return None
    if not (names := host.repositories.manager.damaged(catalogue.driver_packages(host.installed))):
        return None
    if "refresh" not in host.done:
        return {"step": "refresh"}
    # A version that no repository has any more gets its files back by an upgrade.
    there = {(package.name, package.version) for package in host.repositories.available}
    there |= set(host.repositories.manager.candidates([name for name in names if name.startswith("linux-")]).items())
    packages = [Package(n, host.installed[n]) for n in names if (n.partition(":")[0], host.installed[n]) in there]
    return _completion(Transaction(packages, reinstall=True, of_driver=True)) if packages else None


def _own_offers(host: DriverHost, repositories: Repositories) -> list[DriverOffer]:
    """Those of the very driver that the host has, in any version of its branch."""
    offers = [offer for offer in fitting(host, repositories) if offer.module.name in host.installed]
    return [offer for offer in offers if host.plan["flavour"] in (None, offer.flavour)]


def _of_this_version(host: DriverHost, repositories: Repositories, names: Collection[str]) -> list[Package]:
    version = parse_version(host.driver.get("library"))
    return [package for package in repositories.available if package.name in names and package.upstream == version]


def _signed_modules(host: DriverHost) -> DriverStep | None:
    """For a new kernel, and in place of a module from DKMS that Secure Boot refuses."""
    if not (host.repositories and host.distribution.has_signed_modules):
        return None
    refused = host.survey.enrolment and host.sources and not host.driver.get("loaded")
    lacking = [kernel for kernel in host.lacking if kernel.boots_next]
    if not (refused or (lacking and not host.sources and signed.in_use(host.installed))):
        return None
    if "refresh" not in host.done:
        return {"step": "refresh"}
    offers = [offer for offer in _own_offers(host, host.repositories) if offer.names.signed]
    if offers and not refused:
        names = signed.for_kernels(offers[0], [kernel.release for kernel in lacking])
        if change := host.repositories.addition([Package(name) for name in names]):
            return _completion(change)
    # The new kernel's module is for a later driver of the same branch, so all of the driver has to follow.
    if choice := host.repositories.first_possible(offers):
        return installation(choice)
    if not refused and any(kernel.running for kernel in lacking):
        raise FleetError(f"{no_module(host, lacking[0])} On offer: {host.repositories.listing()}.")
    return None


def no_module(host: DriverHost, kernel: Kernel) -> str:
    unclear = sum(other.boots_next for other in host.survey.kernels) > 1
    start = f"Kernel {kernel.release} {'may boot' if unclear else 'boots'} next"
    if (last := kernel_fit.last_kernel_of_installed(host)) and kernel_fit.is_too_new(kernel.release, last):
        return (
            f"{start}, and this driver builds only up to Linux {dotted(last)}. {kernel_fit.pin_advice(host, last)} "
            "Or name a later nvidia_driver_branch, if the cards have one."
        )
    if host.sources or not (host.repositories and signed.in_use(host.installed)):
        return (
            f"{start}, and NVIDIA's module cannot be built for it: it has no headers, or the driver does not come "
            "through DKMS. Install its module, or remove that kernel."
        )
    if unclear:
        return f"{start}, and has no NVIDIA module. Name a kernel that has one as the default, or remove this one."
    if obstacles := " ".join(host.repositories.passed_over.values()):
        return f"{start}, and has no NVIDIA module. {obstacles}\nSee whether `apt-mark showhold` lists a part of it."
    return (
        f"{start}, and no repository has a signed module of branch {host.plan['branch']} for it. Remove that kernel, "
        "or, if it is the distribution's, set nvidia_driver_branch to a later branch."
    )


def _smi(host: DriverHost) -> DriverStep | None:
    """Without nvidia-smi nothing is known of the cards, and some ways to install a driver leave it out."""
    if host.survey.has_smi or not host.repositories:
        return None
    if "refresh" not in host.done:
        return {"step": "refresh"}
    names = {offer.names.smi for offer in _own_offers(host, host.repositories)}
    for package in _of_this_version(host, host.repositories, names):
        if host.installed.get(package.name) == package.version:
            # The program may be a link that the package's scripts make, and that no list of its files has.
            return _completion(Transaction([package], reinstall=True, of_driver=True))
        if change := host.repositories.addition([package]):
            return _completion(change)
    if not names:
        return None
    if not read_branch(host.settings["branch"]):
        refuse_unasked(
            host, f"nvidia-smi is missing, and no repository has it for driver {host.driver.get('library')} any more."
        )
    return install(host)


def _nvapi(host: DriverHost) -> DriverStep | None:
    """Add the library that low_power_idle calls, which a driver without graphics lacks."""
    if not host.settings.get("low_power_idle") or host.survey.has_nvapi or not host.repositories:
        return None
    if "refresh" not in host.done:
        return {"step": "refresh"}
    names = {offer.names.nvapi for offer in _own_offers(host, host.repositories)} - host.installed.keys()
    for package in _of_this_version(host, host.repositories, names):
        if change := host.repositories.addition([package]):
            return _completion(change)
    return None


def _dkms(host: DriverHost) -> DriverStep | None:
    releases = [kernel.release for kernel in host.lacking if kernel.headers]
    if not (releases and host.sources):
        _refuse_too_new(host)
        return None
    return job_step({"step": "dkms", "module": "{module}/{version}".format(**host.sources[-1]), "releases": releases})


def _refuse_too_new(host: DriverHost) -> None:
    for kernel in (kernel for kernel in host.lacking if kernel.running and kernel.boots_next):
        if kernel_fit.is_too_new(kernel.release, kernel_fit.last_kernel_of_installed(host)):
            raise FleetError(no_module(host, kernel))


def _activate(host: DriverHost) -> DriverStep | None:
    if any(card.get("kernel_driver") in waiting.RIVALS for card in host.cards):
        # With no module to take over, the next boot would leave the screen without any driver.
        ready = not any(k.boots_next for k in host.lacking) and not (host.survey.enrolment and host.sources)
        return job_step({"step": "nouveau"}) if ready and not host.survey.nouveau_blocked else None
    loadable = not any(kernel.running for kernel in host.lacking)
    if host.driver["state"] == "not_loaded" and loadable and "load" not in host.done:
        return {"step": "load"}
    return None


def _completion(change: Transaction) -> DriverStep:
    return {
        **job_step({"step": "complete", "transaction": asdict(change)}),
        "packages": [package.name for package in change.install],
    }
