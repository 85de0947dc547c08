import json
import random
from dataclasses import asdict

import jmespath
import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._llama import flags
from ansible_collections.gpufleet.lab.plugins.module_utils._model.server import Server
from ansible_collections.gpufleet.lab.plugins.plugin_utils._inventory.spelling import check_spelling, public_variables
from tests import simulator
from tests.rig.cache import REPOSITORY
from tests.support import refused, server

CARDS = [
    {"address": "0000:01:00.0", "uuid": "GPU-aa", "name": "NVIDIA GeForce RTX 5060 Ti", "memory_mib": 16311},
    {"address": "0000:21:00.0", "uuid": "GPU-bb", "name": "NVIDIA GeForce RTX 3060", "memory_mib": 12288},
]
MODEL = {"path": "/srv/m.gguf"}
SUM = "ab" * 32
# Written for this test in the layout of llama-server's --help.
HELP = """\
-fa,   --flash-attn [on|off|auto]       attention
-ngl,  --gpu-layers, --n-gpu-layers N   layers
-kvo,  --kv-offload, -nkvo, --no-kv-offload
                                        cache, see --other
-ts,   --tensor-split N0,N1,...         shares
--samplers SAMPLERS                     samplers
-l,    --logit-bias TOKEN_ID(+/-)BIAS   bias
--metrics                               metrics
--control-vector-layer-range START END
--chat-template-kwargs STRING           arguments
--temp, --temperature N                 temperature
"""


def plan_all(instances, gpu=None, key=None, cooling=None):
    settings = HostSettings("/models", key, True, [], jmespath.search, cooling)
    return read_servers("here", instances, gpu or {"cards": CARDS, "host": {"systemd": True}}, settings)


def plan(**keys):
    return plan_all({"a": {"model": MODEL, **keys}}).servers[0]


def words(**keys):
    return flags.arguments(plan(**keys), flags.parse_help(HELP))


@pytest.mark.parametrize(
    ("typed", "uuids"),
    [
        ("all", ["GPU-aa", "GPU-bb"]),
        ("none", []),
        ("[21:00.0]", ["GPU-bb"]),  # YAML makes this 1260.0
        ("[01:00.0]", ["GPU-aa"]),
        ("[gpu-BB, '00000000:01:00.0']", ["GPU-bb", "GPU-aa"]),
        ("RTX 3060", ["GPU-bb"]),
        ("[3060]", ["GPU-bb"]),
        ("RTX3060, rtx-5060ti", ["GPU-bb", "GPU-aa"]),
        ("RTX\xa03060", ["GPU-bb"]),  # as pasted from a web page
        ("['*5060*', 'rtx*']", ["GPU-aa", "GPU-bb"]),
        ("{where: 'memory_mib > `16000`'}", ["GPU-aa"]),
    ],
)
def test_cards(typed, uuids):
    assert plan(cards=yaml.safe_load(typed)).cards == uuids


