"""Molecule passes a verify step that finds no test, so the scenarios' steps are checked against their files."""

import pytest
import yaml

from tests.rig.cache import REPOSITORY


@pytest.mark.parametrize("file", sorted(REPOSITORY.glob("molecule/*/molecule.yml")), ids=lambda file: file.parent.name)
def test_every_test_is_run_and_every_step_has_one(file):
    steps = [step.split() for step in yaml.safe_load(file.read_text())["scenario"]["test_sequence"]]
    folders = {file.parent / (step[1:] or ["tests"])[0] for step in steps if step[0] == "verify"}
    assert folders == {test.parent for test in file.parent.rglob("test_*.py")}
