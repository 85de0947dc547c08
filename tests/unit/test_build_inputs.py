import io
import tarfile

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._build import machine, recipe, source
from ansible_collections.gpufleet.lab.plugins.module_utils._build.request import read_source
from ansible_collections.gpufleet.lab.plugins.module_utils._core import files, records
from ansible_collections.gpufleet.lab.plugins.module_utils._host.compile_errors import explain
from tests.simulator import write
from tests.support import refused

SANDY_BRIDGE = {"sse4_2", "avx"}


def switched_on(options):
    return {name for name, value in options.items() if value == "ON"}


def test_a_cpu_without_avx2_gets_none():
    assert switched_on(machine.cpu_options("detect", "x86_64", SANDY_BRIDGE)) == {"GGML_SSE42", "GGML_AVX"}
    assert switched_on(machine.cpu_options("baseline", "x86_64", SANDY_BRIDGE)) == {"GGML_SSE42"}
    with refused("llama_cpp_cpu", "lacks avx2"):
        machine.cpu_options("avx2", "x86_64", SANDY_BRIDGE)


@pytest.mark.parametrize(("gib", "cuda", "jobs"), [(64, True, 16), (8, True, 4), (8, False, 8), (0, True, 1)])
def test_jobs_are_bounded_by_memory(gib, cuda, jobs):
    assert machine.job_count(16, gib << 30, cuda) == jobs


def test_a_container_limit_counts(tmp_path):
    write(tmp_path / "proc/meminfo", "MemAvailable: 67108864 kB")
    write(tmp_path / "sys/fs/cgroup/memory.max", 4 << 30)
    assert machine.free_memory(tmp_path) == 4 << 30


@pytest.mark.parametrize(
    ("value", "phrase"),
    [
        ({"git": "https://git.invalid/x", "commit": "master"}, "full commit"),
        ({"archive": "https://a.invalid/x.tar.gz"}, "sha256"),
        ({"archive": "x.tar.gz", "sha256": "a" * 64}, "absolute"),
        ({"folder": "/src", "commit": "a" * 40}, "unknown key 'commit'"),
        ({"foldr": "/src"}, "Did you mean 'folder'"),
        ({"pypi": "llama-cpp-python", "sha256": "a" * 64}, "exact version"),
        ({}, "exactly one"),
        ({"tag": "b1", "commit": "a" * 40}, "exactly one of commit, tag"),
    ],
)
def test_bad_sources(value, phrase):
    with refused("llama_cpp_source", phrase):
        read_source(value, "/downloads", None, "llama_cpp_source")


def test_a_folder_is_known_by_its_sources_alone(tmp_path):
    write(tmp_path / "CMakeLists.txt", "a")
    before = source.identify({"path": tmp_path})
    for clutter in (".git/HEAD", "build/CMakeCache.txt", "build/main.o", "models/big.gguf"):
        write(tmp_path / clutter, "x")
    assert source.identify({"path": tmp_path}) == before
    write(tmp_path / "src/main.cpp", "b")
    assert source.identify({"path": tmp_path}) != before


def unpack(tmp_path, names, **keys):
    archive = tmp_path / "source.tar"
    with tarfile.open(archive, "w") as tar:
        for name in names:
            tar.addfile(tarfile.TarInfo(name), io.BytesIO())
    source.lay_out({"path": archive, "sha256": files.hash_file(archive), **keys}, tmp_path / "out")
    return sorted(path.name for path in (tmp_path / "out").iterdir())


@pytest.mark.parametrize("subdir", ["vendor/llama.cpp", "top-1.0/vendor/llama.cpp"])
def test_a_vendored_tree_loses_its_dangling_git_file(tmp_path, subdir):
    names = ["top-1.0/CMakeLists.txt", "top-1.0/vendor/llama.cpp/CMakeLists.txt", "top-1.0/vendor/llama.cpp/.git"]
    assert unpack(tmp_path, names, subdir=subdir) == ["CMakeLists.txt"]


def test_bad_archives(tmp_path):
    with refused("no CMakeLists.txt"):
        unpack(tmp_path, ["a/b"], subdir="nowhere")
    with refused("leaves its folder"):
        unpack(tmp_path, ["CMakeLists.txt", "../escape"])
    with refused("has SHA-256"):
        unpack(tmp_path, ["CMakeLists.txt"], sha256="0" * 64)


def test_cmake_options():
    assert recipe.user_options({"-DGGML_RPC": True, "QUANTS": ["a", "b"]}) == {"GGML_RPC": "ON", "QUANTS": "a;b"}
    with refused("cuda_toolchain_architectures"):
        recipe.user_options({"CMAKE_CUDA_ARCHITECTURES": "86"})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("h:143:2: error: #error -- unsupported GNU version! gcc versions later than 13", "GCC is too new"),
        ("stdlib.h:141:8: error: '_Float32' does not name a type", "Two different GCCs"),
        ('mathcalls.h(206): error: exception specification is incompatible with that of "rsqrtf"', "glibc"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_120'", "this architecture"),
        ("gcc-12: error: unrecognized command-line option '-compress-mode=size'", "nvcc older than 12.8"),
        ("c++: fatal error: Killed signal terminated program cc1plus", "llama_cpp_jobs"),
    ],
)
def test_the_first_real_error_is_found(line, cause):
    noise = "[3/9] Building error.cpp.o\nCMake Error at /usr/share/cmake/Modules/CMakeDetermineCompilerId.cmake:1:\n"
    error, found = explain(f"{noise}g++ -Werror=return-type -c x.cpp\n{line}\nninja: build stopped.")
    assert error.startswith(line)
    assert cause in found


def test_records_carry_their_format(tmp_path):
    path = tmp_path / "record.json"
    path.write_text('{"format": 1, "a": 2}')
    assert records.JOB.read(path) == {"a": 2}
    path.write_text('{"format": 1, "a"')
    assert records.JOB.read(path) is None
    path.write_text('{"format": 2}')
    with refused(str(path), "newer release"):
        records.JOB.read(path)
