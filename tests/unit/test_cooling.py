import random
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.declared import Declared
from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.plan import plan_card, plan_cooling
from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.state import resting
from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.diagnosis import diagnose
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu.smi_xml import parse_card
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.card_choice import choose_cards
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling import law, servers
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling.card import Card, read_settings
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling.changes import Changes
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling.files import Files
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling.law import Reading, Settings, Thresholds
from tests import simulator
from tests.benchmarks import cooling, cooling_llm
from tests.support import faults_in, refused

SETTINGS = Settings(Thresholds(75, 86, 90), watts=(100, 250), fans=True)
VARIABLES = {"mode": "control", "cards": {}, "metrics": "9835", "ignored_cards": []}


def after(state, seconds, celsius, settings=SETTINGS, **more):
    for _ in range(seconds):
        state = law.step(settings, state, Reading(celsius, **{"watts": state.cap or 250, "busy": True, **more}), 1)
    return state


def test_the_ladder_goes_up_and_comes_down_later_than_it_went_up():
    state, levels = law.State(), []
    for seconds, celsius in [(400, 45), (60, 66), (60, 78), (5, 86), (90, 84), (5, 91), (600, 73), (5, 69), (900, 45)]:
        levels.append((state := after(state, seconds, celsius)).level)
    assert levels == ["normal", "fans", "power", "drain", "drain", "stop", "stop", "power", "normal"]
    assert (state.cap, state.fan_percent) == (250, None)


def test_no_temperature_counts_as_hot():
    assert (after(law.State(), 1, None).cap, after(law.State(), 1, None).fan_percent) == (100, 100)
    assert [after(law.State(), seconds, None).level for seconds in (2, 3, 10)] == ["normal", "drain", "stop"]
    assert [after(after(law.State(), seconds, None), 1, 40).level for seconds in (5, 20)] == ["normal"] * 2
    with_memory = replace(SETTINGS, memory=Thresholds(83, 89, 92))
    assert after(law.State(), 10, 40, with_memory).level == "stop"
    assert after(law.State(), 1, 40, with_memory, memory_celsius=92).level == "stop"


def test_a_card_that_overheats_again_rests_longer():
    state, rests = law.State(), []
    for _ in range(3):
        state = after(state, 1, 95)
        rests.append(state.rest)
        state = after(state, int(state.rest) + 1, 50)
    assert rests == [120, 240, 480]


def test_alerts():
    assert after(law.State(), 200, 80, throttled=True).alerts == ("airflow",)
    chilled = replace(SETTINGS, intake_celsius=16, dew_point_celsius=15)
    assert after(law.State(), 1, 14, chilled).alerts == ("condensation",)
    assert after(law.State(), 400, 55, chilled).alerts == ()
    assert after(law.State(), 400, 55, chilled, busy=False).alerts == ("warm_intake",)


def test_any_readings_keep_the_settings_in_range_and_a_hot_card_stopped():
    chance, state = random.Random(8), law.State()
    for _ in range(5000):
        celsius = chance.choice([None, *range(20, 100, 3)])
        reading = Reading(celsius, watts=chance.choice([None, 20, 250, 600]))
        state = law.step(SETTINGS, state, reading, chance.choice([0.5, 1, 4, 60]))
        assert 100 <= state.cap <= 250
        assert state.fan_percent is None or 40 <= state.fan_percent <= 100
        assert state.level == "stop" or (celsius or 0) < 90


@pytest.mark.parametrize(("name", "variant", "cap"), [("hot_card", (1, 1), 192), ("bursts", (0.5, 2), 117)])
def test_the_target_is_held_at_no_loss_against_a_fixed_cap(name, variant, cap):
    run, fixed = (cooling.simulate(cooling.SCENARIOS[name], variant, fixed_cap) for fixed_cap in (None, cap))
    assert run.overshoot < 3
    assert run.work > 0.97 * fixed.work


