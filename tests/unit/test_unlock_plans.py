"""What the unlock roles decide on simulated hosts. The log lines are synthetic, in gpu-unlock's formats."""

import functools

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core import paths
from ansible_collections.gpufleet.lab.plugins.module_utils._driver.survey import DriverSurvey
from ansible_collections.gpufleet.lab.plugins.module_utils._unlock import initramfs, outcome, packages, pwner_plan
from ansible_collections.gpufleet.lab.plugins.module_utils._unlock.targets import plan_targets
from ansible_collections.gpufleet.lab.plugins.modules import _unlock_status
from tests import simulator
from tests.support import refused

TARGET = "0000:21:00.0"
WPR2 = "card already initialised since power on (WPR2 enabled); power off first"
SETTINGS = {"cards": "all", "experimental": False, "cmp90hx": False, "ignored_cards": []}
CONSENT = {"consent": True, "other_cards": False, "other_release": False, "gen2": False, "retry": False}


def targets(gpu, **settings):
    return plan_targets(gpu, {**SETTINGS, **settings})["targets"]


def test_targets_go_by_device_id(facts_of):
    desk = facts_of("desk")
    assert targets(desk) == targets(desk, cards=1260.0) == targets(desk, cards=["rtx 3060"]) == [TARGET]
    assert targets(facts_of("attic")) == targets(desk, ignored_cards=["21:00.0"]) == []
    with refused("gpu_unlock_cards", "RTX 5060 Ti", "does not list"):
        targets(desk, cards="5060 Ti")
    desk["cards"][0]["device_id"] = "2684"
    assert (targets(desk), targets(desk, experimental=True)) == ([TARGET], ["0000:01:00.0", TARGET])


def test_cards_of_the_other_tool_are_never_targets(facts_of):
    assert targets(facts_of("rack"), experimental=True) == []
    with refused("belongs to the cmp90hx role"):
        targets(facts_of(simulator.load("rack", "no_driver")), cards="01:00.0", experimental=True, cmp90hx=True)


def booted(facts_of, *lines, dead=False):
    scenario = simulator.load("desk")
    scenario["log"] = [f"pci {TARGET}: {line}" for line in lines]
    scenario["cards"][1].update({"kernel_driver": None} if dead else {})
    return facts_of(scenario)


@pytest.mark.parametrize(
    ("lines", "fix"),
    [
        (["gpu_unlock: stage=gfw ss0=0x88888888 ss1=0x8", "gpu_unlock: unlock failed (-114)"], None),
        (["gpu_unlock: unlock failed (-110)"], "Power the host off"),
        (["gpu_unlock: unlock failed (-16)"], "journalctl"),
        ([WPR2, "gpu_unlock: unlock failed (-16)"], "Power the host off"),
        (["firmware did not stop; keeping its DMA buffers until power off"], "Power the host off"),
    ],
)
def test_no_failure_leads_to_a_reboot_and_only_a_dead_card_to_a_rollback(facts_of, lines, fix):
    gpu = booted(facts_of, *lines)
    waiting = outcome.waiting(gpu, [TARGET])
    assert [(fix in entry["fix"], entry["reboot"]) for entry in waiting] == ([(True, False)] if fix else [])
    assert outcome.dead_target(gpu) is None
    assert "RTX 3060" not in str(outcome.doubts(gpu, [TARGET]))
    assert TARGET in outcome.dead_target(booted(facts_of, *lines, dead=True))


def test_a_bare_minus_114_is_a_doubt(facts_of):
    gpu = booted(facts_of, "gpu_unlock: unlock failed (-114)")
    assert outcome.waiting(gpu, [TARGET]) == []
    assert "gpu_unlock_probe" in outcome.doubts(gpu, [TARGET])[0]


@pytest.mark.parametrize("fault", ["reboot_due", "lost_card", "no_driver"])
def test_other_causes_are_not_blamed_on_the_unlock(facts_of, fault):
    assert outcome.dead_target(facts_of(simulator.load("desk", fault))) is None


def test_an_initramfs_needs_the_module_and_every_firmware_file():
    listing = "usr/lib/modules/6.1/updates/dkms/gpu_unlock.ko.xz\nusr/lib/firmware/gpu-unlock/610/a.bin"
    assert initramfs.missing_from(listing, ["gpu-unlock/610/a.bin"]) == []
    assert initramfs.missing_from(listing, ["gpu-unlock/610/a.bin", "gpu-unlock/610/b.bin"]) == ["the firmware"]
    assert initramfs.missing_from("scripts/init-top/gpu-unlock", []) == ["the module", "the firmware"]


