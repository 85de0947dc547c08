"""The gateway's behaviour, with the distribution's HAProxy."""

import csv
import json
import random
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._gateway import control, service
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.routes import ROUTES
from ansible_collections.gpufleet.lab.plugins.module_utils._model.port_report import ServedModel
from tests.integration.gateway_rig import KEY, instances, until
from tests.rig.cache import require_packages, run
from tests.support import refused

REPLICA_KEY = "replica-'secret\"%[src]$HOME\\#"
MIB = 1 << 20
STREAM = {"model": "m", "stream": True}


def certificate(folder, name):
    require_packages("openssl")
    files = str(folder / f"{name}.crt"), str(folder / f"{name}.key")
    words = f"req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name}".split()
    names = ("-addext", "subjectAltName=IP:127.0.0.1")
    run("openssl", *words, *names, "-out", files[0], "-keyout", files[1], stderr=subprocess.DEVNULL)
    return files


def test_only_health_answers_without_a_key(gateway, replica):
    one = replica("a", api_key=REPLICA_KEY)
    gateway.apply(instances(one), api_keys=[KEY, "second,key"])
    wrong = [{}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {KEY[:-1]}"}, {"X-Api-Key": REPLICA_KEY}]
    for headers in wrong:
        for path in ("/", "/v1/models", "/v1/models/m", "/metrics", "/health/../v1/models"):
            assert gateway.error(path=path, headers=headers) == (401, "invalid_api_key")
        for path in (*ROUTES, "/health"):
            assert gateway.error({"model": "m"}, path, headers) == (401, "invalid_api_key")
    assert gateway.ask(path="/health", headers={}) == (200, {"status": "ok"})
    managing = ("/props", "/slots/0", "/lora-adapters", "/tools", "/cors-proxy", "/models", "/models/unload")
    for path in (*managing, "/v1/completions/../../props"):
        assert gateway.error({"model": "m"}, path) == (404, "unknown_route")
    assert one.requests == 0
    for headers in ({"Authorization": f"bearer {KEY}"}, {"X-Api-Key": "second,key"}):
        assert gateway.ask({"model": "m"}, headers=headers)[1]["keys"] == [f"Bearer {REPLICA_KEY}"]


def test_the_model_is_found_wherever_it_stands(gateway, replica):
    gateway.apply(instances(replica("a"), replica("b", alias="org/other, second")), max_body_mib=2)
    deep = json.loads('{"a":' * 40 + "1" + "}" * 40)
    decoys = {"messages": [{"model": "m", "content": '"model": "m"\\'}], "models": "m", "n": -1.5e3, "x": None}
    for body in ({**decoys, "model": "second"}, {"tools": deep, "model": "org/other"}, '{ "model"\n: "org\\/other" }'):
        assert gateway.ask(body)[1]["replica"] == "b"
    assert gateway.error({**decoys, "model": "M"}) == (404, "model_not_found")
    for body in ("", "not JSON", {"model": None}, {"prompt": "m"}):
        assert gateway.error(body) == (400, "model_required")

    def sized(size):
        return b'{"image":"'.ljust(size - 14, b"A") + b'","model":"m"}'

    for framing in (bytes, lambda body: (body[at : at + 5000] for at in range(0, len(body), 5000))):
        assert gateway.ask(framing(sized(2 * MIB)))[1]["size"] == 2 * MIB
        assert gateway.error(framing(sized(2 * MIB + 1))) == (413, "request_too_large")


def test_any_name_and_key_arrive_intact(gateway, replica):
    chance = random.Random(7)
    pieces = [*" '\"\\%$#{}[]()!|;/-.*+?é模🦙ab", "%[src]", "${HOME}", "\\x41", "\\n", " if ", "-f", "||"]
    names = sorted({"".join(chance.choices(pieces, k=chance.randint(1, 12))).strip() for _ in range(20)} - {""})
    words = [piece for piece in pieces if piece.isascii() and " " not in piece]
    keys = {name: "k" + "".join(chance.choices(words, k=8)) for name in names}
    shared = replica("a")
    port, shared.models = shared.instance, [ServedModel([name]) for name in names]
    entries = {f"i{at}": {**port, "alias": name, "api_key": keys[name]} for at, name in enumerate(names)}
    gateway.apply(entries, api_keys=[KEY, *keys.values()], max_body_mib=1)
    assert [model["id"] for model in gateway.ask(path="/v1/models")[1]["data"]] == names
    for name, key in keys.items():
        assert gateway.ask(path=f"/v1/models/{quote(name, safe='')}")[1]["id"] == name
        for escaped in (True, False):
            body = json.dumps({"model": name}, ensure_ascii=escaped).encode()
            assert gateway.ask(body, headers={"X-Api-Key": key})[1].get("keys") == [f"Bearer {key}"], name


def test_streams_fill_the_slots_and_the_queue_outlasts_a_drain(gateway, pair):
    streams = [gateway.open(STREAM) for _ in pair]
    assert [stream.readline() for stream in streams] == [b"first\n"] * 2
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(gateway.who)
        until(lambda: gateway.queued() == 1)
        for each in pair:
            each.answer = "drain"
        until(lambda: set(gateway.states().values()) == {"draining"})
        later = pool.submit(gateway.who)
        until(lambda: gateway.held() == 2)
        for each in pair:
            each.finish.set()
        assert [stream.read() for stream in streams] == [b"last\n"] * 2
        assert [each.requests for each in pair] == [1, 1]
        # As in an upgrade, it loads again before it rejoins.
        for pair[1].health, state in ((503, "down"), (200, "draining")):
            until(lambda state=state: gateway.states()["b"] == state)
        pair[1].answer = "ready"
        assert (waiting.result(), later.result()) == ("b", "b")


def test_a_refused_request_goes_to_another_replica_and_waits_there(gateway, pair):
    pair[0].answer = "drain"
    until(lambda: gateway.states()["a"] == "draining")
    stream = gateway.open(STREAM)
    pair[0].answer = "ready"
    until(lambda: gateway.states()["a"] == "ready")
    pair[0].stop()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(gateway.who)
        until(lambda: gateway.queued() == 1 or waiting.done())
        pair[1].finish.set()
        assert waiting.result() == "b"
    assert stream.read() == b"first\nlast\n"


def test_a_replica_with_another_key_is_out_until_the_keys_agree(gateway, replica):
    a, b = (replica(name, api_key="new") for name in "ab")
    a.key = "old"
    gateway.apply({**instances(a, b), "a": {**a.instance, "api_key": "old"}})
    a.delay = 0.05  # so that the verdict from before the reload is seen first
    (warning,) = gateway.apply(instances(a, b))["warnings"]
    assert "a on here, which does not have the inventory's API key yet" in warning
    assert ({gateway.who() for _ in range(4)}, a.requests) == ({"b"}, 0)
    a.key = "new"
    until(lambda: gateway.states()["a"] == "ready")


def test_a_reload_keeps_streams_and_what_was_known(gateway, pair, replica):
    a, b = pair
    a.answer = "drain"
    until(lambda: gateway.states()["a"] == "draining")
    stream = gateway.open(STREAM)
    b.health = 503
    until(lambda: gateway.states()["b"] == "down")
    a.answer = ""  # so that only the saved state can tell the new process
    gateway.apply(instances(a, b, replica("c", alias="new")), queue_timeout=1)
    until(lambda: gateway.ask({"model": "new"})[0] == 200)
    assert gateway.error({"model": "m"}) == (503, "no_replica")
    b.finish.set()
    assert stream.read() == b"first\nlast\n"
    a.answer, b.health = "ready", 200
    until(lambda: set(gateway.states().values()) == {"ready"})
    until(lambda: {gateway.who(), gateway.who()} == {"a", "b"})


def test_a_server_that_tracks_another_is_not_saved_as_down(gateway, replica):
    both = replica("a", api_key="a-key-of-its-own"), replica("b")
    gateway.apply(instances(*both))
    both[0].health = 503
    until(lambda: gateway.states() == {"a": "down", "b": "ready"})
    gateway.apply(instances(*both), queue_timeout=1)
    rows = csv.DictReader(gateway.layout.state.read_text().splitlines()[1:], delimiter=" ", fieldnames=range(6))
    saved = {(row[1].partition(":")[0] == "relay", row[3].partition(".")[0]): row[5] for row in rows}
    assert (saved[True, "a"], saved[False, "via-a"]) == ("0", "2")
    # It is down all the same, since its relay is.
    assert "DOWN" in next(line for line in control.ask(gateway.layout, "show stat").splitlines() if ",via-a." in line)
    both[0].health = 200
    until(lambda: {gateway.who(), gateway.who()} == {"a", "b"})


def test_names_like_the_gateways_own_are_seen(gateway, replica):
    named = [replica("direct-a", api_key="a-key-of-its-own"), replica("nudge-b"), replica("c", alias="direct-c")]
    gateway.apply(instances(*named))
    until(lambda: gateway.states() == dict.fromkeys(("direct-a", "nudge-b", "c"), "ready"))


def test_replicas_each_get_their_own_key_prefix_and_tls(gateway, replica, tmp_path):
    ours, theirs = certificate(tmp_path, "gateway"), certificate(tmp_path, "replica")
    entries = instances(replica("a"), replica("b", tls=theirs, prefix="/llama", api_key=REPLICA_KEY))
    with refused("llama_gateway_tls_key", "private key"):
        gateway.apply(entries, tls_certificate=ours[0], tls_key=theirs[1])
    settings = {"tls_certificate": ours[0], "tls_key": ours[1]}
    gateway.apply(entries, **settings, replica_ca=theirs[0])
    trusting, seen = ssl.create_default_context(cafile=ours[0]), {}

    def both_answered():
        reply = gateway.ask({"model": "m"}, "/v1/completions", tls=trusting)[1]
        seen[reply["replica"]] = reply["path"], reply["keys"]
        return len(seen) == 2

    until(both_answered)
    assert seen == {"a": ("/v1/completions", []), "b": ("/llama/v1/completions", [f"Bearer {REPLICA_KEY}"])}
    gateway.apply(entries, **settings, replica_ca=ours[0])
    until(lambda: gateway.states() == {"a": "ready", "b": "down"})


def test_reruns(gateway, replica, monkeypatch):
    first, moved = instances(replica("a")), {"a": replica("moved").instance}
    assert gateway.apply(first, check_mode=True)["changed"]
    assert not gateway.layout.config.exists()
    assert [gateway.apply(first)["changed"] for _ in range(2)] == [True, False]

    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as other, refused("llama_gateway_port", "another"):
        gateway.apply(moved, port=other.getsockname()[1])
    with monkeypatch.context() as patch, refused("HAProxy refuses", "nothing was changed"):
        patch.setattr("ansible_collections.gpufleet.lab.plugins.module_utils._gateway.backends._WATCH", "nonsense")
        gateway.apply(moved)
    assert not gateway.apply(first)["changed"]

    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(service, "load", killed)
        with pytest.raises(KeyboardInterrupt):
            gateway.apply(moved)
    assert gateway.who() == "a"
    assert gateway.apply(moved)["changed"]
    until(lambda: gateway.who() == "moved")

    # To relays and back.
    gateway.apply({**moved, "keyed": {**first["a"], "api_key": "other"}})
    gateway.apply(moved)
    until(lambda: gateway.states() == {"a": "ready"})
    assert gateway.who() == "moved"

    gateway.apply(moved, api_keys="rotated")
    until(lambda: gateway.ask({"model": "m"})[0] == 401)
