"""What the gateway makes of an inventory."""

import pytest

from ansible_collections.gpufleet.lab.plugins.filter._llama_gateway_fleet import host_entry
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.addresses import resolve
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.backends import pools_of
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.plan import plan_gateway
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.replicas import chosen_hosts
from tests.support import refused, role_defaults

DEFAULTS = role_defaults("llama_gateway")


def host(instance=None, **variables):
    return {"llama_server_instances": {"m": {"host": "0.0.0.0", **(instance or {})}}, **variables}


def planned(hosts, **variables):
    fleet = {name: host_entry(name, given) for name, given in hosts.items()}
    return plan_gateway({**DEFAULTS, "api_keys": ["k"], **variables}, fleet, "gate")


def only_replica(name, variables):
    (replica,) = planned({name: variables})[0].replicas
    return replica


@pytest.mark.parametrize(
    ("name", "variables", "address"),
    [
        ("rack", host(), "rack"),
        ("rack", host(ansible_host="192.0.2.1"), "192.0.2.1"),
        ("rack", host(ansible_host="127.0.0.1", llama_gateway_replica_address="rack.invalid"), "rack.invalid"),
        ("rack", host({"host": "192.0.2.9"}, ansible_host="192.0.2.1"), "192.0.2.9"),
        ("rack", host({"host": "[::]"}, ansible_host="[2001:DB8:0::1]"), "2001:db8::1"),
        ("gate", host(ansible_host="192.0.2.1"), "127.0.0.1"),
        ("gate", host({"host": "::"}), "::1"),
        ("gate", host({"host": None}), "127.0.0.1"),
    ],
)
def test_addresses(name, variables, address):
    assert only_replica(name, variables).address == address


@pytest.mark.parametrize(
    ("instance", "slots"),
    [({}, 4), ({"parallel": "2"}, 2), ({"options": {"-np": 3}}, 3), ({"options": {"parallel": -1}}, 4)],
)
def test_slots(instance, slots):
    assert only_replica("rack", host(instance)).slots == slots


def test_what_is_left_out():
    hosts = {
        "desk": host({"host": "localhost", "api_key": "stays-at-home"}),
        "gone": host(llama_server_state="absent"),
        "gate": {},
        "rack": host(llama_server_api_key="shared"),
    }
    plan, (warning,) = planned(hosts)
    assert [(replica.label, plan.replica_keys[replica.key]) for replica in plan.replicas] == [("m on rack", "shared")]
    assert "stays-at-home" not in repr(plan)
    assert "m on desk, which listens on loopback" in warning
    assert "nothing to serve" in planned({"gate": {}})[1][0]


def test_names_share_a_pool_only_with_the_same_replicas():
    plan, _ = planned({"desk": host({"alias": "a, b,c"}), "rack": host({"alias": "a,b"})})
    assert [(pool.models, len(pool.replicas)) for pool in pools_of(plan.replicas)] == [(["a", "b"], 2), (["c"], 1)]


def test_hosts_and_groups():
    groups = {"all": ["attic", "desk", "rack"], "cellar": ["rack", "attic"]}
    assert chosen_hosts("cellar", groups) == ["attic", "rack"]
    assert chosen_hosts("rack, desk", groups) == chosen_hosts(["desk", "rack", "desk"], groups) == ["desk", "rack"]
    with refused("llama_gateway_hosts", "Did you mean 'cellar'"):
        chosen_hosts(["celar"], groups)


def test_a_name_keeps_its_last_address():
    replicas = planned({"rack": host()})[0].replicas
    known = {}
    for answers, address in [
        ([], ""),
        (["192.0.2.1"], "192.0.2.1"),
        ([], "192.0.2.1"),
        (["192.0.2.2", "192.0.2.1"], "192.0.2.1"),
        (["192.0.2.2"], "192.0.2.2"),
    ]:
        (replica,), known = resolve(replicas, known, lambda *_, answers=answers: answers)
        assert replica.address == address


def test_no_keys_needs_loopback_and_open_instances_or_consent():
    keyed = {"rack": host({"api_key": "x"})}
    assert planned({"rack": host()}, api_keys=[])[0].client_digests == []
    assert planned(keyed, api_keys=None, host="::", allow_unauthenticated="yes")[0].settings.host == "::"
    with refused("0.0.0.0 with no API key", "llama_gateway_api_keys"):
        planned({}, api_keys=[], host="0.0.0.0")
    with refused("m on rack needs a key", "llama_gateway_api_keys"):
        planned(keyed, api_keys=[])


@pytest.mark.parametrize(
    "keys", ["", "secret,two", [""], [None], [1234], ["top secret"], ["top\nsecret"], ["sécret"], {"secret": 1}]
)
def test_bad_keys_are_refused_and_not_shown(keys):
    with pytest.raises(Exception, match="llama_gateway_api_keys") as caught:
        planned({}, api_keys=keys)
    assert "cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("hosts", "variables", "phrase"),
    [
        ({}, {"host": "gate.invalid"}, "llama_gateway_host must be an IP address"),
        ({}, {"host": "fe80::1%x ssl"}, "llama_gateway_host must be an IP address"),
        ({}, {"port": 70000}, "llama_gateway_port"),
        ({}, {"max_body_mib": 0}, "llama_gateway_max_body_mib"),
        ({}, {"tls_key": "/a.key"}, "without llama_gateway_tls_certificate"),
        ({}, {"tls_certificate": "a.pem"}, "llama_gateway_tls_certificate must be an absolute path"),
        ({"gate": host()}, {"port": 18080}, "llama_gateway_port: llama_server_instances.m uses 18080"),
        ({"rack": host({"alias": "a\nb"})}, {}, "rack: llama_server_instances.m.alias"),
        ({"rack": host({"alias": ","})}, {}, "rack: llama_server_instances.m.alias"),
        ({"rack": host({"options": {"api_prefix": "/%[src]"}})}, {}, "options.api-prefix"),
        ({"rack": host(ansible_host="localhost")}, {}, "llama_gateway_replica_address"),
        ({"rack": host(ansible_host="a b")}, {}, "llama_gateway_replica_address"),
        ({"rack": host(ansible_host="2001:db8::1")}, {}, "Write '::'"),
        ({"rack": {"llama_server_instances": ["m"]}}, {}, "rack: llama_server_instances must be a mapping"),
    ],
)
def test_bad_input(hosts, variables, phrase):
    with refused(phrase):
        planned(hosts, **variables)
