import json

import pytest

from tests.rig.cache import CACHE, run
from tests.rig.host import build_cache, lasting_lines
from tests.support import ansible

SSH = "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("init") / "my lab"


def make(command, folder, *words):
    cache = f"ARGS=-e llama_cpp_cache_dir={build_cache()}"
    return ansible("make", "--no-print-directory", command, f"INVENTORY={folder}", cache, *words)


def test_two_commands_end_with_a_line_that_works(folder):
    inventory = f"INVENTORY={folder}"
    init = ("make", "init", inventory, "HOSTS=root@10.89.15.10, root@10.89.15.11 root@10.89.15.12")
    login = f"ARGS=--private-key {CACHE}/ssh/key --ssh-common-args '{SSH}'"
    first = ansible(*init, login)
    assert first.code == 0, first.output
    key = (folder / "gateway-key.txt").read_text().strip()
    assert "nothing is overwritten" in ansible(*init, login).output

    up = make("up", folder)
    print(up.output)
    assert (up.code, key in up.output) == (0, False)
    lines = [line for line in lasting_lines(up.output) if "curl" in line]
    assert lines[-1] == up.output.splitlines()[-1]
    assert [json.loads(run("sh", "-c", line))["model"] for line in lines] == ["smollm2"] * 4


def test_one_key_spreads_a_model_and_rebuilds_only_its_hosts(folder):
    def builds():
        link = ("readlink", "/opt/gpufleet/llama.cpp/current")
        return [run("podman", "exec", f"gpufleet-init-{name}", *link) for name in ("cpu", "second", "third")]

    before, file = builds(), folder / "host_vars/cpu.yml"
    file.write_text(file.read_text().replace("    context: 4k\n", "    context: 4k\n    remote_cards: {second: cpu}\n"))
    plan = make("plan", folder)
    print(plan.output)
    assert (plan.code, "the worker of the CPU for smollm2 on cpu" in " ".join(plan.output.split())) == (0, True)
    assert builds() == before

    up = make("up", folder)
    print(up.output)
    assert (up.code, "runs on the CPU on second" in up.output) == (0, True)
    assert [old == new for old, new in zip(before, builds())] == [False, False, True]
    assert "worker" not in make("plan", folder).output

    assert "is not in this run" in " ".join(make("down", folder, "HOST=second").output.split())
    # The rig shares this cache among its scenarios.
    run("podman", "exec", "gpufleet-init-cpu", "umount", "/var/cache/gpufleet/llama.cpp/ccache")
    down = make("down", folder)
    assert down.code == 0, down.output
    left = (
        "ls -d /etc/gpufleet /etc/systemd/system/gpufleet* /var/cache/gpufleet-llama; grep gpufleet /etc/passwd; true"
    )
    assert run("podman", "exec", "gpufleet-init-second", "sh", "-c", left) == ""
