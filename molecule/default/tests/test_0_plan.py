"""The plan, compared with the first run."""

import pytest

from tests import plans


def test_the_run_did_what_the_plan_named_and_no_more(hosts):
    plans.assert_bare_plan_came_true(hosts)


def test_nothing_is_due_afterwards(hosts):
    plan = plans.make_plan([hosts[name] for name in ("cpu", "desk", "attic", "rack")])
    assert list(plan.values()) == [{"changes": [], "waits": [], "notes": [], "error": None}] * 4


def test_a_build_that_the_instances_need_is_not_deleted(cpu):
    entry = plans.make_plan([cpu], llama_cpp_state="absent")["cpu"]
    assert (entry["changes"], "Set llama_server_state: absent too" in entry["error"]) == ([], True)
    assert "llama_cpp_state is absent" in cpu.play(llama_cpp_state="absent").error
    assert cpu.manifest()


def test_a_mistake_stops_neither_plan_nor_run_if_the_tags_leave_its_role_out(cpu):
    words, mistake = ("--tags", "nvidia_driver"), {"llama_server_instances": {"chat": {"modle": "/m.gguf"}}}
    assert plans.make_plan([cpu], *words, **mistake)["cpu"]["error"] is None
    assert cpu.play("playbooks/site.yml", *words, **mistake).changed == 0


@pytest.mark.slow
def test_it_passes_warnings_on_and_sees_a_port_come_free(cpu):
    gateway = {"llama_gateway_enabled": True, "llama_gateway_port": 8080, "llama_gateway_hosts": "cpu"}
    quiet = {"ANSIBLE_STDOUT_CALLBACK": "gpufleet.lab.summary"}
    run = cpu.play("playbooks/plan.yml", environment=quiet, llama_server_state="absent", **gateway)
    shown = " ".join(run.output.split())
    assert "remove instance smollm2: llama_server_state is absent" in shown
    assert ("has nothing to serve" in shown, "stops" in shown, "TASK" in shown) == (True, False, False), shown
