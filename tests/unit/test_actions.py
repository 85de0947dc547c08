"""The action plugins, with stand-ins for their modules, and the tasks that call them."""

import importlib
from types import SimpleNamespace

import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._model.change import Action, Change, as_dicts
from ansible_collections.gpufleet.lab.plugins.module_utils._model.outcome import HostOutcome
from ansible_collections.gpufleet.lab.plugins.plugin_utils._run import stores
from ansible_collections.gpufleet.lab.plugins.plugin_utils._run.actions import ActionBase, StepAction
from tests.rig.cache import REPOSITORY
from tests.support import role_defaults

NOUVEAU = {"why": "The card is nouveau's.", "fix": "Reboot.", "reboot": True, "blocks": True}
MISSING = {"missing": ["gnupg"], "size": 5, "certain": True}


def plugin(name):
    return importlib.import_module(f"ansible_collections.gpufleet.lab.plugins.action.{name}").ActionModule


@pytest.fixture
def run(tmp_path, monkeypatch, facts_of):
    """Run one action on the host `desk`. `modules` has each module's result."""
    monkeypatch.setattr(stores, "run_file", lambda name: tmp_path / name)
    monkeypatch.setattr(ActionBase, "run", lambda *_: {})
    gpu = {**facts_of("desk"), "tools": {}}
    gpu["host"]["systemd"] = True
    variables = {"inventory_hostname": "desk", "ansible_facts": {"gpu": gpu}}

    def run(name, modules=(), check_mode=True, **args):
        action = object.__new__(plugin(name))
        action._task = SimpleNamespace(action=name, args=args, check_mode=check_mode, delegate_to=None)
        action.try_module = lambda module, _: dict(dict(modules)[(module or name).rpartition(".")[2]])
        return action.run(task_vars=variables)

    return run


@pytest.fixture
def plan(run):
    run("_plan", step="begin")
    return lambda: stores.DRAFTS.read()["desk"].plan


def lines(plan):
    return [str(change) for change in plan.changes]


def test_a_tasks_changes_reach_the_plan_only_if_its_module_would_change_something(run, plan):
    for changed in (False, True):
        change = Change(Action.REMOVE, f"a file that is {'there' if changed else 'gone'}", "it is old")
        run("_files", {"_files": {"changed": changed}}, absent=["/x"], changes=as_dicts([change]))
    assert lines(plan()) == ["remove a file that is there: it is old"]


def test_a_run_gets_the_same_changes_for_its_summary_and_makes_no_plan(run):
    changes = as_dicts([Change(Action.REMOVE, "a file", "it is old")])
    result = run("_files", {"_files": {"changed": True}}, check_mode=False, absent=["/x"], changes=changes)
    assert (result["changes"], stores.DRAFTS.read()) == (changes, {})


def test_a_package_is_planned_once(run, plan):
    for reason in ("first", "second"):
        run("_packages", {"_packages_info": MISSING}, action="tools", names=["gnupg"], reason=reason)
    assert lines(plan()) == ["install gnupg: first"]


def test_a_plan_keeps_each_error_once_and_the_hosts_routes(run, plan):
    for message in ("No room.", "No room.", "No port."):
        run("_plan", step="stop", failure={"msg": message})
    assert (plan().error, stores.RUNS.read()["desk"].outcome) == ("No room.\nNo port.", HostOutcome.PENDING)


def test_deferred_errors_are_reported_together(run):
    results = [run("_cooling", step="check", defer=True), run("_driver", step="mend", defer=True)]
    assert [result["deferred"] for result in results] == [True, True]
    first, second = run("_check_report")["msg"].splitlines()
    assert ("missing: variables" in first, "got: mend" in second) == (True, True)


@pytest.mark.parametrize("allowed", [True, False])
def test_a_planned_reboot_ends_the_wait_for_it(run, plan, allowed):
    run("_waiting", step="note", role="nvidia_driver", entries=[NOUVEAU])
    run("_reboot", {"_reboot_guard": {"objection": None}}, step="join", allowed=allowed)
    assert lines(plan()) == ["reboot the host: the card is nouveau's"] * allowed
    assert (stores.RUNS.read()["desk"].cards_wait, bool(plan().waits)) == (not allowed, not allowed)


def test_a_plan_leaves_the_governors_tasks_out(run, plan):
    variables = {**role_defaults("gpu_cooling"), "mode": "observe", "ignored_cards": []}
    result = run("_cooling", {"_packages_info": MISSING}, step="compare", variables=variables)
    assert (result["due"], lines(plan())[-1]) == (None, "install cooling governor: the cards are unguarded")
    assert run("_cooling", check_mode=False, step="compare", variables=variables)["due"] == "present"


@pytest.mark.parametrize("name", sorted(path.stem for path in REPOSITORY.glob("plugins/action/*.py")))
def test_an_unknown_argument_is_refused_by_the_action_or_reaches_its_module(run, name):
    if plugin(name).validator():
        assert "colour. Supported parameters" in run(name, colour="red")["msg"]
    else:
        assert "run_module(" in (REPOSITORY / f"plugins/modules/{name}.py").read_text()


def tasks_in(node):
    if isinstance(node, list):
        for task in (task for task in node if isinstance(task, dict)):
            yield task
            for part in ("tasks", "pre_tasks", "block", "rescue", "always"):
                yield from tasks_in(task.get(part))


def calls():
    for file in (*REPOSITORY.glob("roles/*/tasks/*.yml"), *REPOSITORY.glob("playbooks/**/*.yml")):
        for task in tasks_in(yaml.safe_load(file.read_text())):
            names = [key.removeprefix("gpufleet.lab.") for key in task if key.startswith("gpufleet.lab.")]
            yield from ((file, name, task[f"gpufleet.lab.{name}"]) for name in names)


def test_every_task_calls_what_exists_and_every_step_is_called():
    actions = {path.stem: plugin(path.stem) for path in REPOSITORY.glob("plugins/action/*.py")}
    with_steps, called = {name: one for name, one in actions.items() if issubclass(one, StepAction)}, set()
    for file, name, args in calls():
        assert (REPOSITORY / f"plugins/modules/{name}.py").exists(), file
        given = (args or {}).keys() - {"step", "changes", "defer"}
        if name in actions and actions[name].ARGUMENTS is not None:
            assert given <= actions[name].ARGUMENTS.keys(), (file, args)
        if action := with_steps.get(name):
            assert set(action.STEPS[args["step"]]) <= given, (file, args)
            assert hasattr(action, f"step_{args['step']}")
            called.add((name, args["step"]))
    assert called == {(name, step) for name, action in with_steps.items() for step in action.STEPS}
