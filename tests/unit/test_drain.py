"""Draining, and the status port."""

import socket
import subprocess
import sys
import threading
import time

import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._core import paths, records
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed import drain
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import STANDARD, Layout, Process
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.client import Client
from ansible_collections.gpufleet.lab.roles.llama_server.files.gpufleet_launcher.status_port import status
from ansible_collections.gpufleet.lab.roles.llama_server.files.gpufleet_launcher.unit import Unit
from tests.rig.cache import REPOSITORY
from tests.rig.rpc import install_launcher
from tests.simulator import write
from tests.support import deployed


@pytest.mark.parametrize("polled", [True, False])
def test_a_gateway_gets_time_to_notice_an_instance_that_was_down(tmp_path, monkeypatch, polled):
    layout, slept = Layout(tmp_path, tmp_path, "nobody"), []
    monkeypatch.setattr(drain.time, "sleep", slept.append)
    with drain.drained(layout, ["a"], 0, 0):
        (layout.run_dir / "a").mkdir()
        if polled:
            (layout.run_dir / "a/polled").touch()
    assert sum(slept) == (drain.NOTICE_SECONDS if polled else 0)


def test_a_mark_drains_until_it_is_lifted_or_expires(tmp_path):
    layout = Layout(tmp_path, tmp_path, "nobody")
    drain.mark(layout, ["a"], 600)

    def word(name):
        return status(Unit(layout, name), deployed(), "1-2").text().splitlines()[0]

    assert (word("a"), word("b")) == ("drain", "ready")
    drain.unmark(layout, ["a"])
    assert word("a") == "ready"
    drain.mark(layout, ["a"], -1)
    assert word("a") == "ready"


def test_unmarking_a_shelf_frees_its_models_and_no_others(tmp_path):
    drain.mark(layout := Layout(tmp_path, tmp_path, "nobody"), marked := ["a@x", "ab", "ab@x"], 600)
    drain.unmark(layout, ["a"])
    assert [drain.is_marked(layout, name) for name in marked] == [False, True, True]


@pytest.mark.parametrize(
    ("word", "age", "reason"),
    [("serving", 0, None), ("down", 0, None), ("draining", 0, "hot"), ("stopped", 0, "hot"), ("draining", 400, None)],
)
def test_the_governor_drains_a_hot_instance(tmp_path, word, age, reason):
    governor = {"instances": {"a": word}, "monotonic": time.monotonic() - age}
    write(paths.under(tmp_path, paths.COOLING_STATE), records.COOLING_STATE.text(governor))
    assert Unit(Layout(tmp_path, tmp_path, "nobody"), "a").reason_to_drain(tmp_path) == reason


@pytest.fixture
def busy(tmp_path, monkeypatch):
    """An instance with one client."""
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        monkeypatch.setattr(Layout, "running", lambda *_: Process(1, "", server.getsockname()[1], 0))
        monkeypatch.setattr(Layout, "read_all", lambda _: {"a": deployed()})
        monkeypatch.setattr(Client, "is_hung", lambda _: False)
        yield Layout(tmp_path, tmp_path, "nobody"), client


def test_a_drain_lasts_as_long_as_the_last_client(busy):
    layout, client = busy
    threading.Timer(0.5, client.close).start()
    assert drain.drain(layout, ["a"], 60, 0) == []
    assert client.fileno() == -1


def test_a_drain_has_a_limit(busy):
    (warning,) = drain.drain(busy[0], ["a"], 0, 0)
    assert "llama_server_drain_timeout" in warning


def test_the_role_and_the_modules_agree_on_the_user():
    variables = yaml.safe_load((REPOSITORY / "roles/llama_server/vars/main.yml").read_text())
    assert variables["__llama_server_user"] == STANDARD.user


@pytest.mark.parametrize(("text", "phrase"), [("{}", "is missing or damaged"), ('{"format": 99}', "newer release")])
def test_the_packed_launcher_needs_the_standard_library_alone(tmp_path, text, phrase):
    write(record := tmp_path / "a.json", text)
    words = [sys.executable, "-IS", install_launcher(tmp_path), "serve", record]
    answer = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
    assert answer.stderr.startswith(str(record))
    assert phrase in answer.stderr
