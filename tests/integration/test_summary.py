"""The callback `summary`, on plays that need no root."""

import json
import sys

import pytest

from tests import simulator
from tests.simulator.facts import gather
from tests.support import ansible


@pytest.fixture
def play(tmp_path):
    def play(tasks, variables="{}", *words):
        simulator.write(tmp_path / "group_vars/all.yml", variables)
        simulator.write(tmp_path / "hosts", f"[all]\na\nb\n[all:vars]\nansible_python_interpreter={sys.executable}")
        simulator.write(tmp_path / "play.yml", json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
        command = ("ansible-playbook", "-i", tmp_path / "hosts", "-c", "local", *words, tmp_path / "play.yml")
        return ansible(*command, ANSIBLE_STDOUT_CALLBACK="gpufleet.lab.summary")

    return play


@pytest.fixture
def check(play, tmp_path):
    gpu, _ = gather(simulator.load("desk"), tmp_path / "simulated")
    task = {"import_role": {"name": "gpufleet.lab.llama_server", "tasks_from": "preflight"}}
    return lambda variables: play([task], variables, "-e", json.dumps({"ansible_facts": {"gpu": gpu}}))


@pytest.mark.parametrize(
    ("variables", "start", "line"),
    [
        ("llama_server_instances:\n  3.10:\n    model: /m\n    context: 3:2", "llama_server_instances.3.10.context", 2),
        ("llama_server_instances:\n  chat:\n    model: /m\n    port: 80", "llama_server_instances.chat.port", 4),
        ("llama_server_instances:\nchat:\n  model: /m", "chat looks like part of an instance", 2),
        ("llama_server_instances:\n  a: {model: /m}\nchat:\n  model: /m", "chat looks like part", 3),
        ("llama_server_port: 8081", "llama_server_port is not a variable", 1),
    ],
)
def test_an_input_error_appears_once_and_points_at_the_variable(check, variables, start, line):
    run = check(variables)
    error, place = run.output.strip().splitlines()
    assert (run.code, error.startswith(f"Error on a, b: {start}")) == (2, True), run.output
    assert place.endswith(f"group_vars/all.yml:{line}.")


def test_an_undefined_variable_is_named_without_our_tasks(check):
    output = check("llama_server_instances: {chat: {model: '{{ lost }}'}}").output
    assert (output.count("'lost' is undefined"), "roles/" in output) == (1, False), output


TASKS = [
    {"name": "Do nothing", "command": "true", "changed_when": False},
    {"name": "Do something", "command": "true", "changed_when": "inventory_hostname == 'a'"},
    {"block": [{"fail": {"msg": "handled"}}], "rescue": [{"meta": "noop"}]},
    {"name": "Fail on one", "command": "sh -c 'echo because >&2; exit 1'", "when": "inventory_hostname == 'b'"},
]


def test_other_tasks_are_named_when_they_change_or_fail(play):
    lines = [line for line in play(TASKS).output.splitlines() if line]
    assert lines[:2] == ["Changed on a:", "  do something"]
    assert (lines[-2].startswith("Error on b: Fail on one: "), lines[-1]) == (True, "  because"), lines
    assert "handled" not in "".join(lines)


def test_verbose_gives_the_usual_output(play):
    output = play(TASKS, "{}", "-v").output
    assert all(text in output for text in ("PLAY [all]", "TASK [Do nothing]", "fatal: [b]", "PLAY RECAP"))
    assert "Changed on" not in output


def test_a_long_task_is_named_while_it_runs(play):
    assert "... a: Wait" in play([{"name": "Wait", "command": "sleep 12"}]).output
