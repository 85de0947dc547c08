"""Say what a host waits for, and why the run did not see to it. No I/O."""

from __future__ import annotations

from .._model.outcome import HostRun


def describe_waiting(host: str, run: HostRun, check_mode: bool) -> str:
    lines = [f"- {entry['why']} {entry['fix']}" for entry in run.waiting]
    if not check_mode:
        lines += _about_the_reboot(run)
    if run.cards_wait:
        lines.append("Its servers were left as they are. Afterwards, run `make up` again.")
    return "\n  ".join([f"{host} waits:", *lines])


def _about_the_reboot(run: HostRun) -> list[str]:
    if run.why_not_rebooted:
        return [f"It was not rebooted, since {run.why_not_rebooted}."]
    if run.rebooted:
        return ["It is not rebooted twice in one run."]
    helps = any(entry["reboot"] for entry in run.waiting)
    return ["With gpufleet_reboot: true, `make up` does that itself."] if helps else []
