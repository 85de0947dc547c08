"""Find the first real error in a build log, and name its likely cause."""

from __future__ import annotations

import re

_ERROR = re.compile(
    r"(^|[\s:])(fatal )?error( #\S+)?\s*:|#error|nvcc fatal|ptxas fatal|undefined reference|cannot find -l"
    r"|Killed signal|^Killed|No space left|Cannot allocate|CMake Error|not found$"
)
# These announce a failure whose cause is printed below them.
_ANNOUNCEMENT = re.compile(r"CMake Error at \S*/Modules/CMake(Determine|Test)")

_CAUSES = (
    (r"No space left", "The disk is full. Free some space."),
    (r"Killed|Cannot allocate|out of memory", "The host ran out of memory. Lower llama_cpp_jobs."),
    (r"unsupported GNU version|__is_pointer|\"_Float32\" is undefined", "This GCC is too new for the toolkit."),
    (r"_Float32.? does not name a type", "Two different GCCs took part in one compile."),
    (
        r"exception specification is incompatible",
        "The toolkit's maths header clashes with this glibc. Another GCC will not help; a newer toolkit or "
        "cuda_toolchain_source: conda will.",
    ),
    (r"Unsupported gpu architecture", "The toolkit is too old or too new for this architecture."),
    (r"unrecognized command.line option .*compress-mode", "An nvcc older than 12.8 was used with a newer toolkit."),
    (r"cublas\w*\.h: No such|cannot find -lcublas|CUDA::cublas", "The toolkit lacks cuBLAS's development files."),
    (r"nvml\.h: No such", "The toolkit lacks NVML's header (cuda-nvml-dev)."),
    (r"cannot find -lcuda\b|CUDA::cuda_driver", "The toolkit lacks the driver stub (cuda-driver-dev)."),
    (r"Could NOT find NCCL", "NCCL is not installed. Install it, or set llama_cpp_nccl: false."),
    (r"Could NOT find OpenSSL", "OpenSSL's headers are missing. Install them, or set llama_cpp_openssl: false."),
    (r"unknown target", "This source has no such program. Check llama_cpp_targets."),
    (r"Unknown option|unrecognized command.line option", "A compiler flag is wrong. Check the flags that you added."),
)


def explain(log: str, context: int = 6) -> tuple[str, str | None]:
    """The first error with the lines after it, and the likely cause if one is known."""
    lines = [line.rstrip()[:400] for line in log.splitlines() if line.strip()]
    errors = [index for index, line in enumerate(lines) if _ERROR.search(line)]
    real = [index for index in errors if not _ANNOUNCEMENT.search(lines[index])] or errors
    first = real[0] if real else max(len(lines) - context - 1, 0)
    nearby = "\n".join(lines[first : first + 12])
    cause = next((cause for pattern, cause in _CAUSES if re.search(pattern, nearby)), None)
    return "\n".join(lines[first : first + context + 1]).strip(), cause
