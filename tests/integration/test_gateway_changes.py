"""The gateway while its replicas change, with the distribution's HAProxy."""

import contextlib
import itertools
import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._model.port_report import PAUSED, ServedModel
from tests.integration.gateway_rig import KEY, instances, until
from tests.support import refused

STREAM = {"model": "m", "stream": True}


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as made:
        yield made


def leave(gateway, one):
    one.answer = "drain"
    until(lambda: gateway.states()[one.name] == "draining")


def test_a_port_that_serves_another_model_gets_no_request(gateway, replica, pool):
    one = replica("a")
    gateway.apply(instances(one))
    leave(gateway, one)
    one.models, one.process, one.answer = [ServedModel(["coder"])], "second", "ready"
    waiting = pool.submit(gateway.error, {"model": "m"})
    until(lambda: gateway.states()["a"] == "down")
    (warning,) = gateway.apply(instances(one))["warnings"]
    assert ("serves another model" in warning, gateway.held()) == (True, 1)
    gateway.apply({"coder": {**one.instance, "alias": "coder"}})
    assert (waiting.result(), one.requests, gateway.who("coder")) == ((404, "model_not_found"), 0, "a")


@pytest.mark.parametrize("change", ["its port", "its alias"])
def test_a_replica_that_still_has_the_entrys_name_may_be_another_model(gateway, replica, change):
    one = replica("m")
    gateway.apply(instances(one), queue_timeout=1)
    if change == "its port":
        one.instance = {**one.instance, "port": 8080}
    else:
        one.models = [ServedModel(["coder"], entry="m")]
    until(lambda: gateway.states() == {"m": "down"})
    assert (gateway.error({"model": "m"}), one.requests) == ((503, "no_replica"), 0)


def test_a_name_that_has_left_an_instance_waits_alone(gateway, replica):
    one = replica("a", alias="x, y")
    gateway.apply(instances(one), queue_timeout=1)
    one.models = [ServedModel(["x"])]
    until(lambda: gateway.ask({"model": "y"})[0] == 503)
    assert gateway.who("x") == "a"


@pytest.mark.parametrize("change", ["restart", "port", "key"])
def test_requests_wait_for_the_only_replica(gateway, replica, pool, change):
    one = replica("a", parallel=1, api_key="old", prefix="/llama")
    gateway.apply(instances(one))
    stream = gateway.open(STREAM)
    queued = pool.submit(gateway.ask, {"model": "m"})
    until(lambda: gateway.queued() == 1)
    leave(gateway, one)
    arriving = pool.submit(gateway.ask, {"model": "m"})
    until(lambda: gateway.held() == 2)
    one.finish.set()
    assert stream.read() == b"first\nlast\n"
    if change == "port":
        one.stop()
        one = replica("a", api_key="old", prefix="/llama")
    # So quickly that no health check has failed.
    one.key, one.process, one.answer = "new" if change == "key" else "old", "second", "ready"
    time.sleep(2 * (change == "key"))
    gateway.apply({"a": {**one.instance, "api_key": one.key}})
    for status, reply in (queued.result(), arriving.result()):
        assert (status, reply["path"], reply["keys"]) == (200, "/llama/v1/chat/completions", [f"Bearer {one.key}"])


def test_requests_wait_within_the_queues_limits(gateway, replica, pool):
    one = replica("a")
    gateway.apply(instances(one), max_queue=2, queue_timeout=6)
    leave(gateway, one)
    left, stays = gateway.send({"model": "m"}), pool.submit(gateway.error, {"model": "m"})
    until(lambda: gateway.held() == 2)
    assert gateway.error({"model": "m"}) == (429, "queue_full")
    left.close()
    until(lambda: gateway.error({"model": "m"}) == (503, "no_replica"))
    assert (stays.result(), one.requests) == ((503, "no_replica"), 0)


def test_a_replica_that_has_long_been_down_keeps_nobody_waiting(gateway, replica):
    (one := replica("a")).stop()
    gateway.apply(instances(one))
    start = time.monotonic()
    assert (gateway.error({"model": "m"}), time.monotonic() - start < 5) == ((503, "no_replica"), True)


@pytest.mark.parametrize("key", [None, "own"], ids=["direct", "relayed"])
def test_a_request_waits_out_a_crash(gateway, replica, pool, key):
    one, other = replica("a", parallel=1, **({"api_key": key} if key else {})), replica("b")
    gateway.apply(instances(one, other))
    leave(gateway, other)
    one.stop()
    waiting = pool.submit(gateway.who)
    until(gateway.held)
    replica("a", ports=(one.instance["port"], one.instance["status_port"]), **({"api_key": key} if key else {}))
    assert waiting.result() == "a"


def test_a_reload_does_not_end_the_wait_for_a_crashed_replica(gateway, replica, pool):
    one = replica("a")
    gateway.apply(instances(one))
    one.stop()
    waiting = pool.submit(gateway.who)
    until(gateway.held)
    gateway.apply(instances(one), max_queue=9)
    time.sleep(2)
    replica("a", ports=(one.instance["port"], one.instance["status_port"]))
    assert waiting.result() == "a"


