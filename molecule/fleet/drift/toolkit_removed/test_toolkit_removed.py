"""The toolkit is gone, which the server has survived, and then one of the build's own libraries too."""


def test_the_library_is_missed_and_the_build_repaired_without_a_toolkit(hosts, repair):
    outcome = repair("one")
    assert "has lost or changed files: lib/libcublas.so.13" in " ".join(outcome.run.output.split())
    assert (outcome.compiled, outcome.restarted) == ([], ["one"])
    assert hosts["one"].sh("find /usr/local -name nvcc") == ""
