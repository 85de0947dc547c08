"""The plan for the bare hosts. A test of the converged hosts compares it with the run."""

from tests import plans
from tests.rig.host import Host


def test_it_reaches_the_instance_and_changes_nothing(tmp_path):
    plan = plans.plan_bare_hosts([Host("default", name, tmp_path) for name in ("cpu", "desk", "attic", "rack")])
    assert [entry["error"] for entry in plan.values()] == [None] * 4
    *_, download, _, start = plan["cpu"]["changes"]
    assert (download["action"], start["subject"]) == ("download", "instance smollm2")
    assert download["size"] > 10**8
