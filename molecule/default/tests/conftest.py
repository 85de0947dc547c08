"""The tests run in file order and leave each host as they found it, except the last file, which removes everything."""

import pytest
import yaml

from tests.rig.cache import REPOSITORY, run
from tests.rig.host import CURRENT, Host


@pytest.fixture(scope="session")
def hosts(tmp_path_factory):
    return {
        name: Host("default", name, tmp_path_factory.mktemp(name)) for name in ("cpu", "desk", "attic", "rack", "box")
    }


@pytest.fixture
def cpu(hosts):
    return hosts["cpu"]


@pytest.fixture
def converged():
    local = yaml.safe_load((REPOSITORY / "inventories/local/group_vars/all.yml").read_text())
    return {"smollm2": {**local["llama_server_instances"]["smollm2"], "port": 8080}}


@pytest.fixture(scope="session")
def real_server(hosts, tmp_path_factory):
    """Put the real llama-server and model from `cpu`, and a simulated CUDA backend, in /srv/real on every host."""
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
    for name in ("desk", "attic", "rack", "box"):
        run("podman", "cp", copy, f"gpufleet-{name}:/srv")
    return {"llama_server_binary": "/srv/real/bin/llama-server"}
