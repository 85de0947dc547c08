"""What clients and Prometheus learn from the gateway."""

import json
import time

from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling import metrics
from tests.integration.gateway_load import empty_panels, prometheus
from tests.integration.gateway_rig import KEY, free_port, instances, until
from tests.rig.cache import REPOSITORY

SITE = "https://chat.example.org"


def test_models_have_their_kind_and_shortest_context(gateway, replica):
    replicas = [replica("a", context=8192), replica("b", context=2048)]
    replicas += [replica("c", alias="e", options={"embeddings": "yes"}), replica("d", alias="r", options={"rerank": 1})]
    replicas[-1].stop()
    gateway.apply(instances(*replicas))
    wanted = {"m": ("chat", 2048), "e": ("embedding", 4096), "r": ("rerank", None)}
    until(lambda: {name: (one["kind"], one["context_length"]) for name, one in gateway.models().items()} == wanted)
    assert gateway.ask(path="/v1/models/m") == (200, gateway.models()["m"])


def test_only_listed_origins_may_read_replies(gateway, replica):
    def allowed(origin, body, **headers):
        method = "POST" if body else "OPTIONS"
        with gateway.open(body, headers={"Origin": origin, **headers}, method=method) as response:
            names = ("Access-Control-Allow-Origin", "Access-Control-Allow-Headers")
            return response.status, *(response.headers.get_all(name) for name in names)

    entries, key, asked = instances(replica("a")), {"X-Api-Key": KEY}, {"Access-Control-Request-Headers": "a, b"}
    gateway.apply(entries)
    assert allowed(SITE, {"model": "m"}, **key) == (200, None, None)
    gateway.apply(entries, cors_origins="HTTPS://chat.example.org:443/, http://localhost:3000")
    assert allowed(SITE, None, **asked) == (204, [SITE], ["a, b"])
    assert allowed(SITE, None)[0] == 204
    assert [allowed(SITE, {"model": "m"}, **headers) for headers in (key, {})] == [
        (200, [SITE], None),
        (401, [SITE], None),
    ]
    assert allowed(f"{SITE}.evil.example", None, **asked) == (401, None, None)
    assert allowed(f"{SITE}.evil.example", {"model": "m"}, **key) == (200, None, None)


def test_prometheus_scrapes_the_fleet_and_fills_the_dashboard(gateway, replica):
    state = json.loads((REPOSITORY / "tests/release/1fff78f/host/run/gpufleet-cooling/state.json").read_text())

    def later():
        cards = {uuid: {**card, "joules": time.monotonic()} for uuid, card in state["cards"].items()}
        return {**state, "cards": cards, "instance_joules": {"a": time.monotonic()}}

    metrics.serve("127.0.0.1", port := free_port(), later)
    watched = replica("a", alias="m $1", prefix="/llama", api_key="own", options={"metrics": True}, parallel=1)
    gateway.apply(instances(watched, replica("b", alias="m $1", parallel=1)), governor=port)
    streams = [gateway.open({"model": "m $1", "stream": True}) for _ in range(2)]
    with prometheus(gateway) as query:
        until(lambda: not empty_panels(query))
        assert sorted((one["metric"]["job"], one["value"][1]) for one in query("up")) == [
            (f"gpufleet-{job}", "1") for job in ("gateway", "governors", "servers")
        ]
        ready = query('sum by (model) (haproxy_server_status{state="UP"})')
        assert [(one["metric"], one["value"][1]) for one in ready] == [({"model": "m $1"}, "2")]
    assert [stream.readline() for stream in streams] == [b"first\n"] * 2
    assert gateway.error(path="/metrics/here/a", headers={}) == (401, "invalid_api_key")
