"""An instance's state, what waits, and the doctor's findings about services."""

import getpass
import json
import os
import random
import socket
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core import paths, records
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed import drain
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout, start_time
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.services import Services
from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.diagnosis import diagnose
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.tuning_results import conditions
from ansible_collections.gpufleet.lab.plugins.module_utils._model.server import Endpoint
from ansible_collections.gpufleet.lab.plugins.module_utils._status import gateway, waiting
from ansible_collections.gpufleet.lab.plugins.module_utils._status.activity import recent_speed
from ansible_collections.gpufleet.lab.plugins.module_utils._status.asking import Question
from ansible_collections.gpufleet.lab.plugins.module_utils._status.cards import card_status
from ansible_collections.gpufleet.lab.plugins.module_utils._status.instances import _add_efficiency, read_instance
from ansible_collections.gpufleet.lab.plugins.module_utils._status.kills import with_kill
from ansible_collections.gpufleet.lab.plugins.module_utils._status.status_types import empty_host
from ansible_collections.gpufleet.lab.plugins.plugin_utils._reports.doctor import as_page, build_report
from ansible_collections.gpufleet.lab.plugins.plugin_utils._reports.status import as_tables, build_status
from tests import simulator
from tests.simulator.facts import gather
from tests.support import deployed, server

CARD = simulator.load("attic")["cards"][1]["uuid"]
HEALTHY = {
    "/health": (200, {}),
    "/props": (200, {"total_slots": 2, "build_info": "b9222", "is_sleeping": False}),
    "/slots": (200, [{"is_processing": True}, {"is_processing": False}]),
}
# From the journal of the llama-server that inventories/local builds, with a longer prompt written in.
LOG = """\
4.07.373.940 I slot print_timing: id  1 | task 18 | prompt eval time =    2767.42 ms /     9 tokens (  307.49 ms per token,     3.25 tokens per second)
4.07.373.946 I slot print_timing: id  1 | task 18 |        eval time =   12817.08 ms /    13 tokens ( 1068.09 ms per token,     0.94 tokens per second)
4.07.373.947 I slot print_timing: id  1 | task 18 |       total time =   15584.50 ms /    14 tokens
"""  # noqa: E501


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        code, body = self.server.replies[self.path]
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def layout(tmp_path):
    layout = Layout(tmp_path / "etc", tmp_path / "run", getpass.getuser())
    layout.config_dir.mkdir()
    (layout.run_dir / "a").mkdir(parents=True)
    layout.write("a", deployed(api_key="k3y", cards=[CARD]))
    return layout


def note_process(layout, port, stamp=None):
    process = {"pid": os.getpid(), "started": start_time(os.getpid()), "stamp": stamp or layout.read("a").stamp}
    records.PROCESS.write(layout.run_dir / "a/process.json", {**process, "port": port})


@pytest.fixture
def api(layout):
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as api:
        api.asked, api.replies = [], dict(HEALTHY)
        threading.Thread(target=api.serve_forever, args=(0.01,), daemon=True).start()
        note_process(layout, api.server_port)
        yield api
        api.shutdown()


def look(layout, cooling=None, name="a", patience=3):
    seen = read_instance(Services(layout, False, "python3"), name, cooling, Question(patience=patience))
    assert set(seen["unknown"]) == {key for key, value in seen.items() if value is None} - {
        "fault",
        "reason",
        "log",
        "last_failure",
    }
    assert "k3y" not in json.dumps(seen)
    return seen


def governor(level="normal", running=True, held=()):
    return {"running": running, "cards": {CARD: {"level": level}} if running else {}, "held": list(held)}


def test_a_healthy_instance(layout, api):
    seen = look(layout)
    assert (seen["state"], seen["busy_slots"], seen["slots"], seen["build"]) == ("serving", 1, 2, "b9222")
    assert api.asked == ["/health", "/props", "/slots"]


def test_a_sleeping_instance_is_not_woken(layout, api):
    api.replies["/props"] = (200, {"total_slots": 2, "is_sleeping": True})
    assert (look(layout)["state"], api.asked) == ("idle", ["/health", "/props"])


@pytest.mark.parametrize(("path", "code", "why"), [("/slots", 501, "/slots is off"), ("/props", 401, "stored key")])
def test_slots_that_cannot_be_read_are_unknown(layout, api, path, code, why):
    api.replies[path] = (code, {})
    seen = look(layout)
    assert (seen["state"], seen["busy_slots"]) == ("serving", None)
    assert why in seen["unknown"]["busy_slots"]


def test_a_key_file_of_two_lines_is_not_quoted(layout, api):
    layout.key_file("a").write_text("k3y\nk3y-too\n")
    assert look(layout)["busy_slots"] is None


