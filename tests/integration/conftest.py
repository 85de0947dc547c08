import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._gateway import ensure
from tests.integration.gateway_rig import Replica, instances, temporary_gateway, until
from tests.rig.cache import require_packages


@pytest.fixture
def gateway(monkeypatch):
    require_packages("haproxy")
    monkeypatch.setattr(ensure, "outlive_the_run", lambda: None)  # pytest must still heed Ctrl-C
    with temporary_gateway() as made:
        yield made


@pytest.fixture
def replica():
    made = []
    yield lambda *arguments, **options: made.append(Replica(*arguments, **options)) or made[-1]
    for each in made:
        each.stop()


@pytest.fixture(params=[None, "another-key"], ids=["direct", "relayed"])
def pair(request, gateway, replica):
    """Two replicas of one slot each. Keys that differ put a relay before each."""
    replicas = (
        replica("a", parallel=1),
        replica("b", parallel=1, **({"api_key": request.param} if request.param else {})),
    )
    gateway.apply(instances(*replicas))
    until(lambda: gateway.states() == {"a": "ready", "b": "ready"})
    return replicas
