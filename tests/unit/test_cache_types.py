import shutil
import subprocess

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._binary.attention import compiled_pairs
from ansible_collections.gpufleet.lab.plugins.module_utils._build import attention
from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.diagnosis import diagnose
from ansible_collections.gpufleet.lab.plugins.module_utils._facts.servers import read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.checks import cache_warnings
from ansible_collections.gpufleet.lab.plugins.plugin_utils._inventory.cache_pairs import cache_pairs
from tests.support import refused
from tests.unit.test_instances import plan, plan_all

MIXED = {"ctk": "q8_0", "cache-type-v": "q4_0"}
# These give the symbols that nvcc gives llama.cpp's kernels.
KERNELS = """
enum ggml_type { F16 = 1, Q4_0 = 2, Q8_0 = 8 };
template <int D, ggml_type K, ggml_type V> void ggml_cuda_flash_attn_ext_vec_case() {}
template void ggml_cuda_flash_attn_ext_vec_case<128, F16, F16>();
template void ggml_cuda_flash_attn_ext_vec_case<128, Q8_0, Q8_0>();
template void ggml_cuda_flash_attn_ext_vec_case<128, Q4_0, Q8_0>();
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    path = tmp_path_factory.mktemp("bin") / "libggml-cuda.so"
    subprocess.run(["g++", "-shared", "-s", "-xc++", "-", "-o", path], input=KERNELS, text=True, check=True, timeout=60)
    return path


@pytest.mark.parametrize("flag", ["cache-type-k", "ctv", "cache_type_v"])
def test_iq4_nl_is_refused_on_a_card_alone(flag):
    with refused("a.options", "no attention for iq4_nl", "q4_0"):
        plan(options={flag: "iq4_nl"})
    with refused("a.models.m.options", "iq4_nl"):
        plan_all({"a": {"models": {"m": "/m.gguf"}, "options": {flag: "iq4_nl"}}})
    assert plan(cards="none", options={flag: "iq4_nl"})
    assert plan(options={flag: "iq4_nl", "no-kv-offload": True})


def test_iq4_nl_is_refused_for_a_draft_too():
    with refused("a.options", "no attention for iq4_nl", "spec-draft-type-v q4_0"):
        plan(options={"ctvd": "iq4_nl"})


def test_a_library_tells_its_pairs(library, tmp_path):
    assert compiled_pairs(library) == ["f16-f16", "q4_0-q8_0", "q8_0-q8_0"]
    (cut := tmp_path / "cut.so").write_bytes(library.read_bytes()[:100])
    assert compiled_pairs(cut) == compiled_pairs(tmp_path / "missing.so") == []


@pytest.mark.parametrize(
    ("keys", "warned"),
    [
        ({"options": MIXED}, True),
        ({"options": {"ctk": "q4_0", "ctv": "q8_0"}}, False),
        ({"options": {"ctk": "f32"}}, False),
        ({"options": {"ctk": "q8_0", "flash-attn": False}}, False),
        ({"options": MIXED, "cards": "none"}, False),
    ],
)
def test_a_run_names_a_pair_that_the_build_lacks(library, keys, warned):
    warnings = list(cache_warnings(plan(**keys), library.with_name("llama-server")))
    line = "GGML_CUDA_FA_QUANTS: 'f16-f16,q4_0-q8_0,q8_0-q4_0,q8_0-q8_0' to llama_cpp_cmake_options"
    assert [line in warning for warning in warnings] == [True] * warned


@pytest.mark.parametrize(
    ("flags", "variables", "codes"),
    [
        ("-ctk q8_0 --cache-type-v q4_0", "", ["cache_kernel_missing"]),
        ("-fa -ctk q8_0", "LLAMA_ARG_CACHE_TYPE_V=q4_0", ["cache_kernel_missing"]),
        ("-ctk q8_0 -ctv q4_0 --cache_type_v q8_0", "LLAMA_ARG_CACHE_TYPE_V=q4_0", []),
        ("-ctv iq4_nl", "", ["cache_type_on_cpu"]),
        ("-nkvo -ctv iq4_nl", "", []),
        ("", "", []),
    ],
)
def test_the_doctor_says_both_of_a_server_started_by_hand(library, tmp_path, flags, variables, codes):
    (process := tmp_path / "proc/7").mkdir(parents=True)
    shutil.copy(library, tmp_path / "libggml-cuda.so.0.9")
    (process / "comm").write_text("llama-server")
    (process / "cmdline").write_text(f"llama-server -m m.gguf {flags}".replace(" ", "\0"))
    (process / "environ").write_text(variables)
    (process / "maps").write_text("7f00-7f01 r-xp 00000000 08:01 12    /libggml-cuda.so.0.9\n")
    findings = diagnose({"cards": [], "servers": read_servers(tmp_path, [7])})
    assert [finding["code"] for finding in findings if finding["code"].startswith("cache_")] == codes


def test_the_pairs_of_all_hosts_and_of_the_play_are_collected():
    shelf = {"options": {"ctk": "q5_1"}, "models": {"a": "/a.gguf", "b": {"model": "/b", "options": {"ctv": "q5_0"}}}}
    hostvars = {
        "one": {"llama_server_instances": {"shelf": shelf, "mistaken": {"options": "text"}, "empty": None}},
        "two": {},
    }
    assert cache_pairs(hostvars, {"a": {"options": MIXED}}) == ["q5_1-f16", "q5_1-q5_0", "q8_0-q4_0"]


def test_a_new_build_adds_the_pairs_that_its_source_has(tmp_path):
    assert attention.cmake_options({}, ["q8_0-q4_0"], tmp_path) == {}
    (kernels := tmp_path / "ggml/src/ggml-cuda/template-instances").mkdir(parents=True)
    for pair in ("f16-f16", "q8_0-q4_0"):
        (kernels / f"fattn-vec-instance-{pair}.cu").touch()
    (tmp_path / "ggml/CMakeLists.txt").write_text('set   (GGML_CUDA_FA_QUANTS "q8_0-q8_0;f16-f16" CACHE STRING "")')
    pairs = ["f16-f16", "q8_0-q4_0", "q5_0-q5_1"]
    assert attention.cmake_options({}, pairs, tmp_path) == {"GGML_CUDA_FA_QUANTS": "q8_0-q8_0;f16-f16;q8_0-q4_0"}
    assert attention.cmake_options({}, ["f16-f16"], tmp_path) == {}
    assert attention.cmake_options({"GGML_CUDA_FA_QUANTS": "all"}, pairs, tmp_path) == {}
