"""Draining, and the status port."""

import importlib.util
import socket
import threading
import time

import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._core import paths, records
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed import drain
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import STANDARD, Layout, Process
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.client import Client
from tests.rig.cache import REPOSITORY
from tests.support import deployed

_spec = importlib.util.spec_from_file_location("launcher", REPOSITORY / "roles/llama_server/files/launcher.py")
launcher = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(launcher)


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
    layout, runtime = Layout(tmp_path, tmp_path, "nobody"), tmp_path / "a"
    drain.mark(layout, ["a"], 600)
    assert (launcher.status(runtime, {}), launcher.status(tmp_path / "b", {})) == (b"drain\n", b"ready\n")
    drain.unmark(layout, ["a"])
    assert launcher.status(runtime, {}) == b"ready\n"
    drain.mark(layout, ["a"], -1)
    assert launcher.status(runtime, {}) == b"ready\n"


@pytest.mark.parametrize(
    ("word", "age", "answer"),
    [("serving", 0, "ready"), ("down", 0, "ready"), ("draining", 0, "drain"), ("draining", 400, "ready")],
)
def test_the_governor_drains_a_hot_instance(tmp_path, word, age, answer):
    governor = {"instances": {"a": word}, "monotonic": time.monotonic() - age}
    assert launcher.status(tmp_path / "a", governor) == f"{answer}\n".encode()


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


def test_the_role_and_its_launcher_agree_with_the_modules():
    """Neither can import them."""
    variables = yaml.safe_load((REPOSITORY / "roles/llama_server/vars/main.yml").read_text())
    assert variables["__llama_server_user"] == STANDARD.user
    assert paths.COOLING_RUN / "state.json" == launcher.GOVERNOR_STATE
    assert launcher.FORMAT == records.INSTANCE.format == records.PROCESS.format
