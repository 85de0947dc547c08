"""The role itself, on this machine, in a folder of its own."""

import getpass
import hashlib
import json
import sys

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._model.port_report import ServedModel
from tests.integration.gateway_rig import KEY, Replica, free_port, until
from tests.rig.cache import run
from tests.support import ansible

REPLICA_KEY = "replica-'secret\"%$\\"


@pytest.fixture
def replica():
    made = Replica("a", alias='it\'s "100%" $MINE', api_key=REPLICA_KEY)
    yield made
    made.stop()


def playbook_words(gateway, hosts, tmp_path, *before):
    shared = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "llama_gateway_api_keys": [KEY],
        "llama_gateway_port": gateway.port,
    }
    paths = {name: str(getattr(gateway.layout, name)) for name in ("config", "run", "log", "lock")}
    host = {"user": getpass.getuser(), "paths": paths}
    files = {
        "hosts.json": {"all": {"hosts": hosts, "vars": shared}},
        "play.json": [
            {"hosts": "all", "gather_facts": False, "pre_tasks": before, "roles": ["gpufleet.lab.llama_gateway"]}
        ],
        "private.json": {"__llama_gateway_host": host},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    return ["-i", tmp_path / "hosts.json", "-e", f"@{tmp_path}/private.json", tmp_path / "play.json"]


def test_a_limited_run_serves_the_inventory_and_shows_no_key(gateway, replica, tmp_path):
    # Only facts of `far` could give its model, and it is outside the limit.
    far = {"model": {"path": "{{ ansible_facts.gpu.nothing }}"}, "options": {"temp": "{{ nothing }}"}}
    hosts = {
        "here": {"llama_server_instances": {"a": replica.instance}},
        "far": {"llama_server_instances": {"private": far}},
    }
    words = playbook_words(gateway, hosts, tmp_path)

    result = ansible("ansible-playbook", *words, "--limit=here", "-vvv", "--diff")
    assert result.changed == 1
    assert "leaves out private on far, which listens on loopback" in result.output
    assert "+frontend gateway" in result.output
    reply = gateway.ask({"model": replica.instance["alias"]}, f"/v1/completions?key={KEY[:14]}")[1]
    assert reply["keys"] == [f"Bearer {REPLICA_KEY}"]

    until(lambda: "/v1/completions" in gateway.layout.log.read_text())
    own_files = [path for path in gateway.layout.config.parent.rglob("*") if path.is_file()]
    public = [path.read_text() for path in own_files if path.stat().st_mode & 0o044]
    ours = [line for line in run("ps", "-eww", "-o", "args", "e").splitlines() if str(gateway.layout.config) in line]
    assert ours
    for text in (result.output, gateway.layout.log.read_text(), *public, *ours):
        assert "secret" not in text
        assert hashlib.sha256(KEY.encode()).hexdigest() not in text.lower()

    assert ansible("ansible-playbook", *words, "--limit=here", "-e", "llama_gateway_state=absent").changed == 1
    assert not gateway.layout.config.exists()
    with pytest.raises(ConnectionRefusedError):
        gateway.ask(path="/health")


def test_a_host_that_failed_keeps_its_earlier_routes(gateway, replica, tmp_path):
    def run_with(age, *limit):
        replica.models = [ServedModel([f"here-{age}"])]
        far = {"b": {"alias": f"far-{age}", "host": "0.0.0.0", "api_key": f"secret-{age}", "contxt": 1}}
        hosts = {
            "here": {"llama_server_instances": {"a": {**replica.instance, "alias": f"here-{age}"}}},
            # A name with an empty label fails to resolve without a query being sent.
            "far": {"llama_server_instances": far, "llama_gateway_replica_address": "far..invalid"},
        }
        check = {"import_role": {"name": "gpufleet.lab.llama_server", "tasks_from": "preflight"}}
        words = playbook_words(gateway, hosts, tmp_path, {**check, "when": "inventory_hostname == 'far'"})
        return " ".join(ansible("ansible-playbook", *words, *limit, "--diff").output.split())

    def models():
        return sorted(model["id"] for model in gateway.ask(path="/v1/models")[1]["data"])

    run_with("old")
    assert models() == ["far-old", "here-old"]  # with no gateway yet, there is nothing to keep
    told = run_with("new")
    assert ("keeps its earlier routes to far" in told, "secret" in told) == (True, False)
    assert models() == ["far-old", "here-new"]
    keys = (gateway.layout.config / "replicas.map").read_text()
    assert ("secret-old" in keys, "secret-new" in keys) == (True, False)
    assert gateway.ask({"model": "here-new"})[1]["keys"] == [f"Bearer {REPLICA_KEY}"]
    told = run_with("new", "--limit=here")
    assert ("keeps its earlier routes to far" in told, "changed=0" in told) == (True, True)


@pytest.mark.parametrize(
    "how", ["typo", "typo, left out", "unset, left out", "switched off", "failed in an earlier play"]
)
def test_a_host_that_cannot_be_trusted_keeps_its_routes_without_a_reload(gateway, tmp_path, how):
    far = {"llama_gateway_replica_address": "far..invalid"}
    old = {"b": {"alias": "old", "host": "0.0.0.0", "api_key": "secret"}}
    words = playbook_words(gateway, {"here": {}, "far": {**far, "llama_server_instances": old}}, tmp_path)
    assert ansible("ansible-playbook", *words, "--limit=here").code == 0
    loaded = (gateway.layout.config / "haproxy.cfg").stat().st_mtime_ns

    far["llama_server_instance" if "typo" in how else "llama_server_instances"] = {"b": {**old["b"], "alias": "new"}}
    if "unset" in how:
        del far["llama_server_instances"]
    if how == "switched off":
        far.update(ansible_connection="ssh", ansible_host="127.0.0.1", ansible_port=free_port())
    check = {"import_role": {"name": "gpufleet.lab.llama_server", "tasks_from": "preflight"}}
    words = playbook_words(
        gateway, {"here": {}, "far": far}, tmp_path, {**check, "when": "inventory_hostname == 'far'"}
    )
    if how == "failed in an earlier play":
        [play] = json.loads(words[-1].read_text())
        first = {**play, "roles": []}
        words[-1].write_text(json.dumps([first, {**play, "hosts": "here", "pre_tasks": []}]))
    result = ansible("ansible-playbook", *words, *(["--limit=here"] if "left out" in how else []))

    told = " ".join(result.output.split())
    assert "keeps its earlier routes to far" in told
    assert ("Did you mean llama_server_instances?" in told) == ("typo" in how)
    assert [model["id"] for model in gateway.ask(path="/v1/models")[1]["data"]] == ["old"]
    assert (gateway.layout.config / "haproxy.cfg").stat().st_mtime_ns == loaded
    assert json.loads((gateway.layout.config / "replicas.json").read_text())["behind"] == ["far"]


def test_a_new_host_that_fails_has_no_earlier_routes_to_keep(gateway, replica, tmp_path):
    gateway.apply({"a": {**replica.instance, "alias": "old"}})
    hosts = {
        "here": {"llama_server_instances": {"a": {**replica.instance, "alias": "old"}}},
        "far": {
            "llama_server_instances": {"b": {"alias": "new", "host": "0.0.0.0", "api_key": "secret"}},
            "llama_gateway_replica_address": "far..invalid",
        },
    }
    failure = {"fail": {}, "when": "inventory_hostname == 'far'"}
    result = ansible("ansible-playbook", *playbook_words(gateway, hosts, tmp_path, failure))
    assert (result.code, "earlier routes" in " ".join(result.output.split())) == (2, False)
    assert sorted(model["id"] for model in gateway.ask(path="/v1/models")[1]["data"]) == ["new", "old"]


def test_a_host_whose_cards_wait_for_a_reboot_keeps_its_earlier_routes(gateway, replica, tmp_path):
    instance = {**replica.instance, "model": {"path": "/m.gguf"}}
    gateway.apply({"a": {**instance, "alias": "old"}})
    hosts = {"here": {"llama_server_instances": {"a": {**instance, "alias": "new"}}}}
    card = {"address": "0000:01:00.0", "name": "RTX 3060", "state": "no_driver"}
    waiting = {"gpu": {"cards": [card], "host": {"systemd": False}}}
    plan = {
        "import_role": {"name": "gpufleet.lab.llama_server"},
        "vars": {"ansible_facts": waiting, "__gpufleet_playbook_checks": True},
    }
    reboot = {"why": "nouveau has the card.", "fix": "Reboot.", "reboot": True, "blocks": True}
    note = {"gpufleet.lab._waiting": {"step": "note", "role": "nvidia_driver", "entries": [reboot]}}
    result = ansible("ansible-playbook", *playbook_words(gateway, hosts, tmp_path, note, plan))
    assert result.code == 0, result.output
    assert [model["id"] for model in gateway.ask(path="/v1/models")[1]["data"]] == ["old"]


@pytest.mark.parametrize(
    "variables",
    [
        {"llama_server_instances": {"a": {"port": "{{ ansible_facts.gpu.cards | length + 8080 }}"}}},
        {"llama_server_instances": {"a": {"options": {"parallel": "{{ ansible_facts.gpu.cards | length }}"}}}},
        {"llama_server_instances": {"a": {}}, "llama_server_api_key": "{{ ansible_facts.machine_id }}"},
    ],
)
def test_a_value_that_needs_facts_is_refused_with_its_host(variables, tmp_path):
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": {"here": {}, "far": variables}}}))
    check = ("--module-name=import_role", "--args=name=gpufleet.lab.llama_gateway tasks_from=preflight")
    result = ansible("ansible", "-i", tmp_path / "hosts.json", "--connection=local", "here", *check)
    assert result.code == 2
    assert "values that need no facts, or leave far out of llama_gateway_hosts" in " ".join(result.output.split())


@pytest.mark.parametrize("playbook", ["site", "plan"])
def test_one_run_reports_the_errors_of_every_role(tmp_path, playbook):
    variables = {
        "ansible_connection": "local",
        "ansible_become": False,
        "ansible_python_interpreter": sys.executable,
        "gpufleet_rebot": True,
        "llama_server_instances": {"a": {"model": "/a.gguf", "port": 80}, "b": {"model": "/b.gguf", "context": "x"}},
        "llama_cpp_build_host": "nowhere",
        "gpu_cooling_mode": "chill",
        "llama_gateway_enabled": True,
        "llama_gateway_queue_timeout": "soon",
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": {"here": variables}}}))
    result = ansible("ansible-playbook", "-i", tmp_path / "hosts.json", "--check", f"playbooks/{playbook}.yml")
    told = result.error if playbook == "site" else " ".join(result.output.partition("! stops")[2].split())
    named = ["gpufleet_rebot", "a.port", "b.context", "'nowhere'", "gpu_cooling_mode", "llama_gateway_queue_timeout"]
    assert [name for name in named if name not in told] == [], told
