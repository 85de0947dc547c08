"""The plan for hosts with no driver. A test of the converged hosts compares it with the run."""

from tests import plans
from tests.rig.host import build_cache


def test_it_sees_past_the_driver_and_the_reboot_and_changes_nothing(hosts):
    plan = plans.plan_bare_hosts([hosts[name] for name in ("one", "two", "three")])
    assert not build_cache().exists()
    for entry in plan.values():
        assert (entry["error"], entry["waits"], entry["changes"][-1]["subject"]) == (None, [], "instance probe")
        # NVIDIA's repository is not there yet to be asked.
        assert [change["certain"] for change in entry["changes"] if change["subject"] == "driver 580 open"] == [False]


def test_without_leave_to_reboot_the_instances_wait(hosts):
    entry = plans.make_plan([hosts["one"]], gpufleet_reboot=False)["one"]
    assert "nouveau holds" in entry["waits"][0]
    lines = [f"{change['action']} {change['subject']}" for change in entry["changes"]]
    assert "compile llama.cpp" in lines
    assert not [line for line in lines if "instance" in line or "reboot" in line]


def test_the_toolchains_tag_has_its_toolkit(hosts):
    changes = plans.make_plan([hosts["four"]], "--tags", "cuda_toolchain")["four"]["changes"]
    assert [change["action"] for change in changes if change["subject"].startswith("CUDA toolkit")] == ["install"]