def test_thresholds_come_from_each_cards_own_limits(facts_of):
    gpu = facts_of("desk")
    gpu["host"]["systemd"] = True
    declared = {
        "all": {"profile": "blower"},
        1260.0: {"power_limit_watts": "120", "case_fans": {"chip": "it87", "pwm": "pwm2"}},
    }
    config = plan_cooling(gpu, {**VARIABLES, "cards": declared}).config
    new, old = config["cards"].values()
    assert (new["core"], old["core"]) == (
        {"target": 90, "drain": 92, "stop": 94},
        {"target": 82, "drain": 86, "stop": 90},
    )
    assert (new["watts"], old["watts"], old["case_fans"]) == ([90, 180], [85, 120], [{"chip": "it87", "pwm": 2}])
    assert config["metrics"] == {"host": "127.0.0.1", "port": 9835}
    assert not plan_cooling(gpu, {**VARIABLES, "mode": False}).wanted
    for wrong, phrase in [
        ({"target_celsius": 91}, "from 40 to 90"),
        ({"power_limit_watts": 50}, "from 90"),
        ({"fan": 1}, "'fans'"),
    ]:
        with refused("gpu_cooling_cards", phrase):
            plan_cooling(gpu, {**VARIABLES, "cards": {"all": wrong}})


def test_a_passive_card_is_not_served_until_its_cooling_is_declared(facts_of):
    geforce, tesla = cards = facts_of("attic")["cards"]
    Declared({}, cards).refuse_uncooled(geforce, "instance")
    Declared({"P40": {"airflow": "a blower"}}, cards).refuse_uncooled(tesla, "instance")
    with refused("Tesla P40", "airflow"):
        Declared({"P40": {"profile": "passive"}}, cards).refuse_uncooled(tesla, "instance")


def test_without_the_governor_only_passive_cards_are_closed(facts_of):
    config = {"cards": {"a": {"label": "P40", "passive": True}, "b": {"label": "1070", "passive": False}}}
    for state in ({}, {"running": True, "monotonic": -1000}):
        assert ("no fan" in servers.objection(config, state, ["b", "a"]), servers.objection(config, state, ["b"])) == (
            True,
            None,
        )
    down = {"running": False, "cards": {}, "held": ["x"]}
    assert resting(down, {"x": ["a"], "y": ["b"]}) == ["x"]
    assert faults_in({**facts_of("attic"), "cooling": down}) == ["governor_down"]


def test_the_owners_own_cap_and_the_first_ceiling_are_kept(facts_of):
    gpu = facts_of("desk")
    gpu["host"]["systemd"], thermal = True, gpu["cards"][0]["thermal"]
    thermal["power_limit_watts"] = 120
    first = plan_cooling(gpu, VARIABLES).config
    assert next(iter(first["cards"].values()))["watts"] == [90, 120]
    thermal.update({key: thermal[key] + 1 for key in ("limit_celsius", "slowdown_celsius", "shutdown_celsius")})
    thermal["power_limit_watts"] = 95
    assert plan_cooling({**gpu, "cooling": {"settings": first["cards"]}}, VARIABLES).config == first


def test_an_idle_card_gets_its_fans_back_and_a_low_target_does_not_strand_it():
    assert after(after(law.State(), 60, 74), 400, 60, busy=False).fan_percent is None
    low = replace(SETTINGS, core=Thresholds(45, 86, 90))
    assert after(after(law.State(), 1, 95, low), 200, 44, low, busy=False).level != "stop"


