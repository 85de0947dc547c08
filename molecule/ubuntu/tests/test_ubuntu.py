"""The tests run in order. Each host has been converged, and a second run has changed nothing."""

import pytest

from tests import plans
from tests.rig.host import Host
from tests.rig.ubuntu_archive import NEW_KERNEL, OLD_KERNEL


@pytest.fixture
def on(tmp_path):
    return lambda name: Host("ubuntu", name, tmp_path)


def loaded(host):
    return host.sh("nvidia-smi -L > /dev/null && cat /proc/driver/nvidia/version").split()[-2]


def packages(host):
    return set(
        host.sh("dpkg --list | awk '$1 == \"ii\" && $2 ~ /nvidia|^linux-/ {print $2}'").replace(":amd64", "").split()
    )


def converges(host, **variables):
    """Gives what the plan named beforehand."""
    planned = plans.lines(host, gpu_cooling_mode="off", **variables)
    assert host.role("nvidia_driver", **variables).changed > 0
    assert host.role("nvidia_driver", **variables).changed == 0
    return planned


def test_a_k80_gets_the_470_that_is_one(on):
    assert loaded(host := on("kepler")) == "470.256.02"
    assert "nvidia-dkms-470-server" in packages(host)
    assert not any("535" in name for name in packages(host))


def test_570_comes_from_where_it_still_is_570(on):
    assert loaded(host := on("pinned")) == "570.195.03"
    assert "nvidia" not in host.sh("apt-get --simulate full-upgrade")


def test_a_transitional_name_is_refused_with_what_it_would_bring(on):
    before = packages(host := on("plain"))
    error = host.role("nvidia_driver", nvidia_driver_branch=570, nvidia_driver_source="distribution").error
    assert "nvidia-dkms-570-open is transitional, and would install nvidia-dkms-580-open" in error
    assert "580 open (distribution)" in error
    assert "570 open (distribution)" not in error
    assert packages(host) == before


def test_a_host_from_ubuntu_drivers_is_kept_as_it_is(on):
    assert (loaded(host := on("plain")), len(host.boots())) == ("580.95.05", 2)
    assert not host.file("/var/lib/gpufleet/driver.json").exists


def test_a_gpgpu_host_gets_the_matching_utilities_and_no_dkms(on):
    assert (loaded(host := on("gpgpu")), len(host.boots())) == ("580.126.20", 2)
    assert "nvidia-utils-580-server" in packages(host)
    assert host.sh("dkms status") == ""


def test_secure_boot_gets_signed_modules_and_a_whole_kernel_for_them(on):
    assert loaded(host := on("secure")) == "580.142"
    assert {"linux-modules-nvidia-580-open-generic", f"linux-modules-extra-{NEW_KERNEL}"} <= packages(host)
    assert host.sh("dkms status") == ""


def test_a_kernel_that_has_no_signed_module_costs_no_working_driver(on):
    before = packages(host := on("plain"))
    host.sh("touch /boot/vmlinuz-6.14.0-mainline")
    run = host.role("nvidia_driver")
    host.sh("rm /boot/vmlinuz-6.14.0-mainline")
    assert "Kernel 6.14.0-mainline boots next" in " ".join(run.output.split())
    assert (run.changed, packages(host), loaded(host)) == (0, before, "580.95.05")


@pytest.mark.slow
def test_a_held_package_is_named_as_the_obstacle(on):
    (host := on("plain")).sh("apt-get update && apt-get install --yes linux-image-generic")
    host.sh("apt-mark hold nvidia-driver-580-open")
    run = host.role("nvidia_driver")
    host.sh("apt-mark unhold nvidia-driver-580-open")
    assert (run.changed, "showhold" in run.output, "later branch" in run.output) == (0, True, False)


