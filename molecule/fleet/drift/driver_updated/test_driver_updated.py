"""The driver was updated, and the hosts have not rebooted."""


def test_by_default_the_servers_are_left_alone_and_the_reboot_is_reported(hosts, site):
    boots = hosts["one"].boots()
    outcome = site("one", gpufleet_reboot=False)
    assert "Driver 580.105.08 is installed, and 580.95.05 is still loaded. Reboot." in outcome.run.error
    assert "The run does not reboot the host, since gpufleet_reboot is false." in outcome.plan["one"]["waits"]
    assert " changed=0 " in outcome.run.output
    assert (outcome.compiled, outcome.restarted, hosts["one"].boots()) == ([], [], boots)
    assert "version" in hosts["one"].request()


def test_the_controller_is_never_rebooted(hosts):
    one = hosts["one"]
    one.sh("umount /proc/sys/kernel/random/boot_id")  # now it shows the controller's own kernel
    try:
        assert "Ansible itself runs on this machine" in one.role("nvidia_driver").error
    finally:
        one.sh("mount --bind /run/rig.boot_id /proc/sys/kernel/random/boot_id")


def test_no_reboot_into_a_kernel_without_the_module(hosts):
    one = hosts["one"]
    one.sh("touch /boot/vmlinuz-6.9.0-custom")
    try:
        assert "kernel 6.9.0-custom may boot next, and lacks the driver's module" in one.role("nvidia_driver").error
    finally:
        one.sh("rm /boot/vmlinuz-6.9.0-custom")


def test_a_host_that_comes_back_without_its_driver_stops_the_others(hosts, site):
    one, two = hosts["one"], hosts["two"]
    boots = two.boots()
    one.sh("touch /etc/rig-no-module")
    # No plan can know that the module will not load.
    output = " ".join(site("one two", planned=False).run.output.split())
    assert "kernel module is not loaded" in output
    assert "It was not rebooted, since one did not come back well" in output
    assert two.boots() == boots
    one.sh("rm /etc/rig-no-module")


def test_when_allowed_it_reboots_once_and_compiles_nothing(hosts, repair):
    boots = {name: len(hosts[name].boots()) for name in ("one", "two")}
    assert repair("one two").compiled == []
    assert {name: len(hosts[name].boots()) - count for name, count in boots.items()} == {"one": 0, "two": 1}
