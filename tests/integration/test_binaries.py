"""cuda_binary_info on what real compilers make. The expected verdicts are what an H100 did with such binaries."""

import random
import re
from pathlib import Path

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._binary.inspection import inspect
from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from tests.rig.cache import cuda_13_0, cuda_13_3, run
from tests.support import refused

TOOLKITS = {"13.0": cuda_13_0, "13.3": cuda_13_3}
# Embedded code: the verdict when built by 13.0 and by 13.3, for capability 9.0 under a CUDA 13.0 driver.
TABLE = {
    "sm_90": ("native", "native"),
    "sm_90a": ("native", "native"),
    "compute_90": ("jit", "ptx_too_new"),
    "sm_86 compute_86 sm_89 compute_89": ("jit", "ptx_too_new"),
    "sm_86": ("no_code", "no_code"),
    "sm_120 compute_120": ("no_code", "no_code"),
}
COMPRESSED = ("-compress-mode=size", "-Xfatbin=-compress-all")


def compile_kernel(output, toolkit, codes, *flags):
    source = output.with_name(f"{output.stem}_source.cu")
    main = "" if {"-shared", "-c"} & set(flags) else "int main() { kernel<<<1, 1>>>(nullptr); }"
    source.write_text(
        f"static __global__ void kernel(int *x) {{ *x = 1; }}\nvoid *{output.stem}_ = (void *) kernel;\n{main}"
    )
    targets = [f"-gencode=arch=compute_{code.split('_')[1]},code={code}" for code in codes.split()]
    run(TOOLKITS[toolkit]() / "bin/nvcc", *targets, *flags, source, "-o", output)
    return output


@pytest.mark.parametrize("codes", TABLE)
@pytest.mark.parametrize("toolkit", TOOLKITS)
@pytest.mark.parametrize("flags", [(), COMPRESSED], ids=["plain", "compressed"])
def test_every_cell(tmp_path, codes, toolkit, flags):
    binary = compile_kernel(tmp_path / "program", toolkit, codes, *flags)
    expected = TABLE[codes][list(TOOLKITS).index(toolkit)]
    assert inspect(binary, ["9.0"], "13.0")["verdicts"] == {"9.0": expected}
    assert inspect(binary, ["9.0"], "12.9")["verdicts"] == {
        "9.0": expected if expected == "no_code" else "driver_too_old"
    }


def test_suffixes_and_cuobjdump(tmp_path):
    binary = compile_kernel(tmp_path / "program", "13.3", "sm_80 sm_100f sm_120a compute_120a", *COMPRESSED)
    found = inspect(binary, [7.5, "86", "9.0", "10.3", 12, "12.1"], "13.3")
    native = {"8.6", "10.3", "12.0"}
    assert found["verdicts"] == {
        card: "native" if card in native else "no_code" for card in {"7.5", "9.0", "12.1"} | native
    }
    listed = run(cuda_13_3() / "bin/cuobjdump", "--list-elf", binary)
    assert {name.rstrip("f") for name in found["cubins"]} == set(re.findall(r"\.(sm_\d+a?)f?\.cubin", listed))


def test_one_source_file_without_code_spoils_the_binary(tmp_path):
    other = compile_kernel(tmp_path / "other.o", "13.3", "sm_86", "-c")
    binary = compile_kernel(tmp_path / "program", "13.3", "sm_86 sm_90", other)
    assert inspect(binary, ["8.6", "9.0"], None)["verdicts"] == {"8.6": "native", "9.0": "no_code"}


def test_relocatable_code_counts_as_the_linker_left_it(tmp_path):
    binary = compile_kernel(tmp_path / "program", "13.3", "sm_86 compute_86", "-rdc=true")
    assert inspect(binary, ["8.6", "9.0"], "13.3")["verdicts"] == {"8.6": "native", "9.0": "no_code"}


def test_a_program_leads_to_its_library(tmp_path):
    library = compile_kernel(tmp_path / "libkernels.so", "13.3", "sm_86 compute_89", "-shared", "-Xcompiler=-fPIC")
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    run("gcc", "main.c", "-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lkernels", "-o", "server", cwd=tmp_path)
    for path in (tmp_path / "server", tmp_path):
        found = inspect(path, ["8.6", "12.0"], "13.2")
        assert (found["verdicts"], found["files"]) == ({"8.6": "native", "12.0": "ptx_too_new"}, [str(library)])
        assert "Build for 120a-real" in found["problems"][0]


def test_other_files(tmp_path):
    assert inspect(Path("/bin/sh"), ["8.6"], None)["verdicts"] == {"8.6": "no_code"}
    with refused("does not exist"):
        inspect(tmp_path / "nothing", [], None)
    with refused("not a 64-bit ELF"):
        inspect(Path(__file__), [], None)


def test_damaged_binaries_are_read_or_named(tmp_path):
    binary = compile_kernel(tmp_path / "program", "13.3", "sm_86 compute_86", "-cudart=shared")
    content, chance, outcomes = binary.read_bytes(), random.Random(5), set()
    for _ in range(500):
        damaged = bytearray(content[: chance.choice([len(content), chance.randrange(len(content))])])
        for start in (0, content.find(b"\x50\xed\x55\xba")):
            place = start + chance.randrange(80)
            damaged[place : place + 1] = chance.randbytes(1)
        binary.write_bytes(damaged)
        try:
            outcomes.add(len(inspect(binary, ["8.6"], "13.3")["verdicts"]))
        except FleetError as error:
            outcomes.add("named" if str(binary) in str(error) else str(error))
    assert outcomes == {1, "named"}
