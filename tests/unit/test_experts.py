"""Derived settings. Headers are real, and a script that reckons from them stands in for llama-fit-params."""

import math
import random
import re
import sys
from dataclasses import replace
from pathlib import Path

import jmespath
import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.pauses import Pauses
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.services import Services
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu.smi_xml import SmiCard
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.layers import Surroundings, merged, options_of
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.memory import Load, estimate
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.options import PLACING, shares, tensor_overrides
from ansible_collections.gpufleet.lab.plugins.module_utils._models.hub import Hub
from ansible_collections.gpufleet.lab.plugins.module_utils._models.shape import Shape, read_shape
from ansible_collections.gpufleet.lab.plugins.module_utils._placement import quantisations
from ansible_collections.gpufleet.lab.plugins.module_utils._placement.experts import place_experts, rough_speeds
from ansible_collections.gpufleet.lab.plugins.module_utils._placement.held_memory import held_memory
from ansible_collections.gpufleet.lab.plugins.module_utils._placement.speculation import for_draft
from ansible_collections.gpufleet.lab.plugins.module_utils._placement.surroundings import link_of
from ansible_collections.gpufleet.lab.plugins.module_utils._serving import admission, attempts, goals
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.assess import Assessment
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.proof import FailedModels
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.request import ServingRequest
from ansible_collections.gpufleet.lab.plugins.module_utils._tuning.tuner import Tuner, TuningHost
from tests.benchmarks.random_model import Mixture
from tests.support import gguf, refused, server

# Qwen3-30B-A3B in Q4_0.
SHAPE = Shape("qwen3moe", 2048, 48, 40960, 16420, dict.fromkeys(range(48), 324.0), 8 / 128, 0)
PINNED = {"ctx-size": "32768", "ubatch-size": "4096", "batch-size": "4096", "load-mode": "none"}


def needs(shape, cards):
    """As llama.cpp reckons, with the sizes that it gives for that model."""

    def needs(options, alone):
        parts, found = shares(options, len(cards)) or [1 / len(cards)] * len(cards), {}
        patterns = [entry.removesuffix("=CPU") for entry in tensor_overrides(options, PLACING)]
        context = int(options.get("ctx-size", 4096 if alone else shape.context))
        for index, uuid in enumerate(cards):
            own = [
                n
                for n in shape.experts
                if sum(parts[:index]) <= (n + 0.01) / (shape.blocks + 1) < sum(parts[: index + 1])
            ]
            kept = [n for n in own if not any(re.search(one, f"blk.{n}.ffn_up_exps.weight") for one in patterns)]
            found[uuid] = sum(shape.experts[n] for n in kept) + len(own) * (14 + context / 512) + 512
            found[uuid] += (
                190 + int(options.get("ubatch-size", 512)) / 4 + int(options.get("moe-cache-mib", 0)) * parts[index]
            )
        return found

    return needs


def place(sizes, links, given=(), shape=SHAPE, **more):
    cards = [f"GPU-{index}" for index in range(len(sizes))]
    free = dict(zip(cards, sizes))
    around = Surroundings(free, {uuid: mib - 1024 for uuid, mib in free.items()}, dict(zip(cards, links)), 58000, 43000)
    load = Load(Path("/b"), {}, cards, dict(given), {})
    return place_experts(load, shape, replace(around, **more), needs(shape, cards))


def chosen(*arguments, **more):
    return options_of(place(*arguments, **more).choices)


@pytest.mark.parametrize(
    ("host", "card", "options"),
    [
        ("desk", 0, {**PINNED, "n-cpu-moe": "18"}),  # 16 GB on Gen4 x8
        ("desk", 1, {**PINNED, "cpu-moe": "on", "moe-cache-mib": "5760"}),  # 12 GB on Gen4 x16
        ("attic", 0, {**PINNED, "n-cpu-moe": "43"}),  # 8 GB on Gen3 x16
        ("attic", 1, {}),  # 24 GB
        ("rack", 0, {**PINNED, "n-cpu-moe": "37"}),  # 10 GB on Gen2 x16
        ("rack", 4, {"ctx-size": "32768", "n-cpu-moe": "34", "no-op-offload": "on"}),  # and on Gen2 x4
    ],
)
def test_the_choices_for_the_example_labs_cards(facts_of, host, card, options):
    card = facts_of(host)["cards"][card]
    assert chosen([card["memory_mib"]], [link_of(card)]) == options


