"""The choice, the search and the stored result. Speeds are published figures or a made-up curve; no card is used."""

import json
import random
from pathlib import Path

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core import records
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.services import Services
from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.diagnosis import diagnose
from ansible_collections.gpufleet.lab.plugins.module_utils._facts.servers import read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.layers import merged
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.memory import Load
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.options import canonical, describe
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.tuned import current_tuning
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.tuning_results import (
    conditions,
    record_file,
    steady_link,
)
from ansible_collections.gpufleet.lab.plugins.module_utils._placement.memory_needs import fit_warnings
from ansible_collections.gpufleet.lab.plugins.module_utils._tuning import request
from ansible_collections.gpufleet.lab.plugins.module_utils._tuning.candidates import Candidates
from ansible_collections.gpufleet.lab.plugins.module_utils._tuning.choice import (
    Workload,
    as_tokens,
    choose_split,
    crossover,
)
from ansible_collections.gpufleet.lab.plugins.module_utils._tuning.heat import Thermometer
from ansible_collections.gpufleet.lab.plugins.module_utils._tuning.search import OutOfTime, Samples, Search, Unusable
from ansible_collections.gpufleet.lab.plugins.module_utils._tuning.summary import summary
from ansible_collections.gpufleet.lab.plugins.module_utils._tuning.sweep import choose, power_limits
from ansible_collections.gpufleet.lab.plugins.module_utils._tuning.tuner import Tuner, TuningHost
from tests import simulator
from tests.simulator import write
from tests.simulator.facts import gather
from tests.support import ansible, deployed, gguf, refused, server

# Five CMP 90HX with a 27 B model, from habr.com/ru/articles/1082724.
X16 = [
    {"split_mode": "layer", "prefill": 2098.89, "decode": 23.95},
    {"split_mode": "tensor", "prefill": 489.16, "decode": 37.34},
]
X8_X4 = [
    {"split_mode": "layer", "prefill": 1992.67, "decode": 23.76},
    {"split_mode": "tensor", "prefill": 268.46, "decode": 31.93},
]
LINK = {"max_generation": 4, "width": 16}
CARDS = [
    {"uuid": "GPU-a", "name": "RTX 5060 Ti", "address": "0000:01:00.0", "memory_mib": 16000, "link": LINK},
    {"uuid": "GPU-b", "name": "RTX 3060", "address": "0000:21:00.0", "memory_mib": 12000, "link": LINK},
]


def test_the_filter_picks_by_the_length_of_the_request():
    picks = "{% for n in [500, '20,000'] %}{{ (results | gpufleet.lab.choose_split(n, 500)).split_mode }},{% endfor %}"
    arguments = ("-m", "debug", "-a", json.dumps({"msg": picks}), "-e", json.dumps({"results": X16}))
    assert "tensor,layer," in ansible("ansible", "-i", "localhost,", "localhost", *arguments).output


@pytest.mark.parametrize(("results", "ratio"), [(X16, 9.5), (X8_X4, 3.3)])
def test_the_crossover(results, ratio):
    assert crossover(*results) == pytest.approx(ratio, abs=0.06)
    picks = [choose_split(results, round(1000 * near), 1000)["split_mode"] for near in (ratio - 0.1, ratio + 0.1)]
    assert picks == ["tensor", "layer"]


@pytest.mark.parametrize("typed", [20000, "20000", "20,000", "20_000", "20 000", 20000.0, "20000\r\n"])
def test_lengths_as_people_type_them(typed):
    assert as_tokens(typed, "length", 1) == 20000


@pytest.mark.parametrize(("typed", "tokens"), [("32k", 32768), ("32 K", 32768), ("1.5k", 1536), ("1M", 1 << 20)])
def test_a_k_is_the_same_as_in_a_context(typed, tokens):
    assert request.read_request({**ASKED, "prompt_tokens": typed}, [], []).prompt_tokens == tokens


