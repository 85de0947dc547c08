"""GitHub's workflows, as far as they can be checked without GitHub."""

import re

import yaml

from tests.rig.cache import REPOSITORY, cached, from_conda_forge
from tests.support import ansible

WORKFLOWS = REPOSITORY / ".github/workflows"


def test_actionlint_finds_nothing():
    folder = cached("actionlint", lambda folder: from_conda_forge(folder, "actionlint=1.7"))
    result = ansible(folder / "prefix/bin/actionlint", *WORKFLOWS.glob("*.yml"))
    assert (result.code, result.output) == (0, "")


def test_the_schedule_runs_all_that_make_test_leaves_out():
    makefile = (REPOSITORY / "Makefile").read_text()
    slow = set(re.search(r"(?m)^test-all: (.*)", makefile)[1].split()) - {"test-fast", "sanity", "test-integration"}
    scenarios = {f"molecule-{path.parent.name}" for path in REPOSITORY.glob("molecule/*/molecule.yml")}
    scheduled = yaml.safe_load((WORKFLOWS / "slow.yml").read_text())["jobs"]["slow"]["strategy"]["matrix"]["target"]
    assert set(scheduled) == slow - {"$(SCENARIOS)"} | scenarios
