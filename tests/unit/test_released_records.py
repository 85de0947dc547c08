"""Today's code reads what each release stored. The scenario `release` takes whole hosts over."""

import json
import math
from pathlib import Path

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._build import manifest
from ansible_collections.gpufleet.lab.plugins.module_utils._cooling.state import read_state
from ansible_collections.gpufleet.lab.plugins.module_utils._core import paths, records
from ansible_collections.gpufleet.lab.plugins.module_utils._core.files import fingerprint
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.answers import read_proven
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.last_change import read_last_change
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.pauses import Pauses, read_pauses
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway import layout as gateway_layout
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.plan import plan_gateway
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.retention import retain
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.tuning_results import changes, conditions, read_result
from ansible_collections.gpufleet.lab.plugins.module_utils._model.outcome import HostOutcome
from ansible_collections.gpufleet.lab.plugins.module_utils._models.hub import Hub
from ansible_collections.gpufleet.lab.plugins.module_utils._models.resolving import AskedName, resolve_all
from ansible_collections.gpufleet.lab.plugins.module_utils._models.store import Ledger
from ansible_collections.gpufleet.lab.plugins.module_utils._remote import workers
from ansible_collections.gpufleet.lab.plugins.plugin_utils._subjects.build_cache import BuildCache
from tests.rig.cache import REPOSITORY
from tests.support import role_defaults, server

RELEASE = REPOSITORY / "tests/release/1fff78f"
ROOT = RELEASE / "host"
BUILD = next(paths.under(ROOT, paths.BUILDS).glob("builds/*"))
MODEL = "/var/lib/gpufleet/models/lab/tiny/main/tiny.gguf"
SECOND = REPOSITORY / "tests/release/d92b016"
HEAD, LENDER = (Layout(paths.under(SECOND / host, paths.SERVER_CONFIG), Path(), "") for host in ("host", "lender"))
CARD = "GPU-25040000-0000-4000-8000-000000000000"


@pytest.mark.parametrize("release", [RELEASE, SECOND], ids=lambda folder: folder.name)
def test_a_build_keeps_its_name_on_the_host_and_in_the_cache(release):
    (build,) = paths.under(release / "host", paths.BUILDS).glob("builds/*")
    stored = manifest.read(build)
    assert fingerprint(stored["inputs"]) == build.name
    assert BuildCache(release / "controller").manifests() == [stored]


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


@pytest.mark.parametrize(
    ("root", "host", "routes"),
    [
        (ROOT, "upgraded", [(8080, "", "key-of-the-servers"), (8081, "", "key-of-the-servers")]),
        (
            SECOND / "host",
            "cpu",
            [(8081, "", "key-of-the-head"), (8080, "named", None), (8080, "own", None), (8082, "", None)],
        ),
    ],
    ids=["1fff78f", "d92b016"],
)
def test_the_gateway_keeps_the_routes_and_the_key_of_a_host_that_failed(root, host, routes):
    layout = gateway_layout.GatewayLayout(root / "etc/gpufleet/gateway", Path(), Path(), Path(), "")
    empty, _ = plan_gateway({**role_defaults("llama_gateway"), "api_keys": ["k"]}, {}, "gate")
    plan, retained = retain(empty, layout, {host: HostOutcome.FAILED}, None)
    assert retained == [host]
    assert [(one.port, one.shelved, plan.replica_keys.get(one.key)) for one in plan.replicas] == routes


def as_stored(record):
    return json.loads(json.dumps(record))


@pytest.mark.parametrize("name", ["shelf", "giant", "spare"])
def test_a_shelf_a_head_and_a_paused_instance_are_read_whole(name):
    stored = records.INSTANCE.read(HEAD.config_file(name))
    if router := stored.get("router"):
        idle = dict.fromkeys(stored["shelved"], router.pop("unload_after"))
        del router["unloaders"]
        router.update(idle_seconds=idle, load_at_start=[], stamp="")
    assert as_stored(HEAD.read(name).record()) == stored


def test_a_worker_is_read_whole_and_is_still_its_heads(monkeypatch):
    monkeypatch.setattr(workers, "WORKERS", LENDER)
    (borrowed,) = HEAD.read("giant").remote
    worker, stored = workers.read_worker(borrowed.name), records.WORKER.read(LENDER.config_file(borrowed.name))
    assert (worker.port, [*worker.variants]) == (borrowed.port, [borrowed.variant])
    assert as_stored(worker.record()) == {**stored, "worker": {**stored["worker"], "allows_local_users": False}}


def test_a_pause_holds_and_a_shelfs_models_stay_proven():
    assert read_pauses(HEAD) == Pauses({"spare": math.inf}, {})
    assert read_proven(HEAD, "shelf") == {key: one.stamp for key, one in HEAD.read("shelf").members.items()}


def test_the_last_change_can_still_be_rolled_back():
    (before,) = read_last_change(HEAD).before.values()
    assert [one.settings.options["ctx-size"] for one in before.members.values()] == ["512", "512"]


def test_a_hub_name_keeps_its_meaning_without_the_hub():
    asked = AskedName(text="lab/tiny:Q4_0", role="", where="model", needed=True)
    (meaning,) = resolve_all([asked], SECOND / "host/var/lib/gpufleet/models", Hub("", None), keep=False).values()
    assert (meaning["file"]["file"], meaning["file"]["revision"]) == ("tiny-Q4_0.gguf", "abc123")