@pytest.mark.parametrize(
    ("results", "prompt", "phrase"),
    [
        (X16, -1, "prompt_tokens must be"),
        (X16, "2,5", "prompt_tokens must be"),
        ("layer", 1, "takes a list"),
        ([], 1, "nothing to choose from"),
        ([{"prefill": 1}], 1, "result 1 has no 'decode'"),
        ([{"prefill": "nan", "decode": 1}], 1, "prefill of result 1"),
    ],
)
def test_what_cannot_be_chosen_from(results, prompt, phrase):
    with refused(phrase):
        choose_split(results, prompt, 500)


def test_a_result_that_did_not_run_is_passed_over():
    assert choose_split([{**X16[1], "prefill": None}, X16[0]], 1, 500) == X16[0]


def load(options):
    return Load(Path("/bin/llama-server"), {"model": "/m.gguf"}, [card["uuid"] for card in CARDS], dict(options), {})


def search(speeds, workload, explicit=(), budget=900, jitter=0.0, seed=0):
    """Each measurement takes 10 s. Gives the result, and the options that were measured."""
    chance, measured = random.Random(seed), []

    def measure(options, limit, deadline):
        if 10 * (len(measured) + 1) > deadline:
            raise OutOfTime
        measured.append(options)
        drift = chance.gauss(1, jitter)
        return Samples(*([speed * drift * chance.gauss(1, jitter) for _ in range(3)] for speed in speeds(options)))

    stages = Candidates(load({"ctx-size": "32768", **dict(explicit)}), CARDS, workload.prompt_tokens).stages
    return Search(workload, measure, lambda: 10 * len(measured), budget).run({}, stages), measured


def published(options):
    """With 10 % more prefill from a micro-batch of 2048."""
    row = X16[options.get("split-mode") == "tensor"]
    return row["prefill"] * (1.1 if options.get("ubatch-size") == "2048" else 1), row["decode"]


def test_the_search_follows_the_workload():
    assert search(published, Workload(500, 500))[0]["options"] == {"split-mode": "tensor"}
    found, _ = search(published, Workload(20000, 500))
    assert (found["options"], found["complete"]) == ({"ubatch-size": "2048"}, True)
    asked = {"prompt_tokens": 20000, "output_tokens": 500, "explicit": {}}
    table = summary("large", {**found, "request": asked, "notes": [], "previous": {}})
    assert all(part in table for part in ("* ubatch-size 2048", "9.5 times as long", "`make up` applies"))


def test_a_gain_that_is_passed_over_is_shown_with_the_noise():
    def reason(gain):
        found, _ = search(lambda options: (2000 * (gain if options else 1), 24), Workload(20000, 0))
        return found["reason"]

    assert reason(1.01) == "The best gain, 1.0%, does not exceed the noise of 2.0%."
    assert reason(0.9) == "No candidate is faster."


def test_noise_alone_hardly_ever_changes_a_setting_and_hides_no_real_gain():
    def chosen(speeds):
        return [search(speeds, Workload(20000, 10), jitter=0.01, seed=seed)[0]["options"] for seed in range(100)]

    assert chosen(lambda options: (2000, 24)).count({}) >= 99
    assert sum(options.get("ubatch-size") == "2048" for options in chosen(published)) >= 95


@pytest.mark.parametrize("budget", range(10, 150, 10))
def test_the_budget_holds_and_an_unfinished_search_says_so(budget):
    everything = len(search(published, Workload(20000, 500))[1])
    found, measured = search(published, Workload(20000, 500), budget=budget)
    assert 10 * len(measured) <= budget
    assert not found["complete"] or len(measured) == everything
    assert found["options"] == {} or measured.count(found["options"]) == 2


def test_a_candidate_that_fails_is_listed_and_the_current_setting_must_run():
    def no_tensor(options):
        if options.get("split-mode"):
            raise Unusable("out of memory")
        return published(options)

    found, _ = search(no_tensor, Workload(500, 500))
    assert (found["options"], found["results"][1]["failure"]) == ({}, "out of memory")
    with refused("Raise llama_tune_budget"):
        search(published, Workload(500, 500), budget=5)


