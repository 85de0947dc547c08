"""The steps to a first driver, or to another one."""

from __future__ import annotations

from dataclasses import asdict
from typing import NoReturn

from .._core.errors import FleetError
from .._core.versions import Version, dotted
from .._cuda.plan_types import Repository
from .._cuda.sources import nvidia_repository
from .._host.distributions import describe, release_of
from .._host.kernel_packages import header_packages
from . import components, kernel_fit, signed
from .catalogue import DriverOffer
from .driver_host import DriverHost, job_step
from .needs import read_needs
from .plan import read_branch, read_flavour
from .selection import Choice, Repositories
from .step_types import DriverStep

_BY_HAND = "Install the driver with this distribution's own tools (on Arch, nvidia-open-dkms and the kernel's headers)."


def install(host: DriverHost) -> DriverStep:
    if not host.repositories:
        raise FleetError(f"{host.plan['reasons'][-1]} This role installs with apt and dnf only. {_BY_HAND}")
    if "refresh" not in host.done:
        return {"step": "refresh"}
    repository = nvidia_repository(host.gpu["host"], host.settings["key_fingerprint"])
    can_add = repository and repository["key_fingerprint"] and host.settings["source"] != "distribution"
    if not (can_add and _nvidia_may_have_one(host)):
        _refuse_new_kernel(host, host.repositories)
    if "components" not in host.done:
        return {"step": "components"}
    to_add = can_add and "nvidia_source" not in host.done
    # Until its step has run, NVIDIA's repository may be there with the toolkit's packages alone.
    offers = [offer for offer in installable(host, host.repositories) if not (to_add and offer.source == "nvidia")]
    if not (choice := host.repositories.first_possible(offers)):
        if to_add:
            return {"step": "nvidia_source", "repository": repository}
        _refuse_new_kernel(host, host.repositories)
        raise FleetError(_no_offer(host, host.repositories, repository))
    if choice.offer.names.signed:
        return installation(choice)
    return _before_dkms(host, host.repositories.last_kernel(choice.offer)) or installation(choice)


def _branch(host: DriverHost) -> int | None:
    """Return the branch to install. A first driver may be of any that suits the cards."""
    return read_branch(host.settings["branch"]) or (None if host.plan["action"] == "install" else host.plan["branch"])


def _nvidia_may_have_one(host: DriverHost) -> bool:
    release, newest = release_of(host.gpu["host"]), _branch(host) or read_needs(host.cards).last_branch
    return not (release and newest and newest < release.first_driver)


def expected_last_kernel(host: DriverHost) -> Version | None:
    """Return the newest Linux that the distribution's driver builds on, by the table, for lists that lack it yet."""
    release = release_of(host.gpu["host"])
    return release.last_kernels[components.has_backports()] if release and release.last_kernels else None


def _refuse_new_kernel(host: DriverHost, repositories: Repositories) -> None:
    """Stop if the host's kernels are too new for every driver."""
    limits = [repositories.last_kernel(offer) for offer in fitting(host, repositories)]
    if not limits and "components" not in host.done:
        limits = [expected_last_kernel(host)]
    if not limits or not all(kernel_fit.blocking_kernels(host, last) for last in limits):
        return
    last, release = max(filter(None, limits)), release_of(host.gpu["host"])
    backported = release.last_kernels[1] if release and release.last_kernels else None
    other = (
        f" Or enable Debian's backports, whose driver builds up to Linux {dotted(backported)}." if backported else ""
    )
    raise FleetError(
        f"No driver for these cards builds on kernel {', '.join(kernel_fit.blocking_kernels(host, last))}, so none was "
        f"installed. The distribution's builds up to Linux {dotted(last)}. {' '.join(host.plan['reasons'][:-1])} "
        f"{kernel_fit.pin_advice(host, last)}{'' if kernel_fit.blocking_kernels(host, backported) else other}"
    )


def installable(host: DriverHost, repositories: Repositories) -> list[DriverOffer]:
    """List the fitting offers whose module builds on the host's kernels."""
    offers = fitting(host, repositories)
    return [offer for offer in offers if not kernel_fit.blocking_kernels(host, repositories.last_kernel(offer))]


