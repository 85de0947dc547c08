"""Rules for the source as a whole."""

import ast
import re
from collections import Counter

import pytest

from tests.rig.cache import REPOSITORY

UTILITIES = REPOSITORY / "plugins/module_utils"
ROLES = sorted(path.parent.name for path in REPOSITORY.glob("roles/*/tasks"))
# A package may import from the rows above its own, and from no other.
LAYERS = [
    "_core",
    "_model",
    "_host",
    "_gpu _boot",
    "_cuda",
    "_binary _driver",
    "_build _models _cooling _unlock _reboot",
    "_llama",
    "_facts",
    "_instances _deployed _probe",
    "_remote",
    "_placement",
    "_serving",
    "_operate _adopt",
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
    foreign = {
        (role, name)
        for role in ROLES
        for path in REPOSITORY.glob(f"roles/{role}/*/*.*")
        # Grafana's variables start with $__, and Lua's metamethods with __.
        for name in re.findall(r"(?<!\$)\b__[a-z]\w+[a-z0-9]\b", path.read_text() * (path.suffix != ".lua"))
        if not name.startswith((f"__{role}_", "__gpufleet_"))
    }
    assert not foreign


@pytest.mark.parametrize("role", ROLES)
def test_no_result_is_registered_over_a_variable(role):
    tasks = "".join(path.read_text() for path in REPOSITORY.glob(f"roles/{role}/tasks/*.yml"))
    variables = "".join(path.read_text() for path in REPOSITORY.glob(f"roles/{role}/vars/*.yml"))
    assert not set(re.findall(r"register: (\w+)", tasks)) & set(re.findall(r"(?m)^(\w+):", variables))


def sources(*suffixes):
    files = [path for folder in ("plugins", "roles", "playbooks") for path in (REPOSITORY / folder).rglob("*")]
    return {str(path.relative_to(REPOSITORY)): path.read_text() for path in files if path.suffix in suffixes}


def test_a_class_name_has_one_meaning():
    """Ansible prescribes the names of its plugins' classes. The governor has words of its own."""
    texts = (text for name, text in sources(".py").items() if "/gpufleet_cooling/" not in name)
    counts = Counter(name for text in texts for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert [name for name, count in counts.items() if count > 1 and not re.search("Module(DocFragment)?$", name)] == []


def test_the_list_of_plugins_tells_which_are_private():
    described = {name: re.findall(r"(?m)^short_description: (\S+)", text) for name, text in sources(".py").items()}
    assert [name for name, words in described.items() if words and (words == ["Private."]) != ("/_" in name)] == []


def test_no_task_takes_a_plan_for_a_run():
    """The variable ansible_check_mode is false under a play's own check_mode. The lookup _dry_run knows of both."""
    assert [name for name, text in sources(".yml").items() if "ansible_check_mode" in text] == []


def test_no_python_names_a_private_variable():
    private = re.compile(rf"\b__(?:gpufleet|{'|'.join(ROLES)})_\w+")
    named = {name: private.findall(text) for name, text in sources(".py").items()}
    assert {name: found for name, found in named.items() if found} == {}


def test_untyped_mappings_stay_at_the_edges():
    counts = {name: len(re.findall(r"(?:dict|Mapping)\[str, Any\]", text)) for name, text in sources(".py").items()}
    assert sum(counts.values()) <= 200


def test_each_path_has_one_home():
    """Documentation and a public variable's default show the path itself."""
    exempt = re.compile(r"_core/paths\.py|/meta/|/defaults/")
    ours = re.compile(r"(?:etc|opt|run|var/\w+|bin|system)/gpufleet")
    texts = {name: re.sub(r'(?s)[A-Z]+ = r""".*?"""', "", text) for name, text in sources(".py", ".yml", ".j2").items()}
    assert [name for name, text in texts.items() if ours.search(text) and not exempt.search(name)] == []
