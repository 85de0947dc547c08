"""The driver was updated and the host rebooted, and the binary is still valid."""


def test_nothing_is_compiled_and_the_service_is_proved(hosts, site):
    hosts["three"].await_server()
    outcome = site("three")
    assert (outcome.run.changed, outcome.compiled, outcome.restarted) == (0, [], [])
    assert outcome.plan["three"]["changes"] == []
    assert all(text in outcome.run.output for text in ("Driver 580.126.09 is kept", "nvidia-smi lists the process"))
