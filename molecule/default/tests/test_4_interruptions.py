"""Changes under systemd that meet a full disk or a kill. The integration tests go through every step without it."""

import subprocess

import pytest

from tests.rig.cache import REPOSITORY
from tests.support import ansible_environment, eventually

STATE = "/etc/gpufleet/llama-server"


def instances(context, seconds=0):
    probe = {"model": "/srv/upstream/tiny.gguf", "cards": "none", "environment": {"PROBE_LOAD_SECONDS": seconds}}
    return {"probe": {**probe, "context": context}}


def context_of(host):
    return host.infra.run("ps -ww -o args= -C llama-server").stdout.partition("--ctx-size ")[2].split()[:1]


@pytest.fixture
def rack(hosts):
    assert hosts["rack"].serve(instances(512)).code == 0
    yield hosts["rack"]
    assert hosts["rack"].serve({}).code == 0


@pytest.mark.slow
def test_a_full_disk_stops_no_server(rack):
    before = rack.pids()
    rack.sh(f"cp -a {STATE} /root/state; mount -t tmpfs -o size=256k none {STATE}; cp -a /root/state/. {STATE}")
    try:
        rack.sh(f"cat /dev/zero > {STATE}/filler; true")
        assert f"The disk that holds {STATE} is full" in rack.serve(instances(1024)).error
        assert (rack.pids(), "version" in rack.request()) == (before, True)
    finally:
        rack.sh(f"umount {STATE}; rm -r /root/state")


@pytest.mark.slow
def test_a_killed_change_is_undone_and_a_rollback_then_goes_back_one_step(rack):
    assert rack.serve(instances(1024)).changed == 1
    words = rack.command("playbooks/site.yml", "--tags", "llama_server", llama_server_instances=instances(2048, 10))
    with subprocess.Popen(
        words, cwd=REPOSITORY, env=ansible_environment(), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as run:
        eventually(lambda: context_of(rack) == ["2048"], 120)
        run.kill()
    rack.sh(f"kill -KILL $(find /proc/[0-9]*/fd -lname {STATE}/.lock 2>/dev/null | cut -d/ -f3)")
    eventually(lambda: context_of(rack) == ["1024"] and "version" in rack.request())

    assert rack.serve(instances(2048)).changed == 1
    rack.summary("rollback", llama_server_instances=instances(2048))
    assert context_of(rack) == ["1024"]