@pytest.mark.parametrize(
    ("name", "limits", "thresholds"),
    [
        ("GeForce RTX 3060 Laptop GPU", (75, 102, 105), {"target": 89, "drain": 93, "stop": 97}),
        ("GeForce RTX 4060 Laptop GPU", (87, 89, 99), {"target": 85, "drain": 89, "stop": 93}),
        ("GeForce RTX 4070 Laptop GPU", (87, 89, 92), {"target": 82, "drain": 89, "stop": 90}),
        ("GeForce GTX 1650", (87, 97, 102), {"target": 85, "drain": 89, "stop": 93}),
    ],
)
def test_a_laptop_serves_at_the_limit_that_it_holds_by_itself(name, limits, thresholds):
    thermal = dict(zip(("limit_celsius", "slowdown_celsius", "shutdown_celsius"), limits), power_watts=9)
    planned = plan_card({"name": name, "thermal": thermal}, {}, "")
    state = after(law.State(), 3600, limits[0], read_settings(planned, True), throttled=True)
    assert (planned["core"], state.level, state.alerts, state.since_drain > 3600) == (thresholds, "normal", (), True)


def test_a_recorded_laptop(samples):
    card = parse_card(ElementTree.parse(next(samples.rglob("rtx3060-laptop-515.xml"))).find("gpu"))
    assert plan_card({"name": card.name, "thermal": card.thermal}, {}, "")["core"]["stop"] == 97


def test_nested_power_limits_are_read_and_a_missing_range_is_told(tmp_path):
    limits = "<current_power_limit>240.00 W</current_power_limit><default_power_limit>250.00 W</default_power_limit>"
    readings = f"<gpu_ceiling_power_limit>{limits}</gpu_ceiling_power_limit><min_power_limit>105.00 W</min_power_limit>"
    for text, watts, alerts in ((readings, [105, 240], []), ("", None, ["no_power_range"])):
        gpu = ElementTree.fromstring(
            f'<gpu id="00000000:01:00.0"><gpu_power_readings>{text}</gpu_power_readings></gpu>'
        )
        planned = plan_card({"thermal": parse_card(gpu).thermal}, {}, "")
        assert (planned["watts"], Card(None, Changes(Files(tmp_path)), "", planned, True, {}).alerts) == (watts, alerts)


def test_throttling_with_a_cool_core_counts_as_hot_memory():
    settings = replace(SETTINGS, cool_core_celsius=78)
    hot = after(after(law.State(), 400, 55, settings), 20, 55, settings, throttled=True)
    assert (hot.level, hot.alerts, hot.cap, hot.fan_percent) == ("power", ("hot_memory",), 200, 100)
    assert after(hot, 110, 55, settings, throttled=True).level == "drain"
    assert after(after(hot, 3600, 55, settings, throttled=True), 5, 40, settings, busy=False).level != "drain"
    assert after(hot, 1200, 55, settings).cap == 250
    assert after(law.State(), 200, 40, settings, throttled=True, busy=False).alerts == ()


def test_a_card_that_is_drained_again_rests_longer():
    state, levels = law.State(), []
    for _ in range(2):
        state = after(after(after(state, 60, 85), 20, 86), 130, 70)
        levels.append(state.level)
    assert (levels, state.drain_rest) == (["power", "drain"], 240)


@pytest.mark.parametrize("kind", cooling_llm.HOT)
def test_a_die_that_jumps_stays_near_its_target(kind):
    case = (cooling_llm.HOT[kind], (20, 1, 50), "agent")
    run, fixed = cooling_llm.simulate(*case), cooling_llm.simulate(*case, cooling_llm.best_fixed_cap(*case))
    assert (run.overshoot < 3, run.work > 0.98 * fixed.work) == (True, True)


def test_a_healthy_card_keeps_its_work_and_a_clock_ceiling_spares_the_drains():
    healthy, case = cooling_llm.HEALTHY["RTX 3090"], ((20, 1, 50), "batch")
    assert cooling_llm.simulate(healthy, *case).work > 0.97 * cooling_llm.simulate(healthy, *case, healthy.rated).work
    drains = [cooling_llm.simulate(cooling_llm.HOT_5090, *case, lower_clock=on).drains for on in (True, False)]
    assert drains[0] == 0 < drains[1]


