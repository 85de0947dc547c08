"""What the containers find under /srv/upstream: the probe project as three kinds of source, and simulated cards."""

import os
import shutil
import tarfile

from tests import simulator
from tests.rig.cache import REPOSITORY, run
from tests.rig.nvidia_repository import compile_libcuda


def build(folder):
    shutil.rmtree(folder, ignore_errors=True)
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

    for name in ("desk", "rack", "attic"):
        simulator.install(simulator.load(name), folder / name)
    compile_libcuda(folder / "libcuda.so.1")
    (folder / "nvidia").mkdir()
