"""The manual's links lead somewhere, and its examples pass the code that would read them."""

import functools
import re

import jmespath
import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ansible_collections.gpufleet.lab.plugins.module_utils._build.request import read_source
from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.declared import Declared
from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.entries import short_names
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._models.names import read_name
from ansible_collections.gpufleet.lab.plugins.module_utils._models.spec import key_of
from tests import reference
from tests.rig.cache import REPOSITORY
from tests.support import ansible, refused

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CONTRIBUTING.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
USERS_PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
EXAMPLES = {
    f"{page.name}-{number}": yaml.safe_load(text)
    for page in USERS_PAGES
    for number, text in enumerate(re.findall(r"(?ms)^ *```ya?ml\n(.*?)^ *```", page.read_text()), 1)
}
CARDS = [
    {"address": f"0000:{number}1:00.0", "uuid": f"GPU-{number}", "name": name, "memory_mib": 24576}
    for number, name in enumerate(["RTX 3090", "GTX 1070", "RTX 3060", "RTX 5090", "P40", "P100"])
]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings], path


def test_the_readme_links_every_page():
    linked = re.findall(r"\]\((docs/\w+\.md)", USERS_PAGES[0].read_text())
    assert {REPOSITORY / path for path in linked} == set(USERS_PAGES[1:])


def test_pages_that_the_code_names_exist():
    folders = ("plugins", "roles", "playbooks", "inventories/homelab", "inventories/local", "changelogs")
    files = [file for folder in folders for kind in ("py", "y*ml") for file in REPOSITORY.glob(f"{folder}/**/*.{kind}")]
    named = {page for file in files for page in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text())}
    assert named
    assert [page for page in named if not (REPOSITORY / page).exists()] == []


@functools.cache
def public_options():
    return {name: option for spec in reference.role_specs().values() for name, option in spec["options"].items()}


def check_variables(variables):
    """Ansible's validator sees the names and types, and the roles' own readers what is nested in them."""
    specs = {
        name: {key: option[key] for key in option.keys() & {"type", "choices"}}
        for name, option in public_options().items()
    }
    if errors := ArgumentSpecValidator(specs).validate(variables).error_messages:
        raise FleetError(str(errors))

    builds = variables.get("llama_cpp_builds", {})
    for source in filter(None, [variables.get("llama_cpp_source"), *(build["source"] for build in builds.values())]):
        read_source(source, "/downloads", lambda _: "0" * 40, "source")

    cooling = Declared(variables.get("gpu_cooling_cards"), CARDS)
    assert cooling.unmatched() == []
    for card in CARDS:
        cooling.options(card)

    instances, meanings = variables.get("llama_server_instances", {}), {}
    for asked in short_names(instances, True):
        if not asked["text"].startswith("~"):
            read_name(asked["text"], asked["where"])
        meanings[key_of(asked["text"], asked["role"])] = {"file": {"path": "/models/found.gguf"}, "projector": None}
    key, hosts = variables.get("llama_server_api_key") and "key", ["desk", "attic", "rack"]
    settings = HostSettings("/models", key, True, [], jmespath.search, builds=builds, meanings=meanings, hosts=hosts)
    return read_servers("desk", instances, {"cards": CARDS, "host": {"systemd": True}}, settings).servers


@pytest.mark.parametrize("name", [name for name, example in EXAMPLES.items() if not isinstance(example, list)])
def test_variables_pass_the_inventorys_readers(name):
    servers = check_variables(EXAMPLES[name])
    assert [server.name for server in servers] == list(EXAMPLES[name].get("llama_server_instances", {}))


@pytest.mark.parametrize(
    ("example", "phrase"),
    [
        ("gpufleet_rebot: true", "gpufleet_rebot"),
        ("nvidia_driver_flavour: closed", "must be one of"),
        ("llama_cpp_source: {branch: main}", "branch"),
        ("gpu_cooling_cards: {P40: {fan: true}}", "fan"),
        ("llama_server_instances: {a: {model: /m.gguf, ctx: 4k}}", "ctx"),
        ("llama_server_instances: {a: {models: {b: 'qwen3:8b'}}}", "Ollama"),
    ],
)
def test_a_wrong_example_would_be_caught(example, phrase):
    with refused(phrase):
        check_variables(yaml.safe_load(example))


def test_plays_and_tasks_load(tmp_path):
    plays = []
    for example in (example for example in EXAMPLES.values() if isinstance(example, list)):
        is_playbook = example[0].keys() & {"hosts", "ansible.builtin.import_playbook"}
        plays += example if is_playbook else [{"hosts": "gpu", "tasks": example}]
    (tmp_path / "examples.yml").write_text(yaml.safe_dump(plays))
    (tmp_path / "hosts").write_text("router\n[gpu]\ndesk\n")
    run = ansible("ansible-playbook", "--list-hosts", "-i", tmp_path / "hosts", tmp_path / "examples.yml")
    assert run.code == 0, run.output
    # So the example of gpufleet_hosts does leave the other hosts out.
    assert ("desk" in run.output, "router" in run.output) == (True, False)
