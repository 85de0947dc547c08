import os
from pathlib import Path

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._gpu.facts import gather
from tests import simulator


@pytest.fixture
def samples():
    """Recordings from other people's machines, which cannot be shipped with the project."""
    if not os.environ.get("GPUFLEET_SAMPLES"):
        pytest.skip("GPUFLEET_SAMPLES is not set")
    return Path(os.environ["GPUFLEET_SAMPLES"])


@pytest.fixture
def facts_of(tmp_path_factory):
    """Facts gathered from a simulated host, with the scenario's software in place of this machine's."""

    def facts_of(scenario, timeout=20):
        scenario = simulator.load(scenario) if isinstance(scenario, str) else scenario
        root = tmp_path_factory.mktemp("host")
        facts, _ = gather(root, str(simulator.install(scenario, root)), [], timeout)
        return {**facts, **scenario["software"]}

    return facts_of
