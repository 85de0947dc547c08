"""Speculation, experts in RAM and saved conversations, with the real server. Only the card is simulated."""

import json

import pytest

from tests import simulator
from tests.benchmarks.random_model import Mixture, write_model
from tests.rig.cache import run

SMALL = {"layers": 2, "width": 512, "experts": 8, "expert_width": 256, "used": 2, "vocabulary": 1000}
KEPT = "/var/cache/gpufleet-llama/shelf/conversations"
STORY = "".join(f"The cat number {number} is blue. " for number in range(60))
# The real server, but for one model that cannot start with its prediction layers, and for trials with an imposed rate
# of acceptance. It wants as many rates as the draft has tokens.
WRAPPER = """#!/bin/bash
[[ "$*" == *broken.gguf*draft-mtp* && "$*" != *--version ]] && exit 1
length=$(grep -oP -- '--spec-draft-n-max \\K[0-9]+' <<< "$*" || echo 3)
[[ "$*" == *draft-simple*--verbosity* ]] && set -- "$@" --spec-synth-rates $(yes $RATE | head -$length | paste -sd,)
exec /srv/real/bin/llama-server "$@"
"""
WRAPPED = {"llama_server_binary": "/srv/speed/llama-server"}


@pytest.fixture(scope="module")
def desk(hosts, real_server, tmp_path_factory):
    folder, desk = tmp_path_factory.mktemp("speed"), hosts["desk"]
    Mixture(**SMALL, predicts=True).write(folder / "predicting.gguf")
    (folder / "llama-server").write_text(WRAPPER)
    run("podman", "cp", folder, "gpufleet-desk:/srv/speed")
    desk.sh(
        "cd /srv/speed; chmod 755 . llama-server; cp /srv/real/model.gguf chat.gguf; cp predicting.gguf broken.gguf"
    )
    yield desk
    desk.sh("cp /srv/upstream/desk/usr/bin/nvidia-smi.json /usr/bin; rm -r /srv/speed")
    assert desk.serve({}).code == 0
    assert not desk.file(KEPT).exists


def on_the_cpu(port=8080, **keys):
    return {"cards": "none", "context": 1024, "port": port, "options": {"threads": 1}, **keys}


def complete(host, prompt, port=8080, **more):
    body = json.dumps({"prompt": prompt, "n_predict": 8, "temperature": 0, "ignore_eos": True, **more})
    return json.loads(host.sh("curl -fsm 120 -d %s %s", body, f"127.0.0.1:{port}/completion"))


def restart(host):
    host.sh("systemctl reset-failed; systemctl restart gpufleet-llama@shelf")
    host.await_server()


def drafted(host, port):
    # A random model's single bytes are no text.
    return complete(host, "Once", port, logit_bias=[[token, False] for token in range(259)])["timings"].get(
        "draft_n", 0
    )


def test_drafts_and_prediction_layers_draft_unasked_and_a_model_that_fails_with_them_goes_without(desk):
    instances = {
        "draft": on_the_cpu(model="/srv/real/model.gguf", draft="/srv/real/model.gguf"),
        "predicting": on_the_cpu(8081, model="/srv/speed/predicting.gguf"),
        "unsuited": on_the_cpu(8083, model="/srv/real/model.gguf", draft="/srv/speed/predicting.gguf"),
        "broken": on_the_cpu(8082, model="/srv/speed/broken.gguf"),
    }
    first = desk.serve(instances, **WRAPPED)
    assert (first.code, "broken failed with the settings that were derived" in first.output) == (0, True), first.output
    assert [drafted(desk, port) > 0 for port in (8080, 8081, 8082, 8083)] == [True, True, False, False]
    assert desk.serve(instances, **WRAPPED).changed == 0
    status = " ".join(desk.summary("status", llama_server_instances=instances).split())
    assert "predicting: spec-type draft-mtp (derived): it has prediction layers" in status
    assert "broken: its prediction layers are not used, since it failed its test with them" in status
    assert "unsuited: spec-type none (derived): it failed its test with its draft in use" in status


def test_a_chat_outlives_a_swap_and_a_restart_but_never_its_weights(desk, real_server):
    models = {"chat": "/srv/speed/chat.gguf", "other": "/srv/speed/predicting.gguf"}
    shelf = {"shelf": on_the_cpu(models=models, max_loaded=1, keep_conversations="100M")}
    assert desk.serve(shelf, **real_server).code == 0

    def next_turn():
        reply = complete(desk, f"{STORY}{answer} And then", model="chat")
        return reply["timings"]["prompt_n"] < 10, reply["content"]

    def swap():
        desk.sh("curl -fsm 120 127.0.0.1:8080/props?model=other")

    answer = complete(desk, STORY, model="chat")["content"]
    swap()
    _, text = restored = next_turn()
    assert restored == (True, complete(desk, f"{STORY}{answer} And then", model="chat", cache_prompt=False)["content"])
    complete(desk, "Another chat takes the slot. " * 12, model="chat")
    restart(desk)
    assert next_turn() == (True, text)
    assert set(desk.sh(f"stat -c '%a %U' {KEPT} {KEPT}/*").splitlines()) == {"700 gpufleet-llama", "600 gpufleet-llama"}

    swap()
    desk.sh(f"for file in {KEPT}/*.slot; do printf damage | dd of=$file bs=1 seek=99999 conv=notrunc; done")
    assert next_turn() == (False, text)
    swap()
    assert next_turn() == (True, text)

    # Other weights, under the same name and with the same size and date.
    swap()
    change = "printf weights | dd of=chat.gguf bs=1 seek=99999999 conv=notrunc"
    desk.sh(f"cd /srv/speed; touch -r chat.gguf date; {change}; touch -r date chat.gguf")
    assert next_turn()[0] is False

    # And behind the same link, of a file that has the same time of change too.
    for _ in range(2):
        swap()
        desk.sh("cd /srv/speed; [ -L chat.gguf ] || { mv chat.gguf b; cp b a; chmod 644 a b; }")
        desk.sh("cd /srv/speed; ln -sf $([ $(readlink chat.gguf)x = ax ] && echo b || echo a) chat.gguf")
        assert next_turn()[0] is False


