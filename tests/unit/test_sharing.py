"""Who compiles for whom, and the controller's cache."""

import hashlib
import random
import shutil
import tarfile

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._build import manifest, recipe, transfer
from ansible_collections.gpufleet.lab.plugins.module_utils._build.assignment import assign
from ansible_collections.gpufleet.lab.plugins.module_utils._build.changes import build_changes, is_proven
from ansible_collections.gpufleet.lab.plugins.module_utils._build.member import Member
from ansible_collections.gpufleet.lab.plugins.module_utils._build.store import Store
from ansible_collections.gpufleet.lab.plugins.module_utils._core.files import fingerprint
from ansible_collections.gpufleet.lab.plugins.module_utils._cuda.plan import toolchain_plan
from ansible_collections.gpufleet.lab.plugins.plugin_utils._subjects.build_cache import KEPT_BUILDS, BuildCache
from tests.simulator import write
from tests.support import gpu_host, refused

OLD_CPU, AVX2 = {"sse4_2", "avx"}, {"sse4_2", "avx", "avx2", "bmi2", "fma", "f16c"}
OPTIONS = {"patches": [], "targets": ["llama-server"], "cmake_options": {}, "cpu": "detect"}
OPTIONS |= dict.fromkeys(("web_ui", "nccl", "openssl", "keep_conversations"), False)
REQUEST = recipe.request(OPTIONS, "commit:1", "x86_64")


def member(name, cards="8.6", driver="580.95.05", cpu=AVX2, glibc="2.36", has=None, overrides=None, **settings):
    survey = {"request": REQUEST, "glibc": glibc, "cpu_choice": "detect", "cpu_flags": sorted(cpu)}
    survey |= {"cpu": recipe.cpu_features("detect", {"machine": "x86_64", "cpu_flags": cpu})}
    survey |= {"current": has and has["fingerprint"], "builds": [has] if has else [], "has_source": False}
    return Member(name, gpu_host(cards, driver, glibc=glibc, system="debian 12"), overrides or {}, survey, **settings)


def plans(*members, cached=(), sound=True):
    return assign(members, cached, lambda _: sound)


def compile_for(host, order=None):
    order = order or plans(host)[host.name].order
    params = {**OPTIONS, "toolchain": toolchain_plan(host.gpu, host.given_overrides, order=order)}
    machine = {**order, "cpu_flags": set(order["cpu_flags"]), "glibc": host.survey["glibc"]}
    inputs = recipe.describe(params, REQUEST, {"path": "/usr/bin/g++-13", "version": "13.2.0"}, machine)
    return {"fingerprint": fingerprint(inputs), "inputs": inputs}


def leaders(*members):
    return [plan.leader for plan in plans(*members).values()]


@pytest.mark.parametrize("difference", [{"cpu": OLD_CPU}, {"glibc": "2.41"}, {"cards": "8.9"}, {"cards": ""}])
def test_only_like_hosts_share_a_compile(difference):
    assert leaders(member("a"), member("b"), member("c", **difference)) == ["a", "a", "c"]


def test_like_hosts_get_a_build_for_the_oldest_driver():
    first = plans(a := member("a"), member("b", driver="550.163.01"))["a"]
    assert compile_for(a, first.order)["inputs"]["toolkit"] == "12.4"


def test_a_host_that_nothing_can_serve_fails_alone():
    result = plans(
        member("a", driver="450.80.02", overrides={"toolkit": "13"}), member("b", overrides={"toolkit": "13"})
    )
    assert [plan.origin for plan in result.values()] == ["refused", "compile"]


@pytest.mark.parametrize(
    ("change", "in_service", "from_cache"),
    [
        ({}, True, True),
        ({"driver": "620.70.06", "glibc": "2.41"}, True, True),
        ({"overrides": {"toolkit": "13.0", "host_compiler": 13}}, True, True),
        ({"cards": "8.9"}, True, False),
        ({"cards": "8.6 7.5"}, False, False),
        ({"driver": "570.195.03"}, False, False),
        ({"glibc": "2.35"}, False, False),
        ({"cpu": OLD_CPU}, False, False),
        ({"overrides": {"toolkit": "12.9"}}, False, False),
        ({"overrides": {"cuda_flags": "-lineinfo"}}, False, False),
    ],
)
def test_when_a_build_still_suits(change, in_service, from_cache):
    build = compile_for(member("a"))
    assert (plans(member("a", has=build, **change))["a"].origin == "own") == in_service
    assert (plans(member("a", **change), cached=[build])["a"].origin == "cache") == from_cache


def test_a_damaged_entry_is_replaced_from_a_host_before_anything_is_compiled():
    build = compile_for(member("a"))
    result = plans(member("a", has=build), member("b"), cached=[build], sound=False)
    assert (result["a"].shares, result["b"].origin) == ([build["fingerprint"]], "cache")
    assert plans(member("b"), cached=[build], sound=False)["b"].origin == "compile"


def test_one_binary_where_the_rules_allow_it():
    pascal, blackwell = member("a", "6.1", one_binary=True), member("b", "12.0", "595.84", one_binary=True)
    assert compile_for(pascal, plans(pascal, blackwell)["a"].order)["inputs"]["toolkit"] == "12.9"
    assert leaders(member("a", "6.1", "535.261.03", one_binary=True), blackwell) == ["a", "b"]


