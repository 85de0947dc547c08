"""The steps to a first driver, or to another one."""

from __future__ import annotations

from dataclasses import asdict
from typing import NoReturn

from .._core.errors import FleetError
from .._cuda.plan_types import Repository
from .._cuda.sources import nvidia_repository
from .._host.distributions import describe
from .._host.kernel_packages import header_packages
from . import signed
from .catalogue import Offer
from .driver_host import DriverHost, job_step
from .needs import read_needs
from .plan import read_branch, read_flavour
from .selection import Choice, Repositories
from .step_types import Step

_BY_HAND = "Install the driver with this distribution's own tools (on Arch, nvidia-open-dkms and the kernel's headers)."


def install(host: DriverHost) -> Step:
    if not host.repositories:
        raise FleetError(f"{host.plan['reasons'][-1]} This role installs with apt and dnf only. {_BY_HAND}")
    for preparation in ("refresh", "components"):
        if preparation not in host.done:
            return {"step": preparation}
    repository = nvidia_repository(host.gpu["host"], host.settings["key_fingerprint"])
    can_add = repository and repository["key_fingerprint"] and host.settings["source"] != "distribution"
    to_add = can_add and "nvidia_source" not in host.done
    # Until its step has run, NVIDIA's repository may be there with the toolkit's packages alone.
    offers = [offer for offer in fitting(host, host.repositories) if not (to_add and offer.source == "nvidia")]
    if not (choice := host.repositories.first_possible(offers)):
        if to_add:
            return {"step": "nvidia_source", "repository": repository}
        raise FleetError(_no_offer(host, host.repositories, repository))
    return installation(choice) if choice.offer.names.signed else _before_dkms(host) or installation(choice)


def fitting(host: DriverHost, repositories: Repositories) -> list[Offer]:
    """A first driver may be of any branch that suits the cards. Any other is of the plan's branch."""
    needs, first = read_needs(host.cards), host.plan["action"] == "install"
    branch = read_branch(host.settings["branch"]) or (None if first else host.plan["branch"])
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
    network = ["Check the network."] * (listing == "nothing")
    start = "No repository has a fitting driver, so none was installed."
    return " ".join([start, *host.plan["reasons"], *passed_over, f"On offer: {listing}.", *network, fix])


def _before_dkms(host: DriverHost) -> Step | None:
    if host.survey.enrolment and host.driver.get("loaded") and not host.sources:
        raise FleetError(
            "Secure Boot would refuse the new driver's module, so the working one was left in place. "
            f"{host.survey.enrolment} Then run again."
        )
    if step := headers(host):
        return step
    for kernel in host.survey.kernels:
        if kernel.boots_next and not kernel.headers:
            raise FleetError(
                f"No package has the headers of kernel {kernel.release}, which boots next, so the driver could "
                "not be built and was not installed. Upgrade the kernel, or install its headers, and run again."
            )
    return None


def missing_headers(host: DriverHost) -> list[str]:
    releases = [kernel.release for kernel in host.survey.kernels if not kernel.headers]
    wanted = header_packages(host.distribution, host.installed, releases)
    wanted += ["mokutil"] if host.survey.enrolment else []
    return [name for name in wanted if name not in host.installed]


def headers(host: DriverHost) -> Step | None:
    if not (host.manager and (missing := missing_headers(host))):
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


def installation(choice: Choice) -> Step:
    actions = [f"{verb} {name}" for name, verb in sorted(choice.actions.items())]
    step = job_step({"step": "install", "offer": asdict(choice.offer), "transaction": asdict(choice.change)})
    return {**step, "summary": [f"The driver to come is the {choice.offer}.", *actions]}
