"""The commands of every day."""

import hashlib
import textwrap

import pytest
import yaml

from tests.rig.cache import run
from tests.rig.host import CURRENT, lasting_lines
from tests.support import gguf

PROBE = {"model": {"path": "/srv/upstream/tiny.gguf"}, "cards": "none"}


def test_an_unchanged_host_takes_a_few_lines_and_ends_with_one_that_works(cpu):
    lines = lasting_lines(cpu.summary("site"))
    assert len(lines) <= 25
    assert "Nothing changed on cpu." in lines
    assert "choices" in run("sh", "-c", lines[-1])


def test_logs(cpu):
    assert "gpufleet-llama@smollm2" in cpu.summary("logs", gpufleet_logs="smollm2")
    assert "Did you mean 'smollm2'" in cpu.play("playbooks/logs.yml", gpufleet_logs="smol").error


def test_a_tag_runs_its_role_alone_and_an_empty_record_blames_no_one_else(cpu):
    cpu.sh(": > /run/gpufleet-llama/smollm2/process.json")
    run = cpu.play("playbooks/site.yml", "--tags", "llama_server")
    assert (run.changed, "Check the build's variables" in run.output) == (1, False)
    assert "Paris" in cpu.request()


@pytest.mark.slow
def test_llama_cpps_own_settings_are_refused(cpu):
    cpu.sh("mkdir /etc/llama.cpp; echo 'temp = 2' > /etc/llama.cpp/config.ini")
    try:
        assert "/etc/llama.cpp/config.ini sets temp" in cpu.play().error
    finally:
        cpu.sh("rm -r /etc/llama.cpp")


def put_back_afterwards(host):
    before = host.sh(f"readlink {CURRENT}")
    yield host
    assert host.serve({}).code == 0
    host.sh(f"ln -sfn {before} {CURRENT}; rm -rf /opt/gpufleet/llama.cpp/named")


@pytest.fixture
def rack(hosts):
    yield from put_back_afterwards(hosts["rack"])


@pytest.fixture
def desk(hosts):
    """The stand-in for dnf's repositories, on `rack`, has no git and no pip."""
    yield from put_back_afterwards(hosts["desk"])


def test_a_rollback_says_how_to_stay_and_that_holds(rack):
    old = rack.sh(f"readlink {CURRENT}")
    rack.summary("site", llama_server_instances={"probe": {**PROBE, "context": 512}, "spare": {**PROBE, "port": 8081}})
    upgrade = {"llama_server_instances": {"probe": PROBE}, "llama_cpp_cmake_options": {"PROBE_VERSION": "2"}}
    assert "remove instance spare: it is no longer in the inventory" in rack.summary("site", **upgrade)
    assert "version 2" in rack.request()

    advice = rack.summary("rollback", **upgrade).partition("run `make up`:\n")[2]
    assert (rack.sh(f"readlink {CURRENT}"), "version 1" in rack.request(), len(rack.pids())) == (old, True, 2)
    assert "already" in rack.summary("rollback", **upgrade)
    assert rack.play(**{**upgrade, **yaml.safe_load(textwrap.dedent(advice))}).changed == 0


def test_prune_lists_first_and_spares_what_is_named(rack):
    fetched = {"url": "http://127.0.0.1:8000/tiny.gguf", "sha256": hashlib.sha256(gguf()).hexdigest()}
    assert rack.serve({"probe": {**PROBE, "model": fetched}}).code == 0
    rack.sh("cp /srv/upstream/tiny.gguf /var/lib/gpufleet/models/own.gguf")
    disabled = {"probe": {**PROBE, "model": fetched, "enabled": False}}
    assert (rack.serve(disabled).changed, rack.pids()) == (1, [])
    assert "used by probe" in rack.summary("models", llama_server_instances=disabled)
    assert "tiny.gguf" in rack.summary("prune")
    models = "find /var/lib/gpufleet/models -name '*.gguf' -printf '%f\\n' | sort"
    assert rack.sh(models).split() == ["own.gguf", "tiny.gguf"]
    rack.summary("prune", gpufleet_prune_confirm=True)
    assert rack.sh(models) == "own.gguf"
    rack.sh("rm /var/lib/gpufleet/models/own.gguf")


@pytest.mark.slow
def test_a_named_build_from_a_tag_that_then_moves(desk, tmp_path):
    # The controller and the host both read the repository, so it is at the same path on each.
    repository = tmp_path / "probe"
    run("podman", "cp", "gpufleet-desk:/srv/upstream/probe", repository)
    run("git", "tag", "b1", "HEAD~", cwd=repository)
    desk.sh("mkdir -p %s", str(tmp_path))
    run("podman", "cp", repository, f"gpufleet-desk:{tmp_path}")
    source = {"git": f"file://{repository}", "tag": "b1"}
    variables = {
        "llama_cpp_builds": {"old": {"source": source, "cmake_options": {"PROBE_VERSION": "0"}}},
        "llama_server_instances": {"probe": PROBE, "older": {**PROBE, "port": 8081, "build": "old"}},
    }
    assert "compile llama.cpp 'old'" in " ".join(desk.summary("plan", **variables).split())
    assert "switch llama.cpp 'old'" in desk.summary("site", **variables)
    assert ("version 1" in desk.request(), "version 0" in desk.request(8081)) == (True, True)
    run("git", "tag", "--force", "b1", "HEAD", cwd=repository)
    assert desk.play(**variables).changed == 0


@pytest.mark.slow
@pytest.mark.parametrize(("name", "major"), [("desk", "13"), ("attic", "12")])
def test_nccl_is_installed_for_the_toolkit(hosts, name, major):
    host, before = hosts[name], hosts[name].sh(f"readlink {CURRENT}")
    try:
        host.summary("site", llama_cpp_nccl=True)
        assert host.sh(f"grep -aom 1 'NCCL version 2[.0-9]*+cuda[0-9]*' {CURRENT}/lib/libnccl.so.2").endswith(major)
        host.sh("rm -r /var/cache/gpufleet/llama.cpp/nccl-*")
        assert "lib/libnccl.so.2" in host.sh(f"{CURRENT}/bin/llama-server --version; ldd {CURRENT}/bin/llama-server")
    finally:
        host.sh(f"ln -sfn {before} {CURRENT}")
