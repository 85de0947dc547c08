"""Pauses, the way back, and what may be pruned."""

import json
import math
import random
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._build.store import Store
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.last_change import LastChange, read_last_change
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout, Process
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.observe import Observed
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.pauses import Pauses, read_pauses
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.entries import files_by_instance
from ansible_collections.gpufleet.lab.plugins.module_utils._model.change import Action
from ansible_collections.gpufleet.lab.plugins.module_utils._models.ledger import Ledger
from ansible_collections.gpufleet.lab.plugins.module_utils._operate import rollback
from ansible_collections.gpufleet.lab.plugins.module_utils._operate.storage import Storage
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.assess import Assessment
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.compare import compare
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.deploy import change_to_note
from ansible_collections.gpufleet.lab.roles.llama_server.files.gpufleet_launcher.unit import Unit
from tests.simulator import write
from tests.support import deployed, refused


@pytest.fixture
def layout(tmp_path):
    (tmp_path / "config").mkdir()
    return Layout(tmp_path / "config", tmp_path / "run", "nobody")


def test_the_launcher_and_the_role_agree_on_what_is_paused(layout):
    dice, seen = random.Random(15), set()
    for _ in range(200):
        ends = [time.time() - 5, time.time() + 500, math.inf]
        instances, cards = ({key: dice.choice(ends) for key in dice.sample(keys, 1)} for keys in ("abc", "xyz"))
        Pauses(instances, cards).store(layout)
        own = dice.sample("xyz", dice.randrange(3))
        expected = any(end > time.time() for end in (instances.get("a", 0), *(cards.get(uuid, 0) for uuid in own)))
        assert bool(read_pauses(layout).end_of("a", own)) == expected
        assert Unit(layout, "a").is_paused(own) == expected
        seen.add(expected)
    assert seen == {True, False}


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1, "cards": 1, "instances": {"a": "soon"}}'])
def test_a_damaged_record_pauses_nothing(layout, text):
    write(layout.pause_file, text)
    assert not read_pauses(layout).end_of("a", ["x"])
    assert not Unit(layout, "a").is_paused(["x"])


A = deployed()


@pytest.mark.parametrize(
    ("found", "action"),
    [
        (Observed(A, None, waiting=True), None),
        (Observed(A, None), Action.CONFIGURE),
        (Observed(deployed(context=1), None, waiting=True), Action.CONFIGURE),
        (None, Action.CONFIGURE),
        (Observed(A, Process(1, A.stamp, 1, 2)), Action.PAUSE),
    ],
)
def test_a_run_never_starts_a_paused_instance(found, action):
    changes = compare({"a": A}, {"a": found} if found else {}, paused=["a"])
    assert [change.action for change in changes.values()] == ([action] if action else [])


def apply(layout, before, after, run):
    found = {name: Observed(one, None) for name, one in before.items()}
    if change := change_to_note(Assessment(found, after, compare(after, found), []), run):
        change.store(layout)
    return read_last_change(layout)


def test_only_a_change_of_settings_is_something_to_go_back_from(layout):
    old, new = deployed(api_key="revoked"), deployed(api_key="second", context=1)
    assert apply(layout, {}, {"a": old}, "1") is None
    gone = deployed(api_key="its-own", port=1)
    last = apply(layout, {"a": old, "gone": gone}, {"a": new, "new": A}, "2")
    assert last == LastChange("2", {"a": replace(old, api_key=None), "gone": replace(gone, api_key=None), "new": None})
    assert ("revoked" in layout.last_change_file.read_text(), layout.last_change_file.stat().st_mode & 0o77) == (
        False,
        0,
    )
    assert apply(layout, {"a": new}, {"a": deployed(api_key="third", context=1)}, "3") == last


def test_a_rollback_keeps_todays_key_and_needs_its_files(layout, monkeypatch):
    old = deployed(__file__, path=__file__)
    monkeypatch.setattr(rollback, "observe", lambda _: {"a": Observed(deployed(api_key="today"), None), "other": None})
    found = rollback.assess_rollback(SimpleNamespace(layout=layout), LastChange("1", {"a": old}), {"": "shared"})
    goal = found.wanted["a"]
    assert (goal.api_key, goal.launch.api_key_file, list(found.changes)) == ("today", str(layout.key_file("a")), ["a"])
    with refused("/m.gguf has been deleted", "Nothing was changed"):
        rollback.assess_rollback(SimpleNamespace(layout=layout), LastChange("1", {"a": deployed(__file__)}), {})


def test_an_instance_that_comes_back_gets_the_inventorys_key(layout, monkeypatch):
    monkeypatch.setattr(rollback, "observe", lambda _: {})
    LastChange("1", {"a": deployed(__file__, "revoked", path=__file__)}).store(layout)
    host, last = SimpleNamespace(layout=layout), read_last_change(layout)
    assert rollback.assess_rollback(host, last, {"": "shared"}).wanted["a"].api_key == "shared"
    with refused("Set llama_server_api_key"):
        rollback.assess_rollback(host, last, {})


def test_no_login_of_a_source_is_stored():
    assert "t0ken" not in str(
        A.made_from({"llama_cpp_source": {"git": "https://me:t0ken@git.invalid/a?t0ken"}}).record()
    )