@pytest.mark.parametrize("seed", range(150))
def test_no_card_is_overfilled_and_no_given_option_is_replaced(seed):
    dice = random.Random(seed)
    layers, dense = dice.randint(8, 60), dice.choice([0, 0, 3])
    shape = replace(SHAPE, blocks=layers, experts={n: dice.choice([300, 700]) for n in range(dense, layers)})
    sizes = [dice.randrange(3000, 16000) for _ in range(dice.choice([1, 1, 2, 3]))]
    offers = {"ctx-size": "16384", "ubatch-size": "1024", "batch-size": "1024", "load-mode": "mmap"}
    offers |= {"moe-cache-mib": "1000", "tensor-split": ",".join("1" * len(sizes)), "no-op-offload": "on"}
    given = {name: value for name, value in offers.items() if dice.random() < 0.15}
    plan = place(sizes, [dice.choice([0.2, 6, 25, None]) for _ in sizes], given, shape)
    if plan and (added := options_of(plan.choices)):
        options = {**added, **given}
        needed = needs(shape, [f"GPU-{index}" for index in range(len(sizes))])(options, False)
        assert not added.keys() & given.keys()
        assert all(mib <= size - 1024 for mib, size in zip(needed.values(), sizes))
        assert int(options.get("ubatch-size", 512)) <= int(options.get("batch-size", 2048))
        # Another layer's experts would not have fitted.
        assert (
            min(size - 1024 - mib for mib, size in zip(needed.values(), sizes)) < 700
            or len(sizes) > 1
            or not plan.in_ram
        )


def test_an_owners_placement_is_kept_and_gets_the_rest():
    rest = {name: value for name, value in PINNED.items() if name != "ctx-size"}
    assert chosen([12288], [50], {"cpu-moe": "on", "ctx-size": "32768"}) == {**rest, "moe-cache-mib": "5760"}
    # The cache leaves room for the model's whole context, which the server would take without it.
    assert chosen([12288], [50], {"cpu-moe": "on"}) == {**rest, "moe-cache-mib": "4992"}
    assert chosen([12288], [12], {"n-cpu-moe": "40"}) == chosen([12288], [50], {"n-gpu-layers": "auto"}) == rest
    assert chosen([12288], [0.2], {"override-tensor": "exps=CPU"}) == {"no-op-offload": "on"}
    for left_alone in ({"override-tensor": "token_embd=CPU"}, {"n-gpu-layers": "20"}, {"split-mode": "tensor"}):
        assert chosen([12288], [50], left_alone) == {}
    assert "cpu-moe" in chosen([12288], [50], {"n-gpu-layers": "99"})


@pytest.mark.parametrize(
    "obstacle", [{"pinnable": 8000}, {"is_swapped": True}, {"failed_with": ["placement"]}, {"lacking": ["load-mode"]}]
)
def test_without_pinning_there_is_no_cache(obstacle):
    assert chosen([12288], [50], **obstacle).keys() == {"n-cpu-moe", "ctx-size", "ubatch-size", "batch-size"}


def test_a_small_card_gives_up_micro_batch_and_context_and_then_the_model():
    assert [chosen([size], [12]).get(name) for size in (6000, 4000) for name in ("ctx-size", "ubatch-size")] == [
        "32768", "2048", "8192", "1024"
    ]  # fmt: skip
    assert (place([2000], [12]), place([12288], [12], ram=8000)) == (None, None)


def test_rough_speeds_are_near_those_of_an_h100():
    """It gave 6,780 and 43 to 81 with the cache, and 295 and 25.6 with cpu-moe alone."""
    plan = place([12288], [50])
    assert rough_speeds(SHAPE, plan, 50) == (pytest.approx(6780, rel=0.7), pytest.approx(43, rel=0.3))
    assert rough_speeds(SHAPE, replace(plan, options={}), 50) == pytest.approx((295, 25.6), rel=0.3)


def test_the_layers_outrank_each_other_however_the_owner_spells():
    model = server(options={"ub": 256, "backend-sampling": False}, context=1000).model
    tuned = {"ubatch-size": "1024", "backend-sampling": "on", "load-mode": "mmap"}
    assert merged(model, tuned, PINNED).options == {**model.options, "load-mode": "mmap", "batch-size": "4096"}


