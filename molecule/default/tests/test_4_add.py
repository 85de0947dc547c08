"""`make add` with the real llama.cpp. The hub is a stand-in, and its models have random weights."""

import contextlib

import pytest
import yaml

from tests.benchmarks.random_model import write_model
from tests.rig.host import SUMMARY
from tests.rig.hub import Hub
from tests.support import ansible

STATE = (
    "cd /etc/gpufleet/llama-server; cat *.json .state/last-change.json; find /var/lib/gpufleet/models -name '*.gguf'"
)


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    write_model(folder / "Tiny-Q4_0.gguf", 1, 512)
    write_model(folder / "Tiny-F16.gguf", 2, 512)
    write_model(folder / "Tiny-Q2_K.gguf", 1, 512, template="{{ raise_exception('no chat') }}")
    with contextlib.closing(Hub({path.name: path.read_bytes() for path in folder.iterdir()}, "10.89.7.1")) as made:
        yield made


def test_a_model_is_added_and_one_that_fails_leaves_nothing(cpu, converged, hub, tmp_path):
    (tmp_path / "hosts.yml").write_text("all: {hosts: {cpu: }}")
    (file := tmp_path / "host_vars/cpu.yml").parent.mkdir()
    before = (
        f"{yaml.dump({'llama_server_instances': converged})}\n# The stand-in.\nllama_server_hf_endpoint: {hub.url}\n"
    )
    file.write_text(before)

    def play(name, *words):
        inventories = ("-i", cpu.inventory, "-i", tmp_path, "--limit", "cpu")
        return ansible("ansible-playbook", *inventories, *words, f"playbooks/{name}.yml", **SUMMARY)

    state = cpu.sh(f"{STATE}; true")
    failed = play("add", "-e", "gpufleet_add=org/Tiny-GGUF:Q2_K")
    assert (failed.code, "tiny was not added" in failed.output, "no chat" in failed.output) == (2, True, True)
    assert "in place" not in failed.output
    assert (file.read_text(), cpu.sh(f"{STATE}; true")) == (before, state)

    added = play("add", "-e", "gpufleet_add=org/Tiny-GGUF")
    assert (added.code, "tokens a second" in added.output) == (0, True), added.output
    shelf = yaml.safe_load(file.read_text())["llama_server_instances"]["shelf"]
    assert shelf["models"] == {"tiny": {"model": "org/Tiny-GGUF:Q4_0", "context": "32k"}}
    assert file.read_text().endswith(before[before.index("\n# The") :])
    assert "Nothing changed on cpu." in play("site", "--tags", "llama_server").output

    file.write_text(before)
    waiting = play("add", "-e", "gpufleet_add=org/Tiny-GGUF")
    assert "changes that wait (remove instance shelf)" in waiting.output
    assert play("site", "--tags", "llama_server").code == 0
    cpu.sh("rm -r /var/lib/gpufleet/models/org")
