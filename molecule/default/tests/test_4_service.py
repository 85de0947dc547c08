"""Three real llama-servers behind the real gateway, under streaming load. Only the cards and their heat are played."""

import json
import time

import openai
import pytest
import yaml

from tests import simulator
from tests.rig import governor
from tests.rig.cache import REPOSITORY
from tests.rig.host import SITE
from tests.rig.load import Load
from tests.support import ansible, eventually

REPLICAS = ("desk", "attic", "rack")
OTHER, HOT = (card["uuid"] for card in simulator.load("desk")["cards"])
CLIENT_KEY, REPLICA_KEY, SLOTS = "k3y-of-$USER-%i", "k3y-'of\"-replicas", 1
MODEL = 'small $HOME %i "x"'
LOCAL = yaml.safe_load((REPOSITORY / "inventories/local/group_vars/all.yml").read_text())
URL = "http://10.89.7.10:8800/v1"
INSTANCE = {
    "model": {"path": "/srv/real/model.gguf"},
    "environment": {"GGML_BACKEND_PATH": "/srv/real/simulated-cuda.so"},
    "alias": MODEL,
    "host": "0.0.0.0",
    "context": 1024,
    "parallel": SLOTS,
    "cards": "none",
    "options": {"threads": 1},
}
VARIABLES = {
    "cpu": {
        "llama_gateway_enabled": True,
        "llama_gateway_host": "0.0.0.0",
        "llama_gateway_port": 8800,
        "llama_gateway_api_keys": [CLIENT_KEY],
    },
    **{
        name: {
            "llama_server_instances": {"small": {**INSTANCE, "cards": HOT if name == "desk" else "none"}},
            "llama_server_api_key": REPLICA_KEY,
            "llama_server_binary": "/srv/{{ release | default('real') }}/bin/llama-server",
        }
        for name in REPLICAS
    },
}
VARIABLES["desk"].update(gpu_cooling_mode="control", gpu_cooling_cards={"all": {"rest_seconds": 2}})
# Passes every check, and then does not serve.
BROKEN = '#!/bin/sh\ncase "$*" in *--version | --help) exec /srv/real/bin/llama-server "$@" ;; esac\nexit 1\n'


@pytest.fixture(scope="module")
def play(hosts, real_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    (folder / "service.json").write_text(json.dumps({"all": {"hosts": VARIABLES}}))
    (folder / "servers.yml").write_text("- {hosts: all, gather_facts: false, roles: [gpufleet.lab.llama_server]}")
    inventories = ("-i", hosts["cpu"].inventory, "-i", folder / "service.json")

    def play(*words, playbook=folder / "servers.yml", on=REPLICAS):
        return ansible("ansible-playbook", *inventories, "--limit", ",".join(on), *words, playbook)

    governor.plug_in(hosts["desk"], HOT, OTHER)
    for name in REPLICAS:
        hosts[name].sh("mkdir -p /srv/next /srv/broken/bin; cp -a /srv/real/bin /srv/next")
        hosts[name].sh("cd /srv/broken/bin; printf %%s %s > llama-server; chmod +x llama-server", BROKEN)
    yield play
    assert play("-e", '{"llama_server_instances": {}}').code == 0
    assert hosts["desk"].role("gpu_cooling", gpu_cooling_mode="off").code == 0


@pytest.fixture
def load(hosts):
    """One client for each slot, so that even the slowest replica is at work."""
    with Load(URL, CLIENT_KEY, MODEL).running(len(REPLICAS) * SLOTS) as load:
        eventually(lambda: all(connections(hosts[name]) for name in REPLICAS))
        yield load


def connections(host):
    """Those that carry a reply. A health check is over at once."""
    return host.sh("ss -Htni state established sport = :8080 | grep -cE 'data_segs_out:[0-9]{2}'; true") != "0"


def pids(hosts):
    return {name: hosts[name].pids() for name in REPLICAS}


def test_one_address_serves_every_model_and_shows_no_key(hosts, play):
    run = play("-vvv", "--diff", playbook=SITE, on=("cpu", *REPLICAS))
    assert run.changed > 0
    visible = "ps axww; journalctl; find /etc /run/gpufleet* -type f -perm -o=r | xargs grep -sh 'k3[y]-'; true"
    assert "k3y-" not in run.output + "".join(hosts[name].sh(visible) for name in VARIABLES)
    client = openai.OpenAI(base_url=URL, api_key=CLIENT_KEY)
    assert sorted(model.id for model in client.models.list()) == [MODEL, "smollm2"]
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key=REPLICA_KEY).models.list()
    assert "Invalid API Key" in hosts["attic"].request()
    assert play(playbook=SITE, on=["cpu"]).changed == 0


def state_on_desk(play, tmp_path):
    file = tmp_path / "status.json"
    assert play("-e", f"gpufleet_status_file={file}", playbook="playbooks/status.yml", on=["cpu", "desk"]).code == 0
    seen = json.loads(file.read_text())["hosts"]
    (replica,) = (one for one in seen["cpu"]["gateway"]["replicas"] if one["host"] == "desk")
    return seen["desk"]["instances"]["small"]["state"], replica["state"]


def test_pausing_a_card_loses_nothing_and_outlasts_a_run(hosts, play, load, tmp_path):
    desk, others = hosts["desk"], hosts["attic"].pids()
    assert play("-e", f"gpufleet_pause={HOT}", playbook="playbooks/pause.yml").changed == 1
    assert (desk.pids(), hosts["attic"].pids()) == ([], others)
    load.await_a_new_answer()
    run = play(playbook=SITE, on=["cpu", "desk"])
    assert (run.changed, desk.pids(), "cannot use" in run.output) == (0, [], False)
    assert state_on_desk(play, tmp_path) == ("paused", "paused")
    assert play(playbook="playbooks/resume.yml").changed == 1
    eventually(lambda: connections(desk))
    assert load.faults == []


