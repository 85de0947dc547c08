"""A deploy that is killed, or meets a full disk, at each of its steps.

The launcher, the processes and the file system are real. The server is a stand-in that answers with its model's name.
"""

import contextlib
import itertools
import os
import signal
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._core.locks import locked
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.last_change import read_last_change
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.journal import Journal
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.request import ServingRequest
from ansible_collections.gpufleet.lab.plugins.modules._llama_deploy import deploy
from tests.integration.gateway_rig import free_port, until
from tests.integration.own_host import own_services
from tests.rig.cache import run
from tests.support import server

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to mount")

SERVER = f"""#!{sys.executable} -IS
import json, socket, sys
flags = dict(zip(sys.argv, sys.argv[1:]))
if sys.argv[-1] in ("--help", "--version") or flags["--model"] == "/broken":
    sys.exit(sys.argv[-1] not in ("--help", "--version"))
key = open(flags["--api-key-file"]).read().strip()
body = json.dumps({{"choices": [{{"message": {{"content": flags["--model"]}}}}], "usage": {{"completion_tokens": 1}}}})
listener = socket.create_server(("127.0.0.1", int(flags["--port"])))
while True:
    with listener.accept()[0] as client:
        status = 200 if key.encode() in client.recv(9999) else 401
        client.sendall(f"HTTP/1.0 {{status}} -\\r\\n\\r\\n{{body}}".encode())
        client.shutdown(socket.SHUT_WR)
        while client.recv(9999):
            pass
"""
# What Python reports of everything that changes a file or a process.
STEPS = ("os.rename", "os.remove", "os.mkdir", "os.killpg", "subprocess.Popen", "tempfile.mkstemp")


class Host:
    def __init__(self, folder):
        self.services, self.binary = own_services(folder), folder / "server"
        self.layout = self.services.layout
        self.binary.write_text(SERVER)
        self.binary.chmod(0o755)
        self.endpoint = replace(server().endpoint, port=free_port(), status_port=free_port())

    def deploy(self, model):
        """Each model comes with a key of its own."""
        servers = [replace(server(path=model), endpoint=self.endpoint)] if model else []
        request = ServingRequest("here", servers, {"a": f"key-of-{model}"}, self.binary, None, [], self.services)
        with locked(self.layout.lock, 60):
            return deploy(request, 0, has_turn=True, run=model)

    def in_a_child(self, model, step=-1, fault=None):
        """Deploy with a fault before the step of that number. Say whether there was such a step."""
        (reached := self.layout.run_dir / "reached").unlink(missing_ok=True)
        if not (child := os.fork()):
            count = itertools.count()

            def hook(event, details):
                if event in STEPS and (event != "tempfile.mkstemp" or "shm" not in details[0]) and next(count) == step:
                    reached.touch()
                    fault()

            try:
                sys.addaudithook(hook)
                with contextlib.suppress(FleetError, OSError):
                    self.deploy(model)
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] in (0, signal.SIGKILL)
        return reached.exists()

    def answer(self):
        """With the stored key, so the record has to be that of the process."""
        stored = self.layout.read("a")
        status, text = stored.client.request("/v1/chat/completions", {"model": "a"}, 5) if stored else (0, "")
        return status == 200 and text.split('"')[7]

    def fill_the_disk(self):
        with contextlib.suppress(OSError):
            (self.layout.config_dir / "filler").write_bytes(bytes(1 << 20))


@pytest.fixture
def host():
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        Path(folder).chmod(0o755)
        made = Host(Path(folder))
        run("mount", "-t", "tmpfs", "-o", "size=256k", "none", made.layout.config_dir)
        stack.callback(run, "umount", made.layout.config_dir)
        stack.callback(made.services.stop, "a")
        yield made


@pytest.mark.parametrize("stride", [6, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("is_sound", [True, False], ids=["sound", "broken"])
def test_at_each_step_one_server_answers_and_the_next_run_converges(host, fault, stride, is_sound):
    happen = host.fill_the_disk if fault == "full disk" else lambda: os.kill(os.getpid(), signal.SIGKILL)
    host.in_a_child(old := "/first")
    for step in itertools.count(is_sound, stride):
        new = f"/model-{step}"
        if not host.in_a_child(new if is_sound else "/broken", step, happen):
            break
        until(lambda: not Journal(host.layout).folder.exists())
        until(host.answer)
        assert host.answer() in (old, new), step
        (host.layout.config_dir / "filler").unlink(missing_ok=True)

        host.in_a_child(new)
        assert host.answer() == new, step
        # A rollback goes back one step.
        assert read_last_change(host.layout).before["a"].launch.files == [old], step
        old = new
    assert step > 20


def test_a_full_disk_does_not_keep_an_instance_from_being_removed(host):
    host.in_a_child("/first")
    host.fill_the_disk()
    host.in_a_child(None)
    assert (host.layout.names(), host.layout.running("a")) == ([], None)


def test_after_a_power_cut_the_change_is_named_and_undone(host, monkeypatch):
    host.in_a_child("/first")
    with monkeypatch.context() as patch:
        # Nothing is left to undo it.
        patch.setattr(
            "ansible_collections.gpufleet.lab.plugins.module_utils._serving.deploy.if_killed", contextlib.nullcontext
        )
        patch.setattr(Journal, "commit", lambda _: os.kill(os.getpid(), signal.SIGKILL))
        host.in_a_child("/second")
    journal = Journal(host.layout)
    assert (host.answer(), list(journal.interrupted())) == ("/second", ["a"])
    assert [change.subject for change in journal.recover(host.services, 0)] == ["instance a"]
    until(lambda: host.answer() == "/first")
