"""Placing and fitting. A script stands in for llama-fit-params, and reckons from the file's size as that does."""

import contextlib
import getpass
import random
import sys

import jmespath
import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.configure import configure
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.services import Services
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.capacity import Demand, fits
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.flags import parse_help
from ansible_collections.gpufleet.lab.plugins.module_utils._models import store
from ansible_collections.gpufleet.lab.plugins.module_utils._models.hub import Hub
from ansible_collections.gpufleet.lab.plugins.module_utils._placement import quantisations
from ansible_collections.gpufleet.lab.plugins.module_utils._placement.auto_cards import place_all
from ansible_collections.gpufleet.lab.plugins.module_utils._placement.packing import Placement, Room
from ansible_collections.gpufleet.lab.plugins.module_utils._placement.quantisations import Fitting
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.admission import Admission
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.request import ServingRequest
from tests.rig import hub
from tests.support import gguf, refused

# A kilobyte of the file counts as a MiB of the model, and 16 tokens of context as another.
ESTIMATE = """
import os, sys
given = dict(zip(sys.argv, sys.argv[1:]))
if b"future" in open(given["--model"], "rb").read(300):
    sys.exit("llama_model_load: error loading model: unknown model architecture: 'future'")
model, context = os.path.getsize(given["--model"]) // 1000, int(given.get("--ctx-size", 65536)) // 16
kept = model // 10 if "--cpu-moe" in sys.argv else model
devices = given["--device"].split(",")
shares = [float(share) for share in given.get("--tensor-split", "1,1,1").split(",")][: len(devices)]
for device, share in zip(devices, shares):
    print(device, int(kept * share / sum(shares)), int(context * share / sum(shares)), 100)
print("Host", model - kept, 0, 0)
"""


def card(name, gib, link=12.6):
    more = {"link": {"usable_gb_per_s": link}, "activity": {"memory_used_mib": 0}}
    return {"uuid": f"GPU-{name}", "name": name, "memory_mib": gib * 1024, **more}


CARDS = [card("big", 24), card("riser", 12, 0.2), card("small", 12)]


@pytest.fixture
def binary(tmp_path):
    (program := tmp_path / "llama-fit-params").write_text(f"#!{sys.executable} -S{ESTIMATE}")
    program.chmod(0o755)
    (tmp_path / "llama-server").touch()
    return tmp_path / "llama-server"


def servers_of(instances, folder="/m"):
    given = {name: {"port": 8080 + index, **keys} for index, (name, keys) in enumerate(instances.items())}
    return read_servers(
        "here", given, {"cards": CARDS}, HostSettings(str(folder), None, True, [], jmespath.search)
    ).servers


@pytest.fixture
def place(binary, tmp_path):
    stored = {}

    def made(server):
        return configure(server, binary, parse_help("--tensor-split N0\n-ngl N"), None, tmp_path, None)

    def place(**sizes):
        """Each is its GB, or that with its own keys."""
        instances = {}
        for name, (gb, keys) in ((name, one if isinstance(one, tuple) else (one, {})) for name, one in sizes.items()):
            if not (file := tmp_path / f"{gb}.gguf").exists():
                file.write_bytes(bytes(gb * 10**6))
            instances[name] = {"model": str(file), "cards": "auto", "context": 4096, **keys}
        placed = place_all(servers_of(instances), dict(stored), CARDS, made, None)
        stored.clear()
        stored.update({server.name: made(server) for server in placed})
        return {server.name: " ".join(uuid[4:] for uuid in server.cards) for server in placed}

    return place


def test_the_fewest_cards_the_best_link_and_the_smallest(place):
    assert place(a=5) == {"a": "small"}
    assert place(b=18) == {"b": "big"}
    assert place(c=30) == {"c": "big small"}


def test_beside_the_others_and_staying_put(place, binary):
    crowded = {"a": 9, "fixed": (9, {"cards": "small"})}
    assert place(**crowded) == {"a": "big", "fixed": "small"}
    assert place(a=9) == {"a": "big"}
    assert place(a=9, b=20) == {"a": "big", "b": "big small"}
    binary.with_name("llama-fit-params").unlink()
    assert place(a=9, b=20) == {"a": "big", "b": "big small"}


def test_it_moves_when_it_no_longer_fits(place):
    place(a=9)
    assert place(a=9, fixed=(9, {"cards": "small"}))["a"] == "big"


def test_one_without_a_context_keeps_a_card_that_it_fills_to_itself(place):
    assert place(a=(10, {"context": None}), b=(1, {})) == {"a": "small", "b": "big"}


