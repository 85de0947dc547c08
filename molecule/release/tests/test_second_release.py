"""Today's site.yml has run twice on the second release's two hosts, with their shelf, pause and remote cards."""

import json

import pytest

from tests.release.takeover import costly_work
from tests.rig.host import Host


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    return [Host("release", name, tmp_path_factory.mktemp(name), "released-") for name in ("cpu", "lender")]


def answers(head, model):
    # The random model's single bytes would make no text.
    body = {"model": model, "prompt": "Hi", "max_tokens": 2, "logit_bias": [[token, False] for token in range(259)]}
    words = ("Authorization: Bearer key-of-the-clients", json.dumps(body))
    return "choices" in head.sh("curl -sm 60 -H %s -d %s 127.0.0.1:8800/v1/completions", *words)


def test_nothing_was_compiled_downloaded_or_installed(hosts):
    assert hosts[0].last_compile()
    assert [(host.sh("ip route show default"), costly_work(host)) for host in hosts] == [("", "")] * 2


def test_the_shelf_and_the_head_answer_and_the_pause_holds(hosts):
    assert [answers(hosts[0], model) for model in ("named", "own", "giant", "spare")] == [True, True, True, False]


def test_what_the_release_left_open_is_closed(hosts):
    head, lender = hosts
    assert head.sh("curl -so /dev/null -w %s -H 'Origin: null' 127.0.0.1:8080/models", "%{http_code}") == "403"
    assert "sockpair@" in head.file("/run/gpufleet-llama/giant/tunnel.cfg").content_string
    assert len(set(lender.sh("readlink /proc/1/ns/net /proc/$(pgrep -x ggml-rpc-server)/ns/net").split())) == 2


def test_the_pause_can_be_ended(hosts):
    assert hosts[0].play("playbooks/resume.yml").changed == 1
    assert answers(hosts[0], "spare")
