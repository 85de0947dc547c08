"""Advice has to be possible on the host that gets it."""

import itertools
import os

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._cuda.plan import refuse_under_any_driver, toolchain_plan
from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.diagnosis import diagnose
from ansible_collections.gpufleet.lab.plugins.module_utils._driver.plan import driver_plan
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu import devices, names
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu.selection import label, pick
from ansible_collections.gpufleet.lab.plugins.plugin_utils._reports.doctor import as_page, as_table, build_report
from tests import simulator
from tests.simulator.advice import check, told
from tests.support import faults_in, gpu_host, refused, with_server

SERVER = "llama-server -m m.gguf"
ON_GPU = "/usr/lib/libcuda.so.1\n/dev/nvidia-uvm"
UNKNOWN_ERROR = {"prints": "Failed to initialize NVML: Unknown Error", "status": 255}


def report_of(facts, **visit):
    return build_report({"box": {"reading": {"ansible_facts": {"gpu": facts}}, **visit}}, "now")


def site_runs(facts):
    try:
        return driver_plan(facts)["action"] == "keep" and bool(toolchain_plan(facts))
    except FleetError:
        return False


def test_site_yml_is_advised_exactly_where_the_plans_deliver():
    systems = ("debian 12", "debian 13", "ubuntu 22.04", "ubuntu 24.04", "el 9", "arch")
    drivers, outcomes = ("470.256.02", "535.261.03", "580.95.05", "610.43.02"), set()
    for cards, driver, system in itertools.product(("3.0", "3.7", "6.1", "8.6", "12.0", "6.1 12.0"), drivers, systems):
        facts = {**gpu_host(cards, driver, ["11.4.152"], system=system), "cooling": {"running": False}}
        facts["servers"] = [{"pid": 1, "wants_gpu": True, "cuda_build": True, "on_gpu": False}]
        verdicts = dict.fromkeys(cards.split(), "driver_too_old")
        binaries = [{"verdicts": {}}, {"verdicts": verdicts, "cubins": ["sm_75"], "built_with": "13.2.78"}]
        promises = [finding for finding in diagnose(facts, binaries) if "`make up`" in finding["fix"]]
        assert len({finding["code"] for finding in promises}) == 6 * site_runs(facts), (cards, driver, system)
        outcomes.add(site_runs(facts))
    assert outcomes == {True, False}


def test_a_host_with_no_card_is_promised_no_toolkit():
    facts = gpu_host("", toolkits=["11.4.152"])
    assert faults_in(facts) == []
    check(told(facts, "toolkit_unusable"), avoids=["`make up`"])


def test_the_inventory_decides_too():
    facts = gpu_host("12.0", "580.95.05", ["12.6.85"], system="debian 12")
    check(told(facts), ["Run `make up`"])
    check(told(facts, toolchain={"source": "installed"}), ["12.8 to 13.5", "source: auto"], ["`make up`"])
    check(as_table(report_of(facts, toolchain={"source": "nonsense"})), ["must be one of"], ["`make up`"])
    dropped = gpu_host("6.1", "595.84", ["13.0.88"], system="debian 12")
    check(told(dropped, "toolkit_unusable"), ["nvidia_driver_branch: 580"], ["`make up`"])
    check(told(dropped, "toolkit_unusable", driver={"branch": 580}), ["Run `make up`"])


@pytest.mark.parametrize(
    ("system", "options", "promised"),
    [("debian", {}, True), ("arch", {}, False), ("debian", {"driver": {"state": "unmanaged"}}, False)],
)
def test_a_driver_is_promised_only_where_the_role_installs_one(facts_of, system, options, promised):
    facts = facts_of(simulator.load("twin", "no_driver", os_release={"ID": system, "VERSION_ID": "12"}))
    assert ("`make up`" in told(facts, "driver_absent", **options)) == promised


@pytest.mark.parametrize("system", ["debian 12", "ubuntu 24.04"])
def test_the_ways_that_kepler_is_given_exist(system):
    def k80(toolkits, system=system):
        return gpu_host("3.7", "470.256.02", toolkits, gccs=[12], glibc="2.36", system=system)

    ways = ["Install CUDA 11.7 or 11.8 by hand", "11 or older", "ubuntu 22.04, el 9"]
    with refused(*ways):
        toolchain_plan(k80([]))
    check(told(k80([]), "toolchain_unavailable"), ways, ["`make up`", "nvidia_driver_branch", "change the driver"])
    for followed in (k80(["11.7.99"]), k80(["11.8.89"]), k80([], "ubuntu 22.04"), k80([], "el 9")):
        assert toolchain_plan(followed)["architectures"] == ["37-real"]
    check(told(k80(["11.8.89"]), "toolkit_newer_than_driver"), avoids=["newer driver", "older toolkit"])
    with refused("nvidia_driver_branch to a newer branch"):
        toolchain_plan(gpu_host("6.1", "470.256.02", system=system))