def test_how_to_stay():
    def made(binary, tag, context):
        inventory = {"llama_cpp_source": {"tag": tag}, "llama_cpp_cpu": "detect", "instance": {"context": context}}
        return replace(deployed(binary, context=context), inventory=inventory)

    now = {"a": made("/new", "b2", 2), "added": A}
    assert rollback.how_to_stay({"a": made("/old", "b1", 1), "added": None}, now) == {
        "variables": {"llama_cpp_source": {"tag": "b1"}},
        "instances": {"a": {"context": 1}, "added": None},
        "remarks": [],
    }
    of_first_release = rollback.how_to_stay({"a": deployed("/old", context=1)}, now)
    assert of_first_release["variables"] == {"llama_server_binary": "/old"}
    assert "--ctx-size 1" in of_first_release["remarks"][0]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "models"


def put(folder, name, noted=None):
    write(path := folder / name, name)
    if noted:
        Ledger(folder).digest(path, str)
    if noted == "fetched":
        Ledger(folder).note_fetched(path)
    return path


def prune(folder, layout, instances=None, builds=()):
    wanted = files_by_instance(instances, str(folder), {})
    store = Store(folder.with_name("builds"))
    storage = Storage(folder, layout, wanted, builds, folder.with_name("converter"), store, folder.parent)
    removable = [item for item in storage.items() if item.removable]
    for item in removable:
        storage.remove(item)
    assert not any(item.removable for item in storage.items())
    return sorted(Path(item.path).name for item in removable)


def test_only_what_was_fetched_and_is_unused_goes(folder, layout, tmp_path):
    names = ("unused", "disabled", "deployed", "adapter", "linked", "rewritten")
    files = {name: put(folder, f"a/b/main/{name}.gguf", "fetched") for name in names}
    files["rewritten"].write_text("now the user's own")
    own = [put(folder, "own.gguf"), put(folder, "a/b/main/checked.gguf", "checked"), put(folder, ".notes.part")]
    (tmp_path / "link.gguf").symlink_to(files["linked"])
    layout.config_file("damaged").write_text(f'{{"argv": ["{files["deployed"]}"')
    put(folder, f"a/b/main/.{'1' * 16}.part"), put(folder, f"c/d/main/.{'2' * 16}.part")
    put(folder, "e/f/main/.converting/f/model.safetensors"), put(tmp_path, "converter/bin/python")
    instances = {
        "off": {"model": {"hf_repo": "a/b", "file": "disabled.gguf"}, "enabled": False},
        "own": {"model": f"{tmp_path}/link.gguf", "options": {"lora-scaled": f"{files['adapter']}:0.5"}},
        "next": {"model": {"hf_repo": "c/d", "file": "half-fetched.gguf"}},
    }
    assert prune(folder, layout, instances) == [f".{'1' * 16}.part", ".converting", "converter", "unused.gguf"]
    assert all(path.exists() for path in own)
    assert not (folder / "e").exists()


def test_a_download_that_a_process_has_open_or_was_started_with_stays(folder, layout):
    opened, named = (put(folder, f"a/b/main/{name}.gguf", "fetched") for name in ("opened", "named"))
    with opened.open(), subprocess.Popen(["sh", "-c", "read line", named], stdin=subprocess.PIPE):
        assert prune(folder, layout) == []
    assert prune(folder, layout) == ["named.gguf", "opened.gguf"]


@pytest.mark.parametrize(
    ("file", "text", "is_shared"),
    [
        ("etc/exports", "# models\n{}/models 10.0.0.0/24(ro)", True),
        ("etc/exports.d/zfs.exports", '"{}" *(rw)', True),
        ("var/lib/nfs/etab", "{}/the\\040link/a\t*(ro)", True),
        ("etc/samba/smb.conf", "[models]\n   path = {}/the link\r\n", True),
        ("etc/exports", "# {0}/models *(ro)\n{0}/etc *(ro)\n/gone *(ro)", False),
    ],
)
def test_a_download_that_other_hosts_can_mount_stays(folder, layout, tmp_path, file, text, is_shared):
    put(folder, "a/b/main/m.gguf", "fetched"), put(folder, f"a/b/main/.{'1' * 16}.part")
    (tmp_path / "the link").symlink_to(folder)
    write(tmp_path / file, text.format(tmp_path))
    assert len(prune(folder, layout)) == (0 if is_shared else 2)


def test_of_the_first_releases_files_only_those_in_its_own_places_go(folder, layout):
    for name in ("a/b/main/ours.gguf", f"url/{'0' * 16}/url.gguf", "lmstudio/a/b/own.gguf", "own.gguf"):
        put(folder, name, "checked")
    record = json.loads((folder / ".checksums.json").read_text())
    for entry in record["files"].values():
        del entry["fetched"]
    (folder / ".checksums.json").write_text(json.dumps(record))
    assert prune(folder, layout) == ["ours.gguf", "url.gguf"]


def test_a_build_goes_once_no_link_or_name_holds_it(folder, layout):
    store = Store(folder.with_name("builds"))
    (store.prefix / "named").mkdir(parents=True)
    for digit, link in enumerate(("current", "previous", "named/kept", "named/dropped")):
        put(store.folder(str(digit) * 16), "bin/llama-server")
        (store.prefix / link).symlink_to(store.folder(str(digit) * 16))
    assert prune(folder, layout, builds=["kept"]) == ["3" * 16]
    assert list(store.named()) == ["kept"]
