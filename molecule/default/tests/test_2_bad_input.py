"""Each mistake gives one clear error, and the running service stays as it was."""

import pytest

from tests import plans

REAL = {"path": "/srv/real/model.gguf"}
MISTAKES = [
    ({"port": "8080"}, ["'smollm2' and 'second' both use port 8080"]),
    ({"model": {"path": "/srv/cut.gguf"}}, ["second.model", "truncated"]),
    ({"options": {"no-mmap": True}}, ["no-mmap", "load-mode"]),
]
MORE_MISTAKES = [
    ({"port": 8000}, ["another program listens on 8000"]),
    ({"cards": ["RTX 4090"]}, ["second.cards", "RTX 4090"]),
    ({"model": {"path": "/srv/none.gguf"}}, ["second.model", "/srv/none.gguf is not a file"]),
    ({"model": {"path": "/srv/private.gguf"}}, ["second.model", "cannot read"]),
    ({"model": {**REAL, "sha256": "0" * 64}}, ["second.model", "has checksum"]),
    ({"model": {"url": "http://127.0.0.1:8000/probe.tar.gz", "sha256": "0" * 64}}, ["discarded"]),
    ({"contxt": 512}, ["unknown key 'contxt'", "Did you mean 'context'"]),
    ({"options": {"draft-max": 8}}, ["has been removed", "spec-draft-n-max"]),  # still listed in --help
]


@pytest.fixture(scope="module", autouse=True)
def truncated(hosts, real_server):
    hosts["cpu"].sh("head -c 100000000 /srv/real/model.gguf > /srv/cut.gguf")
    hosts["cpu"].sh("install -m 600 /srv/real/model.gguf /srv/private.gguf")


def state(host):
    return host.pids(), host.sh("sha256sum /etc/gpufleet/llama-server/*")


@pytest.mark.parametrize(
    ("keys", "phrases"), [*MISTAKES, *(pytest.param(*case, marks=pytest.mark.slow) for case in MORE_MISTAKES)]
)
def test_one_clear_error(cpu, converged, keys, phrases):
    before = state(cpu)
    # The valid change to the running instance must not go through either.
    instances = {"smollm2": {**converged["smollm2"], "context": 512}, "second": {"model": REAL, "port": 8081, **keys}}
    error = cpu.play(llama_server_instances=instances).error
    assert [phrase for phrase in phrases if phrase not in error] == []
    assert state(cpu) == before
    assert "Paris" in cpu.request(8080)


def test_a_misnamed_variable_removes_nothing(cpu, converged):
    before = state(cpu)
    error = cpu.play(llama_server_instances=None, llama_servers=converged, llama_server_instance={}).error
    assert all(text in error for text in ("Did you mean llama_server_instances?", "not set for cpu, which has smollm2"))
    assert state(cpu) == before


@pytest.mark.slow
def test_nor_does_it_let_a_model_be_pruned(cpu):
    assert "not set for cpu" in cpu.play("playbooks/prune.yml", llama_server_instances=None).error


@pytest.mark.slow
def test_a_dry_run_shows_that_a_new_build_restarts_the_servers(cpu):
    assert (
        "restart instance smollm2: its build changes"
        in cpu.play("playbooks/site.yml", "--check", "--diff", llama_cpp_cpu="baseline").output
    )


def test_a_server_that_cannot_start_is_rolled_back(cpu, converged):
    _, files = state(cpu)
    error = cpu.serve({"smollm2": {**converged["smollm2"], "mmproj": REAL}}).error
    assert "exited while starting" in error
    assert "answers again with its previous settings" in error
    assert state(cpu)[1] == files
    assert "Paris" in cpu.request(8080)
    assert cpu.serve(converged).changed == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["desk", "rack"])
def test_a_repository_with_another_key_is_not_added(hosts, name):
    host = hosts[name]
    sources = "cat /etc/apt/sources.list.d/* /etc/yum.repos.d/* /usr/share/keyrings/gpufleet* 2>/dev/null; true"
    before = host.sh(sources)
    error = host.play(cuda_toolchain_toolkit="13.1", gpufleet_nvidia_key_fingerprint="auto").error
    assert "The repository was not added" in error
    assert host.sh(sources) == before


@pytest.mark.slow
def test_an_installation_that_touches_the_driver_is_refused(hosts):
    desk = hosts["desk"]
    desk.sh("mv /usr/local/cuda-13.3/bin/ptxas /root")
    try:
        error = desk.role("cuda_toolchain", cuda_toolchain_extra_packages=["dkms"]).error
    finally:
        desk.sh("mv /root/ptxas /usr/local/cuda-13.3/bin")
    assert "would install dkms" in error
    assert not desk.infra.exists("dkms")


@pytest.mark.slow
def test_the_owner_can_add_the_repository_too(hosts):
    desk = hosts["desk"]
    desk.sh(
        "cp /usr/share/keyrings/gpufleet-cuda.asc /etc/owner.asc; echo %s > /etc/apt/sources.list.d/cuda.list",
        "deb [signed-by=/etc/owner.asc] http://127.0.0.1:8000/nvidia/debian12/x86_64/ /",
    )
    desk.sh("rm /etc/apt/sources.list.d/dead.list; apt-get update")
    assert plans.outline(plans.make_plan([desk])) == {"desk": ["remove our apt source and pin for NVIDIA's repository"]}
    assert desk.play().changed == 1
    assert "Candidate: 620" in desk.sh("apt-cache policy nvidia-driver")
