"""Copy what a release stored, between the `prepare` and the `converge` of the scenario `release`.

python -m tests.rig python -m tests.release.records COMMIT
"""

import shutil
import sys
from pathlib import Path

from tests.rig.cache import CACHE, run

CONTAINER = "gpufleet-upgraded"
PATTERNS = (
    "/etc/gpufleet/*.json /etc/gpufleet/*/*.json /etc/gpufleet/*/*.key /etc/gpufleet/gateway/replicas.map "
    "/opt/gpufleet/llama.cpp/builds/*/manifest.json /run/gpufleet-cooling/state.json "
    "/run/gpufleet-llama/*/process.json /var/lib/gpufleet/*.json /var/lib/gpufleet/tuning/*.json "
    "/var/lib/gpufleet/models/.*.json"
)


def capture(folder):
    for name in run("podman", "exec", CONTAINER, "sh", "-c", f"ls {PATTERNS}").split():
        (copy := folder / "host" / name[1:]).parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(run("podman", "exec", CONTAINER, "cat", name))
    shutil.copytree(CACHE / "gpufleet-release-builds/builds", folder / "controller/builds", dirs_exist_ok=True)


if __name__ == "__main__":
    capture(Path(__file__).with_name(sys.argv[1]))
