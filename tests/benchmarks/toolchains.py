"""Does every accepted plan build? Real toolkits, in Debian 12 and 13 containers: make bench-toolchains"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._host import conda
from tests.rig import images
from tests.rig.__main__ import prepare
from tests.rig.cache import CACHE, REPOSITORY, cached, real_toolkit, run
from tests.rig.driver_packages import compile_libcuda

# Without conda-forge's GCC, so that each meets the distribution's compilers and glibc headers.
FROM_CONDA = ("12.0", "12.4", "12.9")
FROM_PYPI = ("13.0.3", "13.3.1", "13.5.0")


def install_from_conda(release, folder):
    stub = "cuda-driver-dev_linux-64" if release == "12.0" else "cuda-driver-dev"
    packages = [f"cuda-version={release}", "cuda-nvcc-impl", "cuda-cudart-dev", "cuda-nvml-dev", "libcublas-dev", stub]
    conda.create(folder / "prefix", packages, "conda-forge", CACHE / "python3.9/rattler", 1800)


def toolkits():
    for release in FROM_CONDA:
        yield cached(f"conda-{release}", partial(install_from_conda, release)) / "prefix"
    for release in FROM_PYPI:
        root = real_toolkit(release, "cublas", label="bench")
        compile_libcuda(root / "lib/stubs/libcuda.so")  # the Python packages have no stub
        yield root


def in_container(roots, image):
    mounts = [f"--volume={REPOSITORY}:/checkout:ro", f"--volume={CACHE}:{CACHE}:ro"]
    command = ["python3", "-B", "-m", "tests.benchmarks.toolchains_inside", *roots]
    output = run("podman", "run", "--rm", "--network=host", "--workdir=/checkout", *mounts, image, *command)
    return json.loads(output.splitlines()[-1])


def main():
    if os.geteuid():
        sys.exit("The containers need root: sudo make bench-toolchains")
    os.environ["CONTAINERS_CONF"] = str(Path(images.__file__).with_name("containers.conf"))
    prepare()
    with ThreadPoolExecutor() as pool:
        results = pool.map(partial(in_container, list(toolkits())), [images.make("12"), images.make("13")])
        cases = [case for result in results for case in result]
    for case in cases:
        print("glibc {glibc}  CUDA {toolkit:<9} cards {cards:<9} {outcome:<8} {detail}".format(**case))
    counts = {word: sum(case["outcome"] == word for case in cases) for word in ("built", "refused", "failed")}
    built = [case for case in cases if case["outcome"] == "built"]
    covered = {key: sorted({case[key] for case in built}) for key in ("toolkit", "glibc")}
    summary = {"accepted": counts["built"] + counts["failed"], **counts, "toolkits": covered["toolkit"]}
    print(json.dumps({**summary, "glibc": covered["glibc"]}))
    return int(counts["failed"] > 0 or not built)


if __name__ == "__main__":
    sys.exit(main())
