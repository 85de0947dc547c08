"""The plan: how far it sees past a driver and an unlock, the sizes that it knows, and its screen."""

import functools
import http.server
import random
import threading
from dataclasses import dataclass

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._cuda.plan import toolchain_plan
from ansible_collections.gpufleet.lab.plugins.module_utils._driver import components
from ansible_collections.gpufleet.lab.plugins.module_utils._driver.steps import Steps
from ansible_collections.gpufleet.lab.plugins.module_utils._driver.survey import survey
from ansible_collections.gpufleet.lab.plugins.module_utils._host.dnf import parse_download_size
from ansible_collections.gpufleet.lab.plugins.module_utils._model.change import Action, Change
from ansible_collections.gpufleet.lab.plugins.module_utils._models.hub import Hub
from ansible_collections.gpufleet.lab.plugins.module_utils._models.spec import read_model
from ansible_collections.gpufleet.lab.plugins.module_utils._plan.driver import preview_driver
from ansible_collections.gpufleet.lab.plugins.module_utils._plan.host_plan import HostPlan
from ansible_collections.gpufleet.lab.plugins.module_utils._plan.models import preview_models
from ansible_collections.gpufleet.lab.plugins.module_utils._plan.projection import after_reboot
from ansible_collections.gpufleet.lab.plugins.module_utils._plan.screen import as_screen
from ansible_collections.gpufleet.lab.plugins.module_utils._plan.unlock import preview_cmp90hx, step_once_read
from ansible_collections.gpufleet.lab.plugins.module_utils._unlock.pwner_plan import next_step
from tests import simulator
from tests.simulator import KERNEL
from tests.simulator.facts import gather
from tests.unit.test_driver_steps import SETTINGS, Archive

CMP90HX = {"gen2": False, "retry": False}


@dataclass
class SizedArchive(Archive):
    def download_size(self, change):
        return 1000 * len(change.install)


@pytest.fixture
def host(tmp_path, monkeypatch):
    def host(name, *faults, archive=None, changes=None, **settings):
        scenario = {**simulator.load(name, *faults), "os_release": {"ID": "ubuntu", "VERSION_ID": "24.04"}}
        scenario |= {"files": {f"lib/modules/{KERNEL}/modules.dep": ""}, **(changes or {})}
        gpu = gather(scenario, tmp_path)[0]
        monkeypatch.setenv("PATH", f"{tmp_path}/usr/sbin:/usr/bin:/bin")
        # It would ask this machine's own apt.
        monkeypatch.setattr(components, "official_suites", set)
        return Steps(gpu, {**SETTINGS, "hold": False, **settings}, survey(tmp_path, gpu), archive or SizedArchive(), [])

    return host


def lines(changes):
    return [f"{change.action} {change.subject}{'' if change.certain else '?'}" for change in changes]


def test_a_bare_host_gets_its_whole_driver_and_then_a_toolkit_for_it(host, tmp_path):
    preview = preview_driver(tmp_path, host("twin", "no_driver"))
    driver, *rest = preview.changes
    assert (driver.subject, driver.certain, driver.size > 0) == ("driver 580.95.05 open", True, True)
    assert lines(rest)[:2] == [f"compile kernel module for {KERNEL}", "start kernel module"]
    assert (preview.waiting, preview.faulty) == ([], False)
    assert toolchain_plan(preview.gpu)["driver_cuda"] == "13.0"


def test_a_driver_that_the_package_lists_lack_is_marked(host, tmp_path):
    preview = preview_driver(tmp_path, host("twin", "no_driver", archive=SizedArchive(offered=())))
    assert {"configure NVIDIA's repository?", "install driver 580 open?"} <= set(lines(preview.changes))
    assert preview.guessed


def test_a_switch_removes_the_old_driver_and_waits_for_a_reboot(host, tmp_path):
    preview = preview_driver(tmp_path, host("desk", branch=580))
    assert {"remove driver 595.84", "install driver 580.95.05 open"} <= set(lines(preview.changes))
    assert [(entry["reboot"], entry["blocks"]) for entry in preview.waiting] == [(True, True)]


@pytest.mark.parametrize("seed", range(30))
def test_the_plan_is_empty_exactly_where_the_role_has_no_step(host, tmp_path, seed):
    chance = random.Random(seed)
    faults = chance.choice(
        [(), ("no_driver",), ("nouveau",), ("reboot_due",), ("new_kernel_booted",), ("secure_boot",)]
    )
    archive = SizedArchive(**chance.choice([{}, {"offered": ()}]))
    settings = {"branch": chance.choice([None, 580]), "state": chance.choice(["present"] * 4 + ["unmanaged"])}
    steps = host(chance.choice(["twin", "desk", "rack"]), *faults, archive=archive, persistence=False, **settings)
    files = {path: path.lstat().st_mtime_ns for path in tmp_path.rglob("*")}
    try:
        first = steps.next()
    except FleetError:
        with pytest.raises(FleetError):
            preview_driver(tmp_path, steps)
        return
    preview = preview_driver(tmp_path, steps)
    assert bool(preview.changes) == (first["step"] != "ready")
    assert preview.changes or (preview.waiting, preview.gpu) == (first["waiting"], steps.gpu)
    assert len(set(preview.changes)) == len(preview.changes)
    if any(entry["reboot"] for entry in preview.waiting):
        assert {card["state"] for card in after_reboot(preview.gpu)["cards"]} == {"ok"}
    assert {path: path.lstat().st_mtime_ns for path in tmp_path.rglob("*")} == files


