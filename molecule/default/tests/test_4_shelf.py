"""Twelve models on a shelf, on two hosts, behind the gateway. All is real but the card, and the weights are random."""

import contextlib
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests import simulator
from tests.benchmarks.random_model import write_model
from tests.rig.cache import run
from tests.rig.hub import Hub
from tests.support import ansible, eventually

SHELVES = ("desk", "rack")
NAMES = [f"m{number}" for number in range(12)]
CARD = simulator.load("desk")["cards"][1]["uuid"]
SHELF = {
    "models": {name: f"/srv/shelf/{name}.gguf" for name in NAMES},
    "environment": {"GGML_BACKEND_PATH": "/srv/real/simulated-cuda.so"},
    "host": "0.0.0.0",
    "context": 2048,
    "max_loaded": 1,
    "unload_after": "4s",
    "options": {"threads": 1, "metrics": True},
}
CLIENT = openai.OpenAI(base_url="http://10.89.7.10:8800/v1", api_key="k3y-of-a-client", max_retries=0, timeout=240)


def variables(hosts=SHELVES, **changes):
    gateway = {"enabled": True, "host": "0.0.0.0", "port": 8800, "api_keys": [CLIENT.api_key], "hosts": hosts}
    return {
        "cpu": {f"llama_gateway_{name}": value for name, value in gateway.items()},
        **{
            name: {
                "llama_server_instances": {"shelf": {**SHELF, "cards": CARD if name == "desk" else "none", **changes}},
                "llama_server_api_key": "k3y-of-the-shelves",
                "llama_server_binary": "/srv/{{ release | default('real') }}/bin/llama-server",
            }
            for name in SHELVES
        },
    }


@pytest.fixture(scope="module")
def play(hosts, real_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shelf")
    write_model(folder / "tiny.gguf", 1, 512)
    write_model(folder / "future.gguf", 1, 512, "future")
    for name in SHELVES:
        run("podman", "cp", folder, f"gpufleet-{name}:/srv/shelf")
        copies = f"for name in {' '.join(NAMES)}; do cp tiny.gguf $name.gguf; done"
        hosts[name].sh(f"cd /srv/shelf; chmod 755 .; {copies}; mkdir -p /srv/next; cp -a /srv/real/bin /srv/next")

    def play(*words, playbook="site", on=("desk",), **changes):
        (folder / "shelf.json").write_text(json.dumps({"all": {"hosts": variables(on, **changes)}}))
        words = ("-i", hosts["cpu"].inventory, "-i", folder / "shelf.json", "--limit", ",".join(["cpu", *on]), *words)
        tags = ("--tags", "llama_server,llama_gateway") if playbook == "site" else ()
        return ansible("ansible-playbook", *words, *tags, f"playbooks/{playbook}.yml")

    play.folder = folder
    assert play().changed > 0
    yield play
    assert [hosts[name].serve({}).code for name in SHELVES] == [0, 0]
    assert hosts["cpu"].role("llama_gateway", llama_gateway_state="absent").code == 0


def ask(model, tokens=16, stream=True, text=None):
    """Raises unless the whole reply comes, from the model that was named."""
    reply = CLIENT.chat.completions.create(
        model=model,
        messages=[{"role": "user", "content": text or str(time.monotonic_ns())}],
        max_tokens=tokens,
        # Single bytes would make no text.
        extra_body={"ignore_eos": True, "logit_bias": [[token, False] for token in range(259)]},
        **({"stream": True, "stream_options": {"include_usage": True}} if stream else {}),
    )
    last = list(reply)[-1] if stream else reply
    assert (last.model, last.usage.completion_tokens) == (model, tokens)
    return last


def mixed_load(count, goes_on=lambda: False):
    """Six clients. A few models get most requests."""

    def work(seed):
        dice, done = random.Random(seed), 0
        while done * 6 < count or goes_on():
            ask(dice.choices(NAMES, [8, 4, 2, *[1] * 9])[0], dice.choice([4, 32, 96]), dice.random() < 0.7)
            done += 1
        return done

    with ThreadPoolExecutor(6) as pool:
        return sum(pool.map(work, range(6)))


def loads(host):
    return int(host.sh("journalctl -u gpufleet-llama@shelf | grep -c 'spawning server instance with name=m'"))


def status(play):
    assert play("-e", f"gpufleet_status_file={play.folder}/status.json", playbook="status").code == 0
    return json.loads((play.folder / "status.json").read_text())["hosts"]["desk"]["instances"]["shelf"]


def test_each_model_is_proved_once_and_looking_loads_none(hosts, play):
    desk = hosts["desk"]
    eventually(lambda: len(desk.pids()) == 1)
    assert (play().changed, sorted(model.id for model in CLIENT.models.list())) == (0, sorted(NAMES))
    seen = status(play)
    assert (seen["state"], seen["loaded"], len(seen["models"])) == ("idle", [], 12)
    assert "Not loaded" in CLIENT.get("http://10.89.7.10:8800/metrics/desk/shelf/m0", cast_to=str)
    assert loads(desk) == 12


def test_a_model_runs_in_the_sandbox_on_its_card_behind_the_key_and_then_ends(hosts, play):
    desk = hosts["desk"]
    ask("m3")
    script = """pid=$(pgrep -nx llama-server); port=$(tr '\\0' ' ' < /proc/$pid/cmdline | grep -oP 'port \\K[0-9]+')
        cat /proc/$pid/status /proc/$pid/environ; curl -s 127.0.0.1:$port/props"""
    seen = desk.sh(script)
    assert all(text in seen for text in ("Seccomp:\t2", f"CUDA_VISIBLE_DEVICES={CARD}", "Invalid API Key"))
    eventually(lambda: len(desk.pids()) == 1, 20)
    assert desk.sh("grep -l /srv/shelf /proc/[0-9]*/maps; true") == ""


@pytest.mark.parametrize("count", [48, pytest.param(500, marks=pytest.mark.slow)])
def test_mixed_load_loses_nothing(play, count):
    assert mixed_load(count) >= count


@contextlib.contextmanager
def kept_busy(model, clients):
    over = threading.Event()

    def work(tokens):
        while not over.is_set():
            ask(model, tokens)

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(work, 200 + 70 * client) for client in range(clients)]
        try:
            yield
        finally:
            over.set()
    assert [one.result() for one in running] == [None] * clients


