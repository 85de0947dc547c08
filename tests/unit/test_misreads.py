"""Input that YAML, INI or llama-server would turn into something else gives the meant value, or an error."""

import contextlib
import importlib.util
import random
import re
import sys

import jmespath
import pytest
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._core.inputs import as_duration
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.configure import configure, without_web_pages
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.settings import key_digests, read_settings
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu.selection import not_ignored
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.endpoints import api_keys
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._llama import flags
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.checks import check_system_config
from ansible_collections.gpufleet.lab.plugins.plugin_utils._inventory import ignored_cards, misplaced, spelling, typed
from ansible_collections.gpufleet.lab.plugins.plugin_utils._inventory.repeated_keys import check_repeated_keys
from ansible_collections.gpufleet.lab.plugins.plugin_utils._inventory.typed import as_typed, lines_of, place_named_in
from tests.rig.cache import REPOSITORY
from tests.support import refused, role_defaults

CARDS = [
    {"address": "0000:01:00.0", "uuid": "GPU-aa", "name": "NVIDIA GeForce RTX 3060"},
    {"address": "0000:02:00.0", "uuid": "GPU-bb", "name": "NVIDIA GeForce RTX 3060 Ti"},
    {"address": "0000:03:00.0", "uuid": "GPU-cc", "name": "NVIDIA GeForce GT 710"},
]
# Written for this test in the layout of llama-server's --help.
HELP = """\
-c,    --ctx-size N                     context (default: 0)
--top-k N                               sampling (default: 40, 0 = disabled)
--cache-ram N                           MiB (default: 8192)
--n-cpu-moe N                           layers
--temp, --temperature N                 a long text that ends with (default:
                                        0.80)
--rope-freq-base N                      frequency
-ts,   --tensor-split N0,N1,N2,...      shares
--fit-target MiB0,MiB1,MiB2,...
                                        margins
--cpu-mask M                            mask
--cpu-range lo-hi                       range
--cpu-strict <0|1>                      placement
--logit-bias TOKEN_ID(+/-)BIAS          bias
--lora-scaled FNAME:SCALE,...           adapters
--override-kv KEY=TYPE:VALUE,...        metadata
--samplers SAMPLERS                     samplers
--reverse-prompt PROMPT                 stop
--chat-template-kwargs STRING           arguments
--json-schema SCHEMA                    schema
-ot,   --override-tensor PATTERN        places
-cmoe, --cpu-moe                        experts
--jinja, --no-jinja                     templates
-np,   --parallel N                     slots (default: 1)
-kvu,  --kv-unified, -no-kvu, --no-kv-unified
                                        one cache
--kv-unified-per-slot N                 limit (default: 0)
--cors-origins ORIGINS                  sites
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (file := tmp_path / "host.yml").write_text(text)
        lines_of.cache_clear()
        return DataLoader().load_from_file(str(file), cache="none", trusted_as_template=True)

    return load


@pytest.fixture
def instance(load):
    def instance(text):
        given = load(f"a:\n  model: /m.gguf\n  {text}" if "model:" not in text else f"a:\n  {text}")
        settings = HostSettings("/models", None, True, [], jmespath.search)
        return read_servers("here", as_typed(given), {"cards": CARDS}, settings).servers[0]

    return instance


def last_value(server):
    return flags.arguments(server, flags.parse_help(HELP))[-1]


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("context: 32k", "32768"),
        ("context: 32,768", "32768"),
        ("context: 32_768", "32768"),
        ("options: {ctx-size: 32k}", "32768"),
        ("options: {top-k: 010}", "10"),
        ("options: {temp: 0.70}", "0.7"),
        ("options: {rope-freq-base: 1e6}", "1000000.0"),
        ("options: {tensor-split: 3:2}", "3,2"),
        ("options: {tensor-split: 60% 40%}", "60,40"),
        ("options: {cpu-mask: 0xff}", "0xff"),
        ("options: {cpu-mask: &mask 0011}", "0011"),
        ("options: {cpu-strict: yes}", "1"),
        ("options: {samplers: 'top_k, temperature'}", "top_k;temperature"),
        ("options: {reverse-prompt: 2026-01-02}", "2026-01-02"),
        ("options: {chat-template-kwargs: {depth: 0.70}}", '{"depth": 0.7}'),
        ("options: {json-schema: {why: 1, answer: {z: 1, a: 2}}}", '{"why": 1, "answer": {"z": 1, "a": 2}}'),
        ("options: {fit-target: [2, 500]}", "2,500"),
        ("options: {fit-target: '512,512'}", "512,512"),
    ],
)
def test_the_meant_value(instance, typed, value):
    assert last_value(instance(typed)) == value


@pytest.mark.parametrize(
    ("typed", "phrase"),
    [
        ('options: {temp: "0,7"}', "options.temp must be a number with a point"),
        ("options: {temp: 0,7}", "A comma ends a value"),
        ("options: {top-k: 0.9}", "options.top-k must be a whole number"),
        ("options: {n-cpu-moe: 1.5}", "whole number"),
        ("options: {fit-target: '1,024'}", "several numbers"),
        ("options: {cache-ram: 8G}", "no unit"),
        ("options: {fit-target: [512, 1G]}", "no unit"),
        ("options: {ctx-size: 32.000}", "whole number"),
        ("context: 32.000", "a.context"),
        ("options: {tensor-split: '0,6,0,4'}", "4 shares for 3"),
        ("options: {tensor-split: 24G 512M}", "one number for each card"),
        ("options: {cpu-range: '0-3,8-11'}", "only a part"),
        ("options: {logit-bias: '15+1,5'}", "only a part"),
        ("options: {lora-scaled: '/a.gguf:0,5'}", "only a part"),
        ("options: {override-kv: 'a.b=int:4k'}", "only a part"),
        ("options: {samplers: [top_k, temprature]}", "only a part"),
        ("options: {reverse-prompt: no}", "Put it in quotes"),
        ("options: {fit-target: '2,500'}", "several numbers"),
        ("options: {chat-template-kwargs: {enable_thinking:false}}", "'enable_thinking:false' as a key"),
        ("options: {json-schema: {anyOf: [{type:string}]}}", "'type:string' as a key"),
        ("options: {temp: 0.7, temperature: 0.2}", "temp and temperature are the same flag"),
        ("options: {jinja: true, no-jinja: true}", "jinja and no-jinja are the same flag"),
        ("options: {cors-origins: chat.example.org}", "is no origin"),
        ("start_timeout: 1:30", "start_timeout must be a time"),
        ("alias: no", "Put it in quotes"),
    ],
)
def test_an_error_names_the_cause(instance, typed, phrase):
    with refused("llama_server_instances.a", phrase):
        last_value(instance(typed))


def words_of(server):
    return flags.arguments(server, flags.parse_help(HELP))


def test_options_keep_their_order_up_to_the_record(instance, tmp_path):
    dice = random.Random(25)
    for _ in range(20):
        names = dice.sample(["ot", "cpu-moe", "temp", "top-k", "jinja", "n-cpu-moe"], 6)
        server = instance(f"options: {{{', '.join(f'{name}: 1' for name in names)}}}")
        assert [word.lstrip("-") for word in words_of(server) if word.lstrip("-") in names] == names
        made = configure(server, tmp_path / "server", flags.parse_help(HELP), None, tmp_path, None)
        (layout := Layout(tmp_path, tmp_path, "no one")).write("a", made.made_from({"instance": server.as_written}))
        assert list(layout.read("a").as_written["options"]) == names


def test_one_value_in_two_spellings_is_given_once(instance):
    assert words_of(instance("options: {temp: 0.7, temperature: 0.70}")).count("0.7") == 1


@pytest.mark.parametrize(
    ("typed", "is_added"),
    [
        ("parallel: 2", True),
        ("options: {np: 2}", True),
        ("parallel: 1", False),
        ("options: {np: 2, kv-unified-per-slot: 9}", True),
        ("options: {np: 2, kvu: no}", False),
    ],
)
def test_a_request_can_have_the_whole_context(instance, typed, is_added):
    assert ("--kv-unified" in words_of(instance(f"context: 32k\n  {typed}"))) == is_added


@pytest.mark.parametrize(("typed", "origins"), [("{}", "localhost"), ("{cors-origins: 'HTTP://a:80/'}", "http://a")])
def test_a_server_without_a_key_is_closed_to_web_pages(instance, typed, origins):
    closed, warnings = without_web_pages(instance(f"options: {typed}"), flags.parse_help(HELP))
    assert (words_of(closed)[-2:], warnings) == (["--cors-origins", origins], [])
    assert "Any web page can use 'a'" in without_web_pages(instance(""), {})[1][0]


@pytest.mark.parametrize(("typed", "seconds"), [("10m", 600), ("30", 30), ("1h 30m", 5400)])
def test_a_timeout_takes_a_unit_or_seconds(instance, typed, seconds):
    assert instance(f"start_timeout: {typed}").start_timeout == seconds
    assert read_settings({**role_defaults("llama_gateway"), "queue_timeout": typed}).queue_timeout == seconds


def test_all_errors_come_together(load):
    given = load(
        "a: {model: /a, contxt: 1, port: 80, cards: [P40], options: {ts: x, host: 1}, start_timeout: soon}\n"
        "b: {model: 'qwen3:8b', context: much, host: 0.0.0.0}\n"
        "c: {models: {x: {context: 1}, y: {model: /y, parallel: 0}}}"
    )
    phrases = "'contxt' a.port a.cards a.options.ts 'host' a.start_timeout b.model b.context 0.0.0.0 x y.parallel"
    with refused(*phrases.replace(" x ", " models.x ").split(), "'b' and 'c' both use port 8080"):
        read_servers("here", as_typed(given), {"cards": CARDS}, HostSettings("/models", None, True, [], None))


def test_names_stay_as_typed(instance, load):
    assert instance("alias: 3.10").model.alias == "3.10"
    assert instance("model: {hf_repo: a/b, file: m.gguf, revision: 0123456}").model.files["model"].revision == "0123456"
    assert as_typed(load("{3.10: [1.10, 1.1, 7]}")) == {"3.10": ["1.10", 1.1, 7]}


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_under_any_line_ends(load, line_end):
    assert as_typed(load(f"\ufeffa: 1.10{line_end}b: 3.10")) == {"a": "1.10", "b": "3.10"}


def read_as_llama_server(flag, text):
    """The number at the start, as std::stoi and std::stof take it, and what they leave."""
    match = re.match(r"[+-]?\d+" if flag != "temp" else r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", text)
    return float(match[0]), text[match.end() :]


def test_any_number_reaches_the_server_whole_or_is_refused(instance):
    dice, accepted = random.Random(15), 0
    for _ in range(400):
        flag, whole, part = dice.choice(["ctx-size", "top-k", "temp"]), dice.randrange(200), dice.randrange(1, 60)
        meanings = {
            f"{whole}": whole,
            f"0{whole}": whole,
            f"-{whole}": -whole,
            f"{whole}_000": whole * 1000,
            f"{whole}k": whole * 1024 if flag == "ctx-size" else None,
            f"{whole}.{part}0": float(f"{whole}.{part}") if flag == "temp" else None,
            **dict.fromkeys(f"{whole}{between}{part}" for between in ",: -x/"),
            **dict.fromkeys(f"{whole}{unit}" for unit in ("G", "%", " s", "f")),
        }
        typed, meant = dice.choice(list(meanings.items()))
        meant = int(typed, 16) if typed.startswith("0x") else meant
        try:
            value = last_value(instance(f"options:\n    {flag}: " + dice.choice(["{}", "'{}'"]).format(typed)))
        except FleetError as error:
            value = None if f"options.{flag}" in str(error) else error
        assert (value and read_as_llama_server(flag, value)) == (None if meant is None else (meant, "")), typed
        accepted += value is not None
    assert 80 < accepted < 200


@pytest.mark.parametrize(
    ("typed", "left"),
    [("[RTX3060]", "bb cc"), ("RTX 3060, GT 710", "bb"), ("'[rtx 3060ti, GT710]'", "aa"), ("[01:00.0]", "bb cc")],
)
def test_ignored_cards(load, typed, left):
    assert [card["uuid"][4:] for card in not_ignored(CARDS, load(f"x: {typed}")["x"])] == left.split()


def test_an_ignored_index_is_refused():
    with refused("gpufleet_ignored_cards: 1 is an index", "GPU-bb"):
        not_ignored(CARDS, [1])


def test_an_ignored_card_that_no_host_has_is_warned_of(monkeypatch):
    class Hosts(dict):
        raw_get = dict.get

    def facts(*cards):
        return {"ansible_facts": {"gpu": {"cards": cards, "host": {}}}}

    warnings = []
    monkeypatch.setattr(ignored_cards.Display(), "warning", warnings.append)
    hosts = Hosts(a=facts(CARDS[0]), b=facts(CARDS[2]), unread={"gpufleet_ignored_cards": ["P40"]})
    variables = {**hosts["a"], "groups": {"all": list(hosts)}, "hostvars": hosts}
    ignored_cards.warn_of_unmatched_cards(variables, ["RTX 3060", "GT 710", "P40", "GT 701"])
    assert [warning.split("'")[1] for warning in warnings] == ["GT 701"]


@pytest.mark.parametrize(
    "text",
    [
        "llama_server_instances:\nchat:\n  model: /m.gguf  # for Q&A",
        "llama_server_instances:\nchat:\n  model: \"{{ folder }}/chat.gguf{{ '/chat-2' }}\"",
        "llama_server_instances:\nchat: {model: Qwen/Qwen3-8B, port: 8081}",
        "llama_server_instances:\n  a: {model: /m.gguf}\nchat:\n  model: /m.gguf",
    ],
)
def test_an_instance_that_is_not_indented(load, text):
    with refused("chat", "not indented under llama_server_instances"):
        misplaced.check_indentation(load(text))


@pytest.mark.parametrize(
    "text",
    [
        "llama_server_instances:",
        "base: &base\n  model: /m.gguf\nllama_server_instances: {a: *base}",
        "chat: {model: /m.gguf}\nllama_server_instances: {a: '{{ chat }}'}",
        "ups: {model: Back-UPS 700}\nllama_server_instances: {a: {model: /m.gguf}}",
        "model: ThinkCentre\nrouter: {model: hAP ac/lite, port: 80}\nllama_server_instances:",
    ],
)
def test_a_helper_is_no_stray_instance(load, text):
    assert misplaced.check_indentation(load(text)) is None


@pytest.mark.parametrize(
    ("name", "home"),
    [("llama_server_port", "llama_server_instances.NAME"), ("gpu_cooling_target_celsius", "gpu_cooling_cards")],
)
def test_a_key_given_as_a_variable(name, home):
    with refused(name, home):
        misplaced.check_strangers({name: 70})
    assert misplaced.check_strangers({name: 70, "mine": {"a": [f"{{{{ {name} }}}}"]}}) == []


def test_any_other_variable_that_starts_like_ours_is_warned_of():
    names = ["llama_gateway_tls_cert", "llama_gateway_result", "llama_gateway_replica_address", "llama_port"]
    (warning,) = misplaced.check_strangers(dict.fromkeys(names))
    assert "Did you mean 'llama_gateway_tls_certificate'?" in warning


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("llama_gateway_api_keys=[secret]", "no list"),
        ("llama_server_api_key=null", "remove it"),
        ("llama_server_api_key=abc#def", "cut short"),
        ("llama_cpp_cache_dir=null", "remove it"),
        ("llama_gateway_enabled=ture", "true or false"),
    ],
)
def test_ini(tmp_path, line, phrase):
    (tmp_path / "hosts").write_text(f"desk {line}")
    with refused(line.partition("=")[0], phrase):
        misplaced.check_texts(InventoryManager(DataLoader(), [str(tmp_path / "hosts")]).get_host("desk").vars)


@pytest.mark.parametrize("key", ["null", "None", "[secret]"])
def test_no_such_word_becomes_a_key(key):
    with refused("llama_server_api_key", "read as text"):
        api_keys({"a": {}}, key)
    with refused("llama_gateway_api_keys", "read as text"):
        key_digests(key)


def test_an_error_is_placed_at_the_users_key(load):
    variables = load("x: 1\nllama_server_instances:\n  chat:\n    port: 80")
    assert place_named_in("llama_server_instances.chat.port must be", variables).endswith("host.yml:4")
    assert place_named_in("The build failed.", variables) is None


def test_llama_cpps_own_settings_file(tmp_path):
    (file := tmp_path / "config.ini").write_text("; temp = 1\n[coder]\nctx-size = 1\n")
    check_system_config(file)
    file.write_text("[coder]\nctx-size = 1\n[*]\ntemp = 2\n[default]\r\ntop-k=1")
    with refused("config.ini sets temp, top-k for every llama-server"):
        check_system_config(file)


@pytest.mark.parametrize(("typed", "seconds"), [("45s", 45), ("90 mins", 5400), ("1h30m", 5400), (" 1.5 Hours", 5400)])
def test_durations(typed, seconds):
    assert as_duration(typed, "x") == seconds


@pytest.mark.parametrize("typed", [30, "1:30", "1h30", "0m", "500ms", "2 months", "1,5h", "999d"])
def test_unclear_durations(typed):
    with refused("x must be a time"):
        as_duration(typed, "x")


def test_a_misspelt_tag():
    spelling.check_tags(["all", "llama_server", "backup"])
    for tag in ("llama-server", "server", "llama_sever"):
        with refused("Did you mean llama_server"):
            spelling.check_tags([tag])


@pytest.mark.parametrize(
    ("files", "meant"),
    [
        ("host_vars/Desk.yml", "desk.yml"),
        ("host_vars/desk.yml.txt", "desk.yml"),
        ("host_vars/dsek.yml", "desk.yml"),
        ("group_vars/ALL.yaml", "all.yml"),
        ("host_vars/desk.yml host_vars/Desk.yml host_vars/desk.yml.txt", None),
        ("host_vars/desk2.yml host_vars/desks.yml host_vars/desk.yml.bak host_vars/DESK.yml", None),
    ],
)
def test_a_file_that_ansible_would_pass_over(tmp_path, files, meant):
    for name in files.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    host = {"inventory_hostname": "desk", "group_names": [], "groups": {"all": ["desk", "DESK"]}}
    with refused(files, f"Call it {meant}") if meant else contextlib.nullcontext():
        spelling.check_file_names({**host, "inventory_dir": str(tmp_path)})


def test_ansibles_internals_may_go(load, monkeypatch):
    given = load("a: 3.10")
    assert (typed.knows_origins(), as_typed(given)) == (True, {"a": "3.10"})
    monkeypatch.setitem(sys.modules, "ansible._internal._datatag._tags", None)
    (spec := importlib.util.find_spec(typed.__name__)).loader.exec_module(
        blind := importlib.util.module_from_spec(spec)
    )
    assert (blind.knows_origins(), blind.as_typed(given), blind.place_named_in("a", given)) == (False, {"a": 3.1}, None)


@pytest.mark.parametrize(
    ("own", "is_refused"),
    [
        ("llama_servers: {a: {model: /a.gguf}, b: {models: {c: /c.gguf}}}", True),
        ("mine: {a: {model: /a.gguf}}\nllama_server_instances: '{{ mine }}'", False),
        ("spare: {a: {model: /a.gguf}}\nllama_server_instances: {b: {model: /b.gguf}}", False),
        ("printers: {hall: {model: LaserJet}}", False),
    ],
)
def test_instances_under_another_name_do_not_give_way_to_the_groups(load, tmp_path, own, is_refused):
    (file := tmp_path / "host_vars/desk.yml").parent.mkdir()
    file.write_text(own)
    variables = {**load("llama_server_instances: {z: {model: /z.gguf}}"), **DataLoader().load_from_file(str(file))}
    with refused("llama_servers holds instances") if is_refused else contextlib.nullcontext():
        misplaced.check_other_names(variables)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("llama_server_instances:\n  chat: {model: /a}\n  chat: {model: /b}", "chat again on line 3"),
        ("llama_server_instances: {a: {model: /a}}\nllama_server_instances: {b: {model: /b}}", "again on line 2"),
        ("base: &base {port: 1, port: 2}\nllama_server_instances: {a: *base}", "port again on line 1"),
        ("mine: {a: {model: /a}, a: {model: /b}}\nllama_server_instances: '{{ mine }}'", "a again on line 1"),
    ],
)
def test_a_key_that_is_there_twice_is_refused(load, text, phrase):
    with refused("host.yml", phrase):
        check_repeated_keys(load(text))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("host_vars/desk.json", '{"llama_server_instances": {\n\t"a": {},\n\t"a": {}}}'),
        ("host_vars/desk/boot.yml", "gpufleet_reboot: false\ngpufleet_reboot: true"),
        ("group_vars/lab", "llama_server_instances: {a: {model: /a}}\nllama_server_instances:"),
        ("hosts.yml", "all:\n  hosts:\n    desk: {llama_server_api_key: k}\n    desk: {ansible_port: 22}"),
    ],
)
def test_so_is_one_whose_value_has_no_origin_or_is_lost(tmp_path, name, text):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(text)
    places = {"inventory_dir": str(tmp_path), "inventory_file": str(tmp_path / "hosts.yml")}
    with refused(name, "again on line"):
        check_repeated_keys({**places, "inventory_hostname": "desk", "group_names": ["lab"]})


def test_a_key_may_override_an_anchors_and_the_users_own_may_repeat(load):
    variables = load("mine: {a: 1, a: 2}\nllama_server_instances:\n  a: &a {port: 1}\n  b: {<<: *a, port: 2}")
    check_repeated_keys(variables)
    assert variables["llama_server_instances"]["b"] == {"port": 2}
    assert "duplicate_dict_key" not in (REPOSITORY / "ansible.cfg").read_text()
