"""Public reports, each run from the host that comes with it. The expected outcomes are model-labelled."""

import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._cuda.plan import toolchain_plan
from tests import simulator
from tests.simulator.advice import check, told
from tests.support import faults_in, refused, with_server

# The codes of the errors and warnings, what the doctor has to say, and what it must not.
OUTCOMES = {
    "tesla-without-power-cable": (
        ["power_cable_missing"],
        ["Tesla M40 (0000:01:00.0)", "power cable", "Switch the host off", "EPS"],
        ["dmesg", "Above 4G", "firmware"],
    ),
    "iommu-zeroes-peer-copies": (
        ["iommu_faults"],
        ["(0000:21:00.0): The IOMMU", "garbage", "Boot with iommu=pt. If the faults go on, turn the IOMMU off"],
        ["(0000:01:00.0): The IOMMU"],
    ),
    "gsp-stops-answering": (
        ["xid_event"],
        ["the GSP, crashed or stopped answering", "Reboot", "another driver release"],
        ["NVreg_EnableGpuFirmware", "cable", "riser", "cooling"],
    ),
    "container-lacks-uvm-device": (
        ["container_lacks_device"],
        ["/dev/nvidia-uvm", "container's host", "nvidia-modprobe -u -c 0", "before the container starts", "pass"],
        ["wait for"],
    ),
    "container-loses-its-cards": (
        ["container_lost_devices"],
        ["lost access", "Restart the container", "/dev/nvidia*", "cgroupfs"],
        ["power the host", "Xid", "dmesg"],
    ),
    "cuda-dead-after-suspend": (
        ["server_on_cpu"],
        ["suspend", "Stop every CUDA", "rmmod nvidia_uvm", "NVreg_PreserveVideoMemoryAllocations=1", "nvidia-resume"],
        ["at its start", "--device CUDA0", "wait for"],
    ),
    "link-errors-then-lost": (
        ["pcie_errors", "card_lost"],
        ["(0000:03:00.0): Its PCIe link is unreliable", "port 0000:00:1b.0", "riser, cable", "lower link generation"],
        ["x4", "power cables", "(0000:01:00.0): Its PCIe"],
    ),
    "jetson-taken-for-no-gpu": (["jetson_unsupported"], ["Jetsons are not supported"], ["no NVIDIA card"]),
    "kepler-sent-in-a-circle": (
        ["toolkit_unusable"],
        ["Install CUDA 11.7 or 11.8 by hand", "ubuntu 22.04"],
        ["`make up`", "change the driver", "newer b", "newer driver"],
    ),
}


@pytest.fixture
def reports(samples):
    listed = yaml.safe_load((samples / "field-reports-2.yml").read_text())["reports"]
    return {report["id"]: report["input"] for report in listed}


def card_of(given, host):
    generation, width = given.get("link", (4, 16))
    link = {"card_generation": generation, "slot_generation": generation, "generation": generation, "width": width}
    card = {"address": "N/A", "device_id": "0000", "memory_mib": 8192, "celsius": 45, "limit": 90, "watts": 200}
    card.update(given, link=link, on_bus="address" in given, fan=f"{given.get('fan', 35)} %")
    if not given.get("in_nvidia_smi", True):
        is_lost = given["address"] in host["nvidia_smi"]["prints"]
        card.update(lost=is_lost, started=is_lost)
    return card


def scenario_of(host):
    changes = {key: host[key] for key in ("driver", "container", "dev", "files") if key in host}
    changes.update(cards=[card_of(card, host) for card in host["cards"]], log=host.get("kernel_log", []))
    changes["software"] = host.get("software", {})
    if "os_release" in host:
        changes["os_release"] = dict(line.split("=") for line in host["os_release"].replace('"', "").splitlines())
    if kernel := host.get("kernel"):
        changes.update(running_kernel=kernel, kernels={kernel: {"headers": True, "module": True}})
    if "status" in host.get("nvidia_smi", {}):
        changes["smi_fails"] = host["nvidia_smi"]
    return simulator.load("twin", **changes)


def test_every_report_has_an_outcome(reports):
    assert sorted(reports) == sorted(OUTCOMES)


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_right_outcome_and_not_the_wrong_one(reports, facts_of, name):
    facts, (codes, says, avoids) = facts_of(scenario_of(reports[name])), OUTCOMES[name]
    assert faults_in(facts) == codes
    check(told(facts), says, avoids)


def test_the_container_without_uvm_and_with_a_server(reports, facts_of):
    facts = facts_of(with_server(scenario_of(reports["container-lacks-uvm-device"]), "llama-server -m m.gguf"))
    assert faults_in(facts) == ["container_lacks_device", "server_on_cpu"]
    check(told(facts), avoids=["wait for", "at its start"])


def test_the_dock_before_its_card_is_lost(reports, facts_of):
    host = reports["link-errors-then-lost"]
    host["kernel_log"] = host["kernel_log"][:2] * 200
    del host["cards"][1]["in_nvidia_smi"]
    facts = facts_of(scenario_of(host))
    assert faults_in(facts) == ["pcie_errors"]
    check(told(facts), ["200 corrected"], ["x4"])


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("jetson-taken-for-no-gpu", ["Jetsons are not supported", "gpufleet_ignored_cards"]),
        ("kepler-sent-in-a-circle", ["Install CUDA 11.7 or 11.8 by hand", "ubuntu 22.04"]),
    ],
)
def test_the_plan_says_what_the_doctor_says(reports, facts_of, name, phrases):
    facts = facts_of(scenario_of(reports[name]))
    with refused(*phrases):
        toolchain_plan(facts)
