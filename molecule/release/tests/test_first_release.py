"""Today's site.yml has run twice on the first release's host, which can reach no upstream."""

import json

import pytest

from tests.release.names import key_paths
from tests.release.takeover import HANDOVER, costly_work
from tests.rig.cache import REPOSITORY
from tests.rig.host import CURRENT, Host, build_cache

TUNED = "--ubatch-size 1024"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return Host("release", "upgraded", tmp_path_factory.mktemp("upgraded"))


def command_lines(host):
    return sorted(host.sh("ps -ww -o args= -C llama-server").splitlines())


def answer(host, model):
    words = ("Authorization: Bearer key-of-the-clients", json.dumps({"model": model}))
    return host.sh("curl -fsm 60 -H %s -d %s 127.0.0.1:8800/v1/chat/completions", *words)


def test_the_upstreams_are_out_of_reach(host):
    assert host.sh("ip route show default") == ""
    assert [host.infra.run(f"curl -sm 10 127.0.0.1:{port}").rc for port in (8000, 8001)] == [7, 7]


def test_nothing_was_compiled_downloaded_installed_or_measured(host):
    assert host.last_compile()
    assert costly_work(host) == ""


def test_the_servers_keep_their_arguments_with_the_tuned_one(host):
    before = sorted(host.file(HANDOVER).content_string.splitlines())
    assert [TUNED in line for line in before].count(True) == 1
    assert command_lines(host) == before


def test_the_tuning_result_still_counts_as_measured(host):
    assert host.play("playbooks/tune.yml").changed == 0


@pytest.mark.parametrize("model", ["chat", "spare"])
def test_the_gateway_serves_each_model(host, model):
    assert "version 1" in answer(host, model)


def test_facts_results_and_metrics_keep_their_keys(host):
    host.sh("rm -f /var/log/rig-today.json")
    run = host.play(REPOSITORY / "molecule/release/report.yml", rig_report="/var/log/rig-today.json")
    assert (run.changed, "[WARNING]" in run.output) == (1, False), run.output  # the report is the one change
    before, now = (json.loads(host.file(f"/var/log/rig-{when}.json").content_string) for when in ("release", "today"))
    assert set(key_paths(before, "", ["unknown"])) - set(key_paths(now, "", ["unknown"])) == set()
    assert now["governor"]["instances"] == {"chat": "serving", "spare": "serving"}


def test_a_lost_build_comes_back_from_the_cache_that_the_release_filled(host):
    manifest, compiled, entries = host.manifest(), host.last_compile(), sorted(build_cache().glob("builds/*.json"))
    assert len(entries) == 1
    host.sh(f"systemctl stop 'gpufleet-llama@*'; rm -r {CURRENT} /opt/gpufleet/llama.cpp/builds")
    assert host.play().changed > 0
    assert (host.last_compile(), sorted(build_cache().glob("builds/*.json"))) == (compiled, entries)
    assert host.manifest() == manifest
    assert TUNED in "".join(command_lines(host))
    assert "version 1" in answer(host, "chat")
