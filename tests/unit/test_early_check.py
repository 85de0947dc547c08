"""The early check of the instances is left out only where it could find nothing."""

import time
from dataclasses import replace

import pytest

from ansible_collections.gpufleet.lab.plugins.action._llama_server import _footprint
from ansible_collections.gpufleet.lab.plugins.module_utils._core import paths, records
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.configure import configure
from ansible_collections.gpufleet.lab.plugins.module_utils._facts.instances import read_footprints
from tests.simulator import write
from tests.support import server

ENTRY = {"model": "/srv/m.gguf", "options": {"logit-bias": {15: 1}, "temp": 0.5}}
WANTED = replace(server(path="/srv/m.gguf"), as_written=ENTRY)


def start(root, wanted):
    root.chmod(0o755)
    write(root / "srv/m.gguf", "weights")
    stored = configure(wanted, root / "binary", {}, None, root / "key", None).made_from({"instance": ENTRY})
    write(paths.under(root, paths.SERVER_CONFIG) / "a.json", records.INSTANCE.text(stored.record()))
    time.sleep(0.02)  # file times move in ticks
    write(paths.under(root, paths.SERVER_RUN) / "a/process.json", "{}")


def test_the_host_and_the_controller_agree_until_the_inventory_changes(tmp_path):
    start(tmp_path, WANTED)
    assert read_footprints(tmp_path, ["a"]) == {"a": _footprint(WANTED)}
    moved = replace(WANTED, endpoint=replace(WANTED.endpoint, port=9))
    others = [moved, replace(WANTED, as_written={}), replace(WANTED, model=server(path="/n.gguf").model)]
    assert _footprint(WANTED) not in map(_footprint, others)


@pytest.mark.parametrize(
    "damage",
    [
        lambda root: (root / "srv/m.gguf").unlink(),
        lambda root: (root / "srv/m.gguf").write_text("wei"),
        lambda root: (root / "srv/m.gguf").chmod(0o600),
        lambda root: (root / "srv").chmod(0o700),
        lambda root: write(paths.under(root, paths.LLAMA_SYSTEM_CONFIG), "ctx-size = 1"),
        lambda root: write(paths.under(root, paths.SERVER_CONFIG) / "a.json", "{"),
        lambda root: start(root, replace(WANTED, endpoint=replace(WANTED.endpoint, address="100.64.0.7"))),
    ],
)
def test_whatever_could_keep_it_from_starting_again_brings_the_check_back(tmp_path, damage):
    start(tmp_path, WANTED)
    damage(tmp_path)
    assert read_footprints(tmp_path, ["a"]) == {}
