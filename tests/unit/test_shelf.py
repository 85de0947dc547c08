"""A shelf, from the inventory to what is stored."""

import configparser
import contextlib
import getpass
import json
import random
import re
from dataclasses import asdict, replace
from pathlib import Path
from types import SimpleNamespace

import jmespath
import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.configure import configure
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout, Process
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.observe import Observed
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Deployed
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.endpoints import enabled_instances
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.entries import files_by_instance
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._llama import flags
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.answer import Answer
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.failures import error_lines, lines_of_model
from ansible_collections.gpufleet.lab.plugins.module_utils._model.server import Capacity, Server
from ansible_collections.gpufleet.lab.plugins.module_utils._placement import shelf_room
from ansible_collections.gpufleet.lab.plugins.module_utils._serving import deploy, shelf_proof
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.assess import Assessment
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.compare import compare
from ansible_collections.gpufleet.lab.plugins.module_utils._tuning.request import read_request
from tests.support import Records, refused

CARDS = [{"address": "0000:01:00.0", "uuid": "GPU-aa", "name": "NVIDIA GeForce RTX 3060"}]
# Written for this test in the layout of llama-server's --help.
FLAGS = flags.parse_help(
    "--temp, --temperature N\n--jinja, --no-jinja\n--samplers SAMPLERS\n--reverse-prompt PROMPT\n--embeddings\n"
    "--logit-bias BIAS\n--api-prefix PREFIX\n--slots, --no-slots\n-ot, --override-tensor PATTERN\n-cmoe, --cpu-moe\n"
    "-ncmoe, --n-cpu-moe N"
)


def shelf(models, **keys):
    settings = HostSettings("/models", None, True, [], jmespath.search)
    return read_servers("here", {"s": {"models": models, **keys}}, {"cards": CARDS}, settings).servers[0]


def stored(models, **keys):
    return configure(shelf(models, **keys), Path("/bin/llama-server"), FLAGS, "k3y", Path("/s.key"), None)


def sections(deployed):
    parser = configparser.ConfigParser(interpolation=None, delimiters="=", inline_comment_prefixes=(";", "#"))
    parser.read_string(deployed.router.presets)
    return {name: dict(parser[name]) for name in parser.sections()}


def test_each_model_has_its_own_settings_over_the_instances():
    coder = {"model": "/c.gguf", "draft": "/d.gguf", "context": "32k", "alias": "c:7b", "options": {"temp": 0.2}}
    options = {"temp": 1, "jinja": False, "api-prefix": "/x"}
    made = stored({"chat": {"path": "/a.gguf"}, "coder": coder}, context=4096, options=options, unload_after="15m")
    shared = {"device": "CUDA0", "n-gpu-layers": "all", "no-jinja": "true"}
    assert sections(made) == {
        "chat": {**shared, "model": "/a.gguf", "ctx-size": "4096", "temp": "1"},
        "coder": {
            **shared,
            "model": "/c.gguf",
            "model-draft": "/d.gguf",
            "ctx-size": "32768",
            "temp": "0.2",
            "alias": "c:7b",
        },
    }
    assert " ".join(made.launch.argv[1:]) == "--host 127.0.0.1 --port 8080 --models-max 1 --offline --api-prefix /x"
    assert (made.router.idle_seconds, made.launch.cards) == ({"chat": 900, "coder": 900}, ["GPU-aa"])


def test_it_reaches_its_host_and_its_record_whole():
    server, made = shelf({"a": "/a.gguf"}, max_loaded=2), stored({"a": "/a.gguf"})
    assert Server.from_json(json.loads(json.dumps(asdict(server)))) == server
    read = Deployed.from_record(json.loads(json.dumps(made.record())), "k3y")
    assert (read, read.shelved) == (made, made.shelved)
    assert Deployed.from_record({**made.record(), "shelved": {"a": {}}}, "k3y") is None


def one(**options):
    return {"a": {"model": "/a.gguf", "options": options}}


