"""Facts in, findings out: the root cause first, and no symptom that a cause already explains. No I/O."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence

from .._core.inputs import as_mapping
from .._driver.step_types import DriverChoice
from .._gpu.selection import label
from .._model.facts import Facts
from .._status.status_types import HostStatus
from . import container, cooling, energy, hardware, host, programs, servers, sleep, startup, support, unlock, xids
from .driver import check_driver, symptom
from .findings import SEVERITIES, Finding, section
from .programs import BinaryResult
from .services import check_services
from .situation import Situation
from .toolchain import check_toolchain


def diagnose(
    gpu: Facts,
    binaries: Sequence[BinaryResult] = (),
    ignored_cards: object = None,
    driver: object = None,
    toolchain: object = None,
    services: HostStatus | None = None,
) -> list[dict[str, str]]:
    """`driver` and `toolchain` are the inventory's choices, which decide whether `make up` can be advised."""
    given = as_mapping(driver, "driver", ("state", "branch", "flavour"))
    choice = DriverChoice(state=given.get("state"), branch=given.get("branch"), flavour=given.get("flavour"))
    situation = Situation(gpu, ignored_cards, choice, as_mapping(toolchain, "toolchain"))
    found = [container.placed(finding, situation) for finding in _check_host(situation, binaries)]
    if services:
        explained = any(f.severity == "error" or f.code == "cmp90hx_starting" for f in _check_cards(situation))
        found += check_services(services, situation, explained)
    # Faults keep their causal order, whatever their severity. Notes follow.
    ordered = sorted(dict.fromkeys(found), key=lambda finding: (finding.severity == SEVERITIES[-1], finding.rank))
    return [dataclasses.asdict(finding) for finding in ordered]


def _check_host(situation: Situation, binaries: Sequence[BinaryResult]) -> list[Finding]:
    gpu = situation.gpu
    found = [*support.check_jetson(situation), *_check_cards(situation), *check_toolchain(situation)]
    found += [*container.check_access(situation), *host.check_host(situation)]
    found += unlock.check_settings(section(gpu.get("unlock")), gpu.get("cards") or [])
    found += cooling.check_governor(section(gpu.get("cooling")), site_runs=not situation.obstacle)
    for binary in binaries:
        found += programs.check_binary(binary, situation)
    for server in gpu.get("servers") or []:
        found += servers.check_server(server, situation)
    found += sleep.check_sleep(situation, told_already=any(finding.code == "server_on_cpu" for finding in found))
    bad_links = {finding.subject for finding in found if finding.code == "pcie_errors" and finding.severity != "note"}
    for card in situation.cards:
        found += [*hardware.check_heat(card, situation), *unlock.check_unlock(card, situation)]
        found += unlock.check_fma(card, situation)
        found += energy.check_idle_power(card, situation)
        # A link with errors falls back to fewer lanes or a lower speed by itself.
        if label(card) not in bad_links or section(card.get("link")).get("expected"):
            found += hardware.check_link(card)
    return found


def _check_cards(situation: Situation) -> Iterator[Finding]:
    cards = situation.cards
    if not cards and situation.driver.get("state") != "mismatch":
        return
    causes = [*check_driver(situation), *xids.check_unnamed_gsp(situation)]
    causes += filter(None, [container.check_devices(situation)])
    pairing = list(support.check_pairing(cards))
    of_cards = [finding for card in cards for finding in support.check_card(card, situation)]
    # With cards that exclude each other, advice to swap the module would only break the other card.
    yield from [*pairing, *causes, *(f for f in of_cards if not pairing or f.code not in support.OF_THE_MODULE)]

    if pairing or any(finding.severity == "error" or finding.code == "cmp90hx_starting" for finding in causes):
        return
    errors = [finding for finding in of_cards if finding.severity == "error"]
    if last := symptom(situation):
        # A fault that was logged earlier is the likely reason why the driver does not answer, and no proof.
        explained = {finding.subject for finding in errors if finding.code not in support.LOGGED}
        if last.code == "driver_absent" or any(label(card) not in explained for card in cards):
            yield last
        return
    for card in cards:
        if card.get("state") == "no_driver" and label(card) not in {finding.subject for finding in errors}:
            yield startup.not_driven(card, situation)
