"""The files run in the order of molecule.yml, and each starts from what the one before it left."""

from dataclasses import dataclass

import pytest

from tests.rig.host import Host
from tests.support import Run

NAMES = ("one", "two", "three", "four", "forge")


@pytest.fixture(scope="session")
def hosts(tmp_path_factory):
    return {name: Host("fleet", name, tmp_path_factory.mktemp(name)) for name in NAMES}


@dataclass
class Outcome:
    run: Run
    compiled: list
    restarted: list


@pytest.fixture
def site(hosts):
    """Run site.yml on some hosts, and tell from the hosts themselves which compiled and which restarted a server."""

    def site(names, *words, **variables):
        before = {name: (host.last_compile(), host.pids()) for name, host in hosts.items()}
        first, *others = (hosts[name] for name in names.split())
        run = first.play("playbooks/site.yml", *words, others=others, **variables)
        compiled = [name for name, host in hosts.items() if host.last_compile() != before[name][0]]
        return Outcome(run, compiled, [name for name, host in hosts.items() if host.pids() != before[name][1]])

    return site


@pytest.fixture
def repair(hosts, site):
    """The run after a drift: it has to end well, with servers that answer, and leave nothing for the next."""

    def repair(names, **variables):
        outcome = site(names, **variables)
        assert outcome.run.code == 0, outcome.run.output
        assert all("version" in hosts[name].request() for name in names.split())
        again = site(names, **variables)
        assert (again.run.changed, again.compiled, again.restarted) == (0, [], [])
        return outcome

    return repair
