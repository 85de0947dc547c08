"""The tests run in file order and leave each host as they found it, except the last file, which removes everything."""

import json

import pytest
import testinfra
import yaml

from tests.rig.cache import REPOSITORY, run
from tests.support import ansible

INVENTORY = REPOSITORY / "molecule/default/inventory"
CURRENT = "/opt/gpufleet/llama.cpp/current"
SERVER_ROLE = "- {hosts: rig, gather_facts: false, roles: [gpufleet.lab.llama_server]}"


class Host:
    def __init__(self, name, scratch):
        self.name, self.scratch = name, scratch
        self.infra = testinfra.get_host(f"podman://gpufleet-{name}")
        self.sh, self.file = self.infra.check_output, self.infra.file

    def play(self, playbook="playbooks/site.yml", *words, cwd=REPOSITORY, environment=None, **variables):
        (self.scratch / "variables.json").write_text(json.dumps(variables))
        options = ("-i", INVENTORY, "--limit", self.name, "-e", f"@{self.scratch}/variables.json")
        return ansible("ansible-playbook", *options, *words, playbook, cwd=cwd, **(environment or {}))

    def serve(self, instances, *words, **variables):
        """The llama_server role alone."""
        (self.scratch / "serve.yml").write_text(SERVER_ROLE)
        return self.play(self.scratch / "serve.yml", *words, llama_server_instances=instances, **variables)

    def pids(self):
        return self.infra.run("pgrep -x llama-server").stdout.split()

    def request(self, port, key=None):
        body = json.dumps(
            {
                "messages": [{"role": "user", "content": "What is the capital of France?"}],
                "temperature": 0,
                "max_tokens": 12,
            }
        )
        header = f"Authorization: Bearer {key}" if key else "Accept: */*"
        return self.infra.run(
            "curl -sm 60 -H %s -d %s %s", header, body, f"127.0.0.1:{port}/v1/chat/completions"
        ).stdout

    def manifest(self):
        return json.loads(self.file(f"{CURRENT}/manifest.json").content_string)


@pytest.fixture(scope="session")
def hosts(tmp_path_factory):
    return {name: Host(name, tmp_path_factory.mktemp(name)) for name in ("cpu", "desk", "attic", "rack", "box")}


@pytest.fixture
def cpu(hosts):
    return hosts["cpu"]


@pytest.fixture
def converged():
    return yaml.safe_load((REPOSITORY / "inventories/local/group_vars/all.yml").read_text())["llama_server_instances"]


@pytest.fixture(scope="session")
def real_server(hosts, tmp_path_factory):
    """Put the real llama-server and model from `cpu`, and a simulated CUDA backend, in /srv/real on three hosts."""
    hosts["cpu"].sh(
        f"""set -e; mkdir -p /srv/real /tmp/headers; cp -a {CURRENT}/bin /srv/real
        cp /var/lib/gpufleet/models/*/*/*/*.gguf /srv/real/model.gguf; cp -L /usr/lib/*/libgomp.so.1 /srv/real/bin
        tar -xf /var/cache/gpufleet/llama.cpp/downloads/*/*.tar.gz -C /tmp/headers --wildcards '*/ggml/include/*.h' \
            '*/ggml-backend-impl.h' --transform 's,.*/,,'
        echo %s | g++ -x c++ - -shared -fPIC -I/tmp/headers -o /srv/real/simulated-cuda.so""",
        (REPOSITORY / "tests/simulator/backend.cpp").read_text(),
    )
    copy = tmp_path_factory.mktemp("real") / "real"
    run("podman", "cp", "gpufleet-cpu:/srv/real", copy)
    for name in ("desk", "box"):
        run("podman", "cp", copy, f"gpufleet-{name}:/srv")
    return {"llama_server_binary": "/srv/real/bin/llama-server"}
