"""One model's load, one request's harm and one replica's fault stay where they are."""

import contextlib
import re

import openai
import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._gateway import config
from tests.integration.gateway_load import beside_a_queue, bursts, worker_status
from tests.integration.gateway_rig import KEY, instances, until


def client(gateway):
    return openai.OpenAI(base_url=f"http://127.0.0.1:{gateway.port}/v1", api_key=KEY, timeout=60)


def test_a_full_queue_keeps_nobody_else_waiting(gateway):
    # Those that wait never get an answer, so any limit tells the two apart. The benchmark has the exact figure.
    assert beside_a_queue(gateway, 500) < 5


def test_a_burst_of_small_requests_takes_little_memory(gateway):
    errors, megabytes = bursts(gateway, 2)
    assert (errors, megabytes < 200) == (0, True), megabytes
    assert worker_status(gateway)["THP_enabled"] == "0"


def test_a_request_that_crashes_servers_reaches_two_at_most(gateway, replica):
    replicas = [replica(name) for name in "abcd"]
    gateway.apply(instances(*replicas))
    for each in replicas:
        each.fault = "hangs up"
    assert gateway.error({"model": "m"}) == (502, "replica_failed")
    assert sum(each.requests for each in replicas) == 1
    with pytest.raises(openai.InternalServerError):
        client(gateway).completions.create(model="m", prompt="")
    assert sum(each.requests for each in replicas) == 1 + 2


@pytest.mark.parametrize("fault", ["loading", "new key"])
def test_a_replica_that_is_not_ready_goes_out_at_its_first_refusal(gateway, pair, fault):
    pair[0].fault = fault
    pair[1].answer = "drain"
    until(lambda: gateway.states()["b"] == "draining")
    assert gateway.error({"model": "m"}) == (503, "replica_not_ready")
    # Its health checks still pass, so only the refusal can have done this.
    until(lambda: re.search(r"/a\.here-\w+ is DOWN", gateway.layout.log.read_text()))


def test_a_frozen_replica_ends_its_request(gateway, replica, monkeypatch):
    monkeypatch.setattr(config, "_CHECK_TIMEOUT", "1s")
    frozen, failing = replica("a"), replica("b", alias="other")
    gateway.apply(instances(frozen, failing))
    stream = gateway.open({"model": "other", "stream": True})
    frozen.fault, failing.health = "frozen", 503
    with contextlib.suppress(ConnectionResetError):  # HAProxy 3.0 closes the connection without a reply
        assert gateway.error({"model": "m"})[0] in (502, 503)
    assert (frozen.requests, gateway.states()) == (1, {"a": "down", "b": "down"})
    failing.finish.set()
    assert stream.read() == b"first\nlast\n"
