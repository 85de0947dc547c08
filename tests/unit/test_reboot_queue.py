"""Who reboots when, and what a host that did not is told."""

import random

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._model.outcome import HostOutcome, HostRun
from ansible_collections.gpufleet.lab.plugins.module_utils._reboot import queue
from ansible_collections.gpufleet.lab.plugins.module_utils._reboot.report import describe_waiting

DUE = {"why": "A new driver is installed.", "fix": "Reboot.", "reboot": True, "blocks": True}


def waiting(*hosts, outcome=HostOutcome.PENDING):
    runs = {host: HostRun(outcome, waiting_by_role={"nvidia_driver": [DUE]}) for host in hosts}
    for run in runs.values():
        queue.join(run, None)
    return runs


@pytest.mark.parametrize("seed", range(20))
def test_hosts_reboot_one_at_a_time_until_one_does_not_come_back_well(seed):
    dice, runs = random.Random(seed), waiting(*"abcde")
    fates = {host: dice.choice(["well", "well", "well", "lacks a server", "dies"]) for host in runs}
    for host in queue.queued(runs):
        if queue.begin(runs, host):
            assert [name for name, run in runs.items() if run.outcome is HostOutcome.RESTARTING] == [host]
            if fates[host] == "dies":
                runs[host].outcome = runs[host].outcome.after_failure
            else:
                queue.end(runs[host], fates[host] == "lacks a server")
    last = next((host for host in runs if fates[host] != "well"), "e")
    assert [host for host, run in runs.items() if run.rebooted] == [host for host in runs if host <= last]
    for host in (host for host in runs if host > last):
        assert f"since {last} did not come back well" in describe_waiting(host, runs[host], check_mode=False)
    assert queue.queued(runs) == []


def test_a_failed_unlock_keeps_the_others_from_rebooting_into_the_same():
    runs = waiting("a", "b")
    runs["a"].waiting_by_role["gpu_unlock"] = [{**DUE, "halts": True}]
    assert (queue.begin(runs, "b"), queue.begin(runs, "a")) == (False, True)


def test_a_host_that_did_not_wait_for_another_ones_turn_is_not_rebooted():
    runs = waiting("a", "b")
    assert (queue.begin(runs, "a"), queue.begin(runs, "b")) == (True, False)
    assert "a was restarting" in describe_waiting("b", runs["b"], check_mode=False)


def test_a_reboot_happens_once_and_leaves_the_outcome_as_it_was():
    run = (runs := waiting("a", outcome=HostOutcome.CONVERGED))["a"]
    assert (queue.is_due(run), queue.begin(runs, "a")) == (True, True)
    queue.end(run, servers_missing=False)
    assert (queue.is_due(run), run.outcome) == (False, HostOutcome.CONVERGED)
    assert "not rebooted twice" in describe_waiting("a", run, check_mode=False)


def test_an_objection_keeps_a_host_out_of_the_queue():
    runs = waiting("a", "b")
    queue.join(runs["a"], "that would not help")
    assert queue.queued(runs) == ["b"]
    assert "since that would not help" in describe_waiting("a", runs["a"], check_mode=False)
