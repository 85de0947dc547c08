"""The doctor's report: one structure, shown as a table, as JSON and as a page."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TypedDict

import jinja2

from ...module_utils._doctor.diagnosis import diagnose
from ...module_utils._doctor.findings import SEVERITIES, Finding, section
from ...module_utils._doctor.programs import BinaryResult
from ...module_utils._gpu.selection import shown_name
from ...module_utils._model.facts import Card, Facts
from ...module_utils._status.fleet import with_own_states
from ...module_utils._status.status_types import HostStatus, empty_host
from .._run.collected import Collected
from .._run.stores import VISIT_ENTRIES
from .status import replica_rows, service_rows
from .tables import table

FORMAT = 1
_COLUMNS = ("host", "card", "address", "cc", "memory", "link", "heat", "unlock", "state")


class Reading(TypedDict, total=False):
    """The result of the task that read the facts."""

    ansible_facts: dict[str, Facts]
    unreachable: bool
    msg: str


class Visit(TypedDict, total=False):
    """What the gpu_doctor role brought back from one host."""

    reading: Reading
    binaries: list[BinaryResult]
    services: HostStatus | None
    # These are as the user wrote them, and `diagnose` checks them.
    ignored_cards: object
    driver: object
    toolchain: object


class HostReport(TypedDict):
    status: str  # ok, warning, error or unreachable
    gpu: Facts | None
    services: HostStatus | None
    findings: list[dict[str, str]]


class Report(TypedDict):
    format: int
    time: str
    hosts: dict[str, HostReport]
    counts: dict[str, int]  # by severity


VISITS = Collected(VISIT_ENTRIES)


def statuses(visits: Mapping[str, Visit]) -> dict[str, HostStatus]:
    gone = [name for name, visit in visits.items() if section(visit.get("reading")).get("unreachable")]
    seen = {name: services for name, visit in visits.items() if (services := visit.get("services"))}
    return {**seen, **dict.fromkeys(gone, empty_host("unreachable", None))}


def examine(visit: Visit, fleet: Mapping[str, HostStatus]) -> HostReport:
    services = with_own_states(own, fleet) if (own := visit.get("services")) else None
    reading = visit.get("reading") or {}
    gpu = (reading.get("ansible_facts") or {}).get("gpu")
    if gpu:
        settings = (visit.get("ignored_cards"), visit.get("driver"), visit.get("toolchain"))
        findings = diagnose(gpu, visit.get("binaries") or [], *settings, services)
    else:
        cause = " ".join(str(reading.get("msg") or "It gave no answer.").split())[:400]
        finding = Finding(
            "facts_unreadable", "error", "host", cause, "Check that it has Python 3.9 or newer, and its variables."
        )
        if reading.get("unreachable"):
            finding = Finding("host_unreachable", "error", "host", cause, "Check that it is on, and that SSH logs in.")
        findings = [asdict(finding)]
    worst = next((severity for severity in SEVERITIES[:2] if any(f["severity"] == severity for f in findings)), "ok")
    status = "unreachable" if reading.get("unreachable") else worst
    return {"status": status, "gpu": gpu, "services": services, "findings": findings}


def build_report(visits: Mapping[str, Visit], time: str) -> Report:
    fleet = statuses(visits)
    hosts = {name: examine(visit, fleet) for name, visit in visits.items()}
    severities = [finding["severity"] for host in hosts.values() for finding in host["findings"]]
    return {
        "format": FORMAT,
        "time": time,
        "hosts": hosts,
        "counts": {name: severities.count(name) for name in SEVERITIES},
    }


def cells(card: Card) -> dict[str, str]:
    link, thermal = section(card.get("link")), section(card.get("thermal"))
    hop = section(link.get("narrowest_hop"))
    # An idle link is shown as it will be under load, which is what its owner wants to know.
    shown = f"Gen{hop['generation']} x{hop['width']} {link['state']}" if hop else "?"
    celsius, memory = thermal.get("celsius"), card.get("memory_mib")
    return {
        "card": shown_name(card).removeprefix("NVIDIA ").removeprefix("GeForce "),
        "address": str(card.get("address")).removeprefix("0000:"),
        "cc": card.get("compute_capability") or "?",
        "memory": f"{memory / 1024:.0f} GiB" if memory else "?",
        "link": shown,
        "heat": "?" if celsius is None else f"{celsius}/{thermal.get('limit_celsius') or '?'} °C",
        "unlock": section(card.get("unlock")).get("state") or "?",
        "state": card.get("state") or "?",
    }


def without_cards(host: HostReport) -> str:
    return str(section(section(host.get("gpu")).get("host")).get("jetson") or "no NVIDIA card")


def summary(report: Report) -> str:
    return ", ".join(f"{count} {name}{'s' * (count != 1)}" for name, count in report["counts"].items())


def as_table(report: Report, width: int = 118) -> str:
    rows = []
    for name, host in report["hosts"].items():
        empty = {"card": without_cards(host) if host["gpu"] else "?", "state": host["status"]}
        rows += [{"host": name, **row} for row in [*map(cells, section(host.get("gpu")).get("cards") or [])] or [empty]]
    lines = table(_COLUMNS, rows)
    for name, host in report["hosts"].items():
        for finding in merged(host["findings"]):
            lines += ["", f"{finding['severity'].upper()} {name}: {finding['code']}: {finding['subject']}"]
            for lead, text in (("  ", finding["cause"]), ("  Fix: ", finding["fix"])):
                lines += textwrap.wrap(
                    lead + text, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
                )
    return "\n".join([*lines, "", summary(report)])


def merged(findings: list[dict[str, str]]) -> list[dict[str, str]]:
    """Merge like findings, so that five cards with the same one are told of once."""
    subjects: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for finding in findings:
        subjects.setdefault(tuple(item for item in finding.items() if item[0] != "subject"), []).append(
            finding["subject"]
        )
    return [{**dict(rest), "subject": ", ".join(names)} for rest, names in subjects.items()]


def as_page(report: Report) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(Path(__file__).with_name("doctor.html.j2").read_text(encoding="utf-8"))
    return template.render(
        report=report,
        cells=cells,
        service_rows=service_rows,
        replica_rows=replica_rows,
        merged=merged,
        without_cards=without_cards,
        summary=summary(report),
    )
