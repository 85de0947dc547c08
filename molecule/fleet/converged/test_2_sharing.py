"""Builds that pass through the controller's cache."""

from tests.rig.host import build_cache

BUILDS = "/opt/gpufleet/llama.cpp"


def test_a_fourth_host_without_internet_compiles_nothing(hosts, repair):
    assert repair("four").compiled == []
    assert hosts["four"].manifest()["fingerprint"] == hosts["one"].manifest()["fingerprint"]
    assert not hosts["four"].infra.exists("g++")


def test_a_corrupt_cache_entry_is_noticed_and_rebuilt(hosts, site):
    archive = min((build_cache() / "files").iterdir(), key=lambda path: path.stat().st_size)
    archive.write_bytes(archive.read_bytes()[::-1])
    hosts["one"].sh(f"rm -r {BUILDS}")
    outcome = site("one")
    assert "is damaged, and is not used" in " ".join(outcome.run.output.split())
    assert (outcome.run.code, outcome.compiled) == (0, ["one"])


def test_a_build_host_makes_one_binary_for_unlike_hosts(hosts, repair):
    four = hosts["four"]
    four.sh("echo desk > /etc/rig-cards")
    four.restart()
    four.sh("ip route flush exact 0.0.0.0/0")  # the restart may have given it a way out again
    outcome = repair("two four", llama_cpp_build_host="forge", llama_cpp_one_binary=True)
    assert outcome.compiled == ["forge"]
    assert four.manifest()["fingerprint"] == hosts["two"].manifest()["fingerprint"]
    assert four.manifest()["inputs"]["cmake"]["CMAKE_CUDA_ARCHITECTURES"] == "86-real;120a-real"
    assert four.sh(f"stat -c %h {BUILDS}/current/lib/libcublas.so.13") == "2"  # shared with the previous build
    assert not hosts["forge"].file(BUILDS).exists


def test_a_build_host_with_a_newer_glibc_is_refused(site):
    outcome = site("three", llama_cpp_build_host="four", llama_cpp_cmake_options={"PROBE_VERSION": "9"})
    assert "glibc 2.41" in outcome.run.error
    assert "glibc 2.41" in outcome.plan["three"]["error"]
    assert (outcome.compiled, outcome.restarted) == ([], [])
