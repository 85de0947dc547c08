"""The llama_cpp role on two local hosts that keep their builds in temporary folders. Nothing is compiled."""

import json
import re
import sys

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._build import manifest, recipe, survey
from ansible_collections.gpufleet.lab.plugins.module_utils._build.store import Store
from ansible_collections.gpufleet.lab.plugins.module_utils._core.files import fingerprint
from tests import simulator
from tests.simulator import write
from tests.simulator.facts import gather
from tests.support import ansible

COMMIT = "f" * 40


@pytest.fixture
def play(tmp_path):
    gpu, _ = gather({**simulator.load("desk"), "cards": []}, tmp_path / "simulated")

    def play(*words, strategy="linear", **more):
        tasks = [
            {"import_role": {"name": "gpufleet.lab.llama_cpp"}},
            {"debug": {"msg": "{{ inventory_hostname }} gets {{ llama_cpp_result.origin }}"}},
        ]
        book = [{"hosts": "all", "gather_facts": False, "strategy": strategy, "tasks": tasks}]
        write(tmp_path / "play.yml", json.dumps(book))
        variables = {
            "ansible_python_interpreter": sys.executable,
            "ansible_facts": {"gpu": {**gpu, "tools": {}}},
            "__llama_cpp_prefix": f"{tmp_path}/{{{{ inventory_hostname }}}}",
            "__llama_cpp_work_dir": str(tmp_path / "work"),
            "llama_cpp_source": {"git": str(tmp_path / "repository"), "commit": COMMIT},
            "llama_cpp_targets": ["llama-bench"],
            "llama_cpp_cache_dir": str(tmp_path / "cache"),
        }
        extra = json.dumps(variables | more)
        return ansible("ansible-playbook", "-i", "a,b", "-c", "local", "-e", extra, *words, tmp_path / "play.yml")

    return play


def put_into_service(store):
    params = {"patches": [], "targets": ["llama-bench"], "cmake_options": {}, "cpu": "detect", "toolchain": {}}
    params |= dict.fromkeys(("web_ui", "nccl", "openssl", "keep_conversations"), False)
    host = survey.this_machine()
    request = recipe.request(params, f"commit:{COMMIT}", host["machine"])
    inputs = recipe.describe(params, request, {"path": "/usr/bin/g++", "version": "12.2.0"}, host)
    write(store.folder(name := fingerprint(inputs)) / "bin/llama-bench", "a program")
    manifest.write(store.folder(name), inputs, None, 1)
    store.switch(name)
    return name


def test_a_build_is_passed_on_and_a_rerun_only_surveys(play, tmp_path):
    name = put_into_service(Store(tmp_path / "a"))
    first = play()
    assert first.changed == 3  # the export, the import and the switch
    assert "b gets cache" in first.output
    assert Store(tmp_path / "b").current == name
    again = play("-vvv")
    assert again.changed == 0
    assert again.output.count("Using module file") == 2


def test_hosts_share_a_compile_only_where_they_can_wait_for_each_other(play):
    together = play("--check")
    assert together.code == 0, together.output
    assert "b: a compiles for a, b." in together.output
    alone = play("--check", strategy="free")
    assert alone.code == 0, alone.output
    assert "b: b compiles for b." in alone.output


def test_one_binary_needs_the_linear_strategy(play):
    run = play("--check", strategy="free", llama_cpp_one_binary=True)
    assert run.code != 0
    assert "Use that strategy, or set llama_cpp_one_binary: false" in " ".join(run.output.split())


def test_the_toolchain_is_planned_on_the_build_host(play):
    run = play("--check", "--limit", "a", llama_cpp_build_host="b")
    assert run.code == 0, run.output
    assert re.search(r"Plan the toolchain.*\n\w+: \[a -> b\]", run.output)