def test_the_driver_follows_a_kernel_whose_signed_module_needs_a_newer_one(on):
    (host := on("plain")).sh("apt-get update && apt-get install --yes linux-image-generic")
    host.restart()
    assert converges(host) == ["remove driver 580.95.05", "install driver 580.142 open", "start kernel module"]
    assert loaded(host) == "580.142"
    assert {"nvidia-driver-580-open", f"linux-modules-nvidia-580-open-{NEW_KERNEL}"} <= packages(host)
    assert not {"nvidia-dkms-580-open", f"linux-modules-nvidia-580-open-{OLD_KERNEL}"} & packages(host)


def test_a_password_reaches_sudo_rs(on):
    (host := on("gpgpu")).sh("useradd -m -G sudo owner && echo owner:right | chpasswd")
    host.sh("cp -rL /root/.ssh /home/owner && chown -R owner /home/owner && sudo --version 2>&1 | grep sudo-rs")
    assert host.role("nvidia_driver", "--become", ansible_user="owner", ansible_become_password="right").changed == 0
    wrong = host.role("nvidia_driver", "--become", ansible_user="owner", ansible_become_password="wrong")
    assert "Incorrect sudo password" in wrong.error


@pytest.mark.slow
def test_a_module_from_dkms_that_secure_boot_refuses_gives_way_to_the_signed_one(on):
    (host := on("kepler")).sh("touch /etc/rig-secure-boot")
    host.restart()
    converges(host)
    assert (loaded(host), host.sh("dkms status")) == ("470.256.02", "")


@pytest.mark.slow
def test_a_deleted_signed_module_comes_back_also_after_dpkg_was_interrupted(on):
    (host := on("kepler")).sh("rm /lib/modules/*/kernel/linux-modules-nvidia*/nvidia.ko /usr/bin/nvidia-smi")
    host.sh("touch /var/lib/dpkg/updates/0000")
    host.restart()
    *installs, last = converges(host)
    assert ("linux-modules-nvidia-470" in " ".join(installs), last) == (True, "start kernel module"), installs
    assert loaded(host) == "470.256.02"


@pytest.mark.slow
def test_a_switch_under_secure_boot_stays_with_signed_modules(on):
    planned = converges(host := on("secure"), nvidia_driver_branch=595)
    assert planned == ["remove driver 580.142", "install driver 595.58.03 open", "reboot the host"]
    assert loaded(host) == "595.58.03"
    assert not any("580" in name for name in packages(host))


@pytest.mark.slow
def test_utilities_that_would_take_the_driver_along_wait_to_be_asked_for_and_for_room_in_boot(on):
    (host := on("gpgpu")).sh(
        """set -e; apt-get purge --yes '*nvidia*'; sed -i s/today/before/ /etc/apt/sources.list; apt-get update
        apt-get install --yes nvidia-headless-no-dkms-580-server linux-modules-nvidia-580-server-generic
        apt-get purge --yes %s; apt-get install --yes linux-image-generic
        sed -i s/before/today/ /etc/apt/sources.list""",
        f"linux-image-{NEW_KERNEL}",
    )
    host.restart()
    assert "Set nvidia_driver_branch: 580" in host.role("nvidia_driver").error
    host.sh("truncate --size=1T /boot/initrd.img-%s", OLD_KERNEL)
    assert "The kernel that comes with the driver" in host.role("nvidia_driver", nvidia_driver_branch=580).error
    host.sh("truncate --size=1 /boot/initrd.img-%s", OLD_KERNEL)
    converges(host, nvidia_driver_branch=580)
    assert loaded(host) == "580.126.20"
    assert "nvidia-utils-580-server" in packages(host)


@pytest.mark.slow
def test_a_switch_of_flavour_keeps_the_parts_that_both_share(on):
    planned = converges(host := on("plain"), nvidia_driver_flavour="proprietary")
    assert planned == ["install driver 580.142 proprietary", "reboot the host"]
    assert "Open" not in host.file("/proc/driver/nvidia/version").content_string
    assert {"nvidia-driver-580", "linux-modules-nvidia-580-generic"} <= packages(host)
