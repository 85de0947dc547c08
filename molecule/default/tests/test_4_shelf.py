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


def ask(model, tokens=16, stream=True):
    """Raises unless the whole reply comes, from the model that was named."""
    reply = CLIENT.chat.completions.create(
        model=model,
        messages=[{"role": "user", "content": str(time.monotonic_ns())}],
        max_tokens=tokens,
        # Single bytes would make no text.
        extra_body={"ignore_eos": True, "logit_bias": [[token, False] for token in range(259)]},
        **({"stream": True, "stream_options": {"include_usage": True}} if stream else {}),
    )
    last = list(reply)[-1] if stream else reply
    assert (last.model, last.usage.completion_tokens) == (model, tokens)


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


@pytest.mark.slow
def test_a_model_that_cannot_load_fails_alone(hosts, play):
    before = loads(hosts["desk"])
    error = play(models={**SHELF["models"], "new": "/srv/shelf/future.gguf"}).error
    assert all(text in error for text in ("models.new", "architecture: 'future'", "llama_cpp_source"))
    assert loads(hosts["desk"]) == before
    with pytest.raises(openai.InternalServerError, match="failed to load"):
        ask("new")
    ask("m0")
    assert play(playbook="rollback", on=["desk"]).changed == 1
    assert play().changed == 1  # the gateway


@pytest.mark.slow
def test_pausing_and_tuning(hosts, play):
    assert play("-e", "gpufleet_pause=shelf", playbook="pause").changed == 1
    assert (hosts["desk"].pids(), status(play)["state"]) == ([], "paused")
    assert play(playbook="resume").changed == 1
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