@pytest.mark.slow
def test_conversations_keep_their_limit_survive_a_full_disk_and_go_when_told(desk, real_server):
    def chat(text):
        reply = complete(desk, f"{text}. {STORY}")
        restart(desk)
        return reply["timings"]["prompt_n"] < 10

    # One conversation takes 12 MB.
    instances = {"shelf": on_the_cpu(model="/srv/real/model.gguf", keep_conversations="30M")}
    assert desk.serve(instances, **real_server).code == 0
    assert [chat(text) for text in ("One", "Two", "Three", "Three", "One")] == [False, False, False, True, False]
    assert 20e6 < int(desk.sh(f"du -sb {KEPT} | cut -f1")) <= 30e6
    assert "saved conversations of shelf" in desk.summary(
        "prune", llama_server_instances=instances, gpufleet_prune_confirm=True
    )
    assert not desk.file(KEPT).exists
    assert [chat("One"), chat("One")] == [False, True]

    desk.sh(f"mount -t tmpfs -o size=1m,uid=gpufleet-llama none {KEPT}")
    restart(desk)
    assert ([chat("Two"), chat("Two")], desk.sh(f"ls {KEPT}; umount {KEPT}")) == ([False, False], "")

    assert desk.serve({"shelf": {**instances["shelf"], "keep_conversations": False}}, **real_server).changed
    assert desk.sh(f"ls {KEPT}") == ""


@pytest.mark.slow
def test_a_mixture_that_does_not_fit_is_placed_beside_another_programs_memory(desk, real_server, tmp_path):
    Mixture(**{**SMALL, "layers": 12, "experts": 256, "expert_width": 768}).write(tmp_path / "large.gguf")
    run("podman", "cp", tmp_path / "large.gguf", "gpufleet-desk:/srv/speed")
    desk.sh("""sed -i 's/"memory_mib": 12288/&, "used_mib": 10200/' /usr/bin/nvidia-smi.json""")
    environment = {"GGML_BACKEND_PATH": "/srv/real/simulated-cuda.so", "SIMULATED_MIB": 2088}
    card = simulator.load("desk")["cards"][1]["uuid"]
    instances = {"big": {"model": "/srv/speed/large.gguf", "cards": card, "context": 8192, "environment": environment}}
    variables = {"llama_server_instances": instances, **real_server}
    plan = " ".join(desk.summary("plan", **variables).split())
    assert "it does not fit in the 2.0 GiB that its cards have free" in plan
    assert desk.serve(instances, **real_server).changed
    line = desk.sh("ps -ww -o args= %s", *desk.pids())
    assert all(flag in line for flag in ("cpu-moe", "--load-mode none", "--ubatch-size 4096")), line
    assert desk.serve(instances, **real_server).changed == 0
    assert desk.play("playbooks/tune.yml", **variables, llama_tune_prompt_tokens=16, llama_tune_output_tokens=4).changed
    results = json.loads(desk.file("/var/lib/gpufleet/tuning/big.json").content_string)["results"]
    assert {"backend-sampling", "load-mode", "no-op-offload"} <= {
        name for one in results if "decode" in one for name in one["options"]
    }
    assert desk.play("playbooks/tune.yml", llama_tune_state="absent").changed


@pytest.mark.slow
@pytest.mark.parametrize("rate", [1, 0])
def test_tuning_follows_an_imposed_acceptance(desk, tmp_path, rate):
    write_model(tmp_path / "target.gguf", 6, 2048)
    write_model(tmp_path / "draft.gguf", 1, 512)
    run("podman", "cp", f"{tmp_path}/.", "gpufleet-desk:/srv/speed")
    desk.sh("chmod 755 /srv/speed")
    instance = on_the_cpu(model="/srv/speed/target.gguf", draft="/srv/speed/draft.gguf", environment={"RATE": rate})
    instance["options"] |= {"flash-attn": "on"}
    variables = {"llama_server_instances": {"a": instance}, **WRAPPED}
    assert desk.role("llama_server", **variables).code == 0
    tuning = desk.play("playbooks/tune.yml", **variables, llama_tune_prompt_tokens=4, llama_tune_output_tokens=24)
    record = json.loads(desk.file("/var/lib/gpufleet/tuning/a.json").content_string)
    assert desk.play("playbooks/tune.yml", llama_tune_state="absent").changed
    times = [one["seconds"] for one in record["results"]]
    (chosen,) = [one["seconds"] for one in record["results"] if one["options"] == record["options"]]
    is_off = record["options"] == {"spec-type": "none"}
    assert (is_off, len(times), chosen < 1.1 * min(times)) == (not rate, 6, True), tuning.output
