"""Draining, the status port, and the order of restarts."""

import importlib.util
import random
import socket
import threading
import time
from types import SimpleNamespace

import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._core.placing import place_files
from ansible_collections.gpufleet.lab.plugins.module_utils._serving import deploy, drain, maintenance
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.batches import batches
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.layout import STANDARD, Layout, Stored
from tests.rig.cache import REPOSITORY
from tests.support import refused

_spec = importlib.util.spec_from_file_location("launcher", REPOSITORY / "roles/llama_server/files/launcher.py")
launcher = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(launcher)


def stored(port, *cards):
    return Stored({"port": port, "status_port": port + 10000, "cards": list(cards)}, None)


def test_replicas_on_their_own_cards_take_turns():
    instances = {"a": stored(1, "x"), "b": stored(2, "y"), "c": stored(3, "x")}
    assert batches(["a", "b", "c"], instances, instances, instances) == [["b"], ["a", "c"]]


def test_a_replica_that_is_down_starts_before_the_one_that_serves_is_stopped():
    instances = {"a": stored(1, "x"), "b": stored(2, "y")}
    assert batches(["a", "b"], instances, instances, ["a"]) == [["b"], ["a"]]


def test_a_removed_instance_outlasts_its_successors_start_unless_it_is_in_the_way():
    assert batches(["old", "new"], {"old": stored(1)}, {"new": stored(2)}, ["old"]) == [["new"], ["old"]]
    assert batches(["old", "new"], {"old": stored(1)}, {"new": stored(1)}, ["old"]) == [["old", "new"]]


@pytest.mark.parametrize("seed", range(20))
def test_no_two_batches_claim_the_same_port_or_card(seed):
    dice, names = random.Random(seed), list("abcdef")
    before, after = (
        {name: stored(dice.randrange(20), *dice.sample("stuvwxyz", dice.randrange(2))) for name in names} for _ in "12"
    )
    found = batches(names, before, after, names[::2])
    assert sorted(name for batch in found for name in batch) == names
    configs = [[side[name].config for name in batch for side in (before, after)] for batch in found]
    claims = [{claim for config in batch for claim in (config["port"], *config["cards"])} for batch in configs]
    assert sum(map(len, claims)) == len(set().union(*claims))


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Instances as records alone. One whose config says `broken` fails its proof."""
    host = SimpleNamespace(layout=Layout(tmp_path, tmp_path, "nobody"), files={}, up=set(), waited={})

    def prove(server, timeout):
        host.waited[server.stored.config["port"]] = timeout
        if server.stored.config.get("broken"):
            raise FleetError("it exited")

    host.supervisor = SimpleNamespace(start=host.up.add, stop=host.up.discard, log=str, log_hint=str)
    monkeypatch.setattr(Layout, "running", lambda _, name: {"pid": 1, "port": 0} if name in host.up else None)
    monkeypatch.setattr(Layout, "read_all", lambda _: dict(host.files))
    monkeypatch.setattr(Layout, "write", lambda _, name, entry: host.files.update({name: entry}))
    monkeypatch.setattr(drain.Server, "prove", prove)
    monkeypatch.setattr(deploy, "outlive_the_run", lambda: None)
    monkeypatch.setattr(maintenance, "supervisor_of", lambda *_: host.supervisor)
    return host


@pytest.mark.parametrize("new_a", [stored(1, "x"), stored(3, "x")], ids=["unchanged", "changed"])
def test_a_rollback_keeps_a_replica_that_the_run_has_revived(host, new_a):
    before = {"a": stored(1, "x"), "b": stored(2, "y")}
    wanted = {"a": new_a, "b": Stored({**before["b"].config, "broken": True}, None)}
    host.files.update(before)
    host.up.add("b")
    with refused("llama_server_instances.b: it exited", "'b' answers again"):
        deploy.Deployment(host.layout, host.supervisor, before, wanted, {"a": 9, "b": 9}, 0).apply(["a", "b"])
    assert (host.up, host.files) == ({"a", "b"}, before)


def test_a_fault_in_an_untouched_instance_says_that_the_change_is_in_place(host):
    before = {"a": stored(1, "x"), "b": Stored({**stored(2, "y").config, "broken": True}, None)}
    wanted = {**before, "a": stored(3, "x")}
    host.files.update(before)
    host.up.update("ab")
    with pytest.raises(FleetError, match=r"(?s)b: it exited.*changes to a are in place") as caught:
        deploy.Deployment(host.layout, host.supervisor, before, wanted, {"a": 9, "b": 9}, 0).apply(["a"])
    assert (host.files, caught.value.result) == (wanted, {"applied": True, "changed": True})


def test_each_instance_comes_back_within_its_own_start_timeout(host, tmp_path):
    host.files.update(a=stored(1), b=stored(2))
    host.up.update("ab")
    params = {"paths": {"config": tmp_path, "run": tmp_path}, "user": "nobody", "drain_timeout": 0}
    with maintenance.out_of_service(params, {"a": 1800, "b": 30}, 0):
        assert host.up == set()
    assert (host.up, host.waited) == ({"a", "b"}, {1: 1800, 2: 30})


@pytest.mark.parametrize("polled", [True, False])
def test_a_gateway_gets_time_to_notice_an_instance_that_was_down(host, monkeypatch, polled):
    slept = []
    monkeypatch.setattr(drain.time, "sleep", slept.append)
    with drain.drained(host.layout, ["a"], 0, 0):
        (host.layout.run_dir / "a").mkdir()
        if polled:
            (host.layout.run_dir / "a/polled").touch()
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
        config = {"port": server.getsockname()[1]}
        monkeypatch.setattr(Layout, "running", lambda *_: config)
        monkeypatch.setattr(Layout, "read_all", lambda _: {"a": Stored(config, None)})
        monkeypatch.setattr(drain.Server, "is_hung", lambda _: False)
        yield Layout(tmp_path, tmp_path, "nobody"), client


def test_a_drain_lasts_as_long_as_the_last_client(busy):
    layout, client = busy
    threading.Timer(0.5, client.close).start()
    assert drain.drain(layout, ["a"], 60, 0) == []
    assert client.fileno() == -1


def test_a_drain_has_a_limit(busy):
    (warning,) = drain.drain(busy[0], ["a"], 0, 0)
    assert "llama_server_drain_timeout" in warning


def test_the_other_roles_look_where_the_server_role_writes():
    variables = yaml.safe_load((REPOSITORY / "roles/llama_server/vars/main.yml").read_text())
    assert Layout.of({"paths": variables["__llama_server_paths"], "user": variables["__llama_server_user"]}) == STANDARD


def test_files_are_placed_once_and_never_in_check_mode(tmp_path):
    path = tmp_path / "new/program"
    files = [{"dest": str(path), "mode": "0750", "base64": "/wANCg==", "shown": False}]
    assert (place_files(files, True)["changed"], path.parent.exists()) == (True, False)
    assert [place_files(files, False)["changed"] for _ in range(2)] == [True, False]
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"\xff\0\r\n", 0o750)
    path.chmod(0o777)
    assert place_files(files, False)["written"] == [str(path)]