def test_what_other_programs_hold():
    def held(used, processes, before=None, serving=()):
        card = SmiCard("1", uuid="a", activity={"memory_used_mib": used}, reserved_mib=100, process_mib=processes)
        return held_memory([card], lambda pid: pid == 1, serving, {} if before is None else {"a": before})["a"]

    assert (held(900, {}), held(9900, {1: 9000, 2: 850}, serving="a")) == (1000, 1000)
    # A desktop's comings and goings restart nothing, and a game that has ended gives the room back.
    assert [held(9000 + now, {1: 9000}, 2000, "a") for now in (1200, 2900, 300)] == [2000, 2000, 400]
    assert held(2900, {}, 2000) == 3000
    assert held(9900, {77: 9000}, 1000, "a") == 1000  # a container's numbers for processes


@pytest.mark.parametrize(
    ("draft", "kind"),
    [
        ({}, "draft-simple"),
        ({"prediction": 300}, "draft-mtp"),
        ({"prediction": 30, "width": 1024}, "draft-simple"),
        ({"architecture": "gemma4-assistant"}, "draft-mtp"),
        ({"architecture": "eagle3"}, "draft-eagle3"),
    ],
)
def test_a_drafts_kind_is_read_from_its_header(draft, kind):
    load, around = Load(Path("/b"), {}, [], {}, {}), Surroundings({}, {}, {}, 0, 0)
    assert options_of(for_draft(load, SHAPE, replace(SHAPE, **draft), around)) == {"spec-type": kind}
    assert for_draft(replace(load, options={"spec-type": "none"}), SHAPE, SHAPE, around) == []


# Nine tenths of a mixture are experts. Like the real one, it counts logits that a server does not have.
ESTIMATE = """
import os, sys
given = dict(zip(sys.argv, sys.argv[1:]))
open(sys.argv[0] + ".calls", "a").write("x")
if any(word.startswith(("--spec", "--backend")) for word in sys.argv):
    sys.exit("error: invalid argument")
size, batch = os.path.getsize(given["--model"]) >> 20, int(given.get("--ubatch-size", 512))
moved = min(48 * ("--cpu-moe" in sys.argv) or int(given.get("--n-cpu-moe", 0)), 48) * 324
context = int(given.get("--ctx-size", 40960)) // 11 + int(given.get("--moe-cache-mib", 0))
compute = batch // 6 if "output" in given.get("--override-tensor", "") else batch * 6 // 10
devices = given["--device"].split(",")
for device in devices:
    print(device, (size - min(moved, size)) // len(devices), context // len(devices), compute)
print("Host", moved, 0, 0)
"""
HELP = """--ctx-size N\n--ubatch-size N\n--batch-size N\n--cpu-moe\n--n-cpu-moe N\n--load-mode MODE\n--moe-cache-mib N
--no-op-offload\n--spec-type none,draft-simple,draft-mtp\n--cache-ram N\n--embeddings
--tensor-split N0\n-ot, --override-tensor X\n--cors-origins ORIGINS\n--sleep-idle-seconds N"""
CARDS = [
    {"uuid": f"GPU-{name}", "name": name, "memory_mib": mib, "link": {"max_generation": 4, "width": width}}
    | {"activity": {"memory_used_mib": 0}}
    for name, mib, width in (("riser", 3000, 1), ("small", 12288, 16), ("big", 24576, 16))
]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    mixtures = {"large": Mixture(vocabulary=300), "predicting": Mixture(20, vocabulary=300, predicts=True)}
    for name, mixture in mixtures.items():
        mixture.write(folder / f"{name}.gguf", sparse=True)
    (folder / "dense.gguf").write_bytes(gguf())
    with (folder / "dense.gguf").open("ab") as file:
        file.truncate(2000 << 20)
    return {path.stem: str(path) for path in folder.iterdir()}