def test_an_idle_build_host_gets_no_build():
    assert plans(member("a", build_host="forge"), member("forge", "", serves=False))["forge"].origin == "none"


def test_no_host_is_given_a_build_that_it_cannot_run_and_a_rerun_keeps_it():
    chance = random.Random(6)
    kinds = [
        ("6.1", "535.261.03"),
        ("6.1 8.6", "580.95.05"),
        ("8.6", "550.163.01"),
        ("8.6", "620.70"),
        ("12.0", "595.84"),
    ]
    for _ in range(80):
        one_binary = chance.random() < 0.5
        hosts = {
            name: (*chance.choice(kinds), chance.choice([OLD_CPU, AVX2]), chance.choice(["2.36", "2.41"]))
            for name in "abcd"
        }
        members = {name: member(name, *host, one_binary=one_binary) for name, host in hosts.items()}
        result = plans(*members.values())
        builds = {n: compile_for(members[p.leader], result[p.leader].order) for n, p in result.items()}
        for name, (cards, driver, cpu, glibc) in hosts.items():
            inputs = builds[name]["inputs"]
            assert all(card.replace(".", "") in inputs["cmake"]["CMAKE_CUDA_ARCHITECTURES"] for card in cards.split())
            assert inputs["glibc"] <= glibc
            assert inputs["cmake"]["GGML_AVX2"] == "OFF" or cpu == AVX2
            assert inputs["toolkit"] < ("12.8" if driver < "550" else "13" if driver < "580" else "14")
        again = plans(*(member(name, *host, builds[name], one_binary=one_binary) for name, host in hosts.items()))
        assert {name: plan.build for name, plan in again.items()} == {n: b["fingerprint"] for n, b in builds.items()}


def actions(*members, cached=()):
    result = plans(*members, cached=cached)
    return [" ".join(str(change.action) for change in build_changes(host, result[host.name])) for host in members]


def test_an_assignment_as_changes():
    build = compile_for(member("a"))
    assert actions(member("a"), member("b")) == ["download compile switch", "copy switch"]
    assert actions(member("a", build_host="forge", fetches_source=False)) == ["compile copy switch"]
    assert actions(member("a", has=build), member("b")) == ["", "copy switch"]
    changed = member("a", "8.6 7.5", has=build)
    assert "has no machine code" in build_changes(changed, plans(changed)["a"])[-1].reason


def test_the_surveys_proof_holds_only_for_the_driver_that_it_saw():
    build = compile_for(before := member("a"))
    for driver, proven in (("580.95.05", True), ("595.84", False)):
        host = member("a", driver=driver, has=build)
        host.survey["proven_for"] = before.hardware
        assert is_proven(host, plans(host)["a"]) == proven


@pytest.mark.parametrize(
    ("host", "released"),
    [
        ({}, "cedd070a95b575b3"),
        ({"cards": ""}, "b2e746fd5e8e37a9"),
        ({"cards": "6.1 8.6", "overrides": {"source": "conda"}}, "ee8e01d23822334d"),
    ],
)
def test_fingerprints_are_those_of_the_first_release(host, released):
    assert compile_for(member("a", **host))["fingerprint"] == released


def cache_a_build(folder, number):
    build = folder / f"host/{number}"
    write(build / "bin/llama-bench", number)
    write(build / "lib/libcublas.so.13", "large")
    manifest.write(build, {"number": number}, None, 1)
    packed, cache = transfer.pack(build, folder), BuildCache(folder / "cache")
    cache.add(
        packed["manifest"],
        packed["archive"],
        {packed["archive"]: folder / transfer.ARCHIVE, **packed["libraries"]},
        shutil.copy,
    )
    return packed["manifest"]


def test_any_damage_to_the_cache_is_noticed(tmp_path):
    name = cache_a_build(tmp_path, 1)["fingerprint"]
    files = [*tmp_path.glob("cache/files/*"), *tmp_path.glob("cache/builds/*")]
    assert len(files) == 3
    for path in files:
        sound = path.read_bytes()
        for damaged in (
            sound[:-3],
            sound.replace(b"1", b"2", 1).replace(b"large", b"Large") + b" " * (path.suffix == ""),
        ):
            path.write_bytes(damaged)
            assert not BuildCache(tmp_path / "cache").is_sound(name)
        path.write_bytes(sound)
    assert BuildCache(tmp_path / "cache").is_sound(name)


def test_the_cache_is_bounded_and_holds_each_library_once(tmp_path):
    for number in range(KEPT_BUILDS + 2):
        cache_a_build(tmp_path, number)
    assert len(BuildCache(tmp_path / "cache").manifests()) == KEPT_BUILDS
    assert len(list(tmp_path.glob("cache/files/*"))) == KEPT_BUILDS + 1


def test_a_bad_archive_leaves_nothing_behind(tmp_path):
    record, store = cache_a_build(tmp_path, 1), Store(tmp_path / "receiver")
    write(tmp_path / hashlib.sha256(b"large\n").hexdigest(), "LARGE")
    with refused("damaged on its way", "libcublas"):
        transfer.unpack(store, record, tmp_path)
    with tarfile.open(tmp_path / transfer.ARCHIVE, "w") as archive:
        link = tarfile.TarInfo("bin")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("bin/escaped"))
    with refused("leaves its folder"):
        transfer.unpack(store, record, tmp_path)
    assert list((store.prefix / "builds").iterdir()) == []
