"""The plan, compared with the first run."""

from tests import plans


def test_the_run_did_what_the_plan_named_and_no_more(hosts):
    plans.assert_bare_plan_came_true(hosts)


def test_nothing_is_due_afterwards(hosts):
    plan = plans.make_plan([hosts[name] for name in ("cpu", "desk", "attic", "rack")])
    assert list(plan.values()) == [{"changes": [], "waits": [], "notes": [], "error": None}] * 4