@pytest.mark.parametrize(
    ("keys", "phrases"),
    [
        ({"cards": ["RTX 4090"]}, ["a.cards", "RTX 4090", "GPU-aa"]),
        ({"cards": ["RTX 306"]}, ["no usable card"]),
        ({"cards": [0]}, ["index"]),
        ({"cards": []}, ["is empty"]),
        ({"cards": {"where": "memory_mib > 1"}}, ["JMESPath"]),
        ({"cards": {"where": "memory_mib > `99999`"}}, ["fits no card"]),
        ({"contxt": 1}, ["llama_server_instances.a", "Did you mean 'context'"]),
        ({"port": 80}, ["a.port", "1024"]),
        ({"build": "old"}, ["a.build", "llama_cpp_builds has no 'old'"]),
        ({"enabled": "flase"}, ["a.enabled", "true or false"]),
        ({"port": True}, ["a.port"]),
        ({"host": "0.0.0.0"}, ["no API key"]),
        ({"host": "desk.lan"}, ["IP address"]),
        *(({"api_key": key, "allow_unauthenticated": True}, ["is empty"]) for key in ("", " \n", None)),
        *(({"api_key": key}, ["a.api_key must be"]) for key in ("#comment", "two\nlines", 12345)),
        ({"options": {"--api_key": "x"}}, ["set through 'api_key'"]),
        ({"options": {"host": "0.0.0.0"}}, ["set through 'host'"]),
        ({"options": {"ctx-size": 1}, "context": 2}, ["set through 'context'"]),
        ({"options": {"temp 1": None}}, ["name of a flag"]),
        ({"options": "--temp 1"}, ["must be a mapping"]),
        ({"environment": {"LLAMA_ARG_HOST": "0.0.0.0"}}, ["managed"]),
        ({"unload_after": "5m"}, ["a.unload_after", "Write models: {a: ...}"]),
        ({"cards": "auto", "options": {"ts": [1, 1]}}, ["a.options.tensor-split", "cards: auto"]),
        ({"model": None}, ["needs a model"]),
        ({"model": {"path": "m.gguf"}}, ["absolute"]),
        ({"model": {"path": "/tmp/m.gguf"}}, ["sandbox"]),
        ({"model": {"path": "/m-00002-of-00003.gguf"}}, ["first part"]),
        ({"model": {"path": "/m", "url": "http://m.invalid/m"}}, ["exactly one"]),
        ({"model": {"url": "http://m.invalid/m.gguf"}}, ["sha256 is required"]),
        ({"model": {"url": "http://m.invalid/m-00001-of-00002.gguf", "sha256": SUM}}, ["each of the model's 2"]),
        ({"model": {"url": "file:///etc/shadow", "sha256": SUM}}, ["http"]),
        ({"model": {"hf_repo": "a/b"}}, ["file, convert"]),
        ({"model": {"hf_repo": "a/b", "file": "../../x.gguf"}}, ["inside the repository"]),
        ({"model": {"hf_repo": "a/b", "file": "x.gguf", "revision": 1.10}}, ["quotes"]),
        ({"draft": {"hf_repo": "a/b", "convert": "q4_k_m"}}, ["a.draft.convert", "q8_0"]),
    ],
)
def test_bad_input(keys, phrases):
    with refused(*phrases):
        plan(**keys)


def test_a_name_prefers_the_card_to_its_ti():
    gpu = {"cards": [*CARDS, {"uuid": "GPU-cc", "name": "NVIDIA GeForce RTX 3060 Ti"}]}
    instances = {"a": {"model": MODEL, "cards": ["RTX 3060", "RTX 5060"]}}
    assert plan_all(instances, gpu).servers[0].cards == ["GPU-bb", "GPU-aa"]


def test_two_instances_on_one_port():
    with refused("'a' and 'b'", "8082"):
        plan_all({"a": {"model": MODEL, "port": 8082}, "b": {"model": MODEL, "port": "8082"}})


def test_a_disabled_instance_needs_neither_its_card_nor_its_port():
    wanted = plan_all({"a": {"model": MODEL}, "b": {"model": MODEL, "cards": ["RTX 4090"], "enabled": "no"}})
    assert ([one.name for one in wanted.servers], wanted.disabled) == (["a"], ["b"])


def test_keys_stay_out_of_the_plan():
    instances = {"a": {"model": MODEL, "host": "::", "api_key": "own-key\r\n"}, "b": {"model": MODEL, "port": 8081}}
    assert plan_all(instances, key="shared-key").api_keys == {"a": "own-key", "b": "shared-key"}
    assert "-key" not in str(plan_all(instances, key="shared-key"))


def test_a_server_reaches_its_host_whole():
    server = plan(draft={"hf_repo": "a/b", "convert": True}, context=0, options={"ts": [3, 2], "api-prefix": "/x"})
    assert Server.from_json(json.loads(json.dumps(asdict(server)))) == server


def test_a_device_is_always_named():
    assert " ".join(words()).endswith("--device CUDA0,CUDA1 --n-gpu-layers all")
    assert " ".join(words(cards="none")).endswith("--device none")
    assert " ".join(words(options={"ngl": 20})).endswith("--device CUDA0,CUDA1 -ngl 20")


def test_pdl_is_turned_off_in_the_environment():
    assert plan(pdl="no", environment={"GGML_CUDA_P2P": False}).environment == {"GGML_CUDA_PDL": "0"}


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("flash-attn: on", ["--flash-attn", "on"]),
        ("kv_offload: false", ["--no-kv-offload"]),
        ("nkvo: false", ["--kv-offload"]),
        ("samplers: [top_k, temperature]", ["--samplers", "top_k;temperature"]),
        ("logit-bias: [1+2, 3-4]", ["--logit-bias", "1+2", "--logit-bias", "3-4"]),
        ("metrics: false", []),
        ("--metrics:", ["--metrics"]),
        ("tensor-split: [3, 2]", ["--tensor-split", "3,2"]),
        ("control-vector-layer-range: [1, 9]", ["--control-vector-layer-range", "1", "9"]),
        ("chat-template-kwargs: {thinking: false}", ["--chat-template-kwargs", '{"thinking": false}']),
        ('chat-template-kwargs: "a $b %i \'\\n"', ["--chat-template-kwargs", "a $b %i '\n"]),
    ],
)
def test_options(typed, expected):
    assert words(options=yaml.safe_load(typed))[len(words()) :] == expected