@pytest.mark.parametrize("seed", range(30))
def test_an_explicit_option_is_never_varied_or_contradicted(seed):
    chance = random.Random(seed)
    choices = {"sm": ("layer", "tensor"), "ts": ([3, 2],), "ub": (256,), "b": (1024,), "fa": (True, False)}
    typed = {name: chance.choice(values) for name, values in choices.items() if chance.random() < 0.4}
    explicit = canonical(typed)
    assert len(explicit) == len(typed)
    for options in search(lambda _: (chance.uniform(1, 9), 1), Workload(8000, 1), explicit)[1][1:]:
        both = {**options, **explicit}
        assert not set(options) & set(explicit)
        assert int(both.get("ubatch-size", 512)) <= int(both.get("batch-size", 2048))
        contradicts = (both.get("split-mode"), both.get("flash-attn")) == ("tensor", "off")
        assert not contradicts or {"split-mode", "flash-attn"} <= set(explicit)


@pytest.fixture
def tuned(tmp_path):
    """An instance with a stored result, and a function that plans it after a change."""
    (model := tmp_path / "m.gguf").write_text("weights")
    (binary := tmp_path / "bin/llama-server").parent.mkdir()
    records.BUILD_MANIFEST.write(tmp_path / "manifest.json", {"fingerprint": "one"})
    keys = {"path": str(model), "cards": ["GPU-a", "GPU-b"], "environment": {"TOKEN": "s3cret"}}
    record = {"options": {"split-mode": "tensor", "tensor-split": "60,40", "ubatch-size": "2048"}, "request": {}}
    records.TUNING.write(
        record_file("a", tmp_path), {**record, "conditions": conditions(server(**keys), binary, CARDS)}
    )
    assert "s3cret" not in record_file("a", tmp_path).read_text()

    def plan(present=CARDS, **changes):
        options, warnings = current_tuning(given := server(**{**keys, **changes}), binary, present, tmp_path)
        return merged(given.model, options).options, "".join(warnings)

    return plan


@pytest.mark.parametrize(
    ("explicit", "added"),
    [
        ({"temp": 1}, {"split-mode": "tensor", "tensor-split": "60,40", "ubatch-size": "2048"}),
        ({"embeddings": True}, {}),
        ({"ub": 256}, {"split-mode": "tensor", "tensor-split": "60,40"}),
        ({"split-mode": "layer"}, {"ubatch-size": "2048"}),
        ({"flash-attn": False}, {"ubatch-size": "2048"}),
    ],
)
def test_a_result_is_applied_under_the_explicit_options(tuned, explicit, added):
    assert tuned(options=explicit) == ({**added, **explicit}, "")


def test_each_change_makes_a_result_stale(tuned, tmp_path):
    def stale(what, *present, **changes):
        options, warning = tuned(*present, **changes)
        return options == {} and f"its {what} changed" in warning

    assert stale("cards", cards=["GPU-b", "GPU-a"])
    assert stale("links", [CARDS[0], {**CARDS[1], "link": {**LINK, "width": 4}}])
    assert stale("settings", context=8192)
    assert "its settings changed" in tuned(options={"load-mode": "none"})[1]
    assert stale("environment", environment={})
    records.BUILD_MANIFEST.write(tmp_path / "manifest.json", {"fingerprint": "two"})
    assert stale("build")
    (tmp_path / "m.gguf").write_text("other weights")
    assert stale("build and model")


def test_load_on_a_card_does_not_change_its_link(facts_of):
    idle, busy = (facts_of(simulator.load("desk", *faults))["cards"] for faults in ((), ("busy",)))
    assert [card["link"]["generation"] for card in idle] != [card["link"]["generation"] for card in busy]
    assert [*map(steady_link, idle)] == [*map(steady_link, busy)] != [None, None]


ASKED = {"prompt_tokens": "2k", "output_tokens": 500, "budget": "10m", "cool_celsius": "auto", "force": "no"}
CHAT, EMBED = server("chat", context=4096), server("embed", options={"embeddings": True})


