"""A real kernel, GRUB and initramfs, in a virtual machine. The cards and gpu-unlock are stand-ins."""

import json

import pytest

from tests.rig import vm
from tests.rig.cache import CACHE, run
from tests.support import ansible

SSH = (
    "ssh",
    "-p",
    vm.SSH_PORT,
    "-i",
    CACHE / "ssh/key",
    "-oStrictHostKeyChecking=no",
    "-oUserKnownHostsFile=/dev/null",
)
THE_VM = {"ansible_host": "127.0.0.1", "ansible_port": vm.SSH_PORT, "ansible_timeout": 120}


def sh(command):
    return run(*SSH, "-oLogLevel=ERROR", "-oConnectTimeout=120", "root@127.0.0.1", command)


@pytest.fixture
def machine(gamer, tmp_path):
    """Compiling under emulation takes many minutes, so the packages go in while it is still a container."""
    gamer.sh(
        "DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends initramfs-tools grub-pc-bin udev"
    )
    gamer.sh("printf '%s\\n' virtio_pci virtio_blk ext4 crc32c_generic >> /etc/initramfs-tools/modules")
    assert gamer.role("gpu_unlock", gpufleet_reboot=False).changed > 0
    gamer.sh("rm /etc/default/grub.d/zz-gpufleet.cfg")
    with vm.running("gpufleet-gamer", "desk", tmp_path):
        waiting = ("-m", "wait_for_connection", "-a", "timeout=900 sleep=10", "-e", json.dumps(THE_VM))
        assert ansible("ansible", "-i", gamer.inventory, "gamer", *waiting).code == 0
        yield gamer


def unlock_state(machine):
    words = ("ansible", "-i", machine.inventory, "gamer", "-m", "gpufleet.lab.gpu_facts", "-e", json.dumps(THE_VM))
    output = ansible(*words, ANSIBLE_CALLBACK_RESULT_FORMAT="json").output
    facts = json.loads(output[output.index("=> {") + 3 :])["ansible_facts"]["gpu"]
    return facts["cards"][1]["unlock"]["state"]


def test_set_reboot_verify_rerun_and_roll_back(machine):
    assert "gpu_unlock" not in sh("cat /proc/cmdline")

    assert machine.role("gpu_unlock", **THE_VM).changed > 0
    assert "gpu_unlock.targets=0000:21:00.0" in sh("cat /proc/cmdline")
    log = sh("dmesg")
    assert log.index("pci 0000:21:00.0: gpu_unlock: unlocked") < log.index("EXT4-fs (vda1): mounted")
    assert unlock_state(machine) == "unlocked"
    assert machine.role("gpu_unlock", **THE_VM).changed == 0

    assert machine.role("gpu_unlock", gpu_unlock_state="absent", **THE_VM).changed > 0
    assert "gpu_unlock" not in sh("cat /proc/cmdline /proc/modules")
    assert unlock_state(machine) == "capped"
