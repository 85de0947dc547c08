"""remove.yml takes away everything but the models."""

import pytest

from tests.support import ansible


@pytest.mark.parametrize("names", ["cpu", pytest.param("desk,attic,rack", marks=pytest.mark.slow)])
def test_removal(hosts, names):
    if names == "cpu":
        hosts["cpu"].sh("umount /var/cache/gpufleet/llama.cpp/ccache")  # the rig's, kept between runs
    remove = ("ansible-playbook", "-i", "molecule/default/inventory", "--limit", names, "playbooks/remove.yml")
    assert ansible(*remove).changed > 0
    assert ansible(*remove).changed == 0
    for name in names.split(","):
        assert_bare(hosts[name])


def assert_bare(host):
    left = host.sh(
        "find /etc /opt /run /usr /var/cache /var/log -path /var/cache/dnf -prune -o -name '*gpufleet*' -print"
    )
    assert left == ""
    assert host.pids() == []
    assert "gpufleet" not in host.file("/etc/passwd").content_string
    assert not host.file("/usr/local/cuda-13.3/bin/nvcc").exists
    assert host.infra.exists("nvidia-smi") == (host.name != "cpu")
    models = host.sh("find /var/lib -name '*.gguf' -printf '%f'")
    assert models == ("SmolLM2-135M-Instruct-q8_0.gguf" if host.name == "cpu" else "")