@pytest.mark.parametrize(("name", "phrase"), [("no-mmap", "load-mode"), ("tmep", "Did you mean 'temp'")])
def test_flags_that_the_binary_lacks(name, phrase):
    with refused("a.options", name, phrase):
        words(options={name: True})


def test_any_input_gives_a_plan_or_a_clear_error():
    chance, outcomes = random.Random(3), set()
    atoms = [None, True, 0, -1, 8082, 1.5, "", "all", "/a", "a/b", "\0", "http://[", [], {}, MODEL, SUM]
    names = ["model", "mmproj", "cards", "port", "host", "alias", "options", "environment", "api_key", "context", "pdl"]
    inner = ["path", "url", "sha256", "hf_repo", "file", "convert", "revision", "where", "temp"]

    def value():
        nested = {key: chance.choice(atoms) for key in chance.sample(inner, chance.randint(1, 2))}
        return chance.choice([chance.choice(atoms), [chance.choice(atoms)], nested])

    for _ in range(3000):
        try:
            outcomes.add(type(words(**{chance.choice(names): value()})))
        except FleetError as error:
            outcomes.add("llama_server_instances.a" in str(error))
    assert outcomes == {list, True}


@pytest.mark.parametrize("name", ["desk", "rack", "attic"])
def test_the_example_inventory_fits_the_simulated_lab(facts_of, name):
    variables = yaml.safe_load((REPOSITORY / f"inventories/homelab/host_vars/{name}.yml").read_text())
    cooling = variables.get("gpu_cooling_cards")
    instances = plan_all(variables["llama_server_instances"], facts_of(name), "key", cooling).servers
    used = sorted(uuid for instance in instances for uuid in instance.cards)
    assert used == sorted(card["uuid"] for card in simulator.load(name)["cards"])


def test_one_slip_in_any_variable_is_refused():
    known, dice = public_variables(), random.Random(0)
    assert "gpufleet_hosts" in known
    # Their commands stop without them.
    for name in sorted(known - {"gpufleet_add", "gpufleet_fit", "gpufleet_logs"}):
        at = dice.randrange(len(name) - 1)
        head, letter, following, tail = name[:at], name[at], name[at + 1], name[at + 2 :]
        for middle in (following, f"q{following}", f"{letter}q{following}", following + letter):
            typo = head + middle + tail
            if typo not in known and not typo.startswith(("_", *(f"{variable}_" for variable in known))):
                with refused(typo, "Did you mean"):
                    check_spelling({typo: 1})


def test_misspelt_variables():
    known = public_variables()
    check_spelling(dict.fromkeys([*known, "llama_server_instances_small", "llama_server_result", "gpufleet_git"]))
    check_spelling({"llama_cpp_build": "b1", "llama_cpp_source": {"tag": "{{ llama_cpp_build }}"}})
    for typo in ("llama_server_instance", "llama_server_instnaces", "llama_sever_instances"):
        with refused(typo, "llama_server_instances?"):
            check_spelling({typo: {}})


@pytest.mark.parametrize(
    ("context", "options", "tokens"),
    [
        (4096, {"embeddings": True}, "4096"),
        (32768, {"rerank": True}, "8192"),
        (None, {"embeddings": True, "c": 2048}, "2048"),
        (None, {"embeddings": True}, None),
        (256, {"embeddings": True}, None),
        (4096, {"embeddings": False}, None),
        (4096, {"embeddings": True, "pooling": "last"}, None),
        (4096, {"embeddings": True, "ub": 1024}, None),
    ],
)
def test_an_embedding_takes_its_whole_context_at_once(context, options, tokens):
    known = flags.parse_help("--embeddings\n--rerank\n--pooling TYPE\n-ub N\n-c N\n")
    words = flags.arguments(server(context=context, options=options), known)
    values = dict(zip(words, words[1:]))
    assert (values.get("--batch-size"), values.get("--ubatch-size")) == (tokens, tokens)
