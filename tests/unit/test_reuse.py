"""What a host has is neither downloaded nor compiled again, and an owner's file stays as it is."""

import contextlib
import errno
import hashlib
import os
from pathlib import Path

import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._build import manifest, recipe, source
from ansible_collections.gpufleet.lab.plugins.module_utils._build.ensure import ensure_build
from ansible_collections.gpufleet.lab.plugins.module_utils._build.request import read_source
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout
from ansible_collections.gpufleet.lab.plugins.module_utils._models import local_copies, other_stores, store
from ansible_collections.gpufleet.lab.plugins.module_utils._models.hub import Hub
from ansible_collections.gpufleet.lab.plugins.module_utils._models.spec import read_model
from ansible_collections.gpufleet.lab.plugins.module_utils._operate.storage import Storage
from ansible_collections.gpufleet.lab.plugins.module_utils._plan.models import preview_models
from tests.rig import hub
from tests.rig.cache import REPOSITORY
from tests.support import gguf, role_defaults
from tests.unit.test_sharing import OPTIONS, compile_for, leaders, member, plans

WHOLE = gguf(1000)
SUM = hashlib.sha256(WHOLE).hexdigest()
PLACES = [
    f"usr/share/ollama/.ollama/models/blobs/sha256-{SUM}",
    f"home/ann/.cache/huggingface/hub/models--o--r/blobs/{SUM}",
    "home/ann/.lmstudio/models/o/r/renamed.gguf",
    "ours/mine.gguf",
]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(local_copies, "store_folders", lambda: other_stores.store_folders(tmp_path))
    with contextlib.closing(hub.Hub({"m.gguf": WHOLE})) as made:
        yield made


def owned(path, content=WHOLE, mode=0o644):
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    path.chmod(mode)
    return path


def fetch(server, folder):
    model = read_model({"hf_repo": "o/r", "file": "m.gguf"}, "a.model", str(folder))
    store.Fetcher([model], folder, Hub(server.url, None), None)(lambda _: None)
    assert Path(model.path).read_bytes() == WHOLE
    return model


def pruned(root):
    storage = Storage(root / "ours", Layout(root / "config", root / "run", "nobody"), {}, ())
    [item] = [item for item in storage.models() if item.removable]
    storage.remove(item)
    return item


def state(path):
    status = path.stat()
    return path.read_bytes(), status.st_mode, status.st_uid, status.st_mtime_ns


@pytest.mark.parametrize("place", PLACES)
def test_a_file_that_the_host_has_is_linked_and_outlives_pruning(server, tmp_path, place):
    before, folder = state(original := owned(tmp_path / place)), tmp_path / "ours"
    wanted = read_model({"hf_repo": "o/r", "file": "m.gguf"}, "a.model", str(folder))
    [planned], _ = preview_models([wanted], Hub(server.url, None), lambda *_: None, folder)
    model = fetch(server, folder)
    assert server.storage.requests == []
    assert original.samefile(model.path)
    for change in (planned, store.change_for(model, False, store.Ledger(folder))):
        assert (change.action, str(original) in change.reason) == ("check", True)

    item = pruned(tmp_path)
    assert (item.path, item.size, state(original)) == (model.path, 0, before)


@pytest.mark.parametrize("place", PLACES)
def test_a_file_of_the_same_size_or_name_is_not_trusted(server, tmp_path, place):
    before = state(original := owned(tmp_path / place, WHOLE[:-1] + b"x"))
    fetch(server, tmp_path / "ours")
    assert (len(server.storage.requests), state(original), original.stat().st_nlink) == (1, before, 1)


def test_a_private_file_is_copied_and_stays_private(server, tmp_path):
    before = state(original := owned(tmp_path / PLACES[0], mode=0o600))
    assert not original.samefile(fetch(server, tmp_path / "ours").path)
    assert (server.storage.requests, state(original)) == ([], before)


def test_a_file_on_another_disk_is_pointed_to_until_it_goes(server, tmp_path, monkeypatch):
    def link(*_):
        raise OSError(errno.EXDEV, "another disk")

    monkeypatch.setattr(os, "link", link)
    monkeypatch.setattr(local_copies, "opening_commands", lambda _: "")  # pytest's own folders are closed
    original = owned(tmp_path / PLACES[0])
    assert Path(fetch(server, tmp_path / "ours").path).readlink() == original
    assert (pruned(tmp_path).size, original.read_bytes()) == (0, WHOLE)
    fetch(server, tmp_path / "ours")
    original.unlink()
    assert not Path(fetch(server, tmp_path / "ours").path).is_symlink()
    assert not original.exists()


QUICK_START = yaml.safe_load((REPOSITORY / "inventories/local/group_vars/all.yml").read_text())["llama_cpp_source"]
SOURCES = [read_source(one, "/", None, "")["build"] for one in (QUICK_START, role_defaults("llama_cpp")["source"])]


def asking_for(given, name="a", **keys):
    host = member(name, **keys)
    host.survey["request"] = recipe.request(OPTIONS, source.identify(given), "x86_64")
    return host


@pytest.mark.parametrize(("built", "asked"), [SOURCES, SOURCES[::-1]])
def test_the_quick_starts_source_and_the_default_share_a_build(built, asked, tmp_path):
    build = compile_for(member("a"))
    build["inputs"]["source"] = source.identify(built)
    assert plans(asking_for(asked, has=build))["a"].origin == "own"
    assert plans(asking_for({"commit": "1" * 40}, has=build))["a"].origin == "compile"
    assert plans(asking_for({**SOURCES[0], "subdir": "other"}, has=build))["a"].origin == "compile"
    assert leaders(asking_for(built), asking_for(asked, "b")) == ["a", "a"]

    params = {**OPTIONS, "prefix": str(tmp_path), "runs_on": None, "toolchain": {}, "jobs": 0, "joined": False}
    first = ensure_build({**params, "source": built}, check_mode=True)
    owned(Path(first["path"], "bin/llama-server"))
    manifest.write(Path(first["path"]), yaml.safe_load(first["diff"]["after"]), None, 1)
    second = ensure_build({**params, "source": asked}, check_mode=True)
    assert (first["changed"], second["changed"], second["path"]) == (True, False, first["path"])
