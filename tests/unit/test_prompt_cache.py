"""The servers' prompt caches together stay within the host's memory."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.configure import configure
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.observe import Observed
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.flags import Flag
from ansible_collections.gpufleet.lab.plugins.module_utils._model.server import Shelf
from ansible_collections.gpufleet.lab.plugins.module_utils._placement.prompt_cache import (
    Claim,
    plan_caches,
    share,
    with_cache,
)
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.compare import compare
from tests.support import server

FLAGS = {"cache-ram": Flag("--cache-ram", 1, None, "N")}


def sizes(gib, *servers, stored=None):
    return plan_caches(servers, stored or {}, [{"uuid": "x", "memory_mib": 4096}], gib * 1024)[0]


def stored_with(mib):
    return configure(with_cache(server(), mib), Path("/bin/llama-server"), FLAGS, None, Path("/a.key"), None)


def test_a_small_host_gets_small_caches_and_a_large_one_the_default():
    assert (sizes(16, server()), sizes(128, server())) == ({"a": 4096}, {"a": 8192})
    assert (stored_with(4096).launch.argv[-2:], "--cache-ram" in stored_with(8192).launch.argv) == (
        ["--cache-ram", "4096"],
        False,
    )


def test_a_second_instance_does_not_restart_the_first_and_an_earlier_default_is_corrected():
    assert sizes(16, server(), server("b"), stored={"a": stored_with(4096)}) == {"a": 4096, "b": 2560}
    assert sizes(14, server(), stored={"a": stored_with(8192)}) == {"a": 3584}


def test_weights_in_ram_shrink_that_instances_cache_and_no_others(tmp_path):
    with (model := tmp_path / "m.gguf").open("wb") as file:
        file.truncate(14 << 30)
    for options, mib in (({}, 2560), ({"ncmoe": 2}, 2560), ({"cmoe": True}, 1024), ({"ngl": 0}, 1024)):
        large = server("large", path=str(model), cards=["x"], options=options)
        assert sizes(16, server(), large, stored={"a": stored_with(4096)}) == {"a": 4096, "large": mib}
    assert sizes(8, server(path=str(model))) == {"a": 256}


def test_each_process_that_caches_counts():
    others = server("own", options={"cram": 6144}), server("e", options={"embeddings": True})
    assert sizes(16, server(), *others) == {"a": 1024}
    shelf = Shelf({key: server(key).model for key in "pqrs"}, max_loaded=3)
    assert sizes(16, replace(server(), shelf=shelf)) == {"a": 2048}


@pytest.mark.parametrize(
    ("given", "warnings"), [(["8192", 8192], 1), ([-1], 1), ([8192, None], 1), ([8192], 0), ([0, 2048, None], 0)]
)
def test_the_owners_sizes_are_warned_of_where_they_leave_too_little(given, warnings):
    servers = [server(str(index), options={} if mib is None else {"cache-ram": mib}) for index, mib in enumerate(given)]
    assert len(plan_caches(servers, {}, [], 14_000)[1]) == warnings


@pytest.mark.parametrize("seed", range(5))
def test_any_sizes_fit_the_budget_and_a_rerun_keeps_them(seed):
    dice = random.Random(seed)
    for _ in range(200):
        budget = dice.randrange(60_000)
        claims = {
            name: Claim(dice.randint(1, 3), dice.choice([None, 0, 512, 8192, 20_000]), dice.choice([256, 8192]))
            for name in "abcd"[: dice.randint(1, 4)]
        }
        found = share(budget, claims)
        assert sum(mib * claims[name].processes for name, mib in found.items()) <= budget
        assert share(budget, {name: replace(claim, stored_mib=found[name]) for name, claim in claims.items()}) == found


def test_the_caches_size_hides_no_other_reason():
    other = configure(with_cache(server(parallel=2), 512), Path("/bin/llama-server"), FLAGS, None, Path("/a.key"), None)
    reasons = [
        compare({"a": goal}, {"a": Observed(stored_with(8192), None)})["a"].reason for goal in (stored_with(512), other)
    ]
    assert reasons == ["cache-ram unset -> 512", "parallel unset -> 2, cache-ram unset -> 512"]
