"""Reported troubles of home labs: garbage, memory, guests, and CMP and external cards. Outcomes are model-labelled."""

import json
import os
import stat

import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.diagnosis import diagnose
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu import access
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu.selection import pick
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.answer import read_answer
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.failures import cause_of_death
from tests import simulator
from tests.support import faults_in, refused

KILL = [
    "oom-kill:constraint=CONSTRAINT_{0},cpuset=/,task_memcg=/system.slice/x.slice/gpufleet-llama@a.service,task={1},pid=7,uid=9",
    "{2} of memory: Killed process 7 ({1}) total-vm:900kB, anon-rss:800kB",
]


def said(facts, code, **options):
    (finding,) = (one for one in diagnose(facts, **options) if one["code"] == code)
    return " ".join(finding.values())


def with_card(*faults, **card):
    scenario = simulator.load("twin", *faults, software={})
    return {**scenario, "cards": [{**scenario["cards"][0], **card}]}


def link(generation, width):
    return {**simulator.IDLE_LINK, "generation": generation, "card_generation": generation, "width": width}


@pytest.fixture
def report(samples):
    reports = yaml.safe_load((samples / "field-reports-3.yml").read_text())["reports"]
    return lambda name: next(one["input"] for one in reports if one["id"] == name)


@pytest.mark.parametrize(
    ("text", "tokens", "is_garbage"),
    [
        ("################", 16, True),
        ("The GGGGGGGGGGGGGGG", 16, True),
        ("<unused24>" * 16, 16, True),
        ("the the the the the the the the", 8, True),
        ("! ?" * 8, 16, True),
        ("\n" * 16, 16, True),
        ("The capital of France is Paris.", 8, False),
        ("Paris", 1, False),
        ("**Paris**\n\n----------\n\nIt lies on the Seine, in the north", 16, False),
        ("Okay, the user is asking for the capital of France. I know that", 16, False),
        ("\u6cd5\u56fd\u7684\u9996\u90fd\u662f\u5df4\u9ece\u3002", 7, False),
    ],
)
def test_one_token_over_and_over_is_garbage(text, tokens, is_garbage):
    reply = {"choices": [{"message": {"content": text}}], "usage": {"completion_tokens": tokens}}
    assert read_answer(json.dumps(reply)).is_garbage == is_garbage


def test_an_embedding_of_nothing_but_nans_is_garbage():
    answers = [read_answer(json.dumps({"data": [{"embedding": numbers}]})) for numbers in ([None, None], [0, 0.5])]
    assert [answer.is_garbage for answer in answers] == [True, False]


def test_driver_545_is_named_with_several_cards(facts_of):
    facts = facts_of({**simulator.load("twin"), "software": {}})
    facts["driver"].update(loaded="545.29.02", installed="545.29.02")
    facts["cards"] = [facts["cards"][0], {**facts["cards"][0], "address": "0000:09:00.0"}]
    assert (faults_in(facts), faults_in({**facts, "cards": facts["cards"][:1]})) == (["driver_garbles_output"], [])


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (("NONE", "llama-server", "Out"), "lack of the host's memory"),
        (("MEMCG", "ggml-rpc-server", "Memory cgroup out"), "memory limit"),
        (("NONE", "firefox", "Out"), None),
    ],
)
def test_a_server_that_the_kernel_killed(facts_of, words, phrase):
    facts = facts_of({**with_card(), "log": [line.format(*words) for line in KILL] * 2})
    assert faults_in(facts) == (["server_killed"] if phrase else [])
    assert not phrase or all(part in said(facts, "server_killed") for part in (phrase, "cache-ram", "8 GiB", "llama@a"))


@pytest.mark.parametrize(
    ("log", "phrase"),
    [
        (
            "CUDA error: out of memory\n  current device: 0\nMain process exited, code=dumped, status=6/ABRT",
            "ubatch-size",
        ),
        ("cudaMalloc failed: out of memory", "n-gpu-layers"),
        ("gpufleet-llama@a.service: Failed with result 'oom-kill'.", "cache-ram"),
        ("Main process exited, code=killed, status=11/SEGV", "later version"),
        ("failed to initialize CUDA\nsrv main: model loaded\ncode=killed, status=11/SEGV", "later version"),
        ("failed to allocate 9 MiB of pinned memory: out of memory\ncode=killed, status=9/KILL", "cache-ram"),
        ("code=killed, status=9/KILL\nFailed with result 'timeout'.", None),
        ("code=dumped, status=4/ILL", "llama_cpp_cpu"),
        ("The pause is over.\nMain process exited, code=exited, status=75/TEMPFAIL", None),
        ("srv  log_server_r: done request: there is no room, and we are out of memory", None),
    ],
)
def test_a_log_tells_why_a_server_died(log, phrase):
    assert phrase in cause_of_death(log)["fix"] if phrase else cause_of_death(log) is None