def test_loading_and_draining(layout, api):
    assert look(layout, governor("drain"))["state"] == "draining"
    drain.mark(layout, ["a"], 60)
    assert look(layout)["state"] == "draining"
    drain.mark(layout, ["a"], -1)
    assert look(layout, governor())["state"] == "serving"
    api.replies["/health"] = (503, {})
    assert look(layout)["state"] == "loading"


def test_a_frozen_instance_costs_one_timeout_and_one_that_starts_is_loading(layout):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        note_process(layout, silent.getsockname()[1])
        assert look(layout)["state"] == "loading"
        silent.listen()
        start, seen = time.monotonic(), look(layout, patience=0.2)
    assert (seen["state"], seen["fault"]) == ("down", "frozen")
    assert time.monotonic() - start < 2


@pytest.mark.parametrize(
    ("cooling", "state", "fault", "codes"),
    [
        (None, "down", "stopped", ["server_down"]),
        (governor("stop"), "hot", None, []),
        (governor(held=["a"]), "hot", None, []),
        (governor(running=False, held=["a"]), "down", "unguarded", []),
        (governor(running=False), "down", "stopped", ["server_down"]),
    ],
)
def test_a_stopped_instance_is_an_error_unless_the_governor_explains_it(layout, facts_of, cooling, state, fault, codes):
    seen = look(layout, cooling)
    assert (seen["state"], seen["fault"]) == (state, fault)
    assert added(facts_of("attic"), host(a=seen)) == codes


def test_why_an_instance_died_is_read_from_its_log_or_the_kernels(layout, facts_of, monkeypatch, tmp_path):
    monkeypatch.setattr(paths, "SERVER_LOGS", tmp_path)
    kill = {"program": "llama-server", "pid": 7, "unit": "gpufleet-llama@a.service", "by_limit": True}
    assert with_kill(look(layout), "a", layout, [kill])["last_failure"] is None  # it was stopped since
    (tmp_path / "a.log").write_text("Main process exited, code=killed, status=9/KILL\n")
    killed = with_kill(look(layout), "a", layout, [kill])
    assert "by hand" in with_kill(look(layout), "b", layout, [kill])["last_failure"]["fix"]
    (tmp_path / "a.log").write_text("ggml-cuda.cu:97: CUDA error\nCUDA error: out of memory\n")
    for seen, phrase in ((killed, "raise that limit"), (look(layout), "Lower context or options.ubatch-size")):
        (finding,) = (one for one in diagnose(facts_of("attic"), services=host(a=seen)) if one["code"] == "server_down")
        assert phrase in finding["fix"]
        assert phrase in as_tables({"hosts": {"attic": host(a=seen)}})


def host(gateway=None, **instances):
    return {**empty_host("reachable", None), "instances": instances, "gateway": gateway}


def added(facts, services):
    before = diagnose(facts)
    return [finding["code"] for finding in diagnose(facts, services=services) if finding not in before]


def test_a_failed_driver_explains_a_stopped_instance_and_a_removed_card_is_named(layout, facts_of):
    services = host(a=look(layout))
    assert added(facts_of(simulator.load("attic", "no_driver")), services) == []
    (finding,) = (one for one in diagnose(facts_of("desk"), services=services) if one["code"] == "server_down")
    assert f"no working card {CARD}" in finding["cause"]


def test_what_is_missing_damaged_or_closed(layout, facts_of, monkeypatch):
    facts, gateway_layout = facts_of("attic"), replace(gateway.STANDARD, config=layout.config_dir / "gateway")
    assert gateway.read_gateway(gateway_layout, Question()) is None
    missing = host(gateway.read_gateway(gateway_layout, Question(gateway=True)), b=look(layout, name="b"))
    assert added(facts, missing) == ["service_missing"] * 2

    layout.config_file("a").write_text("{")
    gateway_layout.config.mkdir()
    damaged = host(gateway.read_gateway(gateway_layout, Question()), a=look(layout))
    assert added(facts, damaged) == ["server_down", "gateway_down"]

    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    closed = host(gateway.read_gateway(gateway_layout, Question()), a=look(layout))
    assert (closed["instances"]["a"]["state"], closed["gateway"]["state"]) == (None, None)
    assert added(facts, closed) == ["services_unseen"] * 2
    assert "here: a: only root can read it." in as_tables(build_status({"here": closed}, "now"))


