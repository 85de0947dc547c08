"""remove.yml takes away everything but the models."""

import pytest

from tests.support import ansible


@pytest.fixture(scope="module", autouse=True)
def removed_twice(hosts):
    hosts["cpu"].sh("umount /var/cache/gpufleet/llama.cpp/ccache")  # the rig's, kept between runs
    remove = ("ansible-playbook", "-i", "molecule/default/inventory", "--limit", "fleet", "playbooks/remove.yml")
    assert ansible(*remove).changed > 0
    assert ansible(*remove).changed == 0


@pytest.mark.parametrize("name", ["cpu", "desk", "attic", "rack"])
def test_removal(hosts, name):
    host = hosts[name]
    left = host.sh(
        "find /etc /opt /run /usr /var/cache /var/log -path /var/cache/dnf -prune -o -name '*gpufleet*' -print"
    )
    assert left == ""
    assert host.pids() == []
    assert "gpufleet" not in host.file("/etc/passwd").content_string
    assert not host.file("/usr/local/cuda-13.3/bin/nvcc").exists
    assert host.infra.exists("nvidia-smi") == (name != "cpu")
    models = host.sh("find /var/lib -name '*.gguf' -printf '%f'")
    assert models == ("SmolLM2-135M-Instruct-q8_0.gguf" if name == "cpu" else "")