@pytest.mark.parametrize(
    ("models", "keys", "phrase"),
    [
        ({}, {}, "s.models is empty"),
        (["/a.gguf"], {}, "must be a mapping"),
        ({"a": None}, {}, "s.models.a needs a model"),
        ({"qwen3:8b": "/a.gguf"}, {}, "alias"),
        ({"a": {"model": "/a.gguf", "cards": "all"}}, {}, "unknown key 'cards'"),
        ({"a": "/a.gguf", "b": {"model": "/b.gguf", "alias": "a"}}, {}, "both called 'a'"),
        (one(), {"model": "/a.gguf"}, "both models and model"),
        (one(), {"unload_after": 15}, "with its unit"),
        ({"a": {"model": "/a.gguf", "unload_after": 15}}, {}, "s.models.a.unload_after"),
        ({"a": {"model": "/a.gguf", "enabled": "maybe"}}, {}, "s.models.a.enabled"),
        ({name: {"model": "/a.gguf", "load_at_start": True} for name in "ab"}, {"max_loaded": 1}, "2 have load_at"),
        (one(slots=False), {"unload_after": "1m"}, "Leave them on"),
        (one(**{"sleep-idle-seconds": 5}), {}, "unload_after"),
        (one(**{"api-prefix": "/x"}), {}, "holds for all models"),
        (one(samplers=["top_k", "temperature"]), {}, "sampler-seq"),
        (one(**{"logit-bias": ["1+1", "2+1"]}), {}, "only one value for logit-bias"),
        (one(temperature=1, temp=2), {}, "temperature and temp are the same flag"),
        ({"a": "/c#/a.gguf"}, {}, "cut the value of model short"),
    ],
)
def test_bad_input(models, keys, phrase):
    with refused("llama_server_instances.s", phrase):
        stored(models, **keys)


def test_a_value_arrives_whole_or_is_refused():
    dice, arrived = random.Random(16), 0
    for _ in range(500):
        text = "".join(dice.choices("ab é=[]\"'%$\\;#\n\t", k=dice.randrange(5)))
        try:
            value = sections(stored(one(**{"reverse-prompt": text})))["a"]["reverse-prompt"]
        except FleetError:
            value = None
        assert value == (text if text == text.strip() and text and not set(text) & set(";#\n") else None)
        arrived += bool(value)
    assert arrived > 100


