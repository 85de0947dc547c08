"""Links, heat, kernels and unlocks in the facts, on the simulated lab."""

import random

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core import process
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu import kernel_log, link
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu.groups import group_names
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu.pci import read_cards
from ansible_collections.gpufleet.lab.plugins.module_utils._host import kernels
from ansible_collections.gpufleet.lab.plugins.module_utils._unlock import log as unlock_log
from tests import simulator
from tests.simulator.facts import gather
from tests.support import refused

CARD = "0000:21:00.0"


def test_the_3060(facts_of):
    card = facts_of("desk")["cards"][1]
    wanted = {
        "generation": 1,
        "max_generation": 4,
        "width": 16,
        "max_width": 16,
        "state": "idle",
        "usable_gb_per_s": 25.2,
    }
    assert wanted.items() <= card["link"].items()
    assert (card["thermal"]["celsius"], card["thermal"]["limit_celsius"]) == (42, 93)
    wanted = {"state": "unlocked", "evidence": "kernel_log", "standing": "stable", "configured": True, "active": True}
    assert wanted.items() <= card["unlock"].items()


def test_a_gen5_card_in_a_gen4_slot_that_reports_headroom(facts_of):
    card = facts_of("desk")["cards"][0]
    assert [card["link"][key] for key in ("max_generation", "card_max_generation", "max_width")] == [4, 5, 8]
    assert (card["thermal"]["limit_celsius"], card["unlock"]["state"]) == (90, "unsupported")


@pytest.mark.parametrize(
    ("fault", "expected", "state", "rate"),
    [
        ("busy", {}, "full", 25.2),
        ("no_driver", {}, "idle", 25.2),  # from sysfs alone
        ("slow_link", {}, "slow", 3.2),
        ("slow_link", {"generation": "Gen1"}, "full", 3.2),
        ("busy", {"generation": 5}, "slow", 25.2),
        ("riser", {}, "narrow", 1.6),
        ("riser", {"width": "x1"}, "idle", 1.6),
        ("narrow_switch", {}, "narrow", 3.2),
    ],
)
def test_link_states(facts_of, fault, expected, state, rate):
    found = facts_of(simulator.load("desk", fault), expected_links={"21:00.0": expected})["cards"][1]["link"]
    assert (found["state"], found["usable_gb_per_s"]) == (state, rate)
    assert found["narrowest_hop"]["address"] == ("0000:e1:01.0" if fault == "narrow_switch" else CARD)


def test_bad_expectations(tmp_path):
    with refused("gpufleet_expected_links.a", "Did you mean 'width'"):
        link.read_expectations({"a": {"widht": 4}})
    assert "names no card" in gather(simulator.load("desk"), tmp_path, expected_links={"09:00.0": {}})[1][0]


@pytest.mark.parametrize("count", [1, 16])
def test_the_number_of_calls_does_not_grow_with_the_cards(tmp_path, count):
    scenario = simulator.load("attic")
    scenario["cards"] = [{**scenario["cards"][0], "address": f"0000:{bus + 1:02x}:00.0"} for bus in range(count)]
    assert [card["state"] for card in gather(scenario, tmp_path)[0]["cards"]] == ["ok"] * count
    assert len((tmp_path / "usr/bin/nvidia-smi.calls").read_text().splitlines()) == 2


@pytest.mark.parametrize("fault", ["smi_truncated", "smi_endless"])
def test_broken_output_gives_nulls_and_a_warning(tmp_path, fault):
    facts, warnings = gather(simulator.load("desk", fault), tmp_path)
    card = facts["cards"][1]
    assert (card["uuid"], card["thermal"]["celsius"], card["unlock"]["state"]) == (None, None, "unlocked")
    assert "nvidia-smi" in card["unknown"]["thermal.celsius"]
    assert len(warnings) == 1


def test_a_process_that_cannot_be_killed_costs_one_timeout(monkeypatch):
    survivors, kill = [], process.os.killpg
    monkeypatch.setattr(process.os, "killpg", lambda pid, number: survivors.append(pid))
    started = process.time.monotonic()
    assert process.run(["sleep", "60"], 0.5).code is None
    assert process.time.monotonic() - started < 2
    kill(*survivors, 9)


def test_a_tool_that_stops_at_a_lost_card_is_asked_for_the_others(facts_of):
    facts = facts_of({**simulator.load("rack", "lost_card"), "fault": "stops_at_lost_card"})
    assert [card["state"] for card in facts["cards"]] == ["ok"] * 4 + ["lost"]


def test_a_broken_collector_hides_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(
        link,
        "read_hops",
        lambda root, address, read=link.read_hops: 1 / (address != CARD) and read(root, address),
    )
    facts, warnings = gather(simulator.load("desk"), tmp_path)
    assert [card["link"]["state"] for card in facts["cards"]] == ["idle", "unknown"]
    assert facts["cards"][1]["unlock"]["state"] == "unlocked"
    assert warnings == [f"Could not read the link of {CARD}: ZeroDivisionError: division by zero"]


def test_a_card_that_reads_as_all_ones_is_lost_unless_it_sleeps(tmp_path):
    simulator.install(simulator.load("desk"), tmp_path)
    (tmp_path / f"sys/bus/pci/devices/{CARD}/config").write_bytes(b"\xff" * 64)
    assert [card.silent for card in read_cards(tmp_path)] == [False, True]
    simulator.write(tmp_path / f"sys/bus/pci/devices/{CARD}/power_state", "D3cold")
    assert [card.silent for card in read_cards(tmp_path)] == [False, False]


