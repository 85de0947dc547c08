"""Slow things that tests need, made once and kept outside the checkout."""

import contextlib
import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._host import conda

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("GPUFLEET_TEST_CACHE", "/var/tmp/gpufleet-tests"))


def run(*words, **options):
    options = {"check": True, "timeout": 1800, "text": True, "stdout": subprocess.PIPE, **options}
    return subprocess.run([str(word) for word in words], **options).stdout  # noqa: PLW1510


@contextlib.contextmanager
def alone(name):
    """Scenarios that run side by side take turns at what they share."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name, make, *inputs):
    """The folder that `make` filled. It is made again if it was left unfinished, or if an input file changed."""
    folder, stamp = CACHE / name, CACHE / f"{name}.done"
    digest = hashlib.sha256(b"".join(Path(path).read_bytes() for path in inputs)).hexdigest()
    with alone(name):
        if not (folder.exists() and stamp.exists() and stamp.read_text() == digest):
            print(f"Preparing {folder}", flush=True)
            stamp.unlink(missing_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
            run("find", folder, "-mindepth", "1", "-delete")  # the folder itself may be mounted in a container
            make(folder)
            stamp.write_text(digest)
    return folder


def require_packages(*names):
    states = run("dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *names, check=False)
    if missing := [name for name in names if f"{name} installed" not in states.splitlines()]:
        if os.geteuid():
            sys.exit(f"The tests need these packages: sudo apt-get install {' '.join(missing)}")
        environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        with alone("apt"):
            run("apt-get", "update", check=False)
            run("apt-get", "install", "--yes", "--no-install-recommends", *missing, env=environment)


def from_conda_forge(folder, *packages):
    """Install them into `prefix` in that folder."""
    run(sys.executable, "-m", "pip", "install", "-qq", "--target", folder / "rattler", "py-rattler==0.25.0")
    conda.create(folder / "prefix", packages, "conda-forge", folder / "rattler", 1800)


def real_toolkit(release, *extras, label="cuda"):
    """NVIDIA's own compiler, from its Python packages."""

    def make(folder):
        parts = ",".join(("nvcc", "crt", "nvvm", "cudart", "cccl", "nvml", *extras))
        run(sys.executable, "-m", "pip", "install", "-qq", "--target", folder, f"cuda-toolkit[{parts}]=={release}")
        root = folder / "nvidia/cu13"
        (root / "lib64").symlink_to("lib")
        for library in root.glob("lib/*.so.13"):
            library.with_suffix("").symlink_to(library.name)

    return cached(f"{label}-{release}", make, __file__) / "nvidia/cu13"


def cuda_13_0():
    return real_toolkit("13.0.3")


def cuda_13_3():
    return real_toolkit("13.3.1", "cublas", "cuobjdump")
