"""The comparison that spares an unchanged run its module calls, and the packed program."""

import json
import os
import subprocess
import sys
import time

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.compare import BINDING_FOLDER
from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.plan import plan_cooling
from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.state import read_facts
from ansible_collections.gpufleet.lab.plugins.module_utils._core import paths
from ansible_collections.gpufleet.lab.plugins.plugin_utils._subjects.governor import (
    cooling_changes,
    program,
    wanted_files,
)
from tests.simulator import write
from tests.support import ansible

VARIABLES = {"mode": "control", "cards": {}, "metrics": "127.0.0.1:9835", "ignored_cards": []}


@pytest.fixture
def gpu(facts_of):
    gpu = facts_of("desk")
    gpu["host"]["systemd"], gpu["tools"] = True, {"python3": "/usr/bin/python3"}
    return gpu


@pytest.fixture
def root(tmp_path, gpu):
    """A host on which the role has run."""
    for file in wanted_files(plan_cooling(gpu, VARIABLES), gpu):
        write(path := paths.under(tmp_path, file.path), "")
        path.write_bytes(file.content)
        path.chmod(int(file.mode, 8))
    write(paths.under(tmp_path, BINDING_FOLDER) / "pynvml.py", "")
    (link := paths.under(tmp_path, paths.COOLING_ENABLED)).parent.mkdir()
    link.symlink_to(paths.COOLING_UNIT)
    write(paths.under(tmp_path, paths.COOLING_STARTED), "")
    card = {"label": "RTX 3060", "level": "power", "alerts": ["airflow"], "stop": None}
    state = {"format": 1, "running": True, "monotonic": time.monotonic(), "cards": {"a": card}, "instances": {}}
    write(paths.under(tmp_path, paths.COOLING_STATE), json.dumps(state))
    return tmp_path


def changes(gpu, root, **variables):
    gpu = {**gpu, "cooling": read_facts(root)}
    return [
        f"{change.action}: {change.reason}" for change in cooling_changes(plan_cooling(gpu, VARIABLES | variables), gpu)
    ]


@pytest.mark.parametrize(
    ("path", "damage", "expected"),
    [
        (paths.COOLING_CONFIG, os.unlink, "install: the cards are unguarded"),
        (paths.COOLING_GATE, os.unlink, "restart: new gate for the servers"),
        (paths.COOLING_PROGRAM, lambda path: path.chmod(0o644), "restart: new program"),
        (paths.COOLING_UNIT, lambda path: path.write_text("edited"), "restart: new unit"),
        (paths.COOLING_STARTED, lambda path: os.utime(path, (1, 1)), "restart: it is older than its files"),
        (paths.COOLING_ENABLED, os.unlink, "restart: it would not start at boot"),
        (paths.COOLING_STATE, os.unlink, "start: it is not running"),
        (BINDING_FOLDER / "pynvml.py", os.unlink, "download: the governor needs it"),
    ],
)
def test_each_drift_is_one_change(gpu, root, path, damage, expected):
    assert changes(gpu, root) == []
    damage(paths.under(root, path))
    assert changes(gpu, root) == [expected]


def test_changed_variables(gpu, root):
    assert changes(gpu, root, mode="observe") == ["restart: new settings"]
    assert plan_cooling({**gpu, "cooling": read_facts(root)}, VARIABLES | {"mode": "observe"}).restores_cards
    assert changes(gpu, root, mode="off")[0].startswith("remove")


def test_before_the_driver_the_installation_is_not_certain(gpu):
    gpu["cards"][0].update(state="no_driver", uuid=None)
    assert [change.certain for change in cooling_changes(plan_cooling(gpu, VARIABLES), gpu)] == [False]


def test_an_unchanged_run_calls_no_module_and_still_reports(gpu, root):
    facts = {"gpu": {**gpu, "cooling": read_facts(root)}}
    tasks = [
        {"import_role": {"name": "gpufleet.lab.gpu_cooling"}},
        {"debug": {"msg": "{{ gpu_cooling_result | join('+') }}"}},
    ]
    write(root / "play.yml", json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    # Any module would fail, for want of an interpreter.
    variables = {"ansible_facts": facts, "__gpufleet_playbook_checks": True, "ansible_python_interpreter": "/absent"}
    run = ansible("ansible-playbook", "-i", "desk,", "-c", "local", "-e", json.dumps(variables), root / "play.yml")
    assert run.changed == 0
    assert "too little air" in " ".join(run.output.split())
    assert "running+mode+settings+ignored+cards+instances+held" in run.output


def test_the_packed_program_needs_the_standard_library_alone(tmp_path):
    (packed := tmp_path / "gpufleet-cooling").write_bytes(program(sys.executable))
    words = [sys.executable, "-I", "-S", packed, "help"]
    answer = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
    assert answer.stderr.startswith("gpufleet-cooling [status")
