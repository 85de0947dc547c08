"""Copy what a release stored, between the `prepare` and the `converge` of the scenario `release`.

python -m tests.rig python -m tests.release.records COMMIT
"""

import shutil
import sys
from pathlib import Path

from tests.rig.cache import CACHE, run

CONTAINERS = {
    "1fff78f": {"host": "gpufleet-upgraded"},
    "d92b016": {"host": "gpufleet-released-cpu", "lender": "gpufleet-released-lender"},
}
CACHES = {"1fff78f": "builds", "d92b016": "second/builds"}
# The tunnel's private keys stay out.
PATTERNS = (
    "/etc/gpufleet/*.json /etc/gpufleet/*/*.json /etc/gpufleet/*/*.key /etc/gpufleet/gateway/replicas.map "
    "/etc/gpufleet/*/.state/*.json /etc/gpufleet/*/.state/*/*.json "
    "/opt/gpufleet/llama.cpp/builds/*/manifest.json /run/gpufleet-cooling/state.json "
    "/run/gpufleet-llama/*/*.json /var/lib/gpufleet/*.json /var/lib/gpufleet/tuning/*.json "
    "/var/lib/gpufleet/models/.*.json"
)


def capture(commit):
    folder = Path(__file__).with_name(commit)
    for host, container in CONTAINERS[commit].items():
        for name in run("podman", "exec", container, "sh", "-c", f"ls {PATTERNS} 2>/dev/null; true").split():
            (copy := folder / host / name[1:]).parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(run("podman", "exec", container, "cat", name))
    cache = CACHE / "gpufleet-release-builds" / CACHES[commit]
    shutil.copytree(cache, folder / "controller/builds", dirs_exist_ok=True)


if __name__ == "__main__":
    capture(sys.argv[1])