def test_a_shelf_is_placed_though_a_model_spills_or_cannot_be_estimated(place, tmp_path):
    place(a=5, b=(60, {"options": {"ngl": "auto"}}))
    small, large = (str(tmp_path / f"{gb}.gguf") for gb in (5, 60))
    spilling = {"model": large, "options": {"ngl": "auto"}}
    assert len(place(c=(5, {"model": None, "models": {"x": small, "y": spilling}}))["c"].split()) == 3
    (tmp_path / "bad").touch()
    assert place(d=(5, {"model": None, "models": {"x": small, "y": str(tmp_path / "bad")}})) == {"d": "small"}


def test_one_that_fits_nowhere(place):
    with refused("llama_server_instances.a.cards", "60,868 MiB", "big 24,276"):
        place(a=60)
    assert len(place(a=(60, {"options": {"ngl": "auto"}}))["a"].split()) == 3


@pytest.mark.parametrize("seed", range(30))
def test_no_card_is_overfilled_and_no_smaller_set_would_do(seed):
    dice = random.Random(seed)
    cards = [card(str(index), dice.choice([8, 12, 24]), dice.choice([1, 12])) for index in range(4)]
    room = Room({one["uuid"]: one for one in cards}, {})
    for mib in (dice.randrange(1000, 30000) for _ in range(4)):

        def need(placement, _, mib=mib):
            shares = placement.shares or [1]
            return {uuid: mib * share // sum(shares) for uuid, share in zip(placement.cards, shares)}

        free = sorted(map(room.free, room.cards), reverse=True)
        fewest = next((count for count in range(1, 5) if sum(free[:count]) >= mib), 0)
        assert len((room.place(need, list(room.cards), None, False) or Placement([])).cards) == fewest
        assert min(map(room.free, room.cards)) >= 0


def test_more_cards_are_named_only_for_a_longer_context():
    demand, cards = Demand({4096: 9000, 8192: 14000, 16384: 30000}, 500), [("a", 12000), ("b", 24000), ("a", 12000)]
    assert [(fit["cards"], fit["context"]) for fit in fits(demand, cards)] == [
        (["b"], 8192),
        (["a"], 4096),
        (["b", "a"], 16384),
    ]


@pytest.fixture
def server():
    def model(gb, architecture="llama", experts=0):
        numbers = {f"{architecture}.context_length": 131072, f"{architecture}.expert_count": experts}
        return gguf(gb * 250_000, **{"general.architecture": architecture}, **numbers)

    files = {"Q4_0.gguf": model(8), "Q8_0.gguf": model(60), "moe/F16.gguf": model(50, experts=8)}
    with contextlib.closing(hub.Hub({**files, "new/Q2_K.gguf": model(1, "future")})) as made:
        yield made


def test_which_quantisations_fit(server, binary, monkeypatch):
    monkeypatch.setattr(quantisations, "ram_mib", lambda: 64_000)
    del server.files["new/Q2_K.gguf"]
    found = {one["name"]: one["fits"] for one in Fitting(binary, CARDS[::2], None).of("o/r", Hub(server.url, None))}
    assert [(fit["cards"], fit["context"], fit["host_mib"]) for fit in found["Q4_0"]] == [
        (["big"], 131072, 0),
        (["small"], 32768, 0),
    ]
    assert (found["Q8_0"], found["F16"][0]["host_mib"]) == ([], 45000)
    assert server.sent < 7e6


@pytest.fixture
def fetch(server, binary, tmp_path):
    def fetch(file, built=True, cards=CARDS, **keys):
        servers = servers_of({"a": {"model": {"hf_repo": "o/r", "file": file}, **keys}}, tmp_path)
        services = Services(Layout(tmp_path, tmp_path, getpass.getuser()), False, "python3")
        admit = Admission(ServingRequest("here", servers, {}, binary if built else None, None, cards, services)).check
        store.Fetcher(servers[0].files, tmp_path, Hub(server.url, None), None, admit)(str)
        return [path.name for path in tmp_path.rglob("*.gguf")]

    return fetch


def test_a_model_that_cannot_fit_is_not_downloaded(server, fetch):
    with refused("llama_server_instances.a.model", "at least 16,4", "make fit"):
        fetch("Q4_0.gguf", cards=CARDS[2:], context="128k")
    assert server.sent < 3e6
    assert fetch("Q4_0.gguf") == ["Q4_0.gguf"]


def test_before_there_is_a_build_the_weights_alone_tell(fetch):
    tiny = [{**CARDS[0], "memory_mib": 50}]
    with refused("at least 57 MiB"):
        fetch("Q8_0.gguf", built=False, cards=tiny)
    assert fetch("Q8_0.gguf", built=False, cards=tiny, options={"n-gpu-layers": "auto"}) == ["Q8_0.gguf"]


def test_an_unknown_architecture_is_named(fetch):
    with refused("architecture 'future'", "llama_cpp_source"):
        fetch("new/Q2_K.gguf")