def test_what_is_asked():
    asked = request.read_request(ASKED, [CHAT, EMBED], [])
    assert (asked.prompt_tokens, asked.budget, asked.force, asked.names) == (2048, 600, False, ["chat"])
    with refused("'embed' writes no replies"):
        request.read_request(ASKED, [EMBED], ["embed"])
    with refused("come to 2548", "room for 2048"):
        request.read_request(ASKED, [server(context=4096, parallel=2, options={"kv-unified": False})], [])
    for unclear in ("soon", 15):
        with refused("llama_tune_budget", "with its unit"):
            request.read_request({**ASKED, "budget": unclear}, [], [])
    assert request.read_request({**ASKED, "budget": 600}, [], []).budget == 600
    with refused("'caht'", "chat"):
        request.read_names("embed, caht", ["chat", "embed"])


@pytest.fixture
def thermometer(tmp_path, monkeypatch):
    def thermometer(*faults):
        facts, _ = gather(simulator.load("desk", *faults), tmp_path)
        monkeypatch.setenv("PATH", str(tmp_path / "usr/bin"), prepend=":")
        return Thermometer(facts["cards"], None, lambda progress: None, tmp_path)

    return thermometer


@pytest.mark.parametrize(("fault", "obstacle"), [("throttling", "is above"), ("busy", "busy with another program")])
def test_a_warm_or_busy_card_is_waited_for(thermometer, fault, obstacle):
    with pytest.raises(OutOfTime, match=obstacle):
        thermometer(fault).await_cool(0)


def test_a_card_without_a_temperature_is_not_loaded(thermometer):
    with refused("gives no temperature"):
        thermometer("sensor_error").await_cool(0)


def test_instances_that_fit_alone_may_not_fit_together(tmp_path):
    (fit := tmp_path / "llama-fit-params").write_text("#!/bin/sh\necho 'CUDA0 6000 1000 300 '; echo 'Host 1 0 9 '\n")
    fit.chmod(0o755)

    sized, unsized = (deployed(tmp_path / "llama-server", cards=["GPU-b"], context=size) for size in (4096, None))
    assert fit_warnings({"a": sized}, CARDS, None) == []
    (warning,) = fit_warnings({"a": sized, "b": unsized}, CARDS, None)
    assert all(part in warning for part in ("RTX 3060", "12,000 MiB", "need 15,624", "Set context for b"))


def test_a_candidate_may_not_cost_an_instance_its_context(tmp_path):
    estimate = 'case "$*" in *ctx-size*) cache=500 ;; *) cache=5000 ;; esac\n'
    estimate += 'case "$*" in *ubatch-size*) compute=1200 ;; *) compute=300 ;; esac\n'
    (tmp_path / "llama-fit-params").write_text(f'#!/bin/sh\n{estimate}echo "CUDA0 6000 $cache $compute"\n')
    (tmp_path / "llama-fit-params").chmod(0o755)
    services = Services(Layout(tmp_path, tmp_path, None), False, "python3")
    host = TuningHost(services, CARDS, {"a": deployed(tmp_path / "llama-server", cards=["GPU-b"])}, {}, 0)

    def try_larger_batches(**keys):
        tuner = Tuner(server(cards=["GPU-b"], **keys), request.read_request(ASKED, [], []), host, tmp_path)
        tuner._require_room({"ubatch-size": "2048"}, {})

    try_larger_batches(context=4096)
    with pytest.raises(Unusable, match=r"12,712 of the 12,000 MiB .* Set context"):
        try_larger_batches()


@pytest.mark.parametrize(
    ("layers", "flags", "unused"), [(1, "", True), (1, " --spec-type draft-mtp", False), (0, "", False)]
)
def test_prediction_layers_that_are_not_used_are_noted(tmp_path, layers, flags, unused):
    write(tmp_path / "proc/7/comm", "llama-server")
    write(tmp_path / "proc/7/cmdline", f"llama-server --model /m.gguf{flags}".replace(" ", "\0"))
    (tmp_path / "m.gguf").write_bytes(gguf(**{"general.architecture": "a", "a.nextn_predict_layers": layers}))
    findings = diagnose({"cards": [], "servers": read_servers(tmp_path, ())})
    assert any("draft-mtp" in finding["fix"] for finding in findings) == unused


