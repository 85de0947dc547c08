"""Debian's dnf, rpm and DKMS under an EL 9 name, with stand-ins for NVIDIA's packages."""

import pytest

from tests.rig.host import Host


@pytest.fixture
def rocky(tmp_path):
    return Host("drivers", "rocky", tmp_path)


def loaded(host):
    return host.file("/proc/driver/nvidia/version").content_string


def test_the_long_term_branch_is_installed_and_held(rocky):
    rocky.sh("printf '[main]\\nexcludepkgs=owners-choice\\n' > /etc/dnf/dnf.conf")
    assert rocky.role("nvidia_driver").changed > 0
    assert "Open Kernel Module for x86_64  580.95.05" in loaded(rocky)
    assert "Nothing to do" in rocky.sh("dnf --assumeno upgrade")
    assert rocky.role("nvidia_driver").changed == 0


def test_a_broken_switch_is_undone(rocky):
    assert "as they were before" in rocky.role("nvidia_driver", nvidia_driver_branch=610).error
    assert rocky.sh("modinfo -k $(cat /proc/sys/kernel/osrelease) -F version nvidia") == "580.95.05"


def test_a_switch_of_branch_and_flavour(rocky):
    settings = {"nvidia_driver_branch": 570, "nvidia_driver_flavour": "proprietary", "gpufleet_reboot": True}
    assert rocky.role("nvidia_driver", **settings).changed > 0
    assert "x86_64 Kernel Module  570.195.03" in loaded(rocky)
    assert "580" not in rocky.sh("rpm -qa '*nvidia*'")


def test_purging(rocky):
    assert rocky.role("nvidia_driver", nvidia_driver_state="purged").changed > 0
    assert rocky.sh("rpm -qa '*nvidia*'") == ""
    assert rocky.file("/etc/dnf/dnf.conf").content_string == "[main]\nexcludepkgs=owners-choice\n"
