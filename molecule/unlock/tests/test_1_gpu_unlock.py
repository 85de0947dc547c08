"""Real dpkg, DKMS, GRUB, initramfs-tools and dracut, on a stand-in for gpu-unlock."""

import json

from tests import plans
from tests.rig.cache import CACHE

PARAMETER = "gpu_unlock.targets=0000:21:00.0"
POWER = "/etc/modprobe.d/zz-gpufleet-unlock.conf"


def site(host, **variables):
    return host.play(llama_cpp_state="absent", **variables)


def configured(host):
    return "gpu_unlock" in host.file("/boot/grub/grub.cfg").content_string


def in_initramfs(host, lister):
    listing = host.sh(f"{lister} /boot/initrd.img-$(cat /proc/sys/kernel/osrelease)")
    return "/gpu_unlock.ko" in listing, "gpu-unlock/610.43.03/gsp.bin" in listing


def test_only_the_3060_is_targeted_after_one_reboot(gamer):
    assert gamer.file("/proc/cmdline").content_string.split()[-2:] == ["loglevel=4", PARAMETER]
    assert in_initramfs(gamer, "lsinitramfs") == (True, True)
    assert len(gamer.boots()) == 3  # the first, GRUB's, and the role's


def test_nothing_is_installed_where_no_card_can_be_unlocked(hosts):
    loft = hosts["loft"]
    assert loft.sh("find /etc /var /usr/src -name '*unlock*'") == ""
    assert "does not list its device ID, 1b38" in loft.role("gpu_unlock", gpu_unlock_cards="P40").error


def test_a_kernel_upgrade(gamer):
    gamer.sh("DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends linux-image-cloud-amd64")
    gamer.sh("update-grub")  # its hook comes with the package that writes to a disk
    planned = plans.lines(gamer)
    assert site(gamer).changed > 0
    gamer.restart()
    assert in_initramfs(gamer, "lsinitramfs") == (True, True)
    assert site(gamer).changed == 0
    assert [" ".join(line.split()[:2]) for line in planned] == [
        "install linux-headers-cloud-amd64,",
        "compile kernel",
        "configure initramfs",
    ]
    assert plans.lines(gamer) == []


def test_the_plan_sees_an_edit_of_the_power_file(gamer):
    gamer.sh(f"echo '# mine' > {POWER}")
    assert plans.lines(gamer, gpu_unlock_keep_powered=True)[:2] == [f"configure {POWER}", "configure initramfs"]
    assert site(gamer, gpu_unlock_keep_powered=True, gpufleet_reboot=False).changed > 0
    assert "NVreg_DynamicPowerManagement=0x00" in gamer.file(POWER).content_string
    assert (site(gamer).changed > 0, gamer.file(POWER).exists) == (True, False)


def test_a_dead_card_takes_the_parameter_out_until_it_is_asked_for(gamer):
    gamer.sh("echo -110 > /etc/rig-unlock")
    gamer.restart()
    boots = gamer.boots()
    assert all(text in site(gamer).error for text in ("timed out", "has been taken out", "Power the host off"))
    assert (configured(gamer), gamer.boots()) == (False, boots)

    gamer.restart()
    again = site(gamer)
    assert (again.changed, configured(gamer)) == (0, False)
    assert "The unlock stays off" in again.output


def test_a_failure_after_the_reboot_fails_the_host_and_is_not_rebooted_for_again(gamer):
    gamer.sh("echo -16 > /etc/rig-unlock")
    assert "a driver took the card before" in site(gamer, gpu_unlock_retry=True).error
    boots, again = gamer.boots(), site(gamer)
    assert (again.changed, gamer.boots()) == (0, boots)
    assert "It was not rebooted, since that would not help" in again.output
    gamer.sh("rm /etc/rig-unlock")


def test_removal(gamer):
    assert gamer.role("gpu_unlock", gpu_unlock_state="absent").changed > 0
    assert "gpu_unlock" not in gamer.file("/proc/cmdline").content_string
    assert in_initramfs(gamer, "lsinitramfs") == (False, False)
    assert gamer.sh("find /etc /usr /var/lib /var/cache -name '*gpu?unlock*' -o -name 'zz-gpufleet*'") == ""
    assert gamer.role("gpu_unlock", gpu_unlock_state="absent").changed == 0


def test_a_wrong_input_or_a_package_without_a_module_sets_no_parameter(gamer):
    wrong = [{"url": "https://nvidia.invalid/NVIDIA-kernel-module-source-610.43.03.tar.xz", "sha256": "0" * 64}]
    assert "checksum" in gamer.role("gpu_unlock", gpu_unlock_inputs=wrong).error
    broken = json.loads((CACHE / "upstream/commits.json").read_text())["gpu-unlock, broken"]
    error = gamer.role(
        "gpu_unlock", gpu_unlock_source={"git": "file:///srv/upstream/gpu-unlock", "commit": broken}
    ).error
    assert "has built no module" in error
    assert not configured(gamer)


def test_dracut(gamer):
    gamer.sh("DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends dracut")
    # As on newer Ubuntu, where the old command runs dracut.
    gamer.sh(
        "printf '#!/bin/sh\\nexec dracut --force --regenerate-all' | install /dev/stdin /usr/sbin/update-initramfs"
    )
    gamer.sh("echo 'dracutmodules+=\" base \" compress=cat' > /etc/dracut.conf.d/rig.conf")
    assert gamer.role("gpu_unlock").changed > 0
    assert in_initramfs(gamer, "lsinitrd") == (True, True)
    assert gamer.role("gpu_unlock").changed == 0
    assert gamer.role("gpu_unlock", gpu_unlock_state="absent").changed > 0
    assert in_initramfs(gamer, "lsinitrd") == (False, False)


def test_makepkg_builds_from_the_checked_files_and_pacman_installs_and_removes(hosts):
    archer = hosts["archer"]
    assert archer.role("gpu_unlock", gpufleet_reboot=False).changed > 0
    assert "base-devel" in archer.sh("pacman --query")
    assert (configured(archer), in_initramfs(archer, "lsinitramfs")) == (True, (True, True))
    assert archer.role("gpu_unlock", gpufleet_reboot=False).changed == 0
    assert archer.role("gpu_unlock", gpu_unlock_state="absent").changed > 0
    assert "gpu-unlock" not in archer.sh("pacman --query")