def test_tuning_takes_each_model_that_writes_replies():
    server = shelf({"chat": "/a.gguf", "coder": "/b.gguf", **one(embeddings=True)})
    asked = {"prompt_tokens": 1, "output_tokens": 1, "budget": 60, "cool_celsius": None, "force": False}
    assert read_request(asked, [server], ["s"]).names == ["s@chat", "s@coder"]
    assert read_request(asked, [server], ["s@coder"]).names == ["s@coder"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Deploys as records alone. Gives the models that were loaded, and the faults. /broken does not load."""
    files = Records(layout := Layout(tmp_path, tmp_path, getpass.getuser()))
    services = SimpleNamespace(layout=layout, start=len, stop=len, of=lambda _: SimpleNamespace(log=str, log_hint=str))
    monkeypatch.setattr(deploy, "if_killed", contextlib.nullcontext)
    monkeypatch.setattr(deploy, "prove_instance", lambda *_: None)
    monkeypatch.setattr(deploy, "outlive_the_run", lambda: None)

    def run(models):
        def ask(deployed, key, timeout):
            loaded.append(key)
            if models[key] == "/broken":
                raise FleetError("it failed to load")
            return Answer("Paris")

        loaded, wanted = [], {"s": stored(models)}
        monkeypatch.setattr(shelf_proof, "ask", ask)
        found = {name: Observed(entry, None) for name, entry in files.items()}
        deployment = deploy.Deployment("here", services, Assessment(found, wanted, compare(wanted, found), []), {}, 0)
        deployment.apply()
        return loaded, deployment.faults

    run.files = files
    return run


def test_only_new_and_changed_models_are_loaded_in_a_run(run):
    assert run({"a": "/a", "b": "/b"}) == (["a", "b"], [])
    assert run({"a": "/a", "b": "/b"}) == ([], [])
    assert run({"a": "/a", "b": "/b2", "c": "/c"}) == (["b", "c"], [])


def test_a_new_model_fails_alone_and_one_that_worked_rolls_back(run):
    run({"a": "/a", "b": "/b"})
    for _ in range(2):
        loaded, (fault,) = run({"a": "/a", "b": "/b", "new": "/broken"})
        assert (loaded, "s.models.new: it failed to load" in fault) == (["new"], True)
    with refused("s.models.b"):
        run({"a": "/a", "b": "/broken"})
    assert list(run.files["s"].shelved) == ["a", "b", "new"]


def test_a_models_own_option_wins_in_any_spelling():
    shared = {"temp": 2, "jinja": True}
    section = sections(stored(one(temperature=1, **{"no-jinja": True}), options=shared))["a"]
    assert (section["temperature"], section["no-jinja"], section.keys() & shared.keys()) == ("1", "true", set())
    (member,) = shelf({"a": {"model": "/a", "mmproj": "/p"}}, options={"no-mmproj": True}).members
    assert member.model.paths["mmproj"] == "/p"


def places(section, tensor):
    """Where llama.cpp puts a tensor. Its router sorts the flags, and the first pattern that fits wins."""
    patterns = [(r"_exps", "CPU")] * ("cpu-moe" in section)
    patterns += [(rf"blk\.{layer}\..*_exps", "CPU") for layer in range(int(section.get("n-cpu-moe", 0)))]
    patterns += [entry.split("=") for entry in section["ot"].split(",")]
    return next((place for pattern, place in patterns if re.search(pattern, tensor)), "its card")


@pytest.mark.parametrize(
    ("shared", "own", "expected"),
    [
        ({}, {"ot": r"blk\.0\.=CUDA0", "cpu-moe": True}, ["CUDA0", "CPU", "CPU"]),
        ({}, {"cpu-moe": True, "ot": r"blk\.0\.=CUDA0"}, ["CPU", "CPU", "CPU"]),
        ({}, {"ot": r"blk\.0\.=CUDA0", "ncmoe": 2}, ["CUDA0", "CPU", "its card"]),
        ({"cpu-moe": True}, {"ot": r"blk\.0\.=CUDA0"}, ["CUDA0", "CPU", "CPU"]),
    ],
)
def test_the_first_override_wins_on_a_shelf_too(shared, own, expected):
    section = sections(stored({"a": {"model": "/a", "options": own}}, options=shared))["a"]
    assert [places(section, f"blk.{layer}.ffn_up_exps.weight") for layer in (0, 1, 10)] == expected
    assert places(section, "blk.1.ffn_norm.weight") == "its card"


def test_a_load_error_keeps_its_cause_behind_the_routers_prefix():
    lines = [
        "[36643] 0.00.101.002 I srv loading",
        "[ 8081] 0.00.102.335 E gguf: invalid magic characters",
    ]
    assert error_lines("\n".join(lines)) == lines[1:]


def test_a_model_has_its_own_times_and_can_be_disabled():
    own = {"kept": {"unload_after": "never", "load_at_start": "yes"}, "soon": {"unload_after": "1m"}, "plain": {}}
    models = {name: {"model": "/a.gguf", **keys} for name, keys in {**own, "off": {"enabled": "no"}}.items()}
    router = stored(models, unload_after="1h").router
    assert (router.idle_seconds, router.load_at_start) == ({"soon": 60, "plain": 3600}, ["kept"])
    assert ("[off]" in router.presets, list(enabled_instances({"s": {"models": {"off": models["off"]}}}))) == (
        False,
        [],
    )
    assert files_by_instance({"s": {"models": models}}, "/models", {})["s@off"] == ["/a.gguf"]


@pytest.mark.parametrize(
    ("models", "keys", "action"),
    [
        ({"a": "/a", "b": "/b"}, {}, "reload"),
        ({"b": "/b"}, {}, "reload"),
        ({"a": "/a"}, {"context": 512, "unload_after": "1m"}, "reload"),
        ({"a": "/a"}, {"port": 8081}, "restart"),
        ({"a": "/a"}, {"max_loaded": 2}, "restart"),
        ({"a": "/a"}, {"environment": {"X": "1"}}, "restart"),
    ],
)
def test_only_a_change_to_the_router_restarts_a_shelf(models, keys, action):
    old, wanted = stored({"a": "/a"}), {"s": stored(models, **keys)}
    running = Observed(old, Process(1, old.stamp, 8080, 18080))
    assert compare(wanted, {"s": running})["s"].action == action
    assert compare(wanted, {"s": replace(running, hung=True)})["s"].action == "restart"


@pytest.mark.parametrize(
    ("sizes", "keys", "neighbour", "capacity"),
    [
        ([9000, 9000, 500], {"context": 4096}, None, Capacity(4, 1024)),
        ([9000, 9000, 500], {}, None, Capacity(1)),
        ([5000, 5000, 3000], {}, None, Capacity(2)),
        ([5000, 500], {}, None, Capacity(4)),
        ([5000, 500], {"context": 4096}, 7000, Capacity(1)),
        ([5000, 500], {"context": 4096, "options": {"cpu-moe": True}}, None, Capacity(4)),
        ([5000, 5000], {"context": 4096, "cards": "none"}, None, Capacity(1)),
        ([3000, 3000], {"context": 4096, "cards": "none"}, None, Capacity(4)),
    ],
)
def test_models_that_fit_may_be_loaded_together(monkeypatch, tmp_path, sizes, keys, neighbour, capacity):
    def estimate(load, user, alone):
        return {(load.cards or ["Host"])[0]: int(load.files["model"][1:].partition("-")[0])}

    def made(sizes):
        models = {f"m{at}": f"/{size}-{at}" for at, size in enumerate(sizes)}
        return configure(shelf(models, **keys), tmp_path / "llama-server", FLAGS, None, tmp_path, None)

    (tmp_path / "llama-fit-params").touch()
    monkeypatch.setattr(shelf_room, "estimate", estimate)
    instances = {"s": made(sizes), **({"other": made([neighbour])} if neighbour else {})}
    assert shelf_room.capacity_of("s", instances, [{**CARDS[0], "memory_mib": 12288}], 16384, True, "") == capacity


def test_two_shelves_on_one_card_do_not_count_the_same_memory(monkeypatch, tmp_path):
    (tmp_path / "llama-fit-params").touch()
    monkeypatch.setattr(shelf_room, "estimate", lambda *_, **__: {"GPU-aa": 6000})
    server = shelf(dict.fromkeys("abcd", "/m"))
    first, second = (
        configure(server.with_room(Capacity(count)), tmp_path / "llama-server", FLAGS, None, tmp_path, None)
        for count in (2, 1)
    )
    cards = [{**CARDS[0], "memory_mib": 24576}]
    assert shelf_room.capacity_of("s", {"first": first, "s": second}, cards, 16384, True, "") == Capacity(2)


def test_a_models_lines_are_picked_from_the_log():
    start = "Dec 31 12:00:00 gpufleet-llama@s[41234]: "
    log = [
        "I srv load: spawning server instance with name=a on port 41234",
        "[41234] first of a",
        "I srv load: spawning server instance with name=a.2 on port 5000",
        "[ 5000] of the other, about name=a",
        "I srv run: instance name=a exited with status 1",
        "I srv load: spawning server instance with name=b on port 41234",
        "[41234] of b",
    ]
    assert lines_of_model("\n".join(start + line for line in log), "a") == [start + log[at] for at in (0, 1, 4)]
