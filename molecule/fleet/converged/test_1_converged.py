"""What one run of site.yml made of three like hosts with no driver."""

from tests import plans


def test_the_run_did_what_the_plan_named_and_no_more(hosts):
    plans.assert_bare_plan_came_true(hosts)


def test_each_has_the_long_term_driver_and_stays_on_it(hosts):
    for name in ("one", "two", "three"):
        host = hosts[name]
        assert "Open Kernel Module for x86_64  580.95.05" in host.file("/proc/driver/nvidia/version").content_string
        assert host.infra.service("nvidia-persistenced").is_running
        assert "620" not in host.sh("apt-get --simulate dist-upgrade | grep -e nvidia -e libcuda; true")
        assert "version 1" in host.request()


def test_only_hosts_with_nouveau_rebooted_once_and_in_turn(hosts):
    one, two, three = (hosts[name].boots() for name in ("one", "two", "three"))
    assert (len(one), len(two), len(three)) == (2, 2, 1)
    # The last thing that a host does in its turn is to start the persistence daemon.
    back = float(
        hosts["one"].sh("stat -c %.9Y /etc/systemd/system/multi-user.target.wants/nvidia-persistenced.service")
    )
    assert one[1] < back < two[1]


def test_three_like_hosts_cause_one_compile(hosts):
    assert [name for name, host in hosts.items() if host.last_compile()] == ["one"]
    assert len({hosts[name].manifest()["fingerprint"] for name in ("one", "two", "three")}) == 1
    for name in ("two", "three"):
        assert hosts[name].sh("find /usr/local /opt -name nvcc") == ""