def test_pascal_takes_no_clock_ceiling(facts_of):
    with refused("before Volta", "clock_limit_mhz"):
        plan_card(facts_of("attic")["cards"][1], {"clock_limit_mhz": 1200}, "")


def test_a_card_that_idles_high_is_named_with_its_cost(facts_of):
    gpu = facts_of("attic")
    gpu["cards"][1]["thermal"]["power_watts"], gpu["cards"][1]["activity"]["utilization_percent"] = 50, 0
    (finding,) = (one for one in diagnose(gpu) if one["code"] == "idle_power_high")
    assert ("P40" in finding["subject"], "438 kWh" in finding["cause"], "low_power_idle" in finding["fix"]) == (
        True,
    ) * 3
    gpu["cooling"] = {"cards": {gpu["cards"][1]["uuid"]: {"level": "normal", "alerts": [], "idle_seconds": 3}}}
    assert "idle_power_high" not in [one["code"] for one in diagnose(gpu)]


@pytest.mark.parametrize(
    ("selector", "picked"),
    [
        ("P100", "Tesla P100-PCIE-16GB"),
        ("tesla v100", "Tesla V100-SXM2-32GB"),
        ("V100S", "Tesla V100S-PCIE-32GB"),
        ("p100-pcie-16gb", "Tesla P100-PCIE-16GB"),
        ("RTX 3060", "NVIDIA GeForce RTX 3060 Ti"),
        ("RTX 4070", "NVIDIA GeForce RTX 4070"),
        ("P100, rtx4070", "Tesla P100-PCIE-16GB, NVIDIA GeForce RTX 4070"),
    ],
)
def test_a_name_picks_the_same_cards_for_an_instance_and_for_its_cooling(selector, picked):
    names = ("P100-PCIE-16GB", "V100-SXM2-32GB", "V100S-PCIE-32GB")
    cards = [{"name": f"Tesla {name}"} for name in names]
    cards += [{"name": f"NVIDIA GeForce RTX {name}"} for name in ("3060 Ti", "4070", "4070 SUPER")]
    declared = Declared({selector: {"power_limit_watts": 140}}, cards)
    assert [card["name"] for card in choose_cards(selector, cards, "", None)] == picked.split(", ")
    assert ([card["name"] for card in cards if declared.options(card)], declared.unmatched()) == (
        picked.split(", "),
        [],
    )


def test_a_fanless_card_in_a_container_is_asked_about_and_said_to_be_unguarded(facts_of):
    gpu = facts_of({**simulator.load("attic"), "container": "lxc"})
    with refused("Tesla P40", "airflow"):
        read_servers("attic", {"a": {"model": "/m.gguf"}}, gpu, HostSettings("/models", None, True, [], None))
    assert plan_cooling(gpu, {**VARIABLES, "mode": "auto"}).unguarded == ["Tesla P40 (0000:02:00.0)"]
    assert not plan_cooling(gpu, {**VARIABLES, "mode": "off"}).unguarded


def test_an_ignored_card_keeps_its_place_while_a_virtual_machine_has_it(facts_of):
    gpu, variables = facts_of("desk"), {**VARIABLES, "ignored_cards": ["RTX 3060"]}
    gpu["host"]["systemd"] = True
    first = plan_cooling(gpu, variables).config
    assert first["ignored"] == [gpu["cards"][1]["uuid"]]
    gpu["cards"][1].update(state="passthrough", uuid=None)
    assert plan_cooling({**gpu, "cooling": {"settings": first["cards"], **first}}, variables).config == first


def test_the_entry_of_a_plain_model_that_has_gone_does_not_replace_a_tis_own():
    entries = {
        "all": {"fans": True},
        "3060 Ti": {"power_limit_watts": 120},
        "RTX 3060": {"power_limit_watts": 170, "fans": False},
    }
    card = {"name": "NVIDIA GeForce RTX 3060 Ti"}
    assert Declared(entries, [card]).options(card) == {"power_limit_watts": 120, "fans": False}
