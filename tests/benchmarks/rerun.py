"""How long a site.yml with nothing to change takes over SSH, against a play of 30 pings on the same host.

Each host is a container that passes for a machine, with a stand-in driver under real DKMS, a real toolkit, the small
test project in place of llama.cpp, the real governor and one instance. It has no route out while it is timed.
"""

import json
import re
import statistics
import tempfile
import time
from pathlib import Path

from tests.rig.cache import run
from tests.support import ansible

INVENTORIES = Path(__file__).with_name("rerun_inventory")
SITE, IMAGE, ROUNDS = "playbooks/site.yml", "localhost/gpufleet-rig:converged", 5
PINGS = [{"hosts": "all", "become": True, "gather_facts": False, "tasks": [{"ansible.builtin.ping": None}] * 30}]


def play(inventory, playbook, *words):
    result = ansible("ansible-playbook", "-i", INVENTORIES / f"{inventory}.yml", *words, playbook)
    assert result.code == 0, result.output
    return result


def unchanged(inventory, playbook, hosts):
    """Seconds, and tasks on the first host."""
    start = time.monotonic()
    result = play(inventory, playbook, "--limit", hosts)
    seconds = time.monotonic() - start
    assert result.changed == 0, result.output
    return seconds, sum(map(int, re.search(r" ok=(\d+) .* skipped=(\d+) ", result.output).groups()))


def cut_off(*names):
    for name in names:
        run("podman", "exec", f"gpufleet-{name}", "sh", "-c", "ip route delete default; systemctl stop upstream")


def against_pings(pings):
    for step in ("create", "connect", "simulate_nvml"):
        play("first", f"molecule/shared/{step}.yml")
    print("Converging one host", flush=True)
    play("first", SITE)
    cut_off("original")
    # In turns, so that other work on this machine slows both alike.
    rounds = [[unchanged("first", playbook, "original")[0] for playbook in (SITE, pings)] for _ in range(ROUNDS)]
    return {
        "rerun_seconds": round(statistics.median(site for site, _ in rounds), 1),
        "30_pings_seconds": round(statistics.median(ping for _, ping in rounds), 1),
        "ratio_to_30_pings": round(statistics.median(site / ping for site, ping in rounds), 2),
    }


def at_scale():
    print("Starting 21 copies of it", flush=True)
    run("podman", "commit", "--quiet", "gpufleet-original", IMAGE)
    play("copies", "molecule/shared/create.yml", "--tags", "containers")
    wait = ansible("ansible", "-i", INVENTORIES / "copies.yml", "rig", "-m", "wait_for_connection", "-a", "timeout=300")
    assert wait.code == 0, wait.output
    play("copies", SITE)
    cut_off("five", *(f"copy{number}" for number in range(11, 31)))
    return {
        "seconds_per_host": {n: round(unchanged("copies", SITE, f"fleet[0:{n - 1}]")[0] / n, 2) for n in (2, 20)},
        "tasks_by_cards": {n: unchanged("copies", SITE, host)[1] for n, host in ((1, "copy11"), (5, "five"))},
    }


def main():
    play("first", "molecule/shared/destroy.yml")
    try:
        with tempfile.NamedTemporaryFile("w", suffix=".yml") as pings:
            print(json.dumps(PINGS), file=pings, flush=True)
            figures = {**against_pings(pings.name), **at_scale()}
    finally:
        play("first", "molecule/shared/destroy.yml")
        run("podman", "rmi", "--ignore", IMAGE)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
