"""Rules for the source as a whole."""

import ast
import re

import pytest

from tests.rig.cache import REPOSITORY

UTILITIES = REPOSITORY / "plugins/module_utils"
# A package may import from the rows above its own, and from no other.
LAYERS = [
    "_core",
    "_model",
    "_host",
    "_gpu _boot",
    "_cuda",
    "_binary _driver",
    "_build _models _cooling _unlock _reboot",
    "_llama _facts",
    "_serving _probe",
    "_gateway _tuning",
    "_status _plan",
    "_doctor",
]
LEVELS = {package: level for level, row in enumerate(LAYERS) for package in row.split()}


@pytest.mark.parametrize("package", sorted({path.parent.name for path in UTILITIES.glob("*/*.py")}))
def test_imports_point_one_way(package):
    for path in (UTILITIES / package).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level > 1:
                assert node.level == 2, f"{path.name} imports from outside module_utils"
                assert LEVELS[node.module.split(".")[0]] < LEVELS[package], f"{path.name} imports {node.module}"


def test_a_role_reads_no_private_variable_of_another():
    roles = {path.name for path in REPOSITORY.glob("roles/*") if path.joinpath("tasks").is_dir()}
    foreign = {
        (role, name)
        for role in roles
        for path in REPOSITORY.glob(f"roles/{role}/*/*.*")
        for name in re.findall(r"\b__[a-z]\w+[a-z0-9]\b", path.read_text())
        if not name.startswith((f"__{role}_", "__gpufleet_"))
    }
    assert not foreign