def fitting(host: DriverHost, repositories: Repositories) -> list[DriverOffer]:
    """List the offers that suit the cards and the inventory, the best first."""
    needs, first, branch = read_needs(host.cards), host.plan["action"] == "install", _branch(host)
    offers = [
        offer
        for offer in repositories.offers
        if not needs.objection(offer.branch, offer.flavour)
        and branch in (None, offer.branch)
        and read_flavour(host.settings["flavour"]) in (None, offer.flavour)
        and host.settings["source"] in ("auto", offer.source)
    ]
    wants_signed = bool(host.driver.get("secure_boot")) or signed.in_use(host.installed)
    return repositories.ranked(offers, None if first else host.plan["flavour"], wants_signed)


def _no_offer(host: DriverHost, repositories: Repositories, repository: Repository | None) -> str:
    passed_over, listing = list(repositories.passed_over.values()), repositories.listing()
    fix = "Change nvidia_driver_branch, nvidia_driver_flavour or nvidia_driver_source."
    if host.settings["source"] == "distribution":
        fix = f"nvidia_driver_source is distribution. {fix}"
    elif not repository:
        fix = f"NVIDIA has no known repository for {describe(host.gpu['host'])}. {fix}"
    elif not repository["key_fingerprint"]:
        fix = (
            f"NVIDIA's repository was not added, since no fingerprint is known for its key, "
            f"{repository['path']}/{repository['key_file']}. Look at that key with `gpg --show-keys`, and if you "
            "trust it, set gpufleet_nvidia_key_fingerprint."
        )
        return " ".join(["No driver was installed.", *passed_over, fix])
    start = f"{repositories.manager.complaints()}No repository has a fitting driver, so none was installed."
    return " ".join([start, *host.plan["reasons"], *passed_over, f"On offer: {listing}.", fix])


def _before_dkms(host: DriverHost, last_kernel: Version | None) -> DriverStep | None:
    if host.survey.enrolment and host.driver.get("loaded") and not host.sources:
        raise FleetError(
            "Secure Boot would refuse the new driver's module, so the working one was left in place. "
            f"{host.survey.enrolment} Then run again."
        )
    if step := headers(host, last_kernel):
        return step
    for kernel in host.survey.kernels:
        if kernel.boots_next and not kernel.headers:
            raise FleetError(
                f"{host.manager.complaints() if host.manager else ''}"
                f"No package has the headers of kernel {kernel.release}, which boots next, so the driver could "
                "not be built and was not installed. Upgrade the kernel, or install its headers, and run again."
            )
    return None


def missing_headers(host: DriverHost, last_kernel: Version | None) -> list[str]:
    releases = [kernel.release for kernel in host.survey.kernels if not kernel.headers]
    wanted = header_packages(host.distribution, host.installed, releases)
    wanted += ["mokutil"] if host.survey.enrolment else []
    return kernel_fit.harmless_headers(host, [name for name in wanted if name not in host.installed], last_kernel)


def headers(host: DriverHost, last_kernel: Version | None) -> DriverStep | None:
    if not (host.manager and (missing := missing_headers(host, last_kernel))):
        return None
    if "refresh" not in host.done:
        return {"step": "refresh"}
    packages = host.manager.obtainable(missing)
    return {"step": "headers", "packages": packages} if packages else None


def refuse_unasked(host: DriverHost, why: str) -> NoReturn:
    raise FleetError(
        f"{why} A driver is replaced only when you ask, so nothing was changed. "
        f"Set nvidia_driver_branch: {host.plan['branch']} and nvidia_driver_flavour: {host.plan['flavour']}."
    )


def installation(choice: Choice) -> DriverStep:
    actions = [f"{verb} {name}" for name, verb in sorted(choice.actions.items())]
    step = job_step({"step": "install", "offer": asdict(choice.offer), "transaction": asdict(choice.change)})
    return {**step, "summary": [f"The driver to come is the {choice.offer}.", *actions]}
