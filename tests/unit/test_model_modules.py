"""The public modules llama_model and gguf_info, against a stand-in for the hub."""

import contextlib
import hashlib
from pathlib import Path

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._models.hub import Hub
from ansible_collections.gpufleet.lab.plugins.module_utils._models.resolving import AskedName, resolve_all
from ansible_collections.gpufleet.lab.plugins.modules import gguf_info, llama_model
from tests.rig import hub
from tests.support import gguf, refused

FILES = {"M-Q4_K_M.gguf": gguf(), "M-Q8_0.gguf": gguf(96), "mmproj-F16.gguf": gguf(128)}


@pytest.fixture
def server():
    with contextlib.closing(hub.Hub(FILES)) as made:
        yield made


@pytest.fixture
def model(server, tmp_path):
    def model(name, check_mode=False, **given):
        defaults = {key: spec.get("default") for key, spec in llama_model.ARGUMENTS.items()}
        own = {"name": name, "models_dir": str(tmp_path), "hf_endpoint": server.url}
        return llama_model.act({**defaults, **own, **given}, check_mode)

    return model


def on_disk(folder):
    return sorted(path.name for path in folder.rglob("*.gguf"))


def test_a_dry_run_names_the_file_that_is_then_downloaded_once(model, server, tmp_path):
    planned = model("o/r", check_mode=True)
    assert (planned["changed"], list(tmp_path.iterdir())) == (True, [])
    assert model("o/r") == planned
    assert [Path(planned[key]).read_bytes() for key in ("path", "mmproj")] == [gguf(), gguf(128)]
    server.close()
    assert model("o/r") == {**planned, "changed": False, "changes": []}


def test_the_projector_can_be_left_out(model, tmp_path):
    assert (model("o/r", mmproj=False)["mmproj"], on_disk(tmp_path)) == (None, ["M-Q4_K_M.gguf"])


def test_the_inventorys_names_keep_their_meaning(model, server, tmp_path):
    asked = [AskedName(text="o/r:Q8_0", role="", where="model", needed=True)]
    before = resolve_all(asked, tmp_path, Hub(server.url, None), keep=True)
    server.commit = "d" * 40
    model("o/r")
    assert resolve_all(asked, tmp_path, Hub(server.url, None), keep=True) == before


def test_the_projector_goes_with_the_last_quantisation(model, server, tmp_path):
    model("o/r")
    model("o/r:Q8_0")
    server.close()
    assert (model("o/r", check_mode=True, state="absent")["changed"], on_disk(tmp_path)) == (True, sorted(FILES))
    assert (model("o/r", state="absent")["changed"], on_disk(tmp_path)) == (True, ["M-Q8_0.gguf", "mmproj-F16.gguf"])
    assert (model("o/r:Q8_0", state="absent")["changed"], on_disk(tmp_path)) == (True, [])
    assert [model(name, state="absent")["changed"] for name in ("o/r", "never/seen")] == [False, False]


def test_another_spelling_is_removed_or_warned_of(model, tmp_path):
    model("o/r:q8_0", mmproj=False)
    assert "These were: o/r:q8_0." in model("o/r/M-Q8_0.gguf", state="absent")["warnings"][0]
    assert (model("o/r:Q8_0", state="absent")["changed"], on_disk(tmp_path)) == (True, [])


def test_a_file_that_is_open_or_the_owners_stays(model, tmp_path, tmp_path_factory):
    path = Path(model("o/r")["path"])
    with path.open(), refused("is left as it is", "in use"):
        model("o/r", state="absent")
    for own in (path, tmp_path_factory.mktemp("own") / "own.gguf"):
        own.write_bytes(gguf(32))
        with refused("is left as it is"):
            model("o/r" if own == path else str(own), state="absent")
        assert own.read_bytes() == gguf(32)


def test_a_path_is_only_checked(model, tmp_path):
    (own := tmp_path / "own.gguf").write_bytes(gguf())
    assert (model(str(own))["path"], model(str(own))["changed"]) == (str(own), False)
    with refused("has checksum"):
        model({"path": str(own), "sha256": hashlib.sha256(b"other").hexdigest()})


@pytest.mark.parametrize("name", [{"hf_repo": "o/r", "convert": "q8_0"}, {"controller": "a.gguf", "sha256": "a" * 64}])
def test_what_only_the_role_can_do_is_refused(model, name):
    with refused("only the llama_server role"):
        model(name)


def test_the_header_of_a_split_model_is_its_first_parts(tmp_path):
    fields = {"general.architecture": "llama", "llama.context_length": 4096, "tokenizer.chat_template": "x" * 300}
    parts = [tmp_path / f"m-0000{number}-of-00002.gguf" for number in (1, 2)]
    sizes = [part.write_bytes(content) for part, content in zip(parts, (gguf(**fields), gguf()))]
    info = gguf_info.act({"path": str(parts[1])}, False)
    assert (info["architecture"], info["context_length"], info["expert_count"]) == ("llama", 4096, None)
    assert (info["size"], info["files"]) == (sum(sizes), list(map(str, parts)))
    assert info["metadata"] == {"general.architecture": "llama", "llama.context_length": 4096, "general.alignment": 64}
    parts[1].write_bytes(gguf()[:-1])
    with refused("m-00002-of-00002.gguf is truncated"):
        gguf_info.act({"path": str(parts[0])}, False)