def busy_slots(host):
    slots = host.sh(
        "curl -s -H %s %s", "Authorization: Bearer k3y-of-the-shelves", "127.0.0.1:8080/slots?model=m0&autoload=false"
    )
    return slots.count('"is_processing":true')


def test_a_busy_model_keeps_its_slots_and_starves_no_other(hosts, play):
    with kept_busy("m0", 3):
        eventually(lambda: busy_slots(hosts["desk"]) == 3)
        start = time.monotonic()
        ask("m1")
        print(f"waited {(waited := time.monotonic() - start):.1f} s")
        assert waited < 30
        eventually(lambda: busy_slots(hosts["desk"]) == 3)


def process_of(host, model):
    return host.sh("pgrep -f -- %s", f"^/srv.*--alias {model} ")


def test_a_shelf_gains_a_model_while_another_streams(hosts, play):
    text = "A long document. " * 40
    with kept_busy("m0", 1):
        ask("m0", text=text)
        before = process_of(hosts["desk"], "m0")
        run = play(models={**SHELF["models"], "extra": "/srv/shelf/tiny.gguf"})
        assert (run.changed, "served but untested" in " ".join(run.output.split())) == (2, True)
        cached = ask("m0", text=text).usage.prompt_tokens_details.cached_tokens
        assert (process_of(hosts["desk"], "m0"), cached > len(text)) == (before, True)
    ask("extra")


def test_the_pinned_source_takes_both_corrections(hosts):
    manifest = json.loads(hosts["cpu"].file("/opt/gpufleet/llama.cpp/current/manifest.json").content_string)
    assert manifest["fixes"] == ["stream-error", "safe-eviction"]


def test_a_reply_that_is_cut_is_an_error_and_the_model_comes_back(hosts, play):
    stream = CLIENT.completions.create(
        model="m1", prompt="Once", max_tokens=2000, stream=True, logit_bias=dict.fromkeys(map(str, range(259)), -100)
    )
    hosts["desk"].sh("pkill -KILL -f -- %s", "^/srv.*--alias m1 ")
    with pytest.raises(openai.APIError, match="ended in the middle of its reply"):
        list(stream)
    eventually(lambda: len(hosts["desk"].pids()) == 1)
    ask("m1")


