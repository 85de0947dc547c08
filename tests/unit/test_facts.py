import random
import time
from pathlib import Path

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.process import Result
from ansible_collections.gpufleet.lab.plugins.module_utils._cuda import discovery
from ansible_collections.gpufleet.lab.plugins.module_utils._facts.gather import Gatherer
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu import devices, driver, pci, smi
from ansible_collections.gpufleet.lab.plugins.module_utils._host.system import read_host
from tests import simulator

H100 = Path(__file__).parents[1] / "fixtures/h100-580"


def column(facts, key):
    return [card[key] for card in facts["cards"]]


def test_desk(facts_of):
    facts = facts_of("desk")
    assert column(facts, "address") == ["0000:01:00.0", "0000:21:00.0"]
    assert column(facts, "compute_capability") == ["12.0", "8.6"]
    assert column(facts, "memory_mib") == [16311, 12288]
    assert column(facts, "state") == ["ok", "ok"]
    wanted = {"state": "ok", "loaded": "595.84", "installed": "595.84", "cuda": "13.2", "flavour": "open"}
    assert wanted.items() <= facts["driver"].items()


@pytest.mark.parametrize("name", ["desk", "rack", "attic"])
def test_cards_are_known_without_a_driver(facts_of, name):
    scenario = simulator.load(name, "no_driver")
    facts = facts_of(scenario)
    assert facts["driver"]["state"] == "absent"
    assert column(facts, "compute_capability") == [card["capability"] for card in scenario["cards"]]
    assert set(column(facts, "state")) == {"no_driver"}
    assert set(column(facts, "memory_mib")) == {None}
    assert facts["cards"][0]["unknown"]["memory_mib"] == "no NVIDIA driver is installed"


@pytest.mark.parametrize(
    ("fault", "driver_state", "card_state"),
    [("mismatch", "mismatch", "no_driver"), ("truncated", "unresponsive", "no_driver"), ("old_tool", "ok", "ok")],
)
def test_a_failing_nvidia_smi_hides_no_card(facts_of, fault, driver_state, card_state):
    facts = facts_of({**simulator.load("desk"), "fault": fault})
    assert facts["driver"]["state"] == driver_state
    assert column(facts, "state") == [card_state] * 2
    assert column(facts, "compute_capability") == ["12.0", "8.6"]


def test_a_hung_nvidia_smi_costs_one_timeout(facts_of):
    started = time.monotonic()
    facts = facts_of({**simulator.load("desk"), "fault": "hang"}, timeout=2)
    assert facts["driver"]["state"] == "unresponsive"
    assert time.monotonic() - started < 3.99


def test_each_card_has_its_own_state(facts_of):
    scenario = simulator.load("rack")
    scenario["cards"][1]["lost"] = True
    scenario["cards"][2]["kernel_driver"] = "vfio-pci"
    scenario["cards"][3]["kernel_driver"] = "nouveau"
    assert column(facts_of(scenario), "state") == ["ok", "lost", "passthrough", "no_driver", "ok"]


def test_a_container_does_not_own_the_other_cards_on_its_host(tmp_path):
    program = simulator.install(simulator.load("desk"), tmp_path)
    ids = {"vendor": "0x10de", "device": "0x2330", "class": "0x030200"}
    simulator.add_device(tmp_path, ["0000:41:00.0"], "nvidia", **ids)
    assert column(Gatherer(tmp_path, str(program)).gather(), "state") == ["ok", "ok", "no_driver"]
    (tmp_path / ".dockerenv").touch()
    assert column(Gatherer(tmp_path, str(program)).gather(), "state") == ["ok", "ok", "passthrough"]


def test_recorded_h100():
    report = smi.parse_report(Result(0, (H100 / "nvidia-smi.xml").read_text()))
    card = report.cards["0000:00:06.0"]
    assert (report.driver, report.cuda) == ("580.178.04", "13.0")
    assert (card.name, card.memory_mib, card.device_id) == ("NVIDIA H100 80GB HBM3", 81559, "2330")
    assert driver.parse_proc_version((H100 / "proc-version.txt").read_text()) == ("580.178.04", "open")


def test_a_deprecation_notice_is_not_the_cuda_version():
    xml = "<nvidia_smi_log><cuda_version>Deprecated; removed in CUDA 14.0</cuda_version>{}</nvidia_smi_log>"
    assert smi.parse_report(Result(0, xml.format(""))).cuda is None
    assert smi.parse_report(Result(0, xml.format("<cuda_umd_version>13.3</cuda_umd_version>"))).cuda == "13.3"


