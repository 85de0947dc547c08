"""The ports of a plain `make up`, which another program may have."""

import getpass
import json
import socket

import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._core.network import is_taken
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway import port, service
from ansible_collections.gpufleet.lab.plugins.plugin_utils._subjects.local_port import port_for
from tests.integration.gateway_rig import free_port, instances, until
from tests.rig.cache import REPOSITORY
from tests.support import ansible, refused


def listener(number):
    return socket.create_server(("127.0.0.1", number))


def test_the_gateway_takes_a_free_port_and_keeps_it(gateway, replica, monkeypatch):
    def apply():
        result = gateway.apply(entries, port=" Auto ")
        return result["gateway"]["port"], result["changed"]

    def stop():
        service.service_of(gateway.layout).stop()
        until(lambda: not is_taken("127.0.0.1", second))

    first, second, third = choices = [free_port() for _ in range(3)]
    monkeypatch.setattr(port, "_CHOICES", choices)
    entries = instances(replica("a"))
    with listener(first):
        assert apply() == (second, True)
    assert apply() == (second, False)
    stop()
    assert apply() == (second, True)
    stop()
    with listener(first), listener(second):
        with listener(third), refused("llama_gateway_port", "is free"):
            apply()
        assert apply() == (third, True)
    gateway.port = third
    assert gateway.who() == "a"


def test_an_instance_takes_a_free_port_and_keeps_it(replica):
    def chosen(name, user=None):
        return port_for(name, choices, user or getpass.getuser())

    # Each has its status port 10000 higher.
    first, second, third = choices = [free_port() - 10000 for _ in range(3)]
    assert chosen("chat") == first
    with listener(first):
        assert chosen("chat") == second
    running = replica("chat", ports=(second, second + 10000))
    assert (chosen("chat"), chosen("other"), chosen("chat", user="nobody")) == (second, first, first)
    with listener(first + 10000), listener(third), refused("chat.port", "taken"):
        chosen("chat", user="no-such-user")
    running.models = []
    assert chosen("chat") == second


def test_the_local_inventory_asks_for_its_own_instances_port():
    def look(*words):
        show = ("-m", "debug", "-a", "msg=port={{llama_server_instances.values()|map(attribute='port')|first}}.")
        return ansible("ansible", "-i", "inventories/local", "localhost", *show, *words).output

    assert f"port={port_for('smollm2')}." in look()
    local = yaml.safe_load((REPOSITORY / "inventories/local/group_vars/all.yml").read_text())
    renamed = {"llama_server_instances": {"chat": local["llama_server_instances"]["smollm2"]}}
    assert "Give free_port the name of its instance" in look("-e", json.dumps(renamed))


def test_the_quick_start_leaves_a_port_to_the_instance_that_the_inventory_gives_it(tmp_path):
    instances = {"a": {"port": "{{ lookup('gpufleet.lab.free_port', 'a') }}"}, "b": {}, "c": {"port": "8180"}}
    (file := tmp_path / "more.yml").write_text(yaml.dump({"llama_server_instances": instances}))
    show = ("-m", "debug", "-a", "var=llama_server_instances.a.port", "-e", f"@{file}")
    assert "8280" in ansible("ansible", "-i", "inventories/local", "localhost", *show).output