@pytest.mark.parametrize(
    ("there", "codes"),
    [("serving", ["replica_down"]), (None, ["replica_down"]), ("down", []), ("hot", []), ("unreachable", [])],
)
def test_a_replica_is_an_error_unless_its_host_explains_it(layout, api, facts_of, there, codes):
    replica = {"host": "far", "instance": "a", "models": ["<m>"], "address": "far", "port": 8080, "reason": "Timeout"}
    ours = {"state": "serving", "fault": None, "reason": None, "endpoint": "http://near/v1", "log": "less log"}
    reading = {"ansible_facts": {"gpu": facts_of("attic")}}
    visits = {"near": {"reading": reading, "services": host({**ours, "replicas": [{**replica, "state": "down"}]})}}
    if there == "unreachable":
        visits["far"] = {"reading": {"unreachable": True}}
    elif there:
        visits["far"] = {"reading": reading, "services": host(a={**look(layout), "state": there})}
    report = build_report(visits, "now")
    assert [one["code"] for one in report["hosts"]["near"]["findings"] if one["severity"] == "error"] == codes
    assert all(text in as_page(report) for text in ("a on far", "&lt;m&gt;", "http://near/v1"))


@pytest.mark.parametrize(
    ("listens", "reached", "shown"),
    [
        ("0.0.0.0", "desk", "desk"),
        ("0.0.0.0", None, "127.0.0.1"),
        ("0.0.0.0", "fd00::1", "127.0.0.1"),
        ("::", "fd00::1", "[fd00::1]"),
        ("127.0.0.1", "desk", "127.0.0.1"),
    ],
)
def test_the_endpoint_is_for_the_controller(listens, reached, shown):
    assert Question(address=reached).url(Endpoint(listens, 8080, 0, True, "/x")) == f"https://{shown}:8080/x/v1"


def test_the_speed_is_that_of_this_process_alone():
    assert recent_speed(LOG) == 0.94
    assert recent_speed(f"{LOG}srv  llama_server: listening on http://127.0.0.1:8080") is None
    assert (
        recent_speed("eval time =       0.00 ms /     1 tokens (    0.00 ms per token, 1000000.00 tokens per second)")
        is None
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_speed_lies_among_those_of_the_last_five_replies(seed):
    chance = random.Random(seed)
    rates = [round(chance.uniform(0.5, 900), 2) for _ in range(chance.randint(1, 9))]
    log = "".join(LOG.replace("0.94", f"{rate:.2f}").replace("12817", str(chance.randint(1, 99999))) for rate in rates)
    assert min(rates[-5:]) <= recent_speed(log) <= max(rates[-5:])


def test_a_card_without_a_driver_has_no_figures(facts_of):
    cards = [card_status(card, None) for card in facts_of(simulator.load("attic", "no_driver"))["cards"]]
    assert all({key for key, value in card.items() if value is None} == set(card["unknown"]) for card in cards)
    assert "?/? GiB  ?/? W  ? kWh   ?/? °C  no_driver" in as_tables(
        build_status({"attic": {**host(), "cards": cards}}, "now")
    )


def test_a_restart_a_stale_tuning_and_kept_routes_wait(layout, tmp_path):
    def kinds():
        return [due["kind"] for due in waiting.of_instances(layout, [], tmp_path)]

    model = tmp_path / "m.gguf"
    model.write_text("old")
    layout.write("a", deployed("/bin/true", path=str(model), context=512))
    measured = conditions(server(path=str(model), context=512), Path("/bin/true"), [])
    records.TUNING.write(tmp_path / "a.json", {"conditions": measured, "request": {}, "options": {}})
    assert kinds() == []
    model.write_text("another")
    note_process(layout, 8080, stamp="earlier")
    assert kinds() == ["restart", "tuning"]
    model.unlink()
    assert kinds() == ["restart", "files"]

    records.GATEWAY_REPLICAS.write(tmp_path / "replicas.json", {"replicas": [], "behind": ["attic"]})
    (due,) = waiting.of_gateway(replace(gateway.STANDARD, config=tmp_path), 1)
    assert "earlier routes to attic" in due["why"]


@pytest.mark.parametrize(("faults", "kinds"), [((), []), (("reboot_due",), ["reboot"])])
def test_an_updated_driver_waits_for_a_reboot(tmp_path, monkeypatch, faults, kinds):
    monkeypatch.setenv("PATH", f"{tmp_path}/usr/sbin:/usr/bin:/bin")
    gpu = gather(simulator.load("desk", *faults), tmp_path)[0]
    assert [due["kind"] for due in waiting.of_cards(tmp_path, gpu, None)] == kinds


def test_tokens_for_each_joule_count_all_of_an_instances_cards():
    status = {"cards": ["a", "b"], "remote_cards": [], "tokens_per_second": 60, "tokens_per_joule": None, "unknown": {}}
    for cards, expected in (
        ({"a": {"working_watts": 100}}, None),
        ({uuid: {"working_watts": 150} for uuid in "ab"}, 0.2),
    ):
        _add_efficiency(status, {"cards": cards})
        assert status["tokens_per_joule"] == expected
