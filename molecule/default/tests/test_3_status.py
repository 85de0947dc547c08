"""A real server, gateway and governor are stopped, and both status and the doctor have to say so."""

import json

import pytest

from tests import simulator
from tests.rig.governor import plug_in
from tests.support import ansible, eventually

CARDS = [card["uuid"] for card in simulator.load("desk")["cards"]]
SERVER = {"model": {"path": "/srv/real/model.gguf"}, "context": 512, "cards": "none", "options": {"threads": 1}}
VARIABLES = {
    "llama_server_instances": {"one": {**SERVER, "host": "0.0.0.0"}, "two": {**SERVER, "port": 8081}},
    "llama_server_api_key": "k3y-of-the-servers",
    "llama_gateway_enabled": True,
    "llama_gateway_hosts": "desk",
    "llama_gateway_port": 8800,
    "llama_gateway_api_keys": ["k3y-of-a-client"],
}


@pytest.fixture(scope="module")
def desk(hosts, real_server):
    desk, playbook = hosts["desk"], hosts["desk"].scratch / "services.yml"
    roles = [f"gpufleet.lab.{name}" for name in ("gpu_cooling", "llama_server", "llama_gateway")]
    playbook.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "roles": roles}]))
    plug_in(desk, *CARDS)
    assert desk.play(playbook, **VARIABLES, **real_server, gpu_cooling_mode="control").changed > 0
    yield desk
    desk.sh("systemctl kill --signal=CONT gpufleet-llama@two gpufleet-gateway; true")
    assert desk.play(playbook, gpu_cooling_mode="off", llama_gateway_state="absent").changed > 0


def status(desk, **variables):
    file = desk.scratch / "status.json"
    run = desk.play("playbooks/status.yml", gpufleet_status_file=str(file), **{**VARIABLES, **variables})
    assert run.changed == 0
    assert "k3y-" not in run.output + file.read_text()
    return json.loads(file.read_text())["hosts"]["desk"], " ".join(run.output.split())


def errors(desk):
    run = desk.play("playbooks/doctor.yml", gpu_doctor_report_dir=str(desk.scratch), **VARIABLES)
    report, page = ((desk.scratch / f"report.{kind}").read_text() for kind in ("json", "html"))
    assert run.changed == 0
    assert "k3y-" not in run.output + report + page
    assert "http://10.89.7.11:8080/v1" in page
    findings = json.loads(report)["hosts"]["desk"]["findings"]
    return [(finding["code"], finding["subject"]) for finding in findings if finding["severity"] == "error"]


def test_what_runs_is_shown(desk):
    assert "Paris" in desk.request(8080, VARIABLES["llama_server_api_key"])
    seen, shown = status(desk, llama_server_instances={"one": SERVER, "new": {"cards": "{{ ansible_facts.gpu.x }}"}})
    one, new = seen["instances"]["one"], seen["instances"]["new"]
    assert (one["state"], one["busy_slots"], one["slots"], *one["unknown"]) == ("serving", 0, 4, "tokens_per_joule")
    assert all(card["joules"] > 0 for card in seen["cards"])
    assert one["tokens_per_second"] > 0
    assert one["endpoint"] == "http://10.89.7.11:8080/v1"
    words = ("ansible", "-i", desk.inventory, "desk", "-m", "gpufleet.lab.llama_server_info")
    output = ansible(*words, ANSIBLE_CALLBACK_RESULT_FORMAT="json").output
    told = json.loads(output[output.index("=> {") + 3 :])["instances"]
    assert (sorted(told), told["one"]["models"], told["one"]["state"]) == (["one", "two"], one["models"], "serving")
    assert (new["state"], new["fault"]) == ("down", "missing")
    assert (seen["governor"]["state"], seen["gateway"]["state"]) == ("running", "serving")
    assert [card["uuid"] for card in seen["cards"]] == CARDS
    assert "desk one on desk ready one desk two on desk ready two" in shown


def test_what_is_stopped_shows_in_status_and_is_an_error_in_the_doctor(desk):
    desk.sh("systemctl stop gpufleet-cooling gpufleet-llama@one gpufleet-llama@two gpufleet-gateway")
    seen, shown = status(desk)
    assert {one["state"] for one in (*seen["instances"].values(), seen["governor"], seen["gateway"])} == {"down"}
    assert "desk: one: its process is not running." in shown
    assert errors(desk) == [
        ("governor_down", "cooling"),
        ("server_down", "instance one"),
        ("server_down", "instance two"),
        ("gateway_down", "gateway"),
    ]


@pytest.mark.slow
def test_what_is_frozen_is_told_from_what_is_stopped(desk):
    desk.sh("systemctl start gpufleet-cooling gpufleet-llama@one gpufleet-llama@two gpufleet-gateway")
    desk.await_server(8080)
    desk.await_server(8081)
    desk.sh("systemctl kill --signal=STOP gpufleet-llama@two")
    eventually(lambda: [one["state"] for one in status(desk)[0]["gateway"]["replicas"]] == ["ready", "down"])
    assert errors(desk) == [("server_frozen", "instance two")]

    desk.sh("systemctl kill --signal=STOP gpufleet-gateway")
    seen, _ = status(desk)
    assert [one["fault"] for one in (*seen["instances"].values(), seen["gateway"])] == [None, "frozen", "frozen"]