@pytest.fixture
def host(tmp_path, monkeypatch):
    programs = {"llama-fit-params": f"#!{sys.executable} -S{ESTIMATE}", "llama-server": f"#!/bin/sh\necho '{HELP}'"}
    for name, text in programs.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr(ServingRequest, "user", None)
    monkeypatch.setattr(goals, "read_cards", lambda _: [])
    for module in (goals, admission, quantisations):
        monkeypatch.setattr(module, "ram_mib", lambda: 58000)
    services = Services(Layout(tmp_path, tmp_path, "nobody"), False, "python3")

    def request(cards=CARDS, **instances):
        given = {
            name: {"port": 8080 + index, "cards": "small", **keys}
            for index, (name, keys) in enumerate(instances.items())
        }
        wanted = read_servers("here", given, {"cards": cards}, HostSettings("/m", None, True, [], jmespath.search))
        return ServingRequest("here", wanted.servers, {}, tmp_path / "llama-server", None, cards, services)

    def run(failed=(), **instances):
        """Store what a run would, and return each model's derived options."""
        run.wanted = goals.Goals(replace(request(**instances), failed=dict(failed)), False).work_out()[1]
        for name, goal in run.wanted.items():
            services.layout.write(name, goal)
        models = [(key or name, one) for name, goal in run.wanted.items() for key, one in goal.members.items()]
        return {name: one.layers.options("derived") for name, one in models}

    run.request, run.calls, run.layout = request, tmp_path / "llama-fit-params.calls", services.layout
    return run


def test_a_rerun_estimates_nothing_and_a_neighbour_takes_from_the_cache(host, models):
    first = host(a={"model": models["large"]})["a"]
    assert first == {**PINNED, "cpu-moe": "on", "moe-cache-mib": "6144"}
    assert "--moe-cache-mib 6144" in " ".join(host.layout.read("a").launch.argv)
    calls, stored = host.calls.read_text(), host.layout.read("a")
    assert (host(a={"model": models["large"]})["a"], host.calls.read_text(), host.wanted["a"]) == (first, calls, stored)
    beside = host(a={"model": models["large"]}, b={"model": models["dense"], "context": 1100})
    assert beside == {"a": {**first, "moe-cache-mib": "3200"}, "b": {}}


def test_two_mixtures_share_a_card_evenly(host, models):
    both = host(**{name: {"model": models["large"], "cards": "big"} for name in "ab"})
    sizes = [int(options["moe-cache-mib"]) for options in both.values()]
    assert abs(sizes[0] - sizes[1]) < 1200
    assert 22000 < sum(estimate(goal.load, None, False)["GPU-big"] for goal in host.wanted.values()) <= 24576 - 1024


def test_a_shelf_pins_only_a_model_that_it_does_not_swap(host, models):
    embedder = {"model": models["dense"], "context": 512, "options": {"embeddings": True}}
    shelf = {"big": models["large"], "embed": embedder}
    assert host(s={"models": shelf})["big"]["moe-cache-mib"] == "3328"
    assert host.wanted["s"].capacity.count > 1
    assert "load-mode" not in host(s={"models": {**shelf, "other": models["dense"]}})["big"]
    assert (
        "load-mode"
        in host(s={"models": {"big": {"model": models["large"], "load_at_start": True}, "other": models["dense"]}})[
            "big"
        ]
    )


def test_cards_auto_spills_only_what_fits_nowhere_and_puts_the_best_link_first(host, models):
    instance = {"model": models["large"], "cards": "auto", "context": 4096}
    assert (host(a=instance), host.wanted["a"].launch.cards) == ({"a": {}}, ["GPU-big"])
    spilled = host(cards=CARDS[:2], a=instance)
    assert (host.wanted["a"].launch.cards, spilled["a"]["load-mode"]) == (["GPU-small", "GPU-riser"], "none")
    assert host(cards=CARDS[:2], a=instance) == spilled


def test_prediction_layers_are_used_where_they_fit_and_given_up_after_a_failure(host, models):
    instance = {"model": models["predicting"], "cards": "big"}
    assert host(a=instance) == {"a": {"spec-type": "draft-mtp"}}
    with_them = estimate(load := host.wanted["a"].load, None, False)["GPU-big"]
    assert with_them - estimate(replace(load, options={}), None, False)["GPU-big"] == 1024 + 340
    assert host(failed={"a": ["drafting"]}, a=instance) == host(a=instance) == {"a": {}}
    assert host(a=instance, b={"model": models["dense"]})["a"] == {}
    assert "since it failed its test with them" in str(host.layout.read("a").layers.choices[0])
    assert host(a={**instance, "start_timeout": 900}) == {"a": {"spec-type": "draft-mtp"}}
    for keys in ({"options": {"spec-type": "none"}}, {"parallel": 16}, {"cards": "small", "context": 40960}):
        assert host(a={**instance, **keys}) == {"a": {}}