def test_the_recorded_deaths(facts_of, report):
    assert faults_in(facts_of({**with_card(), "log": report("killed-for-host-memory")["kernel_log"]})) == [
        "server_killed"
    ]
    failure = cause_of_death("\n".join(report("card-full-at-a-long-prompt")["log_of_a_dead_instance"]))
    assert ("card ran out of memory" in failure["cause"], "ubatch-size" in failure["fix"]) == (True, True)


@pytest.mark.parametrize("device_id", ["20c2", "2082"])
def test_a_cmp_170hx_is_known_by_its_id(facts_of, device_id):
    card = {"device_id": device_id, "name": "NVIDIA Graphics Device", "capability": "8.0", "fan": "N/A"}
    facts = facts_of(with_card(**card, link=link(1, 4)))
    assert (pick(facts["cards"], ["CMP 170HX"], "") == facts["cards"], faults_in(facts)) == (True, [])
    assert "capacitors" in said(facts, "link_narrow")
    assert "cuda_toolchain_cuda_flags: --fmad=false" in said(facts, "fma_throttled")
    assert "fma_throttled" not in str(diagnose(facts, toolchain={"cuda_flags": ["--fmad=false"]}))
    with refused("CMP 170HX", "airflow"):
        read_servers("h", {"a": {"model": "/m.gguf"}}, facts, HostSettings("/models", None, True, [], None))


@pytest.mark.parametrize(
    ("flags", "faults"),
    [("sse2 sse4_2 hypervisor", ["guest_lacks_avx"]), ("sse2 avx avx2 hypervisor", []), ("sse2 sse4_2", []), ("", [])],
)
def test_a_guest_without_avx(facts_of, flags, faults):
    facts = facts_of({**with_card(), "files": {"proc/cpuinfo": f"flags\t\t: {flags}"}})
    assert faults_in(facts) == faults
    assert not faults or "CPU type to host" in said(facts, "guest_lacks_avx")


def test_an_external_card_gets_advice_on_its_dock(facts_of):
    scenario = with_card(
        device_id="2d04", name="NVIDIA GeForce RTX 5060 Ti", capability="12.0", link=link(3, 4), lost=True
    )
    address = scenario["cards"][0]["address"]
    scenario["driver"] = {"version": "595.84", "cuda": "13.2", "flavour": "open"}
    scenario["log"] = [f"NVRM: Xid (PCI:{address[:-2]}): 79, GPU has fallen off the bus."]
    facts = facts_of({**scenario, "files": {f"sys/bus/pci/devices/{address}/removable": "removable"}})
    assert all(part in said(facts, "card_lost") for part in ("external", "cable", "dock", "Gen2", "RTX 50"))
    assert not any(word in str(diagnose(facts)).lower() for word in ("riser", "reseat it"))


def in_lxc(facts_of, **closed):
    facts = facts_of({**with_card(), "container": "lxc"})
    facts["driver"]["closed_devices"] = {
        name: {"mode": "0660", "gid": 0, "group": None, "open_to": [], **values} for name, values in closed.items()
    }
    return facts


@pytest.mark.parametrize(
    ("closed", "is_served"),
    [
        ({"nvidiactl": {"gid": 44, "group": "video"}}, True),
        ({"nvidia0": {"open_to": ["gpufleet-llama"]}}, True),
        ({"nvidia7": {}}, True),
        ({"nvidia0": {}}, False),
    ],
)
def test_access_is_judged_as_the_services_user(facts_of, closed, is_served):
    facts, settings = in_lxc(facts_of, **closed), HostSettings("/models", None, True, [], None)
    assert faults_in(facts) == ([] if is_served else ["devices_closed"])
    assert read_servers("h", {"a": {"model": "/m.gguf", "cards": "all" if is_served else "none"}}, facts, settings)
    if not is_served:
        with refused("llama_server_instances.a", "dev0: /dev/nvidia0,gid=44"):
            read_servers("h", {"a": {"model": "/m.gguf"}}, facts, settings)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make device files")
@pytest.mark.parametrize(
    ("mode", "gid", "groups"),
    [(0o660, 44, [44]), (0o666, 44, []), (0o640, 44, []), (0o660, 0, []), (0o660, 6, []), (0o660, 54321, [])],
)
def test_only_a_harmless_group_that_helps_is_given(tmp_path, mode, gid, groups):
    (tmp_path / "dev").mkdir()
    os.mknod(node := tmp_path / "dev/nvidiactl", stat.S_IFCHR, os.makedev(1, 3))
    os.chown(node, 0, gid)
    node.chmod(mode)
    assert (access.device_groups(tmp_path), bool(access.read_closed_devices(tmp_path))) == (groups, mode != 0o666)
