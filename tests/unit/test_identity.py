"""Which files count as one model."""

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._models.identity import are_alike, identities_of
from tests.benchmarks.random_model import field, string, write_model


def identity(folder, title, layers=36):
    fields = {"general.architecture": "qwen3", "general.name": title, "qwen3.block_count": layers}
    body = b"".join(string(key) + field(value) for key, value in fields.items())
    (file := folder / "m.gguf").write_bytes(b"GGUF\3\0\0\0" + bytes(8) + len(fields).to_bytes(8, "little") + body)
    return identities_of({"m": str(file)})["m"]


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("Qwen3 8B", "Qwen3-8B", True),
        ("Meta Llama 3.1 8B Instruct", "Llama-3.1-8B-Instruct", True),
        ("Qwen3 8B", "models", True),
        ("Qwen2.5 7B Instruct", "Qwen2.5 Coder 7B Instruct", False),
    ],
)
def test_titles(tmp_path, one, other, alike):
    assert are_alike(identity(tmp_path, one), identity(tmp_path, other)) == alike


def test_another_shape_is_another_model(tmp_path):
    assert not are_alike(identity(tmp_path, ""), identity(tmp_path, "", layers=40))


def test_what_cannot_be_read_has_no_identity(tmp_path):
    write_model(whole := tmp_path / "whole", 1, 256)
    files = {"empty": b"", "cut": whole.read_bytes()[:60], "page": b"<html>"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    found = identities_of({name: str(tmp_path / name) for name in (*files, "whole", "absent")})
    assert found == {"whole": {"shape": "llama, 1 layers of width 256", "title": ""}}
