"""Ask the real compilers: a toolkit is usable if it compiles a kernel and links cuBLAS, the runtime and the driver."""

from __future__ import annotations

import tempfile
from pathlib import Path

from .._core import records
from .._core.process import run
from .._host.compile_errors import explain
from .._host.conda import CONDA_MARKER
from .._host.system import clean_environment
from .plan_types import ToolchainPlan
from .verdicts import codes_of

# <cmath> and <type_traits> are where a wrong glibc or GCC shows. llama.cpp needs the others.
_PROGRAM = """\
#include <cmath>
#include <type_traits>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <nvml.h>
__global__ void kernel(float *x) { *x = rsqrtf(*x); }
int main() {
    cublasHandle_t handle;
    kernel<<<1, 1>>>(nullptr);
    return cublasCreate(&handle) + cuInit(0);
}
"""


def trial_error(plan: ToolchainPlan, flags: list[str], extra_packages: list[str], timeout: float) -> str | None:
    """The first error and its likely cause, or None if the plan's toolchain works."""
    toolkit, compiler = plan["toolkit"], plan["host_compiler"]
    if not (toolkit and compiler and toolkit["include"] and toolkit["lib"]):
        return "its CUDA runtime headers or libraries are not installed"
    if marker := records.CONDA_PREFIX.read(Path(str(toolkit["root"]), CONDA_MARKER)):
        lacking = [package for package in extra_packages if package not in marker["packages"]]
        if lacking:
            return f"it was installed without {', '.join(lacking)}"
    codes = [f"-gencode=arch=compute_{c.name.split('_')[1]},code={c.name}" for c in codes_of(plan["architectures"], ())]
    with tempfile.TemporaryDirectory(prefix="gpufleet-trial-") as folder:
        Path(folder, "trial.cu").write_text(_PROGRAM)
        compile_words = [str(toolkit["nvcc"]), "-ccbin", str(compiler["path"]), "-std=c++17", *codes, *flags]
        # nvcc has to find the other libraries by itself, as it must when CMake tests it.
        link_words = [f"-L{toolkit['lib']}/stubs", "-cudart=shared", "-lcublas", "-lcuda"]
        link_words += ["-Xlinker", f"-rpath-link={toolkit['lib']}", "-Xlinker", "--allow-shlib-undefined"]
        result = run([*compile_words, "trial.cu", *link_words], timeout, environment=clean_environment(), cwd=folder)
    if result.code is None:
        return f"nvcc did not finish in {timeout:.0f} s"
    return None if result.ok else " ".join(filter(None, explain(result.output, context=0)))
