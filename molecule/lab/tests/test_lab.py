"""What one site.yml made of the example lab, and how it takes a driver update."""

import json
import re

import pytest

from tests import plans
from tests.rig.host import Host

MODELS = {"desk": ["glimmer"], "rack": ["large", "small"], "attic": ["coder", "embeddings"]}
KEY = "key-of-the-clients"


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    return {name: Host("lab", name, tmp_path_factory.mktemp(name), "lab-") for name in MODELS}


def ask_the_gateway(hosts, path, *body):
    data = ("-d %s", *map(json.dumps, body)) if body else ("",)
    url = f"127.0.0.1:8800/v1/{path}"
    return hosts["desk"].sh(f"curl -fsm 60 -H %s %s {data[0]}", f"Authorization: Bearer {KEY}", url, *data[1:])


@pytest.mark.parametrize(
    ("name", "architectures"), [("desk", "86-real;120a-real"), ("rack", "86-real"), ("attic", "61-real")]
)
def test_each_host_has_its_build_and_serves_under_its_governor(hosts, name, architectures):
    assert hosts[name].manifest()["inputs"]["cmake"]["CMAKE_CUDA_ARCHITECTURES"] == architectures
    state = json.loads(hosts[name].sh("gpufleet-cooling status --json"))
    assert (state["mode"], state["instances"]) == ("control", dict.fromkeys(MODELS[name], "serving"))


def test_the_gateway_reaches_every_model(hosts):
    listed = sorted(model["id"] for model in json.loads(ask_the_gateway(hosts, "models"))["data"])
    assert listed == sorted(model for models in MODELS.values() for model in models)
    assert all("version 1" in ask_the_gateway(hosts, "chat/completions", {"model": model}) for model in listed)


def test_the_run_did_what_the_plan_named_and_no_more(hosts):
    plans.assert_bare_plan_came_true(hosts)


def test_a_reboot_drains_first_and_waits_for_the_replicas(hosts):
    attic = hosts["attic"]
    attic.sh("sed -i 's/ 580[.0-9]* / 580.65.06 /' /proc/driver/nvidia/version")  # as after an update
    boots = len(attic.boots())
    planned = plans.make_plan([attic], gpufleet_reboot=True)["attic"]["changes"]
    run = attic.play("playbooks/site.yml", "-v", gpufleet_reboot=True)
    assert (run.code, len(attic.boots())) == (0, boots + 1), run.output
    steps = r"watched: - coder - embeddings.*Reboot attic.*missing: \[\]"
    assert re.search(steps, " ".join(run.output.split())), run.output
    assert "version 1" in ask_the_gateway(hosts, "chat/completions", {"model": "coder"})
    assert [change["action"] for change in planned] == ["reboot"]