def test_a_paused_model_says_until_when_also_to_its_queue(gateway, replica, pool):
    one = replica("a", parallel=1)
    gateway.apply(instances(one))
    stream, queued = gateway.open(STREAM), pool.submit(gateway.ask, {"model": "m"})
    until(lambda: gateway.queued() == 1)
    one.paused_until, one.answer = (end := int(time.time()) + 3600), PAUSED
    error = queued.result()[1]["error"]
    assert (error["code"], gateway.states()) == ("model_paused", {"a": "paused"})
    assert error["message"] == time.strftime("This model is paused until %Y-%m-%d %H:%M:%S %Z.", time.localtime(end))
    with gateway.open({"model": "m"}) as reply:
        assert (reply.status, 3500 < int(reply.headers["Retry-After"]) <= 3600) == (503, True)
    one.paused_until = math.inf
    until(lambda: "until it is resumed" in gateway.ask({"model": "m"})[1]["error"]["message"])

    one.finish.set()
    stream.read()
    one.health, one.paused_until, one.answer = 503, None, "ready"
    until(lambda: gateway.states()["a"] == "down")
    resumed = pool.submit(gateway.who)
    until(gateway.held)
    one.health = 200
    assert resumed.result() == "a"


def test_another_models_pause_on_its_port_is_not_a_models_own(gateway, replica, pool):
    one = replica("a")
    gateway.apply(instances(one))
    leave(gateway, one)
    one.models, one.paused_until, one.answer = [ServedModel(["other"])], math.inf, PAUSED
    until(lambda: gateway.states()["a"] == "down")
    waiting = pool.submit(gateway.who)
    until(gateway.held)
    gateway.apply(instances(replica("moved")))
    assert waiting.result() == "moved"


def test_a_launcher_of_an_earlier_release_is_taken_at_its_first_line(gateway, replica):
    (one := replica("a")).models = []
    gateway.apply(instances(one))
    assert gateway.who() == "a"
    one.answer = PAUSED
    until(lambda: gateway.states()["a"] == "paused")
    assert gateway.error({"model": "m"}) == (503, "model_paused")


def test_the_slots_and_the_speeds_are_the_hosts(gateway, replica):
    slow, fast, as_fast = replicas = [replica(name) for name in ("slow", "fast", "as-fast")]
    for one, speed in zip(replicas, (30, 90, 85)):
        one.models = [replace(one.models[0], slots=6 if one is fast else 1, speed=speed)]
    gateway.apply(instances(*replicas))
    assert {gateway.who() for _ in range(6)} == {"fast", "as-fast"}
    until(gateway.idle)
    before = [one.requests for one in replicas]
    streams = [gateway.open(STREAM) for _ in range(7)]
    assert [one.requests - earlier for one, earlier in zip(replicas, before)] == [0, 6, 1]

    turns = [{"role": role, "content": "text"} for role in ("user", "assistant", "user")]
    assert gateway.ask({"model": "m", "messages": turns[:1]})[1]["replica"] == "slow"
    fast.finish.set(), as_fast.finish.set()
    assert {stream.read() for stream in streams} == {b"first\nlast\n"}
    assert gateway.ask({"model": "m", "messages": turns})[1]["replica"] == slow.name


@pytest.fixture
def shelf(gateway, replica):
    one = replica("s")
    one.models = [ServedModel(["chat"], context=2048), ServedModel(["org/é"], "unloaded", entry="own")]
    one.instance = {**one.instance, "alias": None, "models": {"chat": {}, "own": {"alias": "org/é"}}}
    gateway.apply(instances(one), default_model="org/é")
    return one


def test_a_shelf_gets_the_name_that_it_knows(gateway, shelf):
    bodies = {
        '{"model":"chat:latest","a":1}': {"model": "chat", "a": 1},
        '{"a": {"model": 1}, "model" : "claude" }': {"a": {"model": 1}, "model": "org/é"},
        '{"model": "chat", "model": null}': {"model": "org/é"},
        '{"model": "own"}': {"model": "own"},
        ' {"a": 1}': {"model": "org/é", "a": 1},
        "{}": {"model": "org/é"},
    }
    for (body, wanted), framing in itertools.product(bodies.items(), (bytes, lambda data: iter([data[:1], data[1:]]))):
        assert json.loads(gateway.ask(framing(body.encode()))[1]["start"]) == wanted, body
    large = b'{"image":"'.ljust((8 << 20) - 2, b"A") + b'"}'
    assert gateway.ask(large)[1]["size"] == len(large) + len('"model":"org/\\u00e9",')

    headers = {"X-Api-Key": KEY, "Content-Type": "multipart/form-data; boundary=b"}
    part = '--b\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'.format
    for given in ("", part("model", "whisper-1")):
        reply = gateway.ask(f"{given}{part('file', 'x')}--b--\r\n".encode(), "/v1/audio/transcriptions", headers)[1]
        assert reply["start"] == f"{part('model', 'org/é')}{part('file', 'x')}--b--\r\n"


