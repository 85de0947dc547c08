"""What site.yml left on the hosts."""

import re
from datetime import datetime

import pytest

from tests.rig.cache import cuda_13_3, run

CURRENT = "/opt/gpufleet/llama.cpp/current"


def test_the_real_model_answers_on_loopback_alone(cpu):
    assert "Paris" in cpu.request(8080)
    assert cpu.sh("ss -Hltn sport = :8080").split()[3] == "127.0.0.1:8080"


def test_the_service_is_sandboxed(cpu):
    (pid,) = cpu.pids()
    assert cpu.infra.service("gpufleet-llama@smollm2").is_enabled
    assert cpu.sh("stat -c %%U /proc/%s", pid) == "gpufleet-llama"
    status = cpu.file(f"/proc/{pid}/status").content_string
    assert all(line in status for line in ("NoNewPrivs:\t1", "Seccomp:\t2", "CapBnd:\t0000000000000000"))
    assert "Read-only" in cpu.infra.run("nsenter --mount --target %s touch /var/lib/gpufleet/x", pid).stderr
    assert cpu.sh("systemd-analyze verify gpufleet-llama@smollm2.service 2>&1") == ""


def test_a_crashed_server_comes_back(cpu):
    (pid,) = cpu.pids()
    cpu.sh("kill -9 %s", pid)
    cpu.sh("curl -fs --retry 30 --retry-delay 1 --retry-all-errors 127.0.0.1:8080/health")
    assert "Paris" in cpu.request(8080)


@pytest.mark.parametrize(
    ("name", "root", "cubins"),
    [
        ("desk", "/usr/local/cuda-13.3", {"sm_86", "sm_120a"}),
        ("attic", "/opt/gpufleet/cuda/12.9-gcc13", {"sm_61"}),
        ("rack", "/usr/local/cuda-13.3", {"sm_86"}),
    ],
)
def test_the_build_holds_code_for_exactly_the_cards(hosts, tmp_path, name, root, cubins):
    host = hosts[name]
    assert host.manifest()["inputs"]["cmake"]["CMAKE_CUDA_COMPILER"] == f"{root}/bin/nvcc"
    run("podman", "cp", f"gpufleet-{name}:{host.sh(f'realpath {CURRENT}')}/bin/libggml-cuda.so", tmp_path)
    listed = run(cuda_13_3() / "bin/cuobjdump", "--list-elf", "--list-ptx", tmp_path / "libggml-cuda.so")
    assert set(re.findall(r"\.(sm_\w+)\.cubin", listed)) == cubins
    assert ".ptx" not in listed
    assert re.search(r"libcublas\.so\.\d+ => \S+/bin/\.\./lib/", host.sh(f"env -i ldd {CURRENT}/bin/libggml-cuda.so"))
    assert "gpufleet-build" in host.file(f"{CURRENT}/build.log").content_string.splitlines()


def test_each_installed_toolkit_has_every_header_that_the_real_source_includes(hosts):
    """These hosts compile a small project, which would not miss one."""
    sources = "--wildcards '*/ggml-cuda/*.cu' '*/ggml-cuda/*.cuh' '*/ggml-cuda/vendors/cuda.h'"
    lines = hosts["cpu"].sh(
        f"tar -xOf /var/cache/gpufleet/llama.cpp/downloads/*/*.tar.gz {sources} | grep '#.*include'"
    )
    headers = set(re.findall(r"<((?:cu|nv)\S*\.(?:h|cuh))>", lines))
    assert {"nvml.h", "cublas_v2.h"} <= headers
    for name, root in (
        ("desk", "/usr/local/cuda-13.3"),
        ("attic", "/opt/gpufleet/cuda"),
        ("rack", "/usr/local/cuda-13.3"),
    ):
        found = hosts[name].sh(f"find {root} -path '*/include/*' -type f").splitlines()
        assert [header for header in headers if not any(path.endswith(f"/{header}") for path in found)] == []


def test_the_hosts_compiled_at_the_same_time(hosts):
    manifests = [hosts[name].manifest() for name in ("cpu", "desk", "attic", "rack")]
    ends = [datetime.fromisoformat(manifest["built_at"]).timestamp() for manifest in manifests]
    assert max(end - manifest["seconds"] for end, manifest in zip(ends, manifests)) < min(ends)


def test_apt_can_give_the_toolkit_but_no_driver(hosts):
    for package in ("nvidia-driver", "cuda-drivers", "libcuda1", "dkms"):
        assert "Candidate: 620" not in hosts["desk"].sh("apt-cache policy %s", package)
        assert "620.70.06-1 -1" in hosts["desk"].sh("apt-cache policy %s", package)
    assert hosts["desk"].sh("apt-mark showmanual | grep -c -e -13-") == "5"


def test_dnf_can_give_the_toolkit_but_no_driver(hosts):
    offered = hosts["rack"].sh("dnf -q repoquery --repo gpufleet-cuda --qf %s", "%{name}").split()
    assert "cuda-nvcc-13-3" in offered
    assert not {"nvidia-driver", "cuda-drivers", "libcuda1", "dkms"} & set(offered)


def test_conda_adds_no_system_compiler(hosts):
    assert not hosts["attic"].infra.exists("g++")
