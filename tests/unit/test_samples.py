"""Recordings from other people's machines, against the readings that come with them (which are model-labelled)."""

import csv
import re

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.process import Result
from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.diagnosis import diagnose
from ansible_collections.gpufleet.lab.plugins.module_utils._facts.gather import Gatherer
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu import devices, link, names, smi
from ansible_collections.gpufleet.lab.plugins.module_utils._host.kernels import parse_dkms_status
from ansible_collections.gpufleet.lab.plugins.module_utils._probe.judge import judge
from ansible_collections.gpufleet.lab.plugins.module_utils._unlock import boot, cmp90hx
from ansible_collections.gpufleet.lab.plugins.module_utils._unlock.log import verdicts
from tests import simulator
from tests.rig.cache import REPOSITORY
from tests.simulator.facts import gather
from tests.support import faults_in


def replay(root, output):
    """Facts from a host whose nvidia-smi prints the recording, and which has nothing else."""
    simulator.add_program(root, "nvidia-smi", output)
    simulator.write(root / "log", "")
    facts = Gatherer(root, str(root / "nvidia-smi"), str(root / "log")).gather()
    return {**facts, "toolkits": []}


@pytest.mark.parametrize(
    ("name", "links", "limit", "memory", "passive", "notes"),
    [
        ("gt1030-470", "full", 99, 1998, False, []),
        ("p100-510-passthrough", "full", 82, 16384, True, ["passive_card"]),
        ("t4-515-passthrough-x8", "narrow", 85, 15360, True, ["passive_card", "link_narrow"]),
        ("a10g-515-passive-fan-zero", "narrow", 88, 23028, True, ["passive_card", "link_narrow"]),
        ("rtx3060-laptop-515", "narrow", 75, 6144, None, ["link_narrow"]),
        ("a100-535-mig", "full", 85, 81920, True, ["passive_card"]),
        ("4x-rtx3090-552-wsl2", "full full narrow full", 93, 24576, False, ["unlock_available", "link_narrow"]),
        ("rtx3060-570", "idle", 93, 12288, None, ["unlock_available"]),
        (
            "2x-rtx2070-590-x8x8",
            "narrow narrow",
            89,
            8192,
            False,
            ["condensation_risk", "unlock_available", "link_narrow"],
        ),
        ("2x-a5000-590-minor-swapped", "idle idle", 90, 24564, False, ["condensation_risk"]),
        ("rtx-pro-6000-590-tlimit", "idle", 92, 97887, False, []),
    ],
)
def test_healthy_reports(samples, tmp_path, name, links, limit, memory, passive, notes):
    facts = replay(tmp_path, (samples / f"hosts/smi-xml/{name}.xml").read_text())
    first = facts["cards"][0]
    assert [card["link"]["state"] for card in facts["cards"]] == links.split()
    assert (first["thermal"]["limit_celsius"], first["memory_mib"], first["thermal"]["passive"]) == (
        limit,
        memory,
        passive,
    )
    assert first["thermal"]["throttle_reasons"] == []
    assert facts["driver"]["ours"] == ("wsl2" not in name)
    assert all(names.NAMES.get(card["device_id"], card["name"]) == card["name"] for card in facts["cards"])
    assert faults_in(facts) == []
    assert list(dict.fromkeys(finding["code"] for finding in diagnose(facts))) == notes
    if "minor-swapped" in name:
        assert [card["minor"] for card in facts["cards"]] == [1, 0]


def test_the_h100(tmp_path):
    recording = REPOSITORY / "tests/fixtures/h100-580"
    attributes = dict(re.findall(r"^(\w+)=(.*)", (recording / "sysfs.txt").read_text(), re.MULTILINE))
    simulator.add_device(tmp_path, ["0000:00:06.0"], "nvidia", **attributes)
    facts = replay(tmp_path, (recording / "nvidia-smi.xml").read_text())
    (card,) = facts["cards"]
    assert [card["thermal"][key] for key in ("celsius", "limit_celsius", "slowdown_celsius", "power_limit_watts")] == [
        43,
        87,
        89,
        700,
    ]
    assert card["link"]["state"] == "full"
    assert [(hop["generation"], hop["width"]) for _, hop in link.read_hops(tmp_path, card["address"])] == [(5, 16)]
    assert faults_in(facts) == []


@pytest.mark.parametrize(
    ("name", "capability"),
    [("rtx2080s-610.idle", "7.5"), ("rtx2080s-610.load", "7.5"), ("rtx2080s-465", "7.5"), ("h100-590-mig", "9.0")],
)
def test_the_two_columns_that_we_query(samples, name, capability):
    (row,) = csv.DictReader((samples / f"hosts/smi-csv/{name}.csv").read_text().splitlines(), skipinitialspace=True)
    reported = list(smi.parse_capabilities(f"{row['pci.bus_id']}, {row.get('compute_cap')}").values())
    assert reported == ([] if "465" in name else [capability])
    assert devices.capability_of(row["pci.device_id"][:6]) == capability


@pytest.mark.parametrize(
    ("name", "address", "states"),
    [
        ("mx150-native-x4", "0000:02:00.0", "full"),
        ("rtx3090-x1-bar-unassigned", "0002:21:00.0", "narrow"),
        ("rtx3090-x8-gen1.grep", "0000:01:00.0", "narrow"),
    ],
)
def test_lspci_links_as_sysfs_would_give_them(samples, tmp_path, name, address, states):
    text = (samples / f"hosts/lspci/{name}.txt").read_text()
    text = text[max(text.find("NVIDIA"), 0) :]
    attributes = {}
    for line, prefix in (("LnkCap", "max"), ("LnkSta", "current")):
        speed, width = re.search(rf"{line}:.*?Speed ([\d.]+)GT/s.*?Width x(\d+)", text).groups()
        attributes |= {f"{prefix}_link_speed": f"{float(speed)} GT/s PCIe", f"{prefix}_link_width": width}
    simulator.add_device(tmp_path, [address], **attributes)
    assert link.describe_link(link.read_hops(tmp_path, address), {}, False, {})["state"] == states