@pytest.mark.parametrize(
    ("now", "lowest", "advised"), [(170, 100, True), (100, 100, False), (170, None, False), (None, None, False)]
)
def test_a_lower_power_limit_needs_room(facts_of, now, lowest, advised):
    facts = facts_of(simulator.load("twin", "throttling"))
    facts["cards"][0]["thermal"].update(power_limit_watts=now, min_power_limit_watts=lowest)
    assert ("power limit" in told(facts, "thermal_throttling")) == advised


@pytest.mark.parametrize(
    ("system", "command"),
    [("debian", "apt install linux-headers-6.8"), ("fedora", "dnf install kernel-devel-6.8"), ("void", "the headers")],
)
def test_headers_come_from_the_distribution(facts_of, system, command):
    facts = facts_of(simulator.load("twin", "new_kernel_booted", os_release={"ID": system}))
    check(told(facts, "kernel_headers_missing"), [command, "dkms autoinstall"])


@pytest.mark.parametrize("fault", ["new_kernel_booted", "new_kernel_waiting", "secure_boot", "reboot_due"])
@pytest.mark.parametrize("system", ["ubuntu", "fedora"])
def test_no_dkms_command_without_a_dkms_entry(facts_of, fault, system):
    facts = facts_of(simulator.load("twin", fault, os_release={"ID": system, "VERSION_ID": "24.04"}))
    facts["driver"].update(dkms=[], module="580.95.05", library="610.43" if fault == "reboot_due" else "580.95.05")
    assert len(faults_in(facts)) == 1
    check(told(facts), avoids=["dkms", "headers"])
    assert ("Run `make up`" in told(facts)) == (system == "ubuntu" and "kernel" in fault)


@pytest.mark.parametrize("kind", ["docker", "podman", "lxc", "systemd-nspawn", "something-new"])
def test_any_container_needs_its_devices(facts_of, kind):
    def host(**changes):
        return facts_of(simulator.load("twin", container=kind, **changes))

    assert faults_in(host()) == []
    without_uvm = host(dev=["nvidia0", "nvidiactl"], files={"dev/nvidia-uvm": ""})
    check(told(without_uvm, "container_lacks_device"), ["lacks /dev/nvidia-uvm,", "container's host"])
    without_card = host(dev=["nvidiactl", "nvidia-uvm"], smi_fails={"prints": "No devices were found", "status": 6})
    assert faults_in(without_card) == ["container_lacks_device"]
    assert faults_in(host(dev=["nvidiactl", "nvidia-uvm"], fault="mismatch")) == ["driver_packages_disagree"]
    lost = host(smi_fails=UNKNOWN_ERROR)
    assert faults_in(lost) == ["container_lost_devices"]
    assert ("cgroupfs" in told(lost)) == (kind in ("docker", "podman"))


def test_a_device_that_the_container_may_not_open(facts_of, monkeypatch):
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).endswith("-uvm") and access(path, mode))
    check(told(facts_of(simulator.load("twin", container="lxc")), "container_lacks_device"), ["may not be opened"])


def test_machines_and_wsl2_need_no_device_files(facts_of):
    assert facts_of("twin")["driver"]["device_files"]["nvidia-uvm"] == "missing"
    assert faults_in(facts_of("twin")) == faults_in(facts_of(simulator.load("twin", container="wsl2", dev=[]))) == []
    assert faults_in(facts_of(simulator.load("twin", smi_fails=UNKNOWN_ERROR))) == ["driver_unresponsive"]


@pytest.mark.parametrize("fault", ["lost_card", "not_started", "sensor_error", "nouveau"])
def test_a_container_is_told_what_only_its_host_can_do(facts_of, fault):
    for kind, placed in (("lxc", True), (None, False)):
        finding = diagnose(facts_of(simulator.load("twin", fault, container=kind)))[0]
        assert finding["fix"].startswith("On the container's host") == placed


@pytest.mark.parametrize(
    "evidence", [{"sys/power/suspend_stats/success": "2"}, {"var/log/kern.log": "PM: hibernation: hibernation exit"}]
)
@pytest.mark.parametrize("preserves", [0, 1])
def test_a_server_on_the_cpu_after_a_sleep(facts_of, evidence, preserves):
    files = {**evidence, "proc/driver/nvidia/params": f"PreserveVideoMemoryAllocations: {preserves}"}
    scenario = with_server(simulator.load("twin"), SERVER)
    text = told(facts_of({**scenario, "files": {**scenario["files"], **files}}), "server_on_cpu")
    check(text, ["has slept", "rmmod nvidia_uvm"], ["at its start"])
    assert ("Allocations=1" in text) == (not preserves)
    idle = facts_of(simulator.load("twin", files=files))
    assert (faults_in(idle), "has slept" in told(idle)) == ([], not preserves)