def test_garbled_output_is_read_or_reported():
    text, chance = (H100 / "nvidia-smi.xml").read_text(), random.Random(1)
    outcomes = set()
    for _ in range(300):
        start = chance.randrange(len(text))
        garbled = text[:start] + chance.choice(["", "\0", "<", "N/A", "9" * 50]) + text[start + chance.randrange(9) :]
        outcomes.add(smi.parse_report(Result(0, garbled)).outcome)
    assert outcomes == {"ok", "failed"}


@pytest.mark.parametrize("typed", ["21:00.0", "0000:21:00.0", "00000000:21:00.0", " 21:00.0\r\n", "21:00"])
def test_addresses_as_people_type_them(typed):
    assert pci.normalise_address(typed) == "0000:21:00.0"


@pytest.mark.parametrize(
    ("os_release", "expected"),
    [
        ('ID=linuxmint\nID_LIKE="ubuntu debian"\nVERSION_ID="22.1"\nUBUNTU_CODENAME=noble', ("ubuntu", "24.04")),
        ('ID="rocky"\r\nID_LIKE="rhel centos fedora"\r\nVERSION_ID="9.6"', ("el", "9")),
        ("ID=cachyos\nID_LIKE=arch", ("arch", None)),
        ("", (None, None)),
    ],
)
def test_derivatives_count_as_their_parent(tmp_path, os_release, expected):
    simulator.write(tmp_path / "etc/os-release", os_release)
    host = read_host(tmp_path)
    assert (host["distribution"], host["release"]) == expected


def test_the_nvcc_on_path_is_told_from_the_others(tmp_path, monkeypatch):
    for name, version in {"old": "12.0.140", "new": "13.3.73", "broken": ""}.items():
        simulator.write(tmp_path / name / "bin/nvcc", f"#!/bin/sh\necho 'release {version[:4]}, V{version}'")
        (tmp_path / name / "bin/nvcc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/old/bin:/usr/bin")
    toolkits, on_path, warnings = discovery.find_toolkits([f"{tmp_path}/new", f"{tmp_path}/broken"], 20)
    ours = {toolkit["root"]: toolkit["version"] for toolkit in toolkits if toolkit["root"].startswith(str(tmp_path))}
    assert ours == {f"{tmp_path}/old": "12.0.140", f"{tmp_path}/new": "13.3.73"}
    assert on_path["version"] == "12.0.140"
    assert any("broken/bin/nvcc" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("name", "capabilities", "cuda"),
    [
        ("gt1030-470", ["6.1"], "11.4"),
        ("p100-510-passthrough", ["6.0"], "11.6"),
        ("t4-515-passthrough-x8", ["7.5"], "11.7"),
        ("a10g-515-passive-fan-zero", [None], "11.7"),  # its device ID was blanked
        ("rtx3060-laptop-515", ["8.6"], "11.7"),
        ("a100-535-mig", ["8.0"], "12.2"),
        ("4x-rtx3090-552-wsl2", ["8.6"] * 4, "12.4"),
        ("rtx3060-570", ["8.6"], "12.8"),
        ("2x-rtx2070-590-x8x8", ["7.5"] * 2, "13.1"),
        ("2x-a5000-590-minor-swapped", ["8.6"] * 2, "13.1"),
        ("rtx-pro-6000-590-tlimit", ["12.0"], "13.1"),
    ],
)
def test_sample_reports(samples, name, capabilities, cuda):
    report = smi.parse_report(Result(0, (samples / f"hosts/smi-xml/{name}.xml").read_text()))
    assert [devices.capability_of(card.device_id) for card in report.cards.values()] == capabilities
    assert report.cuda == cuda
    assert all(card.uuid and card.memory_mib for card in report.cards.values())


def test_sample_versions_and_failures(samples):
    def read(name):
        return (samples / "hosts" / name).read_text()

    assert driver.parse_proc_version(read("proc-version/proprietary-570.txt")) == ("570.195.03", "proprietary")
    assert driver.parse_proc_version(read("proc-version/open-jetson-no-gcc.txt")) == ("540.4.0", "open")
    assert discovery.parse_nvcc_version(read("nvcc/13.2.78.txt")) == "13.2.78"
    assert smi.parse_report(Result(18, read("smi-failures/library-mismatch-580.txt"))).library == "580.178"
    assert smi.parse_report(Result(0, read("smi-failures/one-of-four-lost-610.txt"))).lost == {"0000:34:00.0"}
