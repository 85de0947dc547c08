"""Instances and a gateway with no key, the real llama-server, and a stranger's page in a real browser."""

import contextlib
import json
import socket
import subprocess

from tests.rig.browser import strangers_site
from tests.rig.cache import CACHE
from tests.rig.host import SITE, SUMMARY
from tests.support import eventually

INSTANCE, SHELF, GATEWAY = PORTS = (8080, 8081, 8800)
SERVING = ("--tags", "llama_server,llama_gateway")


@contextlib.contextmanager
def sitting_at(address):
    """Bring that host's loopback here, as if the browser ran on it."""
    words = ["ssh", "-N", "-i", CACHE / "ssh/key", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"]
    with subprocess.Popen([*words, *(f"-L{port}:127.0.0.1:{port}" for port in PORTS), f"root@{address}"]) as ssh:
        try:
            eventually(lambda: socket.socket().connect_ex(("127.0.0.1", PORTS[-1])) == 0)
            yield
        finally:
            ssh.terminate()


def test_no_page_gets_in_and_a_gateway_that_is_switched_off_goes(hosts, cpu, converged, real_server):
    shelf = {"models": {"shelved": "/srv/real/model.gguf"}, "context": 512, "parallel": 2, "port": SHELF}
    lab = {"llama_server_instances": {**converged, "shelf": shelf}, "llama_gateway_hosts": "cpu"}
    told = cpu.summary("site", *SERVING, **lab, llama_gateway_enabled=True, llama_gateway_port=GATEWAY)
    assert "Warning" not in told, told

    def ask(port, path, body=None):
        return cpu.sh(
            "curl -fsm 60 %s" + " -d %s" * bool(body), f"127.0.0.1:{port}{path}", *[json.dumps(body)] * bool(body)
        )

    def chat(model):
        return "/v1/chat/completions", {
            "model": model,
            "max_tokens": 1,
            "messages": [{"role": "user", "content": "Hi"}],
        }

    requests = [(INSTANCE, *chat("smollm2")), (GATEWAY, *chat("smollm2")), (GATEWAY, *chat("shelved"))]
    assert all("choices" in ask(*request) for request in requests)
    with sitting_at("10.89.7.10"), strangers_site() as site:
        for request in [*requests, (SHELF, *chat("shelved")), (SHELF, "/models/unload", {"model": "shelved"})]:
            assert (site.post_as_text(*request), site.post_by_its_own_name(*request)) == (403, 403), request
        assert [site.get_by_its_own_name(port, "/v1/models") for port in PORTS] == [403] * 3
    # The model is still loaded, and each of its requests may have the whole context.
    assert json.loads(ask(SHELF, "/props?model=shelved&autoload=false"))["default_generation_settings"]["n_ctx"] == 512

    (inventory := cpu.scratch / "gateway.json").write_text(
        '{"all": {"hosts": {"cpu": {"llama_gateway_enabled": true}}}}'
    )
    elsewhere = hosts["rack"].play(SITE, "-i", inventory, "--tags", "llama_gateway", environment=SUMMARY)
    assert "The gateway on cpu was not part of this run" in elsewhere.output
    planned = cpu.summary("plan", "--tags", "llama_gateway", llama_gateway_enabled=False)
    assert "remove the gateway: llama_gateway_enabled is false" in " ".join(planned.split())
    error = cpu.play(SITE, *SERVING).error
    assert all(text in error for text in ("llama_gateway_enabled is not set", "keeps its earlier keys"))
    assert "remove the gateway" in cpu.summary("site", *SERVING, llama_gateway_enabled=False)
    assert (cpu.infra.run("pgrep haproxy").stdout, cpu.file("/etc/gpufleet/gateway").exists) == ("", False)