@pytest.mark.parametrize(
    ("arguments", "environment", "named"),
    [
        ("-ts 3,1", "", "--tensor-split"),
        ("--tensor_split 1", "", "--tensor-split"),
        ("", "LLAMA_ARG_TENSOR_SPLIT=24/8", "--tensor-split"),
        ("-sm none -mg 1", "", "--main-gpu"),
        ("--device CUDA1", "", "--device"),
        ("--device CUDA0,CUDA1 -ts 1,2", "", "--tensor-split"),
        ("-ot blk.1=CUDA1 -ot exps=CPU", "", "--override-tensor"),
        ("-ts 3,1", "CUDA_VISIBLE_DEVICES=0,1", "CUDA_VISIBLE_DEVICES"),
        ("-ts 1,1.0 --device CUDA0,CUDA1", "", None),
        ("-ts 3,1", "CUDA_DEVICE_ORDER=PCI_BUS_ID", None),
        ("-ts 3,1", "CUDA_VISIBLE_DEVICES=GPU-1b81,GPU-1b38", None),
        ("--device Vulkan1", "", None),
    ],
)
def test_a_split_over_unlike_cards_needs_a_pinned_order(facts_of, arguments, environment, named):
    facts = facts_of(with_server(simulator.load("attic"), f"{SERVER} {arguments}", environment, ON_GPU))
    assert faults_in(facts) == ["server_picks_by_index"] * bool(named)
    assert not named or f"by index, in {named}, and" in told(facts)


def test_no_word_on_the_order_of_like_cards_or_without_the_environment(facts_of):
    alike = with_server(simulator.load("rack"), f"{SERVER} -ts 3,1", maps=ON_GPU)
    unread = with_server(simulator.load("attic"), f"{SERVER} -ts 3,1", maps=ON_GPU)
    del unread["files"]["proc/77/environ"]
    check(told(facts_of(alike)) + told(facts_of(unread)), avoids=["by index"])


def test_tuning_is_advised_for_our_own_servers_alone(facts_of):
    scenario = with_server(simulator.load("rack"), "llama-server -sm tensor")
    check(told(facts_of(scenario), "tensor_split_slow_link"), ["--split-mode layer"], ["`make tune`"])
    scenario["files"]["run/gpufleet-llama/large/process.json"] = '{"format": 1, "pid": 77}'
    check(told(facts_of(scenario), "tensor_split_slow_link"), ["`make tune`"])


@pytest.mark.parametrize("sign", ["etc/nv_tegra_release", "proc/device-tree/compatible", "name"])
def test_a_jetson_is_refused_unless_its_owner_wants_the_cpu(facts_of, sign):
    scenario = simulator.load("twin", files={} if sign == "name" else {sign: "nvidia,tegra234"})
    scenario["cards"][0].update(address="N/A", on_bus=False, name="Orin (nvgpu)", started=sign == "name")
    facts = facts_of(scenario)
    assert faults_in(facts) == ["jetson_unsupported"]
    check(as_table(report_of(facts)) + as_page(report_of(facts)), ["Jetson"], ["no NVIDIA card"])
    for plan in (toolchain_plan, refuse_under_any_driver):
        with refused("not supported", "add Jetson to gpufleet_ignored_cards"):
            plan(facts, {})
    refuse_under_any_driver(facts, {"ignored_cards": ["Jetson"]})
    assert toolchain_plan(facts, {"ignored_cards": ["Jetson"]})["toolkit"] is None
    assert diagnose(facts, ignored_cards=["Jetson"]) == []


def test_architectures_without_a_card_are_not_dropped_in_silence():
    check(str(toolchain_plan({}, {"architectures": "86-real 89-real"})["reasons"]), ["86-real;89-real", "not used"])
    check(str(toolchain_plan({})["reasons"]), avoids=["architectures"])


@pytest.mark.parametrize("name", ["desk", "rack", "attic"])
def test_a_card_has_the_same_name_before_its_driver(facts_of, name):
    stale = {"usr/share/misc/pci.ids": "10de  NVIDIA Corporation\n\t2504  GA106 [GeForce RTX 3060 Lite Hash Rate]\n"}
    before, after = facts_of(simulator.load(name, "no_driver", files=stale)), facts_of(name)
    for card in after["cards"]:
        picked = [[c["address"] for c in pick(facts["cards"], [card["name"]], "")] for facts in (before, after)]
        assert picked[0] == picked[1]
    assert list(map(label, before["cards"])) == list(map(label, after["cards"]))


def test_a_card_that_the_table_lacks(facts_of):
    scenario = simulator.load("twin", "no_driver")
    scenario["cards"][0]["device_id"] = "2d7f"
    assert facts_of(scenario)["cards"][0]["name"] is None
    assert "Blackwell card 2d7f" in as_table(report_of(facts_of(scenario)))
    scenario["files"]["usr/share/hwdata/pci.ids"] = "10de  NVIDIA\n\t2d7f  GB206 [GeForce RTX 5055]\n10df  Other"
    assert facts_of(scenario)["cards"][0]["name"] == "NVIDIA GeForce RTX 5055"


def test_each_named_id_is_listed_once_and_has_a_generation():
    assert len(names.NAMES) == sum(len(ids.split()) for models in names._FAMILIES.values() for ids in models.values())
    assert [device_id for device_id in names.NAMES if not devices.capability_of(device_id)] == []
