import os
from pathlib import Path

import pytest

from tests import simulator
from tests.simulator.facts import gather


@pytest.fixture
def samples():
    """Recordings from other people's machines, which cannot be shipped with the project."""
    if not os.environ.get("GPUFLEET_SAMPLES"):
        pytest.skip("GPUFLEET_SAMPLES is not set")
    return Path(os.environ["GPUFLEET_SAMPLES"])


@pytest.fixture
def facts_of(tmp_path_factory):
    """Facts gathered from a simulated host, with the scenario's software in place of this machine's."""

    def facts_of(scenario, **options):
        scenario = simulator.load(scenario) if isinstance(scenario, str) else scenario
        return gather(scenario, tmp_path_factory.mktemp("host"), **options)[0]

    return facts_of
