"""The plan for the example lab before its first run. A later test compares it with what that run did."""

from tests import plans
from tests.rig.host import Host, lasting_lines


def test_it_reaches_the_gateway_and_changes_nothing(tmp_path):
    plan = plans.plan_bare_hosts([Host("lab", name, tmp_path, "lab-") for name in ("desk", "rack", "attic")])
    assert [entry["error"] for entry in plan.values()] == [None] * 3
    assert plan["desk"]["changes"][-1]["subject"].startswith("the gateway")


def test_the_first_run_is_told_in_few_lines(tmp_path):
    desk, *others = (Host("lab", name, tmp_path, "lab-") for name in ("desk", "rack", "attic"))
    output = desk.summary("site", others=others)
    print(output)
    assert len(lasting_lines(output)) <= 120
    assert all(text in output for text in ("install driver 580", "start instance coder", "http://10.89.12.13:8080/v1"))