@pytest.mark.slow
def test_a_frozen_model_is_named_and_ended(hosts, play):
    with kept_busy("m2", 1):
        ask("m2")
    hosts["desk"].sh("pkill -STOP -f -- %s", "^/srv.*--alias m2 ")
    start = time.monotonic()
    with ThreadPoolExecutor() as pool:
        own = pool.submit(ask, "m2")
        assert status(play)["shelf"]["m2"] == "frozen"
        ask("m3")
        assert isinstance(own.exception(), openai.APIError)
    ask("m2")
    print(f"served again after {(seconds := time.monotonic() - start):.0f} s")
    assert seconds < 90


@pytest.mark.slow
def test_a_missing_file_concerns_its_model_alone(hosts, play):
    desk = hosts["desk"]
    desk.sh("mv /srv/shelf/m4.gguf /srv/shelf/away; timeout 30 systemctl restart gpufleet-llama@shelf")
    eventually(lambda: status(play)["shelf"].get("m4") == "missing")
    ask("m5")
    told = play(playbook="doctor").output
    assert all(text in " ".join(told.split()) for text in ("model m4 of shelf", "`enabled: false`"))
    assert play(models={**SHELF["models"], "m4": {"model": SHELF["models"]["m4"], "enabled": False}}).changed == 2
    assert "m4" not in [model.id for model in CLIENT.models.list()]
    desk.sh("mv /srv/shelf/away /srv/shelf/m4.gguf")
    assert play().changed == 2


@pytest.mark.slow
def test_a_model_that_cannot_load_fails_alone(hosts, play):
    before = loads(hosts["desk"])
    eventually(lambda: len(hosts["desk"].pids()) == 1)
    error = play(models={**SHELF["models"], "new": "/srv/shelf/future.gguf"}).error
    assert all(text in error for text in ("models.new", "architecture: 'future'", "llama_cpp_source"))
    assert loads(hosts["desk"]) == before
    with pytest.raises(openai.InternalServerError, match="failed to load"):
        ask("new")
    ask("m0")
    assert play(playbook="rollback", on=["desk"]).changed == 2  # the gateway too
    assert play().changed == 0


@pytest.mark.slow
def test_pausing_and_tuning(hosts, play):
    assert play("-e", "gpufleet_pause=shelf", playbook="pause").changed == 1
    assert (hosts["desk"].pids(), status(play)["state"]) == ([], "paused")
    with pytest.raises(openai.InternalServerError, match="paused until it is resumed"):
        ask("m0")
    hosts["desk"].sh("chmod 600 /srv/shelf/*")
    assert "none of its models loads" in play(playbook="resume").error
    hosts["desk"].sh("chmod 644 /srv/shelf/*")
    request = (
        "llama_tune_instances=shelf@m1 llama_tune_prompt_tokens=64 llama_tune_output_tokens=8 llama_tune_budget=20s"
    )
    assert play("-e", request, "-e", "llama_tune_cool_celsius=100", playbook="tune").changed == 1
    assert hosts["desk"].sh("ls /var/lib/gpufleet/tuning") == "shelf@m1.json"
    hosts["desk"].sh("rm /var/lib/gpufleet/tuning/*")
    ask("m1")


@pytest.mark.slow
def test_a_rolling_upgrade_of_two_shelves_loses_nothing(hosts, play):
    assert play(on=SHELVES).changed > 0
    with ThreadPoolExecutor() as pool:
        upgrade = pool.submit(play, "-e", "release=next", on=SHELVES)
        assert mixed_load(500, lambda: not upgrade.done()) >= 500
    assert upgrade.result().changed == 2
    assert {hosts[name].sh("readlink /proc/%s/exe", hosts[name].pids()[0]) for name in SHELVES} == {
        "/srv/next/bin/llama-server"
    }


