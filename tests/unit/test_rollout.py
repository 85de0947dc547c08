"""What is due, the order of restarts, and the way back."""

import contextlib
import getpass
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.answers import garbage_warnings, note_answer
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.configure import configure
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout, Process
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.observe import Observed
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Deployed
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.answer import Answer
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.flags import Flag
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.options import Task
from ansible_collections.gpufleet.lab.plugins.module_utils._model.change import Action
from ansible_collections.gpufleet.lab.plugins.module_utils._model.outcome import HostOutcome, HostRun
from ansible_collections.gpufleet.lab.plugins.module_utils._model.server import Device
from ansible_collections.gpufleet.lab.plugins.module_utils._operate import maintenance
from ansible_collections.gpufleet.lab.plugins.module_utils._serving import assess, deploy, proof
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.assess import Assessment
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.compare import compare
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.request import ServingRequest
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.rollout import (
    ChangingServer,
    begin_turn,
    units,
)
from ansible_collections.gpufleet.lab.plugins.modules import _llama_deploy, _llama_inspect
from ansible_collections.gpufleet.lab.plugins.plugin_utils._subjects.servers import outcome_of
from tests.support import Records, deployed, refused, server


def observed(stored, running=True, **faults):
    process = Process(1, stored.stamp, stored.launch.port, stored.launch.status_port)
    return Observed(stored, process if running else None, **faults)


A = deployed()


@pytest.mark.parametrize(
    ("goal", "found", "action", "reason"),
    [
        (A, observed(A, running=False), Action.START, "not running"),
        (A, observed(A, hung=True), Action.RESTART, "does not answer"),
        (A, observed(A, starts_at_boot=False), Action.RESTART, "at boot"),
        (A, observed(A, has_status_port=False), Action.RESTART, "status port"),
        (A, replace(observed(deployed(context=1)), deployed=A), Action.RESTART, "earlier settings"),
        (A, replace(observed(A), deployed=None), Action.RESTART, "damaged"),
        (None, observed(A), Action.RESTART, "build"),
        (
            deployed("/new/llama-server", path="/n.gguf"),
            observed(A),
            Action.RESTART,
            "build bin -> new, model m.gguf -> n.gguf",
        ),
        (deployed(api_key="secret"), observed(A), Action.RESTART, "API key"),
        (deployed(context=1), observed(A), Action.RESTART, "context unset -> 1"),
        (deployed(parallel=1), observed(A), Action.RESTART, "parallel unset -> 1"),
        (deployed(context=2048), observed(deployed(context=4096)), Action.RESTART, "context 4096 -> 2048"),
        (deployed(environment={"TOKEN": "secret"}), observed(A), Action.RESTART, "TOKEN changes"),
        (deployed(f"/{'x' * 50}/llama-server"), observed(A), Action.RESTART, "build changes"),
    ],
)
def test_a_change_has_its_reason(goal, found, action, reason):
    (change,) = compare({"a": goal}, {"a": found}).values()
    assert (change.action, reason in change.reason, "secret" in change.reason) == (action, True, False)


def test_only_differences_are_changes():
    changes = compare({"new": A, "same": A}, {"same": observed(A), "old": observed(A)})
    assert {name: change.action for name, change in changes.items()} == {"old": Action.REMOVE, "new": Action.START}


def test_settings_are_stored_and_are_worked_out_for_a_record_that_has_none(tmp_path):
    options = {"embeddings": True, "ts": [3, 2], "api-prefix": "/x", "nkvo": True}
    flags = {"embeddings": Flag("--embeddings", 0, None), "nkvo": Flag("-nkvo", 0, None)}
    flags |= {"ts": Flag("-ts", 1, None), "api-prefix": Flag("--api-prefix", 1, None)}
    wanted = server(options=options, context=512)
    wanted = replace(wanted, endpoint=replace(wanted.endpoint, prefix="/x"))
    made = configure(wanted, tmp_path / "llama-server", flags, None, tmp_path, None)
    assert made.settings.task is Task.EMBED
    record = made.record()
    assert Deployed.from_record({**record, "argv": []}, None).settings == made.settings
    del record["settings"]
    assert Deployed.from_record(record, None).settings == made.settings
    assert Deployed.from_record({"argv": []}, None) is None


