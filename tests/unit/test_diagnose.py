import random
import re

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.diagnosis import diagnose
from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.findings import CODES
from tests import simulator
from tests.rig.cache import REPOSITORY
from tests.support import faults_in, with_server

NO_TOOLKITS = {"glibc": "2.39", "toolkits": []}


def test_the_example_lab(facts_of):
    assert faults_in(facts_of("desk")) == ["stale_nvcc_on_path"]
    assert faults_in(facts_of("attic")) == []
    assert faults_in(facts_of("rack")) == []
    assert diagnose(facts_of("rack", expected_links={"05:00.0": {"width": 4}})) == []


@pytest.mark.parametrize(
    ("host", "faults", "codes", "phrase"),
    [
        ("desk", "busy", [], ""),
        ("desk", "passthrough", [], ""),
        ("desk", "riser", ["link_narrow"], "x1 instead of x16"),
        ("desk", "narrow_switch", ["link_narrow"], "at 0000:e1:01.0"),
        ("desk", "slow_link", ["link_slow"], "Gen1 instead of Gen4"),
        ("desk", "throttling", ["thermal_throttling"], "88 °C"),
        ("desk", "hot_memory", ["too_hot"], "memory is at 104"),
        ("desk", "power_brake", ["power_brake"], "power cables"),
        ("desk", "cold", ["condensation_risk"], "dew point"),
        ("desk", "fan_error", ["fan_unreadable"], "fan"),
        ("desk", "sensor_error", ["temperature_unreadable"], "no sign that it is cool"),
        ("desk", "nouveau", ["nouveau_bound"], "blacklist nouveau"),
        ("desk", "no_driver", ["driver_absent"], "install the driver"),
        ("attic", "no_driver", ["driver_absent"], "580 at most"),
        ("desk", "smi_truncated", ["driver_unresponsive"], "unreadable XML"),
        ("desk", "secure_boot", ["module_key_rejected"], "mokutil --import"),
        ("desk", "new_kernel_waiting", ["next_kernel_lacks_module"], "linux-headers-6.8.0-100-generic"),
        ("desk", "unlock_module_missing", ["unlock_lost"], "module did not load"),
        ("desk", "unlock_awaits_reboot", ["unlock_not_active"], "reboot"),
        ("desk", "unlock_lost_on_resume", ["unlock_failed"], "error -5"),
        ("desk", "unlock_timeout lost_card", ["unlock_failed", "card_lost"], "a reboot is not enough"),
        ("rack", "cmp90hx_stock_driver", ["unlock_lost"] * 5, "compute unlock again"),
        ("rack", "cmp90hx_starting", [], "still being swapped in"),
        ("rack", "slow_link", ["link_slow"], "Gen2 step again"),
    ],
)
def test_each_fault_is_named_and_no_other(facts_of, host, faults, codes, phrase):
    facts = facts_of({**simulator.load(host, *faults.split()), "software": NO_TOOLKITS})
    assert faults_in(facts) == codes
    assert phrase in str(diagnose(facts))


def test_a_short_target_is_explained(facts_of):
    facts = facts_of({**simulator.load("desk"), "unlock_targets": "21:00.0", "log": []})
    assert "Write it in full, as 0000:21:00.0." in str(diagnose(facts))


def test_an_ignored_card_raises_nothing(facts_of):
    assert diagnose(facts_of(simulator.load("attic", "lost_card")), ignored_cards=["02:00.0"]) == []


def without_some_keys(value, chance):
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if chance.random() > 0.1}
        return {key: None if chance.random() < 0.05 else without_some_keys(item, chance) for key, item in kept.items()}
    return [without_some_keys(item, chance) for item in value] if isinstance(value, list) else value


def test_any_missing_fact_is_an_unknown(facts_of):
    chance, seen = random.Random(7), set()
    faults = ("new_kernel_booted", "lost_card", "reboot_due", "narrow_switch", "secure_boot", "throttling")
    log = ["0000:e0:01.0: PCIe Bus Error: severity=Corrected", "NVRM: GPU0 GSP RM heartbeat timed out"]
    hosts = [simulator.load("desk", fault, log=list(log)) for fault in faults]
    hosts += [with_server(simulator.load("attic", container="lxc", dev=[]), "llama-server -m m.gguf -ts 1,2")]
    hosts += [simulator.load("attic", "no_driver"), simulator.load("attic", "not_started")]
    for facts in map(facts_of, hosts):
        for _ in range(300):
            for finding in diagnose(without_some_keys(facts, chance)):
                assert set(finding) == {"code", "severity", "subject", "cause", "fix"}
                seen.add(finding["code"])
    assert len(seen) > 8
    assert diagnose({}) == []


def test_every_finding_has_a_place_in_the_order():
    source = "".join(path.read_text() for path in REPOSITORY.glob("plugins/module_utils/_doctor/*.py"))
    made = set(re.findall(r'Finding\(\s*"(\w+)"', source))
    assert (len(made) > 50, made - set(CODES)) == (True, set())


def test_the_manual_lists_every_code():
    manual = (REPOSITORY / "docs/troubleshooting.md").read_text().partition("## Codes")[2]
    assert sorted(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*", manual, re.MULTILINE)))) == sorted(CODES)


RACK = simulator.load("rack")
UUIDS = [card["uuid"] for card in RACK["cards"]]


@pytest.mark.parametrize(
    ("arguments", "environment", "speed"),
    [
        ("-sm tensor", "", "1.6"),
        ("", "LLAMA_ARG_SPLIT_MODE=tensor", "1.6"),
        ("--split-mode tensor", f"CUDA_VISIBLE_DEVICES={UUIDS[0]},{UUIDS[1][:12]}", "6.4"),
        ("-sm tensor", "CUDA_VISIBLE_DEVICES=0,1", "6.4"),
        ("-sm tensor", f"CUDA_VISIBLE_DEVICES={UUIDS[0]}", None),
        ("-sm tensor -sm layer", "LLAMA_ARG_SPLIT_MODE=tensor", None),
        ("", "", None),
    ],
)
def test_tensor_split_on_a_slow_link(facts_of, arguments, environment, speed):
    facts = facts_of(with_server(RACK, f"llama-server {arguments}", environment))
    causes = [finding["cause"] for finding in diagnose(facts) if finding["code"] == "tensor_split_slow_link"]
    assert [re.search(r"about (\S+) GB/s", cause)[1] for cause in causes] == [speed] * bool(speed)


def test_tensor_split_is_no_fault_on_fast_links_or_where_tuning_chose_it(facts_of):
    scenario = with_server(RACK, "llama-server -sm tensor")
    fast = facts_of(scenario)
    for card in fast["cards"]:
        card["link"]["usable_gb_per_s"] = 12.6
    scenario["files"]["run/gpufleet-llama/large/process.json"] = '{"format": 1, "pid": 77}'
    scenario["files"]["var/lib/gpufleet/tuning/large.json"] = '{"format": 1, "options": {"split-mode": "tensor"}}'
    assert faults_in(fast) == faults_in(facts_of(scenario)) == []


def test_no_reboot_is_advised_into_a_kernel_without_the_module(facts_of):
    facts = facts_of(simulator.load("desk", "reboot_due"))
    facts["driver"]["kernels"].append({"release": "7.0.0-1", "running": False, "headers": True, "module": False})
    (finding,) = [finding for finding in diagnose(facts) if finding["code"] == "reboot_due"]
    assert (finding["fix"].startswith("Do not reboot yet."), "7.0.0-1" in finding["cause"]) == (True, True)