@pytest.mark.slow
def test_a_pause_outlasts_a_reboot_and_ends_on_time(hosts, play, tmp_path):
    desk = hosts["desk"]
    assert play(
        "-e", "gpufleet_pause=small gpufleet_pause_for=60s", playbook="playbooks/pause.yml", on=["desk"]
    ).changed
    end = json.loads(desk.sh("cat /etc/gpufleet/llama-server/.state/pauses.json"))["instances"]["small"]
    desk.restart()
    governor.plug_in(desk, HOT, OTHER)
    eventually(lambda: desk.file("/run/gpufleet-llama/small/waiting.json").exists)
    assert (time.time() < end, desk.pids()) == (True, [])
    eventually(desk.pids, 90)
    assert 0 < time.time() - end < 15
    eventually(lambda: state_on_desk(play, tmp_path) == ("serving", "ready"))


def test_a_rolling_upgrade_loses_nothing(hosts, play, load):
    assert play("-e", "release=next").changed == len(REPLICAS)
    assert {hosts[name].sh("readlink /proc/%s/exe", *found) for name, found in pids(hosts).items()} == {
        "/srv/next/bin/llama-server"
    }
    load.await_a_new_answer()
    assert load.faults == []


@pytest.mark.slow
def test_a_broken_upgrade_rolls_back_and_goes_no_further(hosts, play, load):
    before = pids(hosts)
    told = " ".join(play("-e", "release=broken").output.split())
    assert told.count("fatal: [") == 3
    assert "answers again with its previous settings and build" in told
    assert "The rollout stopped at desk" in told
    assert [name for name, found in pids(hosts).items() if found != before[name]] == ["desk"]
    assert hosts["desk"].sh("readlink /proc/%s/exe", *hosts["desk"].pids()) == "/srv/next/bin/llama-server"
    load.await_a_new_answer()
    assert load.faults == []


@pytest.mark.slow
def test_a_rollback_loses_nothing_either(hosts, play, load):
    assert play(playbook="playbooks/rollback.yml").changed == len(REPLICAS)
    assert hosts["rack"].sh("readlink /proc/%s/exe", *hosts["rack"].pids()) == "/srv/real/bin/llama-server"
    load.await_a_new_answer()
    assert load.faults == []
    assert play("-e", "release=next").changed == len(REPLICAS)


@pytest.mark.slow
def test_hosts_take_turns_under_the_strategy_free_too(hosts, play, load, tmp_path):
    (free := tmp_path / "free.yml").write_text(
        "- {hosts: all, gather_facts: false, strategy: free, roles: [gpufleet.lab.llama_server]}"
    )
    assert play(playbook=free).changed == len(REPLICAS)
    load.await_a_new_answer()
    assert load.faults == []


@pytest.mark.slow
def test_a_host_that_is_down_and_fails_spares_the_last_replica(hosts, play):
    hosts["rack"].sh("systemctl stop gpufleet-llama@small")
    before = hosts["attic"].pids()
    told = " ".join(play("-e", "release=broken", on=("attic", "rack")).output.split())
    hosts["rack"].sh("systemctl start gpufleet-llama@small")
    assert "The rollout stopped at rack" in told
    assert hosts["attic"].pids() == before


@pytest.mark.slow
def test_the_gateway_follows_what_is_served_when_its_own_host_fails(hosts, play, tmp_path):
    def site(**changes):
        instances = {"smollm2": {**LOCAL["llama_server_instances"]["smollm2"], "port": 8080, **changes}}
        own = {"llama_gateway_api_keys": ["next-key"], "llama_server_instances": instances}
        (tmp_path / "changes.json").write_text(json.dumps(own))
        return play("-e", f"@{tmp_path}/changes.json", "-e", "llama_gateway_hosts=cpu", playbook=SITE, on=["cpu"])

    def models(key):
        return [model.id for model in openai.OpenAI(base_url=URL, api_key=key).models.list()]

    try:
        failed = site(alias="renamed", options={"no-such-flag": 1})
        assert (failed.code, "keeps its earlier routes to cpu" in " ".join(failed.output.split())) == (2, True)
        assert models("next-key") == ["smollm2"]
        with pytest.raises(openai.AuthenticationError):
            models(CLIENT_KEY)
        assert site(alias="renamed").code == 0
        assert models("next-key") == ["renamed"]
    finally:
        assert play(playbook=SITE, on=["cpu"]).code == 0


@pytest.mark.slow
def test_an_overheating_card_loses_nothing(hosts, play, load):
    desk = hosts["desk"]
    governor.heat_steadily(desk, HOT, 85)
    governor.heat(desk, HOT, 86, "drain")
    load.await_a_new_answer()
    eventually(lambda: desk.sh("ss -Htn state established sport = :8080") == "")
    governor.heat(desk, HOT, 91, "stop")
    eventually(lambda: desk.pids() == [])
    governor.set_values(desk, HOT, celsius=50)
    eventually(lambda: connections(desk), 120)
    assert load.faults == []


@pytest.mark.slow
def test_a_killed_host_costs_only_its_own_requests(hosts, play, load):
    attic = hosts["attic"]
    attic.sh("ip link set eth0 down; systemctl kill --signal=KILL gpufleet-llama@small")
    killed = time.monotonic()
    try:
        eventually(lambda: load.faults, 120)
        load.await_a_new_answer()
    finally:
        attic.sh("ip link set eth0 up; ip route replace default via 10.89.7.1")
    assert len(load.faults) <= SLOTS
    assert all(request.started < killed for request in load.faults)