def member(name, port, *cards, host="here", **state):
    return ChangingServer(host, name, frozenset(Device(host, uuid) for uuid in cards), frozenset([port]), **state)


def order(*members):
    return [[one.name for one in unit] for unit in units(members)]


def test_replicas_on_their_own_cards_take_turns():
    assert order(member("a", 1, "x"), member("b", 2, "y"), member("c", 3, "x")) == [["b"], ["a", "c"]]


def test_a_replica_that_is_down_starts_before_the_one_that_serves_is_stopped():
    assert order(member("a", 1, "x"), member("b", 2, "y", running=False)) == [["b"], ["a"]]


def test_a_removed_instance_outlasts_its_successors_start_unless_it_is_in_the_way():
    assert order(member("old", 1, removed=True), member("new", 2, running=False)) == [["new"], ["old"]]
    assert order(member("old", 1, removed=True), member("new", 1, running=False)) == [["old", "new"]]


def test_one_host_has_the_turn_at_a_time():
    runs = {name: HostRun() for name in ("here", "attic")}
    assert begin_turn(runs, "here") is None
    assert [run.outcome is HostOutcome.RESTARTING for run in runs.values()] == [True, False]
    assert "is restarting" in begin_turn(runs, "attic")


@pytest.mark.parametrize("seed", range(20))
def test_no_two_units_claim_the_same_port_or_card(seed):
    dice = random.Random(seed)
    members = [
        member(name, dice.randrange(9), *dice.sample("stuvwxyz", dice.randrange(3)), host=dice.choice("gh"))
        for name in "abcdef"
    ]
    found = units(members)
    assert sorted(one.name for unit in found for one in unit) == list("abcdef")
    claims = [{claim for one in unit for claim in (*one.devices, (one.host, one.ports))} for unit in found]
    assert sum(map(len, claims)) == len(set().union(*claims))


