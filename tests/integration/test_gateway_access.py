"""Who gets in: web pages in a real browser, host names, a certificate that ends, and a disk that is full."""

import contextlib
import os

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._status import waiting
from tests.integration.gateway_rig import instances, until
from tests.rig.browser import strangers_site
from tests.rig.cache import run

CHAT = "/v1/chat/completions", {"model": "m"}


def test_a_gateway_without_keys_serves_only_the_pages_that_are_listed(gateway, replica):
    entries = instances(served := replica("a"))
    with strangers_site() as site:

        def statuses():
            posts = (post(gateway.port, *CHAT) for post in (site.post_as_text, site.post_by_its_own_name))
            return [*posts, site.get_by_its_own_name(gateway.port, "/v1/models")]

        gateway.apply(entries, api_keys=[])
        assert (statuses(), served.requests) == ([403, 403, 403], 0)
        own_port = f"{site.origin.rpartition(':')[0]}:{gateway.port}"
        gateway.apply(entries, api_keys=[], cors_origins=[site.origin, own_port])
        assert (statuses(), served.requests) == ([200, 200, 200], 2)


def test_only_a_name_that_a_stranger_could_own_is_refused(gateway, replica):
    gateway.apply(instances(replica("a")), api_keys=[], cors_origins="https://llm.example.org")
    own = ["localhost:8000", "DESK", "desk.lan.", "host.docker.internal:1", "10.0.0.2", "[::1]:80", "llm.example.org"]
    foreign = ["localhost.example.org", "127.0.0.1.example.org:80", "llm-example.org", "desk.lan.example", "a.plan"]
    statuses = {name: gateway.ask(CHAT[1], headers={"Host": name})[0] for name in own + foreign}
    assert statuses == {**dict.fromkeys(own, 200), **dict.fromkeys(foreign, 403)}
    assert gateway.error(CHAT[1], headers={"Origin": "null"}) == (403, "foreign_origin")


@pytest.mark.parametrize(("days", "is_due"), [(10, True), (60, False)])
def test_a_certificate_that_ends_soon_is_warned_of(gateway, replica, tmp_path, days, is_due):
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key")
    run("openssl", "req", "-x509", *key, "-subj", "/CN=here", "-days", days, "-out", "crt", cwd=tmp_path)
    result = gateway.apply(instances(replica("a")), tls_certificate=f"{tmp_path}/crt", tls_key=f"{tmp_path}/key")
    assert ["certificate ends on" in warning for warning in result["warnings"]] == [True] * is_due
    assert [due["kind"] for due in waiting.of_gateway(gateway.layout, 10)] == ["gateway_certificate"] * is_due


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to mount")
def test_a_full_disk_leaves_the_gateways_files_as_they_were(gateway, replica):
    def files():
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    (folder := gateway.layout.config).mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=1m", "none", folder)
    try:
        gateway.apply(entries := instances(replica("a")))
        (folder / "room").write_bytes(bytes(8192))
        with contextlib.suppress(OSError):
            (folder / "filler").write_bytes(bytes(1 << 20))
        (folder / "room").unlink()
        before = files()
        with pytest.raises(OSError, match="No space"):
            gateway.apply(entries, api_keys=["another"])
        until(lambda: gateway.states() == {"a": "ready"})
        assert (files(), gateway.who()) == (before, "a")
    finally:
        run("umount", "--lazy", folder)
