"""The reboot role under real Ansible strategies. Nothing reboots: a copy of the collection logs that step instead."""

import json
import re
import shutil
import sys

import pytest

from tests.rig.cache import REPOSITORY
from tests.support import ansible

HOSTS = ("first", "second", "third")
DUE = {"why": "A new driver is installed.", "fix": "Reboot.", "reboot": True, "blocks": True}
REBOOT = r"ansible.builtin.reboot:\n(?: {8}.*\n)+"
LOGGED = """ansible.builtin.shell: |
        echo down {{ inventory_hostname }} >> {{ log }}; {{ meanwhile }}
        echo up {{ inventory_hostname }} >> {{ log }}"""


def note(entries):
    return {"gpufleet.lab._waiting": {"step": "note", "role": "driver", "entries": entries}}


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def play(tmp_path):
    copy, log = tmp_path / "ansible_collections/gpufleet/lab", tmp_path / "log"
    for folder in ("plugins", "roles/host_reboot"):
        shutil.copytree(REPOSITORY / folder, copy / folder)
    rewrite(copy / "plugins/module_utils/_core/paths.py", 'Path("/', f'Path("{tmp_path}/')
    # It would object that Ansible runs on this very machine.
    rewrite(copy / "plugins/modules/_reboot_guard.py", "guard.objection(", "None and guard.objection(")
    rewrite(
        copy / "plugins/modules/_reboot_guard.py",
        'guard.note_attempt(Path("/")',
        f"guard.note_attempt(Path({str(tmp_path)!r})",
    )
    turn = copy / "roles/host_reboot/tasks/turn.yml"
    rewrite(turn, re.search(REBOOT, turn.read_text())[0], f"{LOGGED}\n")
    for name, tasks in {"host_facts/tasks/read": [], "driver/tasks/after_reboot": [note("{{ afterwards }}")]}.items():
        (copy / "roles" / name).parent.mkdir(parents=True)
        (copy / f"roles/{name}.yml").write_text(json.dumps(tasks))

    def play(strategy="linear", meanwhile="true", **hosts):
        variables = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable, "log": str(log)}
        variables |= {"gpufleet_reboot": True, "afterwards": [], "meanwhile": meanwhile}
        inventory = {"all": {"hosts": {name: hosts.get(name, {}) for name in HOSTS}, "vars": variables}}
        tasks = [note([DUE]), {"import_role": {"name": "gpufleet.lab.host_reboot"}}]
        book = {"hosts": "all", "gather_facts": False, "strategy": strategy, "tasks": tasks}
        (tmp_path / "hosts.json").write_text(json.dumps(inventory))
        (tmp_path / "play.json").write_text(json.dumps([{**book, "vars": {"ansible_facts": {"gpu": {}}}}]))
        words = ("ansible-playbook", "-i", tmp_path / "hosts.json", tmp_path / "play.json")
        result = ansible(*words, ANSIBLE_COLLECTIONS_PATH=str(tmp_path))
        return log.read_text().splitlines(), " ".join(result.output.split())

    return play


def test_hosts_reboot_in_turn_and_none_follows_a_reboot_that_did_not_help(play):
    log, told = play(second={"afterwards": [DUE]})
    assert log == ["down first", "up first", "down second", "up second"]
    assert "The reboot did not help. second waits" in told
    assert "It was not rebooted, since second did not come back well." in told
    assert "first waits" not in told


def test_without_lockstep_no_two_hosts_are_down_at_once(play):
    log, told = play("free", meanwhile="sleep 3")
    rebooted = [line.split()[1] for line in log[::2]]
    assert log == [f"{step} {name}" for name in rebooted for step in ("down", "up")]
    assert told.count("only the strategy linear waits for that") >= len(HOSTS) - len(rebooted) > 0
