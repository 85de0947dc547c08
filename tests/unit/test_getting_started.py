"""`make` itself, the inventory that `init` writes, and the lines that a run prints to be pasted."""

import json
import os
import shlex
import subprocess

import jmespath
import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.options import Task
from ansible_collections.gpufleet.lab.plugins.module_utils._model.server import Endpoint
from ansible_collections.gpufleet.lab.plugins.plugin_utils._inventory.new_inventory import NewHost, inventory_files
from ansible_collections.gpufleet.lab.plugins.plugin_utils._reports.access import Access
from tests import simulator
from tests.rig.cache import REPOSITORY
from tests.support import ansible


def make(*words, **environment):
    return ansible("make", "--dry-run", *words, **{"MAKEFLAGS": "", "MAKELEVEL": "", **environment})


def test_bare_make_only_helps():
    run = make()
    assert (run.code, "make init HOSTS=" in run.output, "ansible-playbook" in run.output) == (0, True, False)


@pytest.mark.parametrize(
    "slip",
    ["inventory=../lab", "INVENTROY=../lab", "docs", "NAME=chat", "name=chat", "command=x", "INVENTORY=", "HOST="],
)
def test_a_slip_is_refused(slip):
    run = make("down", slip)
    assert (run.code, slip.partition("=")[0] in run.output, "ansible-playbook" in run.output) == (2, True, False)


def test_the_shells_own_variables_are_no_arguments():
    run = make("resume", "LLAMA_API_KEY=k", HOST=os.uname().nodename, NAME=os.uname().nodename)
    assert (run.code, "--limit" in run.output, "gpufleet_pause" in run.output) == (0, False, False)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("down", "HOST"),
        ("up", "HOST"),
        ("tune", "host"),
        ("up", "HOSTS"),
        ("pause", "for"),
        ("pause", "FOR"),
        ("resume", "NAME"),
        ("resume", "name"),
    ],
)
def test_an_argument_before_make_is_refused(command, name):
    assert f"{name} is set in the environment" in make(command, **{name: "x"}).output


@pytest.mark.parametrize("value", ["x86_64-conda-linux-gnu", "arm64-apple-darwin20.0.0", "0.0.0.0"])
def test_other_programs_use_of_host_is_no_argument(value):
    assert make("up", HOST=value).code == 0


def test_this_machines_name_before_make_is_refused_if_the_inventory_has_it():
    name = os.uname().nodename
    assert "HOST is set in the environment" in make("up", f"INVENTORY={name},rack", HOST=name).output


@pytest.mark.parametrize("wrapper", ["up:\n\t$(MAKE) -C {} up", "include {}/Makefile"])
def test_a_wrapper_may_have_variables_of_its_own(tmp_path, wrapper):
    (file := tmp_path / "Makefile").write_text(wrapper.format(REPOSITORY))
    assert "playbooks/site.yml" in make("-f", file, "up", "VERBOSE=1").output
    assert "does not know host" in make("-f", file, "up", "host=desk").output


def new_host(typed, gpu, address="10.0.0.1"):
    return NewHost(typed, "debian", address, {"ansible_host": typed}, gpu, 8081, 8000)


def test_a_new_inventory_serves_on_cards_that_can_as_it_stands(facts_of):
    (old := simulator.load("desk"))["cards"][0].update(device_id="128b", name="NVIDIA GeForce GT 710", capability="3.5")
    gpus = {"desk": facts_of(old), "attic": facts_of("attic"), "bare": facts_of({**old, "cards": []})}
    files = inventory_files([new_host(f"admin@{name}.lan", gpu) for name, gpu in gpus.items()])
    assert list(yaml.safe_load(files["hosts.yml"])["all"]["hosts"]) == list(gpus)
    chosen = {}
    for name, gpu in gpus.items():
        own = yaml.safe_load(files[f"host_vars/{name}.yml"])
        settings = HostSettings("/m", files["server-key.txt"], True, own.get("gpufleet_ignored_cards"), jmespath.search)
        (server,) = read_servers(name, own["llama_server_instances"], gpu, settings).servers
        cards = [card["name"].split()[-1] for card in gpu["cards"] if card["uuid"] in server.cards]
        chosen[name] = cards, server.endpoint.address, own.get("llama_gateway_replica_address")
    far = ("0.0.0.0", "10.0.0.1")
    assert chosen == {"desk": (["3060"], "127.0.0.1", None), "attic": (["1070"], *far), "bare": ([], *far)}
    assert "{airflow: " in files["host_vars/attic.yml"]
    assert files["server-key.txt"] != files["gateway-key.txt"]
    local = yaml.safe_load((REPOSITORY / "inventories/local/group_vars/all.yml").read_text())
    assert yaml.safe_load(files["group_vars/all.yml"])["llama_cpp_source"] == local["llama_cpp_source"]


def test_hosts_with_one_hostname_keep_their_addresses_as_names(facts_of):
    files = inventory_files([new_host(address, facts_of("twin")) for address in ("10.0.0.1", "10.0.0.2")])
    assert {"host_vars/10.0.0.1.yml", "host_vars/10.0.0.2.yml"} < set(files)


MODEL, KEY = 'it\'s $HOME `x` "y"', "k3y-$USER-'%s\\n\""


@pytest.mark.parametrize(("listens", "url"), [("0.0.0.0", "10.0.0.1"), ("::", "10.0.0.1"), ("127.0.0.1", "127.0.0.1")])
def test_a_curl_line_survives_the_shells_on_its_way(tmp_path, listens, url):
    # Stand-ins: ssh runs its last argument in a shell, and curl prints what it was given.
    programs = {"ssh": 'exec sh -c "$2"', "curl": 'printf "%s\\n" "$@"; cat'}
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "my key.txt").write_text(f"{KEY}\n")
    line = Access("10.0.0.1", ["ssh", "desk"], tmp_path).curl(Endpoint(listens, 8080, 0), Task.EMBED, MODEL, [KEY])
    script = f"PATH={shlex.quote(str(tmp_path))}:$PATH; {line}"
    got = subprocess.check_output(["sh", "-c", script], stdin=subprocess.DEVNULL, text=True).splitlines()
    assert (got[1], json.loads(got[5])["model"]) == (f"http://{url}:8080/v1/embeddings", MODEL)
    assert f"Authorization: Bearer {KEY}" in got
    assert ("k3y-" in line, "ssh desk" in line) == (False, listens == "127.0.0.1")


def test_a_key_from_the_environment_is_named_by_its_variable(monkeypatch):
    monkeypatch.setenv("GATEWAY_API_KEY", KEY)
    assert "Bearer $GATEWAY_API_KEY" in Access().curl(Endpoint("127.0.0.1", 1, 0), Task.GENERATE, "m", [KEY])
