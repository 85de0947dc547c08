"""Removing the build role ends its compile, and nothing else that runs under the same user number."""

import os
import subprocess

import pytest
import yaml

from tests.rig.cache import REPOSITORY, require_packages, run
from tests.support import eventually

UNUSED_UID = "61987"
SLEEPER = ["setpriv", "--reuid", UNUSED_UID, "sleep", "20"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for a PID namespace")
def test_a_container_with_the_build_users_number_is_spared():
    require_packages("procps")
    ending, *_ = yaml.safe_load((REPOSITORY / "roles/llama_cpp/tasks/absent.yml").read_text())
    *command, _user = ending["ansible.builtin.command"]["argv"]

    def sleepers():
        return run("pgrep", "--uid", UNUSED_UID, check=False).split()

    assert sleepers() == []
    with subprocess.Popen(SLEEPER) as compiler, subprocess.Popen(["unshare", "--pid", "--fork", *SLEEPER]):
        eventually(lambda: len(sleepers()) == 2, 10)
        run(*command, UNUSED_UID)
        assert compiler.wait(10) == -9
        (contained,) = sleepers()
        os.kill(int(contained), 9)