def test_models_that_fit_stay_loaded_together(hosts, play):
    models = {
        "m0": "/srv/shelf/m0.gguf",
        "m1": {"model": "/srv/shelf/m1.gguf", "options": {"embeddings": True, "pooling": "mean"}},
        "m2": {"model": "/srv/shelf/m2.gguf", "load_at_start": True},
        "m3": {"model": "/srv/shelf/m3.gguf", "unload_after": "2s"},
    }
    assert play(models=models, max_loaded=None, unload_after=None).code == 0
    counts = []
    for _ in range(4):
        ask("m0")
        CLIENT.embeddings.create(model="m1:latest", input="text")
        counts.append(loads(hosts["desk"]))
    ask("m3")
    eventually(lambda: len(hosts["desk"].pids()) == 4)
    assert (len(set(counts)), status(play)["loaded"]) == (1, ["m0", "m1", "m2"])
    assert {model.id: model.context_length for model in CLIENT.models.list()} == dict.fromkeys(models, 2048)
    log = play("-e", "gpufleet_logs=m3", "-e", "gpufleet_logs_lines=500", playbook="logs").output
    assert ("Unloading name=m3" in log, "name=m0" in log) == (True, False)


@pytest.mark.slow
def test_testing_new_models_unloads_none_that_a_client_has_used(hosts, play):
    few = {"models": {"m0": SHELF["models"]["m0"]}, "max_loaded": 2, "unload_after": None}
    assert play(**few).code == 0
    ask("m0")
    before = process_of(hosts["desk"], "m0")
    run = play(**{**few, "models": SHELF["models"]})
    assert (run.changed, "untested" in run.output, process_of(hosts["desk"], "m0")) == (2, False, before)


@pytest.mark.slow
def test_a_small_model_stays_beside_whichever_large_one_is_loaded(hosts, play, tmp_path):
    """The router goes by a card's free memory, which has room for one large model and the small one."""
    desk = hosts["desk"]
    write_model(tmp_path / "large.gguf", 2, 512)
    run("podman", "cp", tmp_path / "large.gguf", "gpufleet-desk:/srv/shelf")
    manifest = hosts["cpu"].file("/opt/gpufleet/llama.cpp/current/manifest.json").content_string
    desk.sh("echo %s > /srv/next/manifest.json", manifest)
    small = {"model": "/srv/shelf/tiny.gguf", "context": 2048, "options": {"embeddings": True, "pooling": "mean"}}
    keys = {"models": {**dict.fromkeys(NAMES[:3], "/srv/shelf/large.gguf"), "small": small}, "context": 32768}
    keys["environment"] = {**SHELF["environment"], "SIMULATED_MIB": 1194}
    assert play("-e", "release=next", **keys, max_loaded=None, unload_after=None).code == 0
    for large in NAMES[:2]:
        counts = []
        for _ in range(4):
            ask(large)
            CLIENT.embeddings.create(model="small", input="text")
            counts.append(loads(desk))
        assert (len(set(counts)), status(play)["loaded"]) == (1, [large, "small"])
    with kept_busy("m0", 3):
        start = time.monotonic()
        with ThreadPoolExecutor() as pool:
            list(pool.map(ask, NAMES[1:3]))
        assert time.monotonic() - start < 60
    desk.sh("rm /srv/next/manifest.json")


def test_a_short_name_is_estimated_fetched_and_served(hosts, play, real_server):
    rack = hosts["rack"]
    files = {
        f"t-{tag}.gguf": (play.folder / f"{name}.gguf").read_bytes()
        for tag, name in (("Q4_0", "tiny"), ("Q2_K", "future"))
    }
    with contextlib.closing(Hub(files, "10.89.7.1")) as hub:
        common = {**real_server, "llama_server_hf_endpoint": hub.url, "gpufleet_ignored_cards": ["*"]}
        assert "the CPU up to 32k" in rack.summary("fit", gpufleet_fit="o/r:Q4_0", **common)
        assert "architecture 'future'" in rack.serve({"t": {"model": "o/r:Q2_K"}}, **common).error
        assert hub.sent < 6e6
        instances = {"t": {"models": {"tiny": "hf.co/o/r:q4_0"}, "context": 512}}
        assert rack.serve(instances, **common).changed > 0
    assert rack.serve(instances, **common).changed == 0
    rack.sh("rm -r /var/lib/gpufleet/models/o")