def test_a_mixture_is_admitted_if_its_experts_fit_the_ram_and_a_dense_model_is_not(host, models, monkeypatch):
    def admit(name, **keys):
        request = host.request(a={"model": models[name], **keys})
        admission.Admission(request)._check(request.servers[0], [Path(models[name])])

    admit("large")
    with refused("needs at least", "make fit"):
        admit("dense", cards="riser", context=32768)
    monkeypatch.setattr(admission, "ram_mib", lambda: 3000)
    with refused("needs at least"):
        admit("large")


def test_fit_says_what_would_be_chosen_and_how_fast(host, models):
    (found,) = quantisations.Fitting(host.request().binary, CARDS[1:2], None).of(models["large"], Hub("", None))
    assert (found["fits"][0]["context"], found["spill"]["prefill"], found["spill"]["decode"]) == (40960, 2200, 43)
    assert found["spill"]["choices"][0].startswith("cpu-moe (derived): it does not fit in the 11.7 GiB")


def test_a_header_tells_experts_from_prediction_layers(models):
    shape = read_shape(models["predicting"])
    assert (shape.experts, round(shape.prediction), shape.used_share) == (dict.fromkeys(range(20), 324), 340, 1 / 16)


def test_a_model_that_fits_alone_is_not_slowed_for_one_that_it_can_take_turns_with(host, models):
    large = {"model": models["large"], "context": 32768}
    embedder = {"model": models["dense"], "context": 32768, "options": {"embeddings": True}}
    assert host(s={"models": {"big": large, "embed": embedder}, "cards": "big"})["big"] == {}
    sleeping = {**large, "cards": "big", "options": {"sleep-idle-seconds": 60}}
    assert host(a=sleeping, b=sleeping) == {"a": {}, "b": {}}


def test_a_game_during_a_pause_changes_nothing_and_a_card_that_is_too_full_leaves_the_experts_in_ram(
    host, models, monkeypatch
):
    def beside(mib):
        card = SmiCard("1", uuid="GPU-small", activity={"memory_used_mib": mib})
        monkeypatch.setattr(goals, "read_cards", lambda _: [card])
        return host(a={"model": models["large"]})["a"]

    first = beside(0)
    Pauses({"a": math.inf}, {}).store(host.layout)
    assert beside(11000) == first
    host.layout.pause_file.unlink()
    assert beside(11000) == {"cpu-moe": "on"}


@pytest.mark.parametrize(
    ("model", "card", "error", "steps"),
    [
        ("predicting", "big", "it exited", [{}]),
        ("large", "big", "it exited", []),
        ("large", "small", "it exited", [{"n-cpu-moe", "ctx-size", "ubatch-size", "batch-size"}]),
        ("predicting", "small", "cudaMalloc failed: out of memory", [{"n-cpu-moe", "ubatch-size", "batch-size"}]),
    ],
)
def test_what_is_given_up_after_each_failure(host, models, monkeypatch, model, card, error, steps):
    def assess(request):
        return Assessment({}, goals.Goals(request, False).work_out()[1], {}, [])

    monkeypatch.setattr(attempts, "assess", assess)
    request = host.request(
        a={"model": models[model], "cards": card, **({"context": 40960} if "memory" in error else {})}
    )
    attempt, seen = (request, assess(request)), []
    while attempt := attempts.retreat(*attempt, FailedModels(error, ["a"])):
        seen.append(set(attempt[1].wanted["a"].layers.options("derived")))
    assert seen == [*map(set, steps)]


def test_without_an_estimate_a_draft_is_still_used_and_an_earlier_placement_stays(host, models):
    placed = host(a={"model": models["large"]})["a"]
    host.calls.with_name("llama-fit-params").unlink()
    found = host(a={"model": models["large"]}, b={"model": models["large"], "draft": models["dense"], "cards": "big"})
    assert found == {"a": placed, "b": {"spec-type": "draft-simple"}}


def test_without_an_estimate_a_mixture_is_still_tuned_with_its_draft(host, models, tmp_path):
    host.calls.with_name("llama-fit-params").unlink()
    host(a=(instance := {"model": models["large"], "draft": models["dense"], "cards": "big"}))
    request = host.request(a=instance)
    tuner = Tuner(request.servers[0], None, TuningHost(request.services, CARDS, host.wanted, {}, 0), tmp_path)
    tuner._require_room(tuned := {"ubatch-size": "1024"}, {})
    assert tuner._with(tuned).options == {**tuned, "spec-type": "draft-simple"}
