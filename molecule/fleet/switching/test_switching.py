"""The nvidia_driver role alone: switches that fail, pins, holds and removal."""

import pytest


@pytest.fixture
def two(hosts):
    return hosts["two"]


def packages(host):
    return host.sh(
        "dpkg --list '*nvidia*' libcuda1 | awk '/^[^|+D]/ && $1 != \"un\" && $1 != \"rc\" {print $1, $2, $3}'"
    )


def test_a_switch_whose_module_does_not_build_is_undone(two):
    assert two.role("nvidia_driver", nvidia_driver_branch="620").changed > 0
    before, boots = packages(two), two.boots()
    error = two.role("nvidia_driver", nvidia_driver_branch=610).error
    assert all(text in error for text in ("#error too old for this kernel", "as they were before"))
    assert (packages(two), two.boots()) == (before, boots)
    assert two.sh("modinfo -k $(cat /proc/sys/kernel/osrelease) -F version nvidia") == "620.70.06"


def test_old_cards_are_refused_until_the_switch_is_asked_for(two):
    two.sh("echo attic-packaged > /etc/rig-cards; touch /etc/rig-no-module")  # 620 finds no card that it supports
    two.restart()
    two.sh("rm /etc/rig-no-module")
    before = packages(two)
    assert "Set nvidia_driver_branch: 580 and nvidia_driver_flavour: proprietary" in two.role("nvidia_driver").error
    assert packages(two) == before

    assert two.role("nvidia_driver", nvidia_driver_branch=580, nvidia_driver_hold=True).changed > 0
    assert "x86_64 Kernel Module  580.95.05" in two.file("/proc/driver/nvidia/version").content_string
    assert not any(text in packages(two) for text in ("620", "open"))
    assert "(nvidia|^libcuda" in two.sh("apt-config dump Unattended-Upgrade::Package-Blacklist")
    assert "620.70.06-1 -1" in two.sh(
        "apt-cache -o Dir::Etc::PreferencesParts=/dev/null policy libcuda1 "
        "-o Dir::Etc::Preferences=preferences.d/gpufleet-ceiling"
    )


def test_removal_keeps_the_driver_and_purging_does_not(two):
    assert two.play("playbooks/remove.yml").changed > 0
    assert "Candidate: 580.95.05" in two.sh("nvidia-smi -L && apt-cache policy libcuda1")
    assert two.role("nvidia_driver", nvidia_driver_state="purged").changed > 0
    assert packages(two) == ""
    assert two.sh("find /etc /usr/share/keyrings /var/lib/gpufleet -name '*gpufleet-*' -o -name driver.json") == ""
