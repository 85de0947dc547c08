"""Everything here is real but the card, so the module is built and cannot load."""

import pytest

from tests.rig.host import Host


@pytest.mark.parametrize(("name", "branch", "pinned"), [("bookworm", "535", True), ("trixie", "550", False)])
def test_the_distributions_driver_is_installed_and_built(tmp_path, name, branch, pinned):
    host = Host("drivers", name, tmp_path)
    assert host.role("nvidia_driver", "--check").changed == 1
    assert not host.infra.exists("dkms")

    # No green play on a host where nvidia-smi fails, and no reboot that cannot help.
    assert "kernel module is not loaded" in host.role("nvidia_driver", gpufleet_reboot=True).error
    assert len(host.boots()) == 1
    kernel = host.file("/proc/sys/kernel/osrelease").content_string
    assert f"{kernel}, x86_64: installed" in host.sh("dkms status")
    assert host.sh("modinfo -k %s -F version nvidia-current", kernel).startswith(f"{branch}.")
    assert host.sh("modinfo -k %s -F vermagic nvidia-current", kernel).startswith(kernel)
    assert all(host.infra.package(package).is_installed for package in ("linux-headers-amd64", "libcuda1"))
    assert not host.infra.package("xserver-xorg-core").is_installed
    assert host.file("/etc/apt/preferences.d/gpufleet-ceiling").exists == pinned

    again = host.role("nvidia_driver")
    assert "kernel module is not loaded" in again.error
    assert " changed=0 " in again.output