@pytest.mark.parametrize(
    ("name", "entries"),
    [
        ("added-only", [("nvidia", "550.163.01", None, "added")]),
        ("no-nvidia-with-suffix", []),
        ("old-format-two-modules", [("nvidia", "470.103.01", f"5.4.0-{n}-generic", "installed") for n in (105, 107)]),
    ],
)
def test_dkms(samples, name, entries):
    assert [
        tuple(entry.values()) for entry in parse_dkms_status((samples / f"hosts/dkms/{name}.txt").read_text())
    ] == entries


def broken_host(samples, root, card, log=None, dkms=None, **scenario):
    host = {**simulator.load("desk"), "fault": "not_loaded", "unlock_targets": None, "software": {}, **scenario}
    host["cards"] = [{**host["cards"][1], **card}]
    host["log"] = [(samples / "hosts" / log).read_text()] if log else []
    host["dkms"] = dkms and (samples / "hosts" / dkms).read_text()
    return gather(host, root)[0]


def test_an_unassigned_bar_is_not_taken_for_a_lost_card(samples, tmp_path):
    facts = broken_host(samples, tmp_path, {"address": "0002:21:00.0"}, "kernel-log/rtx3090-bar-unassigned.txt")
    assert faults_in(facts) == ["bar_unassigned"]


def test_xid_79(samples, tmp_path):
    facts = broken_host(samples, tmp_path, {"lost": True}, "kernel-log/xid79.txt", fault=None)
    assert [(event["address"], event["code"]) for event in facts["driver"]["xid_events"]] == [
        ("0000:21:00.0", 79),
        ("0000:21:00.0", 154),
    ]
    assert faults_in(facts) == ["card_lost"]
    assert "name=" not in str(facts["driver"]["xid_events"])


def test_dkms_is_not_blamed_for_a_rejected_card(samples, tmp_path):
    folder, kernel = "multi-command/dkms-installed-driver-rejects-card", "6.17.0-23-generic"
    card, files = {"address": "0000:04:00.0", "device_id": "20b0"}, (f"{folder}/dmesg.txt", f"{folder}/dkms-status.txt")
    assert faults_in(broken_host(samples, tmp_path, card, *files, running_kernel=kernel)) == ["driver_rejects_card"]
    assert smi.parse_report(Result(9, (samples / f"hosts/{folder}/nvidia-smi.txt").read_text())).outcome == "failed"


def test_a_module_for_the_previous_kernel_does_not_count(samples, tmp_path):
    folder = "multi-command/kernel-updated-no-module"
    kernel = (samples / f"hosts/{folder}/uname-r.txt").read_text().strip()
    host = {"running_kernel": kernel, "kernels": {kernel: {"headers": True, "module": False}}}
    facts = broken_host(samples, tmp_path, {}, dkms=f"{folder}/dkms-status.txt", **host)
    assert faults_in(facts) == ["module_missing_for_kernel"]


def test_no_devices_is_not_a_host_without_a_card(samples, tmp_path):
    simulator.add_device(
        tmp_path, ["0000:03:00.0"], "nvidia", vendor="0x10de", device="0x15f8", **{"class": "0x030200"}
    )
    facts = replay(tmp_path, (samples / "hosts/multi-command/p100-no-devices/nvidia-smi.txt").read_text())
    assert faults_in(facts) == ["card_not_driven"]


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("rtx3070ti-laptop-unlocked", "0000:01:00.0"),
        ("rtx2060-laptop-stages-unlocked", "0000:01:00.0"),
        ("rtx3060-laptop-vm-warm-reboot", "0000:00:10.0"),
        ("rtx4080super-repeated-line", "0000:01:00.0"),
        ("rtx3070ti-laptop-not-opted-in", None),
    ],
)
def test_unlock_logs(samples, name, address):
    found = verdicts((samples / f"unlock/{name}.log").read_text())
    assert {card: (v.state, v.power_off_needed) for card, v in found.items()} == (
        {address: ("unlocked", False)} if address else {}
    )


def test_cmp_verifier_and_capped_rates(samples):
    assert cmp90hx.parse_verifier((samples / "unlock/cmp90hx-compute-verify.txt").read_text()) == {
        "0000:03:00.0",
        "0000:05:00.0",
    }
    rates = dict(
        re.findall(r"^(\S+) +([\d.]+) ", (samples / "unlock/rtx3060-laptop-capped-mma.txt").read_text(), re.MULTILINE)
    )
    tflops = {"fp16": float(rates["f16/f16"]), "fp16_fp32": float(rates["f16/f32"])}
    measured = {"tflops": tflops, "link": {"generation": 4, "width": 8}, "copy_gb_per_s": {"to_card": 12}}
    result = judge({"device_id": "2520"}, measured)
    assert (result["accumulation_ratio"], result["verdict"]) == (0.5, "capped")


def test_no_boot_sample_asks_for_an_unlock(samples):
    roots = list(samples.glob("hosts/boot/*"))
    assert roots
    assert {(found["configured"], found["active"]) for found in map(boot.read_settings, roots)} == {(None, None)}
