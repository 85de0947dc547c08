"""What the gateway makes of an inventory."""

import time
from dataclasses import replace

import pytest

from ansible_collections.gpufleet.lab.plugins.filter._llama_gateway_fleet import host_entry
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.addresses import resolve
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.layout import GatewayLayout
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.plan import plan_gateway
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.pools import connection_limit, pools_of
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.replicas import after_rollback, chosen_hosts
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.retention import replicas_record, retain
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.options import Task
from ansible_collections.gpufleet.lab.plugins.module_utils._model.outcome import HostOutcome
from ansible_collections.gpufleet.lab.plugins.module_utils._operate.rollback import as_inventory
from ansible_collections.gpufleet.lab.plugins.plugin_utils._reports.access import Access
from ansible_collections.gpufleet.lab.plugins.plugin_utils._reports.endpoints import gateway_lines
from tests.support import deployed, refused, role_defaults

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


@pytest.mark.parametrize("option", ["embeddings", "rerank"])
def test_replicas_are_of_one_kind(option):
    with refused("on attic and", "on rack are both called", "another alias"):
        planned({"attic": host({"options": {option: True}}), "rack": host()})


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


@pytest.mark.parametrize(
    ("variables", "phrase"),
    [
        ({"default_model": "M"}, "llama_gateway_default_model: the gateway serves no 'M'"),
        ({"max_queue": 0}, "llama_gateway_max_queue"),
        *(({"cors_origins": [text]}, "is no origin") for text in ("*", "chat.lan", "https://a/b", "http://a'#", None)),
    ],
)
def test_bad_settings(variables, phrase):
    with refused(phrase):
        planned({"rack": host()}, **variables)


def test_limits_follow_the_slots():
    hosts = {name: host({"alias": name, "parallel": slots}) for name, slots in (("a", 1), ("b", 16), ("c", 256))}
    plan, warnings = planned(hosts)
    pools = pools_of(plan.replicas)
    assert ([pool.queue_limit(plan.settings) for pool in pools], warnings) == ([64, 128, 512], [])
    assert connection_limit(pools, plan.settings) == 273 + 704 + 256
    plan, (warning,) = planned(hosts, max_connections="64")
    assert (connection_limit(pools, plan.settings), "hold 977 requests" in warning) == (64, True)


def test_governors_are_scraped_where_they_can_be_reached():
    hosts = {
        "gate": host(),
        "hidden": host(),
        "off": host(gpu_cooling_metrics=False),
        "rack": host(gpu_cooling_metrics="0.0.0.0:9000", ansible_host="192.0.2.1"),
    }
    assert planned(hosts)[0].governors == {"gate": role_defaults("gpu_cooling")["metrics"], "rack": "192.0.2.1:9000"}


@pytest.fixture
def loaded(tmp_path):
    """The files of a gateway that has loaded these hosts."""

    def write(hosts):
        plan, _ = planned(hosts)
        (tmp_path / "haproxy.cfg").touch()
        (tmp_path / "replicas.json").write_text(replicas_record(plan, []))
        (tmp_path / "replicas.map").write_text("".join(f"{name} {key}\n" for name, key in plan.replica_keys.items()))
        return plan, GatewayLayout(tmp_path, tmp_path, tmp_path, tmp_path, "")

    return write


@pytest.mark.parametrize(
    ("name", "text"),
    [("replicas.json", text) for text in ("", "{", '{"format": 1}', '{"format": 1, "replicas": [{"host": 1}]}')]
    + [("replicas.map", "")],
)
def test_a_damaged_file_drops_no_route_in_silence(loaded, name, text):
    plan, layout = loaded({"rack": host({"api_key": "x"})})
    (layout.config / name).write_text(text)
    with refused(f"{name} is damaged", "routes to rack"):
        retain(plan, layout, {"rack": HostOutcome.FAILED}, None)
    assert retain(plan, layout, {"rack": HostOutcome.UNTOUCHED}, lambda _: True) == (plan, [])


