"""Heat a container's simulated cards, and watch its governor."""

import json

from tests.simulator.nvml import COOL_AND_BUSY
from tests.support import eventually


def plug_in(host, *uuids):
    host.sh("cp /srv/upstream/libnvidia-ml.so.1 /usr/lib")
    for uuid in uuids:
        host.sh(f"mkdir -p /run/rig-nvml/{uuid}")
        set_values(host, uuid, **COOL_AND_BUSY)


def set_values(host, uuid, **values):
    host.sh("; ".join(f"echo {v} > /run/value; mv /run/value /run/rig-nvml/{uuid}/{n}" for n, v in values.items()))


def state(host):
    return json.loads(host.file("/run/gpufleet-cooling/state.json").content_string)


def heat(host, uuid, celsius, level):
    set_values(host, uuid, celsius=celsius)
    eventually(lambda: state(host)["cards"][uuid]["level"] == level)


def heat_steadily(host, uuid, celsius):
    """Until the governor sees no rise, which it would project past the next threshold. Timed by its own clock."""
    set_values(host, uuid, celsius=celsius)
    eventually(lambda: state(host)["cards"][uuid]["celsius"] == celsius)
    since = state(host)["monotonic"]
    eventually(lambda: state(host)["monotonic"] > since + 20)
