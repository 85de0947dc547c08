"""The driver is now too old for the toolkit that made the binary."""


def test_the_toolchain_is_planned_anew_and_the_build_redone(hosts, repair):
    outcome = repair("one")
    assert "needs driver 580 or newer" in " ".join(outcome.run.output.split())
    assert "from conda-forge, with its own GCC" in str(outcome.plan["one"]["changes"])
    assert (outcome.compiled, outcome.restarted) == (["one"], ["one"])
    assert hosts["one"].manifest()["inputs"]["toolkit"] == "12.8.93"