def test_keeping_many_routes_takes_no_time(loaded):
    hosts = {f"h{number}": host() for number in range(5000)}
    plan, layout = loaded(hosts)
    start = time.process_time()
    assert len(retain(plan, layout, dict.fromkeys(hosts, HostOutcome.FAILED), None)[0].replicas) == 5000
    assert time.process_time() - start < 3


@pytest.mark.parametrize(
    ("answering", "ports"),
    [
        ({}, [8080, 8081, 8083]),
        ({8080: False, 8081: False, 8082: True, 8083: True}, [8082, 8083]),
        ({8080: True, 8081: True, 8082: False, 8083: False}, [8080, 8081, 8083]),
    ],
    ids=["switched off", "changed by another run", "not changed"],
)
def test_a_host_that_is_left_out_keeps_what_it_serves(loaded, answering, ports):
    def rack(**ports):
        instances = {name: {"host": "0.0.0.0", "port": port} for name, port in ports.items()}
        return {"rack": {"llama_server_instances": instances}}

    _, layout = loaded(rack(moved=8080, removed=8081))
    plan, _ = planned(rack(moved=8082, new=8083))
    kept, lagging = retain(plan, layout, {"rack": HostOutcome.UNTOUCHED}, lambda pairs: answering.get(pairs[0][0].port))
    assert (sorted(one.port for one in kept.replicas), lagging) == (ports, ["rack"] * (8080 in ports))


def test_a_rollback_brings_its_routes_and_keeps_the_gateways_keys(loaded):
    _, layout = loaded({"rack": {"llama_server_instances": {"a": {"host": "0.0.0.0", "api_key": "in-use"}}}})
    stored = deployed(api_key="in-use", port=8090, parallel=2)
    stored = replace(stored, settings=replace(stored.settings, task=Task.EMBED))
    served = {name: {**as_inventory(name, stored), "host": "0.0.0.0"} for name in ("a", "back")}
    entry = after_rollback(host_entry("rack", {"llama_server_api_key": "edited"}, is_rolled_back=True), served)
    plan, _ = plan_gateway({**DEFAULTS, "api_keys": ["k"], "default_model": "gone"}, {"rack": entry}, "gate", True)
    kept, lagging = retain(plan, layout, {"rack": HostOutcome.ROLLED_BACK}, None)
    found = [(one.models, one.has_alias, kept.replica_keys[one.key]) for one in kept.replicas]
    assert (found, lagging) == ([(["a"], False, "in-use"), (["a"], True, "edited")], [])
    assert {(one.port, one.slots, one.task) for one in kept.replicas} == {(8090, 2, "embed")}


@pytest.mark.parametrize(
    ("access", "listens", "start"),
    [
        (Access(), "127.0.0.1", "Open http://127.0.0.1:8000/ "),
        (Access("10.0.0.1", ["ssh", "desk"]), "0.0.0.0", "Open http://10.0.0.1:8000/ "),
        (Access("10.0.0.1"), "127.0.0.1", "On that host, open http://127.0.0.1:8000/ "),
        (
            Access("10.0.0.1", ["ssh", "-p", "2", "desk"]),
            "127.0.0.1",
            "While `ssh -N -L 127.0.0.1:8000:127.0.0.1:8000 -p 2 desk` runs, open http://127.0.0.1:8000/ ",
        ),
    ],
)
def test_a_run_ends_with_the_way_to_the_page(access, listens, start):
    plan, _ = planned({"gate": host()}, host=listens)
    assert list(gateway_lines("gate", plan, {"models": {}}, [], access))[-1].startswith(start)


@pytest.mark.parametrize("port", [0, 65536, "automatic", True, None])
def test_a_port_is_a_number_or_auto(port):
    with refused("llama_gateway_port", "or auto"):
        planned({}, port=port)
