import os
import signal
import time

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._core.jobs import Job
from tests.support import refused


def noting(log, word):
    def work(report):
        report(f"busy with {word}")
        with log.open("a", buffering=1) as file:
            file.write(f"{word}(")
            time.sleep(0.8)
            file.write(")")

    return work


def test_a_second_run_joins_the_job(tmp_path):
    work = noting(tmp_path / "log", "a")
    assert Job(tmp_path, "a").advance(work, 0, False) == {"finished": False, "joined": True, "progress": "starting"}
    deadline = time.monotonic() + 10
    while not (tmp_path / "log").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert Job(tmp_path, "a").advance(work, 0, False) == {"finished": False, "joined": True, "progress": "busy with a"}
    assert Job(tmp_path, "a").advance(work, 10, False) == {"finished": True}
    assert (tmp_path / "log").read_text() == "a()"


def test_another_job_waits_its_turn(tmp_path):
    Job(tmp_path, "a").advance(noting(tmp_path / "log", "a"), 0, False)
    assert Job(tmp_path, "b").advance(noting(tmp_path / "log", "b"), 10, False)["finished"]
    assert (tmp_path / "log").read_text() == "a()b()"


def test_a_failure_is_reported_once_and_then_retried(tmp_path):
    def fail(report):
        raise FleetError("no luck")

    with refused("no luck"):
        Job(tmp_path, "a").advance(fail, 10, False)
    assert Job(tmp_path, "a").advance(lambda report: None, 10, False)["finished"]


def test_a_killed_job_is_not_taken_for_done(tmp_path):
    with refused("was killed"):
        Job(tmp_path, "a").advance(lambda report: os.kill(os.getpid(), signal.SIGKILL), 10, False)


def test_a_failure_reaches_its_run_though_another_job_has_taken_the_folder(tmp_path):
    def fail(report):
        noting(tmp_path / "log", "a")(report)
        raise FleetError("no luck")

    assert Job(tmp_path, "a").advance(fail, 0, False)["joined"]
    assert Job(tmp_path, "b").advance(noting(tmp_path / "log", "b"), 10, False)["finished"]
    with refused("no luck"):
        Job(tmp_path, "a").advance(fail, 10, True)
    assert (tmp_path / "log").read_text() == "a()b()"
    assert Job(tmp_path, "a").advance(lambda report: None, 10, False)["finished"]
    assert [*tmp_path.glob(".failed*")] == []
