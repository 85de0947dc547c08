"""The plan for the example lab before its first run. A later test compares it with what that run did."""

from tests import plans
from tests.rig.host import Host


def test_it_reaches_the_gateway_and_changes_nothing(tmp_path):
    plan = plans.plan_bare_hosts([Host("lab", name, tmp_path, "lab-") for name in ("desk", "rack", "attic")])
    assert [entry["error"] for entry in plan.values()] == [None] * 3
    assert plan["desk"]["changes"][-1]["subject"].startswith("the gateway")