def test_secure_boot(tmp_path):
    assert kernels.secure_boot(tmp_path) is False
    folder = tmp_path / "sys/firmware/efi/efivars"
    folder.mkdir(parents=True)
    assert kernels.secure_boot(tmp_path) is None
    (folder / "SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c").write_bytes(b"\x06\0\0\0\x01")
    assert kernels.secure_boot(tmp_path) is True


@pytest.mark.parametrize(
    ("files", "container"),
    [
        ({"run/systemd/container": "lxc"}, "lxc"),
        ({"proc/sys/kernel/osrelease": "6.6.87.2-microsoft-standard-WSL2"}, "wsl2"),
    ],
)
def test_a_guests_driver_is_not_ours(facts_of, files, container):
    facts = facts_of({**simulator.load("attic"), "files": files})
    assert (facts["host"]["container"], facts["driver"]["ours"]) == (container, False)


# Synthetic lines, from the formats in gpu-unlock's source.
@pytest.mark.parametrize(
    ("lines", "state", "power_off"),
    [
        (
            ["gpu_unlock: stage=gfw plm=0x0 ss0=0x88888888 ss1=0x8 w=0", "gpu_unlock: unlock failed (-114)"],
            "unlocked",
            False,
        ),
        (["gpu_unlock: stage=gfw ss0=0x88888888 ss1=0x80", "gpu_unlock: unlock failed (-114)"], "unknown", False),
        (["gpu_unlock: unlock failed (-110)"], "failed", True),
        (["gpu_unlock: unlock failed (-16)"], "failed", False),
        (
            [
                "card already initialised since power on (WPR2 enabled); power off first",
                "gpu_unlock: unlock failed (-16)",
            ],
            "failed",
            True,
        ),
        (
            ["gpu_unlock: unlock failed (-5)", "firmware did not stop; keeping its DMA buffers until power off"],
            "failed",
            True,
        ),
        (["gpu_unlock: firmware load failed (-2)"], "failed", False),
        (["gpu_unlock: unlocked", "gpu_unlock: unlock after resume failed (-5)"], "failed", False),
        (
            ["gpu_unlock: unlock after resume failed (-5)", "gpu_unlock: unlocked again after resume\r"],
            "unlocked",
            False,
        ),
        (["gpu_unlock: unlocked", "gpu_unlock: not bound to nvidia, left as is after resume"], "unknown", False),
    ],
)
def test_unlock_verdicts(lines, state, power_off):
    log = "".join(f"[ 1.0] nvidia {CARD}: {line}\n[ 1.1] pci 0000:01:00.0: gpu_unlock: unlocked\n" for line in lines)
    found = unlock_log.verdicts(log)
    assert (found[CARD].state, found[CARD].power_off_needed, found["0000:01:00.0"].state) == (
        state,
        power_off,
        "unlocked",
    )


def test_noise_in_the_log_changes_no_reading():
    chance = random.Random(6)
    lines = [f"pci {CARD}: gpu_unlock: unlocked", f"NVRM: Xid (PCI:{CARD[:-2]}): 79, pid=1, gone"]
    words = ["pci", f"{CARD}:", "gpu_unlock:", "unlocked?", "failed", "NVRM:", "Xid", "(", "-5)", "\0", "stage=gfw"]
    for _ in range(200):
        noisy = lines + [" ".join(chance.choices(words, k=8)) for _ in range(10)]
        chance.shuffle(noisy)
        log = "\n".join(noisy)
        assert unlock_log.verdicts(log)[CARD].state == "unlocked"
        assert [event["code"] for event in kernel_log.xid_events(log)] == [79]
        assert kernel_log.driver_complaints(log) == []


def test_without_a_log_a_target_is_unknown_unless_sysfs_tells(facts_of):
    scenario = {**simulator.load("desk"), "log": []}
    assert facts_of(scenario)["cards"][1]["unlock"]["state"] == "unknown"
    scenario["files"] = {f"sys/module/gpu_unlock/fuses/{CARD}": "format 1\nunlock 0"}
    assert facts_of(scenario)["cards"][1]["unlock"]["evidence"] == "sysfs"


def test_cmp_90hx(facts_of):
    unlocks = [card["unlock"] for card in facts_of("rack")["cards"]]
    assert {(unlock["state"], unlock["tool"], unlock["gen2"]) for unlock in unlocks} == {("unlocked", "cmp90hx", True)}


def test_nvidia_smi_is_not_run_while_the_cmp_driver_is_swapped_in(tmp_path):
    facts, _ = gather(simulator.load("rack", "cmp90hx_starting"), tmp_path)
    assert not (tmp_path / "usr/bin/nvidia-smi.calls").exists()
    assert [card["unlock"]["state"] for card in facts["cards"]] == ["unknown"] * 5


def test_groups(facts_of):
    assert group_names(facts_of("rack")) == [
        "gpu_architecture_ampere",
        "gpu_link_full",
        "gpu_link_healthy",
        "gpu_link_narrow",
        "gpu_nvidia",
        "gpu_sm_86",
        "gpu_unlock_unlocked",
    ]
    assert group_names({}) == ["gpu_none"]
