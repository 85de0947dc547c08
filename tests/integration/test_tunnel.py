"""The tunnel for remote cards, with the distribution's HAProxy. libfaketime makes a night pass in seconds."""

import getpass
import shutil
import socket
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._remote.certificates import Keys
from ansible_collections.gpufleet.lab.roles.llama_server.files.gpufleet_launcher.rpc import tunnel
from ansible_collections.gpufleet.lab.roles.llama_server.files.gpufleet_launcher.rpc.isolation import Entrance
from tests.rig.cache import require_packages


@pytest.fixture
def clock(tmp_path, monkeypatch):
    """The file that sets the speed of HAProxy's clock."""
    require_packages("haproxy", "openssl", "libfaketime")
    (file := tmp_path / "clock").write_text("+0 x1")
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))
    # HAProxy's watchdog reads the clock in a signal handler, where libfaketime can deadlock in malloc.
    # With no room for pending signals, HAProxy gets no timer and runs without the watchdog.
    (wrapper := tmp_path / "haproxy").write_text(
        "#!/bin/bash -e\nulimit -i 0\n"
        f"LD_PRELOAD={library} FAKETIME_TIMESTAMP_FILE={file} FAKETIME_NO_CACHE=1 FAKETIME_XRESET=1 "
        f'exec {shutil.which("haproxy", path=tunnel._PATH)} "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setattr(tunnel, "_PATH", str(tmp_path))
    return file


@contextmanager
def connection(folder):
    """Gives the sockets of a head and of its worker."""
    head, worker = (Keys(folder / end) for end in ("head", "worker"))
    for keys in (head, worker):
        keys.renew(keys.folder.name, getpass.getuser())
        (keys.folder / "crt").write_text(keys.authority())
    with ExitStack() as stack:
        backend, entry = (stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2))
        backend.settimeout(60)
        entrance = stack.enter_context(Entrance())
        peer = tunnel.Peer(*entry.getsockname(), worker.folder / "crt")
        far = tunnel.worker_config(
            str(worker.identity("worker")), entry, head.folder / "crt", Path("/none"), backend.getsockname()[1]
        )
        near = tunnel.head_config(str(head.identity("head")), [(entrance.haproxy_end, peer)])
        stack.enter_context(tunnel.opened(far, [entry], worker.folder))
        stack.enter_context(tunnel.opened(near, [entrance.haproxy_end], head.folder))
        client = stack.enter_context(socket.create_connection(("127.0.0.1", entrance.port), 60))
        entrance.admit()
        server = stack.enter_context(backend.accept()[0])
        server.settimeout(60)
        yield client, server


def carries(client, server):
    """Both ways, since a timeout may close only one."""
    client.sendall(b"?")
    server.sendall(b"!")
    return (server.recv(1), client.recv(1)) == (b"?", b"!")


def test_an_idle_night_does_not_break_it(clock, tmp_path, monkeypatch):
    with connection(tmp_path / "ours") as ours:
        # A second tunnel tells when the hours have passed.
        monkeypatch.setattr(tunnel, "_COMMON", tunnel._COMMON + "    timeout tunnel 12h\n")
        with connection(tmp_path / "limited") as limited:
            assert (carries(*ours), carries(*limited)) == (True, True)
            (faster := tmp_path / "faster").write_text("+0 x30000")
            faster.replace(clock)
            # This wakes them from a wait that began at the usual speed.
            assert (carries(*ours), carries(*limited)) == (True, True)
            assert limited[1].recv(1) == b""
        assert carries(*ours)
