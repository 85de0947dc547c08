import random

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._cuda.plan import refuse_under_any_driver, toolchain_plan
from ansible_collections.gpufleet.lab.plugins.module_utils._driver.plan import driver_plan
from tests import simulator
from tests.support import gpu_host, refused

# Device ID: first branch, last branch, module. Written out again, so that a slip in the tables cannot also pass here.
CARDS = {
    "102d": (0, 470, "proprietary"),
    "13c2": (0, 580, "proprietary"),
    "1b38": (0, 580, "proprietary"),
    "1db4": (0, 580, "proprietary"),
    "1e04": (0, 999, None),
    "2504": (0, 999, None),
    "2684": (520, 999, None),
    "2d04": (570, 999, "open"),
}


def bare(*device_ids, **driver):
    cards = [{"address": f"0000:0{index}:00.0", "device_id": name} for index, name in enumerate(device_ids)]
    return {"cards": cards, "driver": driver}


def choice(gpu, **settings):
    plan = driver_plan(gpu, **settings)
    return plan["action"], plan["branch"], plan["flavour"]


@pytest.mark.parametrize(
    ("cards", "branch", "flavour"),
    [
        ("1b81 1b38", 580, "proprietary"),
        ("2d04 2504", 580, "open"),
        ("2504 1b38", 580, "proprietary"),
        ("102d", 470, "proprietary"),
        ("3f00", 620, "open"),
    ],
)
def test_from_pci_ids_alone(cards, branch, flavour):
    assert choice(bare(*cards.split())) == ("install", branch, flavour)


def test_cards_that_no_driver_runs_together(facts_of):
    gpu = facts_of(simulator.load("attic", "no_driver"))
    gpu["cards"] += [{"address": "0000:09:00.0", "device_id": "2d04", "name": "RTX 5060 Ti"}]
    with refused("0000:01:00.0", "Pascal", "RTX 5060 Ti", "Blackwell"):
        driver_plan(gpu)
    assert choice(gpu, ignored_cards=["RTX 5060 Ti"]) == ("install", 580, "proprietary")
    with refused("102d", "2684", "470 or older"):
        driver_plan(bare("102d", "2684"))


def test_a_working_driver_is_kept_until_another_is_asked_for(facts_of):
    gpu = facts_of("desk")
    assert choice(gpu) == choice(gpu, branch="595") == choice(gpu, branch=595.84) == ("keep", 595, "open")
    assert choice(gpu, branch=" 620\r\n") == ("switch", 620, "open")
    assert choice({}) == ("none", None, None)


def test_libraries_alone_are_no_driver():
    assert choice(bare("2504", library="550.163.01", installed="550.163.01", kernels=[]))[0] == "install"


@pytest.mark.parametrize(
    ("cards", "settings", "phrase"),
    [
        ("1b38", {"branch": 595}, "not supported after branch 580"),
        ("2d04", {"branch": 550}, "not supported before branch 570"),
        ("1b38", {"flavour": "open"}, "needs the proprietary"),
        ("2504", {"branch": 620, "flavour": "proprietary"}, "620 has no proprietary"),
        ("2504", {"branch": "latest"}, "nvidia_driver_branch must be"),
        ("2504", {"flavour": "closed"}, "nvidia_driver_flavour must be"),
        ("0193", {}, "not in the tables"),
    ],
)
def test_refusals(cards, settings, phrase):
    with refused(phrase):
        driver_plan(bare(cards), **settings)


def test_the_toolchain_is_planned_for_the_driver_that_will_run():
    gpu = gpu_host("8.6", "580.95.05", ["13.0.88"])
    gpu["driver"].update(state="mismatch", installed="580.95.05", library="570.195.03")
    assert toolchain_plan(gpu)["toolkit"]["version"] == "12.8"


def test_what_no_driver_can_cure_is_refused_before_one_is_installed():
    refuse_under_any_driver(gpu_host("6.1", "595.84"), {})
    with refused("too old"):
        refuse_under_any_driver(gpu_host("3.0", None), {})
    with refused("last toolkit is CUDA 12.9"):
        refuse_under_any_driver(gpu_host("6.1", None), {"toolkit": "13.0"})


def test_every_plan_drives_every_card_or_no_driver_could():
    chance = random.Random(4)
    for _ in range(2000):
        cards = chance.sample(list(CARDS), chance.randint(1, 3))
        present = chance.choice(
            [{}, {"loaded": "535.1", "flavour": "proprietary"}, {"loaded": "620.7", "flavour": "open"}]
        )
        settings = {"branch": chance.choice([None, None, 470, 550, 580, 620])}
        settings["flavour"] = chance.choice([None, None, "open", "proprietary"])
        possible = [
            (branch, flavour)
            for branch in range(450, 625, 5)
            for flavour in ["open"] * (branch >= 545) + ["proprietary"] * (branch < 615)
            if all(CARDS[card][0] <= branch <= CARDS[card][1] and CARDS[card][2] in (None, flavour) for card in cards)
            and settings["branch"] in (None, branch)
            and settings["flavour"] in (None, flavour)
        ]
        try:
            action, *chosen = choice(bare(*cards, **present), **settings)
        except FleetError:
            assert possible == []
            continue
        assert tuple(chosen) in possible
        has = (int(present["loaded"][:3]), present["flavour"]) if present else None
        assert action == ("keep" if has in possible else "switch" if has else "install")
