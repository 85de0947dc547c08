"""An edited inventory is the old one and the new entry, as Ansible reads it."""

import difflib
import random

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader

from ansible_collections.gpufleet.lab.plugins.plugin_utils._inventory.editing import as_yaml, entry_of, with_entry
from tests.support import refused

PATH = ["llama_server_instances", "shelf", "models", "new"]
VAULT = "!vault |\n{0}$ANSIBLE_VAULT;1.1;AES256\n{0}6162"
TEXTS = [
    "org/repo:Q4_K_M",
    "no",
    "3.10",
    "1e3",
    "0123",
    "3:2",
    "~/a b.gguf",
    "/m/#1: é.gguf",
    "null",
    "'",
    "a\nb",
    "2026-01-01",
]


def inventory(chance):
    """A file as people write it: any indentation, comments, anchors, a vault value, and a shelf in some form."""
    one = " " * chance.choice([2, 3, 4])
    shelf = chance.choice(
        [
            [],
            ["shelf:", f"{one}models:", f"{one * 2}old: a/b   # mine", f"{one * 2}# gone: c/d", f"{one}port:   8081"],
            ["shelf:", f"{one}<<: *usual", f"{one}models:", f"{one * 2}old:", f"{one * 3}model: 'a/b'"],
            ["shelf:", f"{one}models: {{old: a/b, 7: c/d}}  # two"],
            ["shelf: {port: 8081, models: {old: \"a/b\"}}"],
            ["shelf:", f"{one}models: {{}}", f"{one}cards:", f"{one}- RTX 3060"],
            ["shelf:", f"{one}models:  # none yet"],
        ]
    )  # fmt: skip
    chat = ["chat:", f"{one}api_key: {VAULT.format(one * 3)}", f"{one}options: {{ tensor-split: 3:2,  jinja: yes }}"]
    blocks = [chat, shelf]
    chance.shuffle(blocks)
    lines = [
        *chance.choice([[], ["---"], ["# é", "---"]]),
        "usual: &usual {context: 0123, x: ~}",
        "llama_server_instances:",
    ]
    lines += [f"{one}{line}" for block in blocks for line in block]
    lines += chance.choice([[], ["", "# The gateway.", "llama_gateway_enabled: yes"], ["", "# The end."]])
    text = "\n".join(lines) + chance.choice(["\n", "\n\n", "\n" if blocks[-1] is chat or not shelf else ""])
    return chance.choice(["", "\ufeff"]) + text.replace("\n", chance.choice(["\n", "\r\n"]))


def read(text):
    return yaml.safe_load(text.replace("!vault", "!!str"))


@pytest.mark.parametrize("seed", range(80))
def test_an_edited_inventory_is_the_old_one_and_the_model(seed):
    chance = random.Random(seed)
    text, entry = inventory(chance), {"model": chance.choice(TEXTS), "context": "32k", "options": {"embeddings": True}}
    edited, expected = with_entry(text, PATH, entry), read(text)
    shelf = expected["llama_server_instances"].setdefault("shelf", {})
    shelf["models"] = {**(shelf.get("models") or {}), "new": entry}
    assert read(edited) == expected
    changes = difflib.ndiff(text.splitlines(), edited.splitlines())
    assert all("models:" in line for line in changes if line.startswith("- "))
    assert (edited.count("#") - text.count("#"), edited[0]) == (entry["model"].count("#"), text[0])
    assert edited.count("\r\n") in (0, edited.count("\n"))
    assert "# The gateway." not in text or "# The gateway.\nllama_gateway" in edited.replace("\r", "")


@pytest.mark.parametrize(
    "text", ["", "---\n", "# nothing\n", "other: 1", "llama_server_instances:\n", "llama_server_instances: {}"]
)
def test_what_is_missing_on_the_way_is_made(text):
    assert read(with_entry(text, PATH, "a/b"))["llama_server_instances"] == {"shelf": {"models": {"new": "a/b"}}}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("$ANSIBLE_VAULT;1.1;AES256\n6162\n", "encrypted"),
        ('llama_server_instances: "{{ mine }}"', "template"),
        ("llama_server_instances:\n  shelf:\n    models: &m\n      a: b\n  other:\n    models: *m\n", "anchor"),
        ("m: &m\n  a: b\nllama_server_instances:\n  shelf:\n    models: *m\n", "anchor"),
        ("m: &m\n  models: {a: b}\nllama_server_instances:\n  shelf:\n    <<: *m\n", "anchor"),
        ('{"llama_server_instances": {}}', "JSON"),
        ("a: 1\n---\nb: 2\n", "one YAML document"),
        ("llama_server_instances: {shelf: {models: {new: a/b}}}", "has new already"),
    ],
)
def test_an_unsafe_edit_is_refused(text, why):
    with refused(why):
        with_entry(text, PATH, "c/d")


def test_text_stays_text_for_ansible():
    assert DataLoader().load(as_yaml(TEXTS)) == TEXTS
    assert as_yaml(["/m/{{ x }}.gguf"]) == '- !unsafe "/m/{{ x }}.gguf"\n'
    assert '!unsafe "{{ x }}"' in with_entry("a: {b: 1}", ["a", "c"], "{{ x }}")


def test_an_entry_is_copied_with_its_own_comments():
    assert entry_of("# a\na: 1\nb:\n  c: 2  # why\n\n# d\nd: 3\n", "b") == "b:\n  c: 2  # why\n"
