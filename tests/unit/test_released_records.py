"""Today's code reads what the first release stored. The scenario `release` takes a whole host over."""

import json
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._build import manifest
from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.state import read_state
from ansible_collections.gpufleet.lab.plugins.module_utils._core import paths, records
from ansible_collections.gpufleet.lab.plugins.module_utils._core.files import fingerprint
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway import layout as gateway_layout
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.plan import plan_gateway
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.retention import retain
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.tuning_results import changes, conditions, read_result
from ansible_collections.gpufleet.lab.plugins.module_utils._model.outcome import HostOutcome
from ansible_collections.gpufleet.lab.plugins.module_utils._models.store import Ledger
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.layout import Layout
from ansible_collections.gpufleet.lab.plugins.plugin_utils._build_cache import BuildCache
from tests.rig.cache import REPOSITORY
from tests.support import role_defaults, server

RELEASE = REPOSITORY / "tests/release/1fff78f"
ROOT = RELEASE / "host"
BUILD = next(paths.under(ROOT, paths.BUILDS).glob("builds/*"))
MODEL = "/var/lib/gpufleet/models/lab/tiny/main/tiny.gguf"
CARD = "GPU-25040000-0000-4000-8000-000000000000"


def test_a_build_keeps_its_name_on_the_host_and_in_the_cache():
    stored = manifest.read(BUILD)
    assert fingerprint(stored["inputs"]) == BUILD.name
    assert BuildCache(RELEASE / "controller").manifests() == [stored]


def test_an_instance_is_read_whole():
    folder = paths.under(ROOT, paths.SERVER_CONFIG)
    chat = Layout(folder, Path(), "").read("chat")
    assert (chat.settings.alias, chat.settings.files, chat.api_key) == ("chat", {"model": MODEL}, "key-of-the-servers")
    stored = records.INSTANCE.read(folder / "chat.json")
    assert {key: json.loads(json.dumps(chat.record()))[key] for key in stored} == stored


def test_a_tuning_result_still_applies():
    result = read_result("chat", paths.under(ROOT, paths.TUNING))
    chat = server("chat", MODEL, [CARD], environment={"PROBE_LOAD_SECONDS": "0"}, context=8192, parallel=2)
    # The model's file is not among the records.
    assert changes(result["conditions"], conditions(chat, BUILD / "bin/llama-server", [])) == ["model"]
    assert result["options"] == {"ubatch-size": "1024"}


def test_a_model_keeps_its_checksum():
    folder = ROOT / "var/lib/gpufleet/models"
    assert Ledger(folder).recorded(paths.under(ROOT, Path(MODEL))).startswith("2112ad457b005b47")


def test_the_governor_keeps_its_settings():
    assert read_state(ROOT)["settings"][CARD]["core"] == {"target": 70, "drain": 86, "stop": 90}


def test_the_gateway_keeps_the_routes_and_the_key_of_a_host_that_failed():
    layout = gateway_layout.Layout(ROOT / "etc/gpufleet/gateway", Path(), Path(), Path(), "")
    empty, _ = plan_gateway({**role_defaults("llama_gateway"), "api_keys": ["k"]}, {}, "gate")
    plan, retained = retain(empty, layout, {"upgraded": HostOutcome.FAILED})
    assert retained == ["upgraded"]
    assert [(one.port, plan.replica_keys[one.key]) for one in plan.replicas] == [
        (8080, "key-of-the-servers"),
        (8081, "key-of-the-servers"),
    ]
