"""tune.yml with the real llama-server and llama-fit-params. Its cards compute on the CPU, so speeds mean nothing."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import simulator
from tests.rig import governor
from tests.support import eventually

pytestmark = pytest.mark.slow

TUNE, RESULT = "playbooks/tune.yml", "/var/lib/gpufleet/tuning/small.json"
SMALL = {
    "model": {"path": "/srv/real/model.gguf"},
    "environment": {"GGML_BACKEND_PATH": "/srv/real/simulated-cuda.so"},
    "context": 512,
    "options": {"threads": 1, "split-mode": "layer", "tensor-split": [1, 1], "n-cpu-ffn": 2, "load-mode": "mmap"},
}
TRIAL = "'llama-serve[r] .* --verbosity 1'"
WORKLOAD = {"llama_tune_prompt_tokens": "8", "llama_tune_output_tokens": 2}


@pytest.fixture
def desk(hosts, real_server):
    assert hosts["desk"].serve({"small": SMALL}, **real_server).code == 0
    yield hosts["desk"]
    assert hosts["desk"].play(TUNE, llama_tune_state="absent").changed == 1
    assert hosts["desk"].serve({}).code == 0


def test_a_result_is_measured_kept_applied_and_goes_stale(desk, real_server):
    def command_line():
        return desk.sh("ps -ww -o args= %s", *desk.pids())

    variables, before = {"llama_server_instances": {"small": SMALL}, **real_server, **WORKLOAD}, desk.pids()
    run = desk.play(TUNE, **variables)
    assert run.changed == 1
    assert "not varied: split-mode layer, tensor-split 1,1" in run.output
    record = json.loads(desk.file(RESULT).content_string)
    speeds = [(result["options"], result["prefill"] > 0 < result["decode"]) for result in record["results"]]
    best = {name: value for name, value in speeds[-1][0].items() if name == "backend-sampling"}
    assert speeds == [({}, True), ({"backend-sampling": "on"}, True), ({**best, "flash-attn": "off"}, True)]
    assert desk.pids() != before
    assert "Paris" in desk.request()
    assert desk.play(TUNE, **variables).changed == 0

    # Which candidate wins here is chance, so the choice is written in.
    desk.sh("echo %s > %s", json.dumps({**record, "options": {"ubatch-size": "256", "split-mode": "tensor"}}), RESULT)
    assert desk.serve({"small": SMALL}, **real_server).changed == 1
    assert ("--ubatch-size 256" in command_line(), "--split-mode tensor" in command_line()) == (True, False)

    run = desk.serve({"small": {**SMALL, "context": 256}}, **real_server)
    assert "is stale and not applied: its settings changed" in " ".join(run.output.split())
    assert "--ubatch-size" not in command_line()


def test_a_faulty_host_stops_the_run_before_any_server_is_taken_out(hosts, real_server, tmp_path):
    desk = hosts["desk"]
    assert desk.serve({"small": SMALL}, **real_server).code == 0
    before, variables = desk.pids(), {"llama_server_instances": {"small": SMALL}, **real_server, **WORKLOAD}
    (tmp_path / "off.json").write_text(json.dumps({"all": {"hosts": {"rack": {"ansible_port": 9}}}}))
    for words, fault in (((), "is not deployed"), (("-i", tmp_path / "off.json"), "UNREACHABLE")):
        assert fault in desk.play(TUNE, *words, others=[hosts["rack"]], **variables).error
        assert desk.pids() == before
    assert desk.serve({}).code == 0


def test_a_start_that_will_not_fit_is_warned_of(hosts, real_server):
    desk, fit = hosts["desk"], "/srv/real/bin/llama-fit-params"
    large = {**SMALL, "cards": "RTX 3060", "context": 600_000, "options": {}}
    # A simulated card's buffers are the host's, so the real estimate's last row is given to the card.
    relabel = '#!/bin/sh\n"$0.real" "$@" | sed "/^CUDA0/d; s/^Host/CUDA0/"\n'
    desk.sh(f"mv {fit} {fit}.real; printf %%s %s > {fit}; chmod +x {fit}", relabel)
    told = " ".join(desk.serve({"large": large}, "--check", **real_server).output.split())
    desk.sh(f"mv {fit}.real {fit}")
    assert "RTX 3060 (0000:21:00.0) has 12,288 MiB, and its instances will not fit" in told


def test_a_job_that_is_ended_leaves_no_load_and_no_server_down(hosts, real_server):
    desk = hosts["desk"]
    variables = {"llama_server_instances": {"small": SMALL}, **real_server, "llama_tune_prompt_tokens": 400}
    assert desk.serve({"small": SMALL}, **real_server).code == 0
    for signal in ("KILL", "TERM"):
        with ThreadPoolExecutor() as pool:
            run = pool.submit(desk.play, TUNE, **variables, llama_tune_output_tokens=64)
            eventually(lambda: desk.infra.run(f"pgrep -f {TRIAL}").succeeded, 180)
            desk.sh(f"kill -{signal} $(ps -o ppid= $(pgrep -f {TRIAL}))")
            assert "a signal" in run.result().error
        assert desk.sh(f"pgrep -f {TRIAL}; true") == ""
    assert "Paris" in desk.request()
    assert desk.serve({}).code == 0


def test_slots_for_many_clients_and_a_sweep_through_the_governor(hosts, desk, real_server, tmp_path):
    hot, other = (card["uuid"] for card in simulator.load("desk")["cards"])
    governor.plug_in(desk, hot, other)
    governor.set_values(desk, hot, mhz=2000)
    small = {**SMALL, "cards": hot, "options": {"threads": 1, "backend-sampling": False, "flash-attn": "off"}}
    variables = {
        "llama_server_instances": {"small": small},
        **real_server,
        **WORKLOAD,
        "llama_tune_plots_dir": str(tmp_path),
    }
    assert desk.serve({"small": small}, **real_server).code == 0
    assert desk.play(TUNE, **variables).changed == 1
    assert (
        "needs an instance on cards, and the governor" in desk.play(TUNE, **variables, llama_tune_sweep="speed").error
    )
    assert desk.role("gpu_cooling", gpu_cooling_mode="control").code == 0
    try:
        run = desk.play(TUNE, **variables, llama_tune_clients=8, llama_tune_sweep="efficiency")
        print(run.output)
        record = json.loads(desk.file(RESULT).content_string)
        assert [(one["options"], one["decode"] > 0) for one in record["results"]] == [
            ({}, True),
            ({"parallel": "8"}, True),
        ]
        asked = [point["cards"][hot] for point in record["sweep"]["points"][1:]]
        assert [one["watts"] or one["mhz"] for one in asked] == [153, 126, 99, 90, 1800, 1600, 1400, 1200, 1000]
        assert "1400 MHz" in (tmp_path / "desk-small.svg").read_text()
        assert desk.sh(f"cd /run/rig-nvml/{hot}; cat limit lock").split() == ["180000", "0"]

        desk.sh("echo %s > %s", json.dumps({**record, "options": {"parallel": "8"}}), RESULT)
        assert desk.serve({"small": small}, **real_server).changed == 1
        arguments = desk.sh("ps -ww -o args= %s", *desk.pids())
        assert ("--kv-unified" in arguments, "--parallel 8" in arguments) == (True, True)
        assert "stale" not in desk.serve({"small": {**small, "parallel": 8}}, **real_server).output
    finally:
        assert desk.role("gpu_cooling", gpu_cooling_mode="off").code == 0
