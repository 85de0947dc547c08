"""The documentation of options is written apart from the code, so it is checked against it."""

import importlib
import json

import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.plugin_utils._inventory.spelling import public_variables
from tests import reference
from tests.rig.cache import REPOSITORY
from tests.support import ansible

MODULES = sorted(path.stem for path in REPOSITORY.glob("plugins/modules/[a-z]*.py"))
ROLES = sorted(path.parents[1].name for path in REPOSITORY.glob("roles/*/defaults/main.yml"))


def shape(options, nested):
    keys = ("type", "default", "choices", "elements", "required")
    return {
        name: ({key: option.get(key) for key in keys}, shape(option.get(nested, {}), nested))
        for name, option in options.items()
    }


@pytest.mark.parametrize("name", MODULES)
def test_modules(name):
    output = ansible("ansible-doc", "--json", f"gpufleet.lab.{name}").output
    documented = json.loads(output[output.index("{\n") :])[f"gpufleet.lab.{name}"]["doc"]["options"]
    module = importlib.import_module(f"ansible_collections.gpufleet.lab.plugins.modules.{name}")
    assert shape(documented, "suboptions") == shape(module.ARGUMENTS, "options")


@pytest.mark.parametrize("name", ROLES)
def test_roles(name):
    role = REPOSITORY / "roles" / name
    options = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    defaults = yaml.safe_load((role / "defaults/main.yml").read_text().replace('"{{ none }}"', "null"))
    assert {variable: option.get("default") for variable, option in options.items()} == defaults


def test_every_public_variable_is_described_once():
    described = [name for spec in reference.role_specs().values() for name in spec["options"]]
    assert sorted(described) == sorted(public_variables())


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.render(), "Run `make reference`."
