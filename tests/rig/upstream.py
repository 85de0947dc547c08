"""What the containers find under /srv/upstream: the probe project as three kinds of source, and simulated cards."""

import os
import shutil
import tarfile

from tests import simulator
from tests.rig.cache import REPOSITORY, run
from tests.rig.driver_packages import compile_libcuda
from tests.support import gguf

_PATTERNS = ("projects/probe/*", "simulator/*.*", "simulator/scenarios/*", "rig/machine", "rig/upstream.py")
INPUTS = sorted(path for pattern in _PATTERNS for path in (REPOSITORY / "tests").glob(pattern))


def build(folder):
    project = folder / "probe"
    shutil.copytree(REPOSITORY / "tests/projects/probe", project)
    with tarfile.open(folder / "probe.tar.gz", "w:gz") as archive:
        archive.add(project, "probe-1.0")

    identity = {f"GIT_{who}_{what}": "tests" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    git = {"cwd": project, "env": {**os.environ, **identity}}
    run("git", "init", "--quiet", **git)
    run("git", "add", ".", **git)
    run("git", "commit", "--quiet", "--message=Pinned", **git)
    (folder / "commit").write_text(run("git", "rev-parse", "HEAD", **git))
    # The branch moves on, so that only the pin gives the right tree.
    (project / "main.cpp").rename(folder / "main.cpp")
    run("git", "commit", "--quiet", "--all", "--message=Broken", **git)
    (folder / "main.cpp").rename(project / "main.cpp")

    for name in ("desk", "rack", "attic", "twin"):
        simulator.install(simulator.load(name), folder / name)
    for name in ("twin", "desk", "attic"):
        simulator.install({**simulator.load(name), "packaged": True}, folder / f"{name}-packaged")
    (folder / "tiny.gguf").write_bytes(gguf())
    shutil.copy(REPOSITORY / "tests/rig/machine", folder)
    compile_libcuda(folder / "libcuda.so.1")
    (folder / "nvidia").mkdir()