def test_the_firmware_is_what_the_module_declares(tmp_path):
    for name in ("610/a.bin", "610/b.img.zst", "595/old.bin"):
        simulator.write(tmp_path / "gpu-unlock" / name, "")
    declared = "version: 3.0.0\nfirmware:       gpu-unlock/610/a.bin\nfirmware:       gpu-unlock/610/b.img\n"
    assert initramfs.firmware_of(declared, tmp_path) == ["gpu-unlock/610/a.bin", "gpu-unlock/610/b.img"]
    assert initramfs.firmware_of("version: 2.0.0", tmp_path) == ["gpu-unlock/595/old.bin", "gpu-unlock/610/a.bin"]
    with refused("needs gpu-unlock/610/c.bin, which"):
        initramfs.firmware_of(f"{declared}firmware: gpu-unlock/610/c.bin", tmp_path)


def test_secure_boot_and_a_full_boot_folder_are_refused(tmp_path):
    host = {"distribution": "debian", "release": "13", "machine": "x86_64"}
    survey = functools.partial(DriverSurvey, [], {}, taken_by_cmp90hx=False, from_run_file=False, nouveau_blocked=False)
    with refused("Secure Boot", "mokutil"):
        packages.refuse_unsafe(tmp_path, host, survey(enrolment="Run mokutil."), installed=False)
    (tmp_path / "boot/efi/abc").mkdir(parents=True)
    with (tmp_path / "boot/efi/abc/initrd.img-6.1").open("w") as image:
        image.truncate(10**13)
    with refused("firmware to each initramfs of"):
        packages.refuse_unsafe(tmp_path, host, survey(enrolment=None), installed=False)


@pytest.mark.parametrize(
    ("part", "change", "phrase"),
    [
        ("card", {"vbios": "94.02.74.00.07"}, "VBIOS 94.02.74.00.07"),
        ("card", {"device_id": "2504"}, "cmp90hx_accept_other_cards"),
        ("card", {"device_id": "1b38", "compute_capability": "6.1"}, "does not work with the open"),
        ("card", {"state": "passthrough"}, "passed through"),
        ("driver", {"secure_boot": True}, "Secure Boot"),
        ("host", {"release": "26.04"}, "cmp90hx_accept_other_release"),
    ],
)
def test_hosts_that_pwner_would_harm(facts_of, part, change, phrase):
    gpu = facts_of("rack")
    gpu["host"]["systemd"] = True
    pwner_plan.refuse_unfit(gpu, CONSENT, {})
    (gpu["cards"][0] if part == "card" else gpu[part]).update(change)
    with refused(phrase, "Nothing was changed"):
        pwner_plan.refuse_unfit(gpu, CONSENT, {})


def test_pwner_never_runs_on_a_vbios_that_was_not_read(facts_of):
    gpu = facts_of(simulator.load("rack", "no_driver"))
    assert "VBIOS" in pwner_plan.next_step(gpu, CONSENT, {}, "inactive")["waiting"][0]["why"]
    checked = {"cards": [card["address"] for card in gpu["cards"]]}
    assert pwner_plan.next_step(gpu, CONSENT, checked, "inactive")["step"] == "install"


def test_a_target_stays_one_while_a_virtual_machine_has_it(facts_of):
    lent = simulator.load("desk", "passthrough")
    assert targets(facts_of(lent)) == [TARGET]
    assert targets(facts_of({**lent, "unlock_targets": None})) == []


def test_a_target_that_has_left_the_bus_counts_as_dead(facts_of):
    gpu = facts_of("desk")
    del gpu["cards"][1]
    assert "no longer on the PCI bus" in outcome.dead_target(gpu)


def test_pwner_is_judged_by_the_host_and_builds_only_for_the_kernel_that_boots_next(facts_of):
    assert pwner_plan.next_step(facts_of("rack"), CONSENT, {"unfinished": True}, "inactive")["step"] == "ready"
    stock = facts_of({**simulator.load("rack"), "cmp90hx": None})
    step = pwner_plan.next_step(stock, CONSENT, {}, "inactive", coming="6.9")
    assert (step["step"], step["waiting"][0]["reboot"]) == ("ready", True)


def test_a_rollback_that_the_first_release_stored_keeps_the_unlock_off(facts_of, tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "GPU_UNLOCK_RECORD", record := tmp_path / "gpu-unlock.json")
    record.write_text('{"format": 1, "commit": null, "retreat": "A card died."}')
    settings = {**SETTINGS, "present": True, "retry": False, "resume": True, "keep_powered": False}
    status = _unlock_status.act({"gpu": facts_of("desk"), "settings": settings}, check_mode=True)
    assert (status["targets"], status["rollback"]) == ([], "A card died.")
    assert "The unlock stays off. A card died." in status["reasons"][0]