def test_a_driver_that_cmp90hx_purges_is_not_said_to_be_kept(host):
    steps = host("rack", changes={"cmp90hx": None}, cmp90hx=True)
    assert steps.next()["plan"]["reasons"][-1].startswith("Driver 610.43.02 is purged when the cmp90hx role")
    preview = preview_cmp90hx(steps.gpu, CMP90HX, next_step(steps.gpu, CMP90HX, {}, "inactive"), certain=True)
    assert lines(preview.changes)[0] == "remove driver 610.43.02 and CUDA packages"
    assert preview.gpu["driver"]["loaded"] == "610.43.03"


def test_cmp90hx_follows_a_stock_driver_that_is_still_to_come_unless_it_has_failed(host, tmp_path):
    gpu = preview_driver(tmp_path, host("rack", "no_driver", changes={"cmp90hx": None}, cmp90hx=True)).gpu
    assert step_once_read(gpu, CMP90HX, {}, rebooted=False)["step"] == "install"
    assert step_once_read(gpu, CMP90HX, {"failure": "no module"}, rebooted=False)["step"] == "ready"


def test_a_download_has_its_size_less_what_has_arrived(tmp_path):
    (tmp_path / "there.gguf").write_bytes(bytes(5000))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, folder = f"http://127.0.0.1:{server.server_port}", tmp_path / "models"
        given = [{"url": f"{url}/{name}.gguf", "sha256": "a" * 64} for name in ("there", "gone")]
        models = [read_model(one, "chat.model", str(folder)) for one in (*given, {"hf_repo": "a/b", "convert": "f16"})]
        changes, notes = preview_models(models, Hub(url, None), lambda *_: None, folder)
        (folder / "url" / ("a" * 16)).mkdir(parents=True)
        (folder / "url" / ("a" * 16) / f".{'a' * 16}.part").write_bytes(bytes(2000))
        resumed = preview_models(models[:1], Hub(url, None), lambda *_: None, folder)[0]
        server.shutdown()
    assert lines(changes) == [f"download model {name}" for name in ("there.gguf", "gone.gguf", "a/b")] + [
        "convert model a/b"
    ]
    assert [change.size for change in changes + resumed] == [5000, None, None, None, 3000]
    assert ["answered 404" in note for note in notes] == [True, True]


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("Total download size: 1.5 M\nInstalled size: 9 M", 1572864),
        ("Total size of inbound packages is 9 MiB. Need to download 512 KiB.", 524288),
        ("Total download size: 512  \n", 512),
        ("Error: Unable to find a match", None),
    ],
)
def test_dnfs_sizes(text, size):
    assert parse_download_size(text) == size


@pytest.mark.parametrize("seed", range(50))
def test_the_screen_shows_every_host_and_change_once(seed):
    chance = random.Random(seed)
    plans = {f"host{index}": HostPlan() for index in range(chance.randint(1, 6))}
    for name, plan in plans.items():
        for index in range(chance.choice([0, 0, 1, 5])):
            size, reason = chance.choice([None, 0, 10**9]), "why " * chance.randint(1, 40)
            plan.add(
                [Change(chance.choice(list(Action)), f"<{name}.{index}>", reason, size, chance.random() < 0.7)] * 2
            )
        plan.error = chance.choice([None, None, f"<{name}.error>"])
    rows = as_screen(plans, 100).splitlines()
    for name, plan in plans.items():
        assert rows.count(f"{name}: nothing to do" if plan.is_empty else f"{name}:") == 1
        assert sum(f"<{name}.error>" in row for row in rows) == bool(plan.error)
        for change in plan.changes:
            (row,) = (row for row in rows if change.subject in row)
            assert row.startswith(f"{' ' if change.certain else '?'} {change.action} ")
            assert ("(1.0 GB)" in row) == (change.size == 10**9)
    assert max(len(row) for row in rows if row[:1] in " ?!") <= 100


def test_like_hosts_share_an_entry():
    plan = HostPlan([Change(Action.COPY, "model a.gguf", "it is new")])
    assert as_screen({"a": plan, "b": HostPlan(), "c": plan}, 100).splitlines() == [
        "a, c:",
        "  copy       model a.gguf (size unknown): it is new",
        "",
        "b: nothing to do",
        "",
        "The next run changes 2 of 3 hosts.",
    ]
