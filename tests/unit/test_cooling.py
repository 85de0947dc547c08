import random
from dataclasses import replace

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.plan import plan_cooling, refuse_uncooled
from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.state import resting
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling import law, servers
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling.law import Reading, Settings, Thresholds
from tests.benchmarks import cooling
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
        {"target": 78, "drain": 84, "stop": 88},
        {"target": 80, "drain": 86, "stop": 90},
    )
    assert (new["watts"], old["watts"], old["case_fans"]) == ([90, 180], [85, 120], [{"chip": "it87", "pwm": 2}])
    assert config["metrics"] == {"host": "127.0.0.1", "port": 9835}
    assert not plan_cooling(gpu, {**VARIABLES, "mode": False}).wanted
    for wrong, phrase in [
        ({"target_celsius": 90}, "from 40 to 80"),
        ({"power_limit_watts": 50}, "from 90"),
        ({"fan": 1}, "'fans'"),
    ]:
        with refused("gpu_cooling_cards", phrase):
            plan_cooling(gpu, {**VARIABLES, "cards": {"all": wrong}})


def test_a_passive_card_is_not_served_until_its_cooling_is_declared(facts_of):
    geforce, tesla = facts_of("attic")["cards"]
    refuse_uncooled(geforce, {}, "instance")
    refuse_uncooled(tesla, {"P40": {"airflow": "a blower"}}, "instance")
    with refused("Tesla P40", "airflow"):
        refuse_uncooled(tesla, {"P40": {"profile": "passive"}}, "instance")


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
    thermal.update(power_limit_watts=95, limit_celsius=thermal["limit_celsius"] + 1)
    assert plan_cooling({**gpu, "cooling": {"settings": first["cards"]}}, VARIABLES).config == first


def test_an_idle_card_gets_its_fans_back_and_a_low_target_does_not_strand_it():
    assert after(after(law.State(), 60, 74), 400, 60, busy=False).fan_percent is None
    low = replace(SETTINGS, core=Thresholds(45, 86, 90))
    assert after(after(law.State(), 1, 95, low), 200, 44, low, busy=False).level != "stop"