def test_slots_are_tried_for_many_clients_unless_they_are_set():
    def tried(clients, options):
        first = Candidates(Load(Path("/b"), {}, [], options, {}), [], 100, clients).stages[0]
        return [one["parallel"] for one in first({}) if one]

    assert (tried(16, {}), tried(20, {}), tried(4, {}), tried(16, {"parallel": "2"})) == (
        ["16", "8"],
        ["20", "10", "5"],
        [],
        [],
    )


def test_the_sweep_stays_in_range_and_chooses_by_its_goal():
    assert [cards["a"]["watts"] for cards in power_limits({"a": [400, 575]})] == [489, 402, 400]
    measured = [(100, 350), (99, 300), (96, 250), (80, 150), (60, 140)]
    points = [
        {"prefill": {"speed": 10 * speed, "watts": watts}, "decode": {"speed": speed, "watts": watts}}
        for speed, watts in measured
    ]
    goals = [("speed", 50), ("efficiency", 0), ("efficiency", 5), ("efficiency", 50)]
    assert [choose(points, Workload(2000, 500), *goal) for goal in goals] == [1, 0, 2, 3]


def tuned_drafting(acceptance, cost, seed, explicit=(), ngrams=False):
    """Each drafted token is accepted at this rate, and adds this share of a step's time. Texts differ in that rate."""
    chance = random.Random(seed)

    def measure(options, *_):
        options = {**dict(explicit), **options}
        length = 0 if options.get("spec-type") else int(options.get("spec-draft-n-max", 3))
        rates = [acceptance * text for text in (0.9, 1, 1.05)]
        speeds = [30 * sum(rate**n for n in range(length + 1)) / (1 + cost * length) for rate in rates]
        return Samples([2000] * 3, [speed * chance.gauss(1, 0.003) for speed in speeds])

    def derived(tuned):
        return {} if "spec-type" in {**tuned, **dict(explicit)} else {"spec-type": "draft-mtp"}

    candidates = Candidates(load(explicit), [], 100, derived=derived, ngrams=ngrams)
    return Search(Workload(100, 500), measure, lambda: 0, 900).run({}, candidates.stages)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("acceptance", "cost", "best"),
    [
        (0.9, 0.03, {"spec-draft-n-max": "6"}),
        (0.7, 0.15, {}),
        (0.5, 0.3, {"spec-draft-n-max": "1"}),
        (0.2, 0.3, {"spec-type": "none"}),
    ],
)
def test_the_best_draft_length_is_chosen_or_none(acceptance, cost, best, seed):
    assert tuned_drafting(acceptance, cost, seed)["options"] == best


def test_ngrams_are_tried_only_on_request_and_an_owners_drafting_is_not_varied():
    def tried(**keys):
        return {item for result in tuned_drafting(0.5, 0.3, 0, **keys)["results"] for item in result["options"].items()}

    assert tried(ngrams=True) - tried() == {("spec-type", "ngram-mod")}
    assert not dict(tried(explicit={"spec-type": "draft-mtp", "spec-draft-n-max": "2"})).keys() - {"flash-attn"}


def test_what_is_tried_for_experts_in_ram():
    def derived(tuned):
        return {name: value for name, value in usual.items() if name not in tuned}

    usual = {"cpu-moe": "on", "moe-cache-mib": "5000", "ubatch-size": "4096", "batch-size": "4096", "load-mode": "none"}
    stages = Candidates(load({}), CARDS[:1], 8192, derived=derived, largest_cache=5000).stages
    assert [describe(options) for stage in stages for options in stage({}) if options] == [
        "moe-cache-mib 0",
        "moe-cache-mib 2500",
        "backend-sampling",
        *(f"ubatch-size {size}" for size in (512, 2048, 1024, 256)),
        "ubatch-size 8192, batch-size 8192",
        "moe-cache-cpu-share 0.5",
        "moe-cache-cpu-share 0.95",
        "load-mode mmap",
        "no-op-offload",
        "flash-attn off",
    ]


def test_an_owners_speculation_leaves_an_earlier_result_in_force(tuned):
    assert tuned(options={"spec-type": "draft-mtp", "moe-cache-mib": 500})[0]["ubatch-size"] == "2048"
