"""What a release offered to its users is still there. To add a release: python -m tests.release COMMIT"""

import pytest

from tests.release import names
from tests.rig.cache import REPOSITORY

RECORDS = sorted(REPOSITORY.glob("tests/release/*/names.txt"))
# What has gone on purpose. The changelog gives each one's upgrade step.
CORRECTED = (
    # One busy model used them all up. The limit now follows from the slots.
    "role llama_gateway variable llama_gateway_max_connections default 64",
    # A misnamed variable removed every instance.
    "role llama_server variable llama_server_instances default {}",
    # A shelf now keeps as many models loaded as fit.
    "role llama_server variable llama_server_instances max_loaded default 1",
    # It is called restore.
    "governor command let-go",
)


@pytest.fixture(scope="module")
def present():
    return names.present()


@pytest.mark.parametrize("record", RECORDS, ids=lambda path: path.parent.name)
def test_every_public_name_of_a_release_is_still_there(record, present):
    promised = record.read_text().splitlines()
    assert len(promised) > 500
    assert [name for name in promised if name not in present and name not in CORRECTED] == []
