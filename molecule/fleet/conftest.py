"""The files run in the order of molecule.yml, and each starts from what the one before it left."""

from dataclasses import dataclass

import pytest

from tests import plans
from tests.rig.host import Host
from tests.support import Run

NAMES = ("one", "two", "three", "four", "forge")
WORK = ("compile", "instance")


@pytest.fixture(scope="session")
def hosts(tmp_path_factory):
    return {name: Host("fleet", name, tmp_path_factory.mktemp(name)) for name in NAMES}


@dataclass
class Outcome:
    run: Run
    compiled: list
    restarted: list
    plan: dict


@pytest.fixture
def site(hosts):
    """Plan and run site.yml on some hosts, and see on all of them that the run did what the plan named, and no more."""

    def site(names, *words, planned=True, **variables):
        first, *others = (hosts[name] for name in names.split())
        before = {name: plans.observe(host) for name, host in hosts.items()}
        plan = plans.make_plan([first, *others], *words, **variables) if planned else {}
        run = first.play("playbooks/site.yml", *words, others=others, **variables)
        after = {name: plans.observe(host) for name, host in hosts.items()}
        if planned:
            plans.assert_came_true(plan, before, after)
            assert (run.code != 0) == any(entry["error"] or entry["waits"] for entry in plan.values()), run.output
        compiled, restarted = ([name for name in hosts if before[name][work] != after[name][work]] for work in WORK)
        return Outcome(run, compiled, restarted, plan)

    return site


@pytest.fixture
def repair(hosts, site):
    """The run after a drift: it has to end well, with servers that answer, and leave nothing for the next."""

    def repair(names, **variables):
        outcome = site(names, **variables)
        assert outcome.run.code == 0, outcome.run.output
        assert all("version" in hosts[name].request() for name in names.split())
        again = site(names, planned=False, **variables)
        assert (again.run.changed, again.compiled, again.restarted) == (0, [], [])
        return outcome

    return repair
