"""Tags, by real git, and the choice of an NCCL."""

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._build import nccl, optimisation
from ansible_collections.gpufleet.lab.plugins.module_utils._build.build_types import Tag
from ansible_collections.gpufleet.lab.plugins.module_utils._build.request import UPSTREAM, read_source
from ansible_collections.gpufleet.lab.plugins.plugin_utils._subjects.tags import resolve
from tests.rig.cache import run
from tests.rig.upstream import make_repository
from tests.simulator import write
from tests.support import refused


def test_a_tag_alone_is_upstreams():
    plan = read_source({"tag": "b9570"}, "/downloads", {Tag(UPSTREAM, "b9570"): "a" * 40}.get, "llama_cpp_source")
    assert (plan["origin"], plan["build"]["commit"]) == (UPSTREAM, "a" * 40)


@pytest.mark.parametrize("kind", [(), ("--message=Release",)], ids=["light", "annotated"])
def test_a_tag_gives_its_commit(tmp_path, kind):
    write(tmp_path / "file", "x")
    first, _ = make_repository(tmp_path, "file")
    run("git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", "tag", *kind, "b1", first, cwd=tmp_path)
    assert resolve(Tag(str(tmp_path), "b1"), "source") == first
    for name in ("b2", "b*", "master"):
        with refused("source.tag", "has no tag"):
            resolve(Tag(str(tmp_path), name), "source")


def test_the_hosts_own_nccl_is_taken_only_for_its_cuda(tmp_path):
    write(tmp_path / "include/nccl.h", "")
    write(library := tmp_path / "lib/x86_64-linux-gnu/libnccl.so.2", "\0NCCL version 2.21.5+cuda12.4\0")
    assert (nccl.find([tmp_path], "12"), nccl.find([tmp_path], "13")) == (library, None)


def test_the_owners_flags_are_left_alone(tmp_path):
    assert optimisation.cmake_options({"CMAKE_CXX_FLAGS_RELEASE": "-O2"}, tmp_path) == {}