@pytest.mark.parametrize("outcome", HostOutcome)
def test_only_a_host_that_lacks_a_server_halts_a_rollout(outcome):
    runs = {"a": HostRun(outcome), "b": HostRun(HostOutcome.PENDING)}
    halts = outcome.value in ("restarting", "failed", "degraded")
    assert (begin_turn(runs, "b") is not None, runs["b"].outcome is HostOutcome.PENDING) == (halts, halts)


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Instances as records alone. One with the model /broken fails its proof, and /garbling answers garbage."""
    layout = Layout(tmp_path, tmp_path, getpass.getuser())
    host = SimpleNamespace(files=Records(layout), up=set(), waited={})

    def prove(stored, pid, timeout):
        host.waited[stored.launch.port] = timeout
        if "/broken" in stored.launch.files:
            raise FleetError("it exited")

    def ask(stored, key, timeout):
        garbles = {"/garbling", "/garbling/llama-server"} & {*stored.launch.files, stored.settings.binary}
        return Answer("########", is_garbage=True) if garbles else Answer("Paris")

    host.services = SimpleNamespace(
        layout=layout,
        start=host.up.add,
        stop=host.up.discard,
        of=lambda _: SimpleNamespace(log=str, log_hint=str),
    )
    monkeypatch.setattr(Layout, "running", lambda _, name: Process(1, "", 0, 0) if name in host.up else None)
    monkeypatch.setattr(proof, "await_ready", prove)
    monkeypatch.setattr(proof, "ask", ask)
    monkeypatch.setattr(deploy, "outlive_the_run", lambda: None)
    monkeypatch.setattr(deploy, "if_killed", contextlib.nullcontext)
    return host


@pytest.mark.parametrize("port_of_a", [1, 3], ids=["unchanged", "changed"])
def test_a_rollback_keeps_a_replica_that_the_run_has_revived(host, port_of_a):
    before = {"a": deployed(port=1), "b": deployed(port=2)}
    wanted = {"a": deployed(port=port_of_a), "b": deployed(port=2, path="/broken")}
    host.files.update(before)
    host.up.add("b")
    found = {name: observed(stored, name in host.up) for name, stored in before.items()}
    assessment = Assessment(found, wanted, compare(wanted, found), [])
    with refused("llama_server_instances.b: it exited", "'b' answers again"):
        deploy.Deployment("here", host.services, assessment, {"a": 9, "b": 9}, 0).apply()
    assert (host.up, host.files) == ({"a", "b"}, before)


def test_a_fault_in_an_untouched_instance_says_that_the_change_is_in_place(host, monkeypatch):
    before = {"a": deployed(port=1), "b": deployed(port=2, path="/broken")}
    wanted, found = {**before, "a": deployed(port=3)}, {name: observed(stored) for name, stored in before.items()}
    monkeypatch.setattr(assess, "assess", lambda _: Assessment(found, wanted, compare(wanted, found), []))
    request = ServingRequest("here", [server("a"), server("b")], {}, None, None, [], host.services)
    host.files.update(before)
    host.up.update("ab")
    assert (_llama_deploy.deploy(request, 0, has_turn=False, run="now"), host.files) == ({"needs_turn": True}, before)
    with pytest.raises(FleetError, match=r"(?s)b: it exited.*changes to a are in place") as caught:
        _llama_deploy.deploy(request, 0, has_turn=True, run="now")
    assert (host.files, outcome_of({"failed": True, **caught.value.result})) == (wanted, HostOutcome.DEGRADED)


def test_each_instance_comes_back_within_its_own_start_timeout(host):
    host.files.update(a=deployed(port=1), b=deployed(port=2))
    host.up.update("ab")
    with maintenance.out_of_service(host.services, {"a": 1800, "b": 30}, 0, 0):
        assert host.up == set()
    assert (host.up, host.waited) == ({"a", "b"}, {1: 1800, 2: 30})


def test_a_fault_where_nothing_is_due_leaves_the_host_degraded(host, monkeypatch, tmp_path):
    stored = {"b": deployed(path="/broken")}
    monkeypatch.setattr(assess, "assess", lambda *_, **__: Assessment({"b": observed(stored["b"])}, stored, {}, []))
    request = ServingRequest("here", [server("b")], {}, "/bin/llama-server", None, [], host.services)
    monkeypatch.setattr(ServingRequest, "from_arguments", lambda _: request)
    monkeypatch.setattr(_llama_inspect, "pending", lambda *_: [])
    host.files.update(stored)
    with pytest.raises(FleetError, match="b: it exited") as caught:
        _llama_inspect.act({"models_dir": tmp_path, "files": {}, "plans": False, "is_due": False}, check_mode=False)
    assert outcome_of({"failed": True, **caught.value.result}) is HostOutcome.DEGRADED


@pytest.mark.parametrize(
    ("old", "new", "is_kept"),
    [
        (deployed(), deployed("/garbling/llama-server"), False),
        # As a model with random weights: new, in another's place, and through an upgrade.
        (None, deployed(path="/garbling"), True),
        (deployed(), deployed(path="/garbling"), True),
        (deployed(path="/garbling"), deployed("/new/llama-server", path="/garbling"), True),
    ],
)
def test_only_a_change_that_spoils_a_sound_model_is_undone(host, old, new, is_kept):
    host.files.update({"a": old} if old else {})
    host.up.update(host.files)
    found = {name: observed(stored) for name, stored in host.files.items()}
    assessment = Assessment(found, {"a": new}, compare({"a": new}, found), [])
    with contextlib.nullcontext() if is_kept else refused("garbage: '########'", "enabled: false", "answers again"):
        deploy.Deployment("here", host.services, assessment, {}, 0).apply()
    assert (host.up, host.files) == ({"a"}, {"a": new if is_kept else old})
    assert ["answers with garbage" in text for text in garbage_warnings(host.services.layout)] == [True] * is_kept


def test_a_sound_embedding_does_not_vouch_for_the_same_files_text(host):
    layout, garbage = host.services.layout, Answer("########", is_garbage=True)
    embedder = replace(deployed(), settings=replace(deployed().settings, task=Task.EMBED))
    note_answer(layout, "a", embedder, "", Answer("(an embedding)"), is_change=False)
    note_answer(layout, "a", deployed(), "", garbage, is_change=True)
    note_answer(layout, "a", deployed(), "", Answer("Paris"), is_change=True)
    with refused("its answer was sound"):
        note_answer(layout, "a", deployed(), "", garbage, is_change=True)