def test_a_request_whose_name_is_rewritten_keeps_to_the_queues_limit(gateway, shelf):
    shelf.models[0] = replace(shelf.models[0], slots=1)
    gateway.apply(instances(shelf), max_queue=1)
    with gateway.open({"model": "chat", "stream": True}), contextlib.closing(gateway.send({"model": "chat:latest"})):
        until(lambda: gateway.queued() == 1)
        assert gateway.error({"model": "chat:latest"}) == (429, "queue_full")


def test_a_shelfs_models_have_their_contexts_and_properties(gateway, shelf):
    assert {name: one["context_length"] for name, one in gateway.models().items()} == {"chat": 2048, "org/é": None}
    asked = {query: gateway.ask(path=f"/props{query}")[1]["path"] for query in ("?model=chat:latest&reload=1", "")}
    assert list(asked.values()) == ["/props?autoload=false&model=chat", "/props?model=org%2F%C3%A9"]


def test_one_model_of_a_shelf_leaves_alone(gateway, shelf, pool):
    shelf.models[0] = replace(shelf.models[0], state="leaving")
    time.sleep(1)
    waiting = pool.submit(gateway.who, "chat")
    until(gateway.held)
    assert (gateway.who("own"), shelf.requests) == ("s", 1)
    shelf.models[0] = replace(shelf.models[0], state="unloaded")
    assert waiting.result() == "s"


def test_a_frozen_model_is_not_preferred(gateway, replica):
    shelves = [replica(name) for name in "ab"]
    for one, state in zip(shelves, ("loaded", "unloaded")):
        one.models, one.instance = [ServedModel(["m"], state)], {**one.instance, "alias": None, "models": {"m": {}}}
    gateway.apply(instances(*shelves))
    assert {gateway.who() for _ in range(4)} == {"a"}
    shelves[0].models = [ServedModel(["m"], "frozen")]
    until(lambda: gateway.who() == "b")
    assert {gateway.who() for _ in range(4)} == {"b"}


def test_a_model_answers_to_its_entrys_name_and_to_ollamas_tag(gateway, replica):
    gateway.apply(instances(replica("a", alias="big"), replica("b", alias="big"), replica("c", alias="embed:latest")))
    assert [gateway.who(name) for name in ("a", "a", "b:latest", "embed", "c")] == list("aabcc")
    assert (gateway.who("big:latest") in "ab", sorted(gateway.models())) == (True, ["big", "embed:latest"])
    assert gateway.error({"model": "big:7b"}) == (404, "model_not_found")


def test_properties_need_no_slot(gateway, replica):
    gateway.apply(instances(replica("a", parallel=1, prefix="/llama", api_key="own")))
    with gateway.open(STREAM):
        assert gateway.ask(path="/props")[1]["path"] == "/llama/props?model=m"
    assert gateway.error(path="/props?model=nope") == (404, "model_not_found")


def test_a_host_that_is_left_out_is_asked_what_it_serves(gateway, replica):
    one, gone = replica("a", api_key="old"), replica("gone", alias="gone")
    gateway.apply(instances(one, gone))
    changed = {"a": {**one.instance, "alias": "new", "api_key": "new"}}
    result = gateway.apply(changed, outcome="untouched")
    assert "keeps its earlier routes to here" in result["warnings"][0]
    assert (gateway.who("m"), gateway.who("gone")) == ("a", "gone")
    # Another run has changed it.
    gone.stop()
    one.models, one.key = [ServedModel(["new"])], "new"
    assert gateway.apply(changed, outcome="untouched")["warnings"] == []
    assert (list(gateway.models()), gateway.who("new")) == (["new"], "a")


def test_a_namesake_is_left_out_and_the_rest_is_applied(gateway, replica):
    first, second = replica("chat", alias="chat"), replica("s")
    second.models = [ServedModel(["chat"])]
    entries = {"s": {**second.instance, "alias": None, "models": {"chat": {}}}}
    known = {"s@chat": {"shape": "qwen3", "title": ""}, "chat": {"shape": "llama", "title": ""}}
    gateway.apply(entries, identities={"here": known})
    entries["chat"] = {**first.instance, "alias": None}
    for identities in ({"here": known}, {}):
        with refused("'chat' is qwen3 on here, but llama", "alias: chat"):
            gateway.apply(entries, identities=identities, api_keys=[KEY, "added"])
        assert {gateway.ask({"model": "chat"}, headers={"X-Api-Key": "added"})[1]["replica"] for _ in range(4)} == {"s"}
    gateway.apply({**entries, **instances(first)})
    until(lambda: gateway.who("chat") == "chat")
