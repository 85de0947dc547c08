"""A card was added, and is then removed again."""

from tests import simulator
from tests.rig.host import empty_build_cache


def pinned(host):
    (pid,) = host.pids()
    return host.sh("tr '\\0' '\\n' < /proc/%s/environ | sed -n s/^CUDA_VISIBLE_DEVICES=//p", pid).split(",")


def test_a_card_without_code_causes_a_build(hosts, repair):
    empty_build_cache()  # it holds the build host's binary for these very cards
    outcome = repair("one")
    assert (outcome.compiled, outcome.restarted) == (["one"], ["one"])
    assert pinned(hosts["one"]) == [card["uuid"] for card in simulator.load("desk")["cards"]]


def test_a_removed_card_causes_none(hosts, repair):
    one, build = hosts["one"], hosts["one"].manifest()["fingerprint"]
    one.sh("rm /etc/rig-cards")
    one.restart()
    outcome = repair("one")
    assert (outcome.compiled, outcome.restarted, one.manifest()["fingerprint"]) == ([], ["one"], build)
    assert pinned(one) == [card["uuid"] for card in simulator.load("twin")["cards"]]
