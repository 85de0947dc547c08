"""What surrounds saved conversations. The scenario `default` saves and restores them in the real server."""

import os
import re
import time

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._build.fixes import add_conversations
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed import conversations
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.checks import check_keeping
from tests.support import ansible, refused


def instance(**keys):
    settings = HostSettings("/m", None, True, [], None, hosts=["here", "there"])
    return read_servers("here", {"a": {"model": "/m.gguf", **keys}}, {}, settings).servers[0]


@pytest.mark.parametrize(
    ("typed", "size"),
    [("20G", 20e9), (" 20 gb", 20e9), ("1.5GiB", 3 << 29), ("500M", 5e8), (False, 0), ("off", 0), (0, 0), (None, 0)],
)
def test_sizes_as_people_type_them(typed, size):
    assert instance(keep_conversations=typed).conversation_bytes == size


@pytest.mark.parametrize("typed", [True, 20, "20 gigs", "-1G", "1,5G", ["20G"]])
def test_a_size_needs_its_unit(typed):
    with refused("llama_server_instances.a.keep_conversations", "such as 20G"):
        instance(keep_conversations=typed)


def test_a_build_without_the_code_is_refused_and_so_is_a_source_that_cannot_take_it(tmp_path):
    (binary := tmp_path / "llama-server").write_text("a program")
    check_keeping(instance(), binary)
    with refused("a.keep_conversations", "llama_cpp_keep_conversations: true"):
        check_keeping(instance(keep_conversations="1G"), binary)
    with refused("keep_conversations cannot be added"):
        add_conversations(tmp_path, {})


def test_an_instance_asks_its_own_build_for_the_code():
    instances = "{'a': {'keep_conversations': '1G', 'build': 'new'}, 'b': {'keep_conversations': false}}"
    words = ("-m", "debug", "-a", "msg={{ all | gpufleet.lab._builds_that_keep | join('+') }}.")
    assert "new." in ansible("ansible", "-i", "localhost,", "localhost", *words, "-e", f"{{'all': {instances}}}").output


def test_the_old_and_what_is_over_the_limit_go(tmp_path):
    for name, days in {"new": 0, "yesterday": 1, "older": 2, "expired": 8}.items():
        for suffix, age in ((".slot", days), (".tokens", 30)):  # a restore touches only the first
            (file := tmp_path / f"{name}{suffix}").write_bytes(bytes(50))
            os.utime(file, (0, time.time() - age * 86400))
    left = []
    for limit in (1000, 250, 0):
        conversations.sweep(tmp_path, limit)
        left.append(sorted(file.stem for file in tmp_path.iterdir())[::2])
    assert left == [["new", "older", "yesterday"], ["new", "yesterday"], []]


@pytest.mark.parametrize(
    "flag",
    ["model", "mmproj", "model-draft", "lora", "lora-scaled", "control-vector", "rope-scale", "override-kv", "ctk"],
)
def test_what_changes_a_models_state_is_never_harmless(flag, tmp_path):
    harmless = conversations.variables(tmp_path, 1)["GPUFLEET_CONVERSATIONS_HARMLESS"]
    assert (bool(re.fullmatch(harmless, flag)), bool(re.fullmatch(harmless, "moe-cache-mib"))) == (False, True)
