"""What `ansible-doc` says of a variable's keys, against the keys that the role accepts in a real play."""

import json
import re

import pytest

from tests import reference, simulator
from tests.simulator.facts import gather
from tests.support import ansible


@pytest.mark.parametrize(
    ("role", "path", "value"),
    [
        ("llama_server", ["llama_server_instances"], {"chat": {"stray": 1}}),
        ("llama_server", ["llama_server_instances", "model"], {"chat": {"model": {"stray": 1}}}),
        ("gpu_cooling", ["gpu_cooling_cards"], {"all": {"stray": 1}}),
        ("gpu_cooling", ["gpu_cooling_cards", "case_fans"], {"all": {"case_fans": [{"stray": 1}]}}),
        ("llama_cpp", ["llama_cpp_source"], {"stray": 1}),
    ],
    ids=["instance", "model", "card", "case_fan", "source"],
)
def test_ansible_doc_describes_the_keys_that_a_role_accepts(role, path, value, tmp_path, tmp_path_factory):
    """An unknown key must get past Ansible's own validation to our parser, whose error lists the known ones."""
    name, variables = f"gpufleet.lab.{role}", tmp_path / "variables.json"
    gpu = gather(simulator.load("desk"), tmp_path_factory.mktemp("host"))[0]
    gpu["host"]["systemd"] = True  # without it the governor is off, and its settings are not read
    variables.write_text(json.dumps({"ansible_facts": {"gpu": gpu}, path[0]: value}))
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "tasks": [{"ansible.builtin.import_role": {"name": name, "tasks_from": "preflight"}}],
    }
    spec = reference.role_specs()[role]["options"]
    # Not every role has a spec for its preflight, so main's is applied here.
    play["tasks"].insert(0, {"ansible.builtin.validate_argument_spec": {"argument_spec": {path[0]: spec[path[0]]}}})
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    run = ansible("ansible-playbook", "--check", "--extra-vars", f"@{variables}", tmp_path / "play.yml")
    accepted = re.search(r"unknown key 'stray'\..* Known keys: ([\w, ]+)\.", run.error)[1].split(", ")

    output = ansible("ansible-doc", "--json", "--type", "role", name).output
    described = json.loads(output[output.index("{\n") :])[name]["entry_points"]["main"]
    for key in path:
        described = described["options"][key]
    assert sorted(key for key, option in described["options"].items() if option["description"]) == accepted
