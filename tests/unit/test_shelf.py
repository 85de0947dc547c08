"""A shelf, from the inventory to what is stored."""

import configparser
import contextlib
import getpass
import json
import random
import re
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import jmespath
import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.configure import configure
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.observe import Observed
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Deployed
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._llama import flags
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.answer import Answer
from ansible_collections.gpufleet.lab.plugins.module_utils._model.server import Server
from ansible_collections.gpufleet.lab.plugins.module_utils._serving import deploy, proof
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
    found = sections(made)
    assert found.pop("(unload)")["device"] == "none"
    assert found == {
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
    assert (made.router.unload_after, made.launch.cards) == (900, ["GPU-aa"])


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
        monkeypatch.setattr(proof, "_ask", ask)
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
