"""The host has booted a kernel that has no module."""


def test_headers_are_installed_and_dkms_builds_without_a_reboot(hosts, repair):
    three = hosts["three"]
    kernel, boots = three.file("/proc/sys/kernel/osrelease").content_string, three.boots()
    assert three.infra.run("nvidia-smi").failed
    outcome = repair("three")
    assert (outcome.compiled, outcome.restarted, three.boots()) == ([], ["three"], boots)
    assert f"{kernel}, x86_64: installed" in three.sh("dkms status")
    assert three.infra.package("linux-headers-cloud-amd64").is_installed


def test_a_lost_module_file_is_built_again(hosts):
    three = hosts["three"]
    kernel = three.file("/proc/sys/kernel/osrelease").content_string
    three.sh("rm /lib/modules/%s/updates/dkms/nvidia.ko", kernel)
    assert three.role("nvidia_driver").changed == 1
    assert three.sh("modinfo -k %s -F version nvidia", kernel) == "580.126.09"
