"""Everything that decides what a build produces, and so its fingerprint."""

from __future__ import annotations

import hashlib
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from .._core.errors import FleetError
from .._core.inputs import as_line
from .._cuda.plan_types import PlannedToolkit, ToolchainPlan
from .build_types import BuildCompiler, BuildRequest, Inputs, Machine, Parameters
from .machine import cpu_options

_OWN_LIBRARIES = "$ORIGIN;$ORIGIN/../lib"

# Options that would undo the plan, and where to say it instead.
_MANAGED = {
    r"CMAKE_CUDA_ARCHITECTURES": "cuda_toolchain_architectures",
    r"CMAKE_CUDA_COMPILER|CUDAToolkit_ROOT": "cuda_toolchain_toolkit",
    r"CMAKE_(C|CXX|CUDA_HOST)_COMPILER": "cuda_toolchain_host_compiler",
    r"CMAKE_CUDA_FLAGS": "cuda_toolchain_cuda_flags",
    r"GGML_CUDA": "gpufleet_ignored_cards",
    r"GGML_CUDA_NCCL": "llama_cpp_nccl",
    r"LLAMA_OPENSSL": "llama_cpp_openssl",
    r"LLAMA_USE_PREBUILT_UI": "llama_cpp_web_ui",
    r"GGML_NATIVE": "llama_cpp_cpu",
}


def user_options(options: Mapping[str, object]) -> dict[str, str]:
    checked = {}
    for key, value in options.items():
        name = str(key).strip().removeprefix("-D")
        if not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise FleetError(f"llama_cpp_cmake_options: '{key}' is not a CMake option. Write NAME: value.")
        for pattern, variable in _MANAGED.items():
            if re.fullmatch(pattern, name):
                raise FleetError(f"llama_cpp_cmake_options: {name} is managed for you. Use {variable} instead.")
        if isinstance(value, bool):
            checked[name] = "ON" if value else "OFF"
        else:
            items = value if isinstance(value, list) else [value]
            checked[name] = ";".join(as_line(item, f"llama_cpp_cmake_options.{name}") for item in items)
    return checked


def web_ui_version(value: object) -> str | None:
    if str(value).lower() in ("none", "false", "no", "off", ""):
        return None
    if not re.fullmatch(r"b[0-9]+", str(value)):
        raise FleetError(f"llama_cpp_web_ui must be false, or the UI build to download, such as b9900; not '{value}'.")
    return str(value)


def request(params: Parameters, source: str, machine: str) -> BuildRequest:
    patches = [hashlib.sha256(patch["content"].encode(errors="replace")).hexdigest() for patch in params["patches"]]
    # Only where it is asked for, so that other builds keep their fingerprints.
    keeping = {"keep_conversations": True} if params["keep_conversations"] else {}
    libraries = {"nccl": params["nccl"], "openssl": params["openssl"]}
    return {
        "source": source,
        "patches": patches,
        "targets": sorted(set(params["targets"])),
        "machine": machine,
        "web_ui": web_ui_version(params["web_ui"]),
        "options": {**libraries, **keeping, **user_options(params["cmake_options"])},
    }


def cpu_features(choice: str, host: Machine) -> list[str]:
    """What a CPU must have to run a build of this choice."""
    options = [name for name, value in cpu_options(choice, host["machine"], host["cpu_flags"]).items() if value == "ON"]
    return sorted([*options, *(host["cpu_flags"] if "GGML_NATIVE" in options else ())])


def describe(params: Parameters, asked: BuildRequest, compiler: BuildCompiler, host: Machine) -> Inputs:
    """The driver, the job count and the download's address are left out: they do not change the result."""
    toolkit, web_ui = params["toolchain"].get("toolkit"), asked["web_ui"]
    cxx = Path(compiler["path"])
    options = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_COMPILER": str(cxx),
        "CMAKE_C_COMPILER": str(cxx.with_name(cxx.name.replace("g++", "gcc"))),
        "BUILD_SHARED_LIBS": "ON",
        "CMAKE_BUILD_WITH_INSTALL_RPATH": "ON",
        "CMAKE_INSTALL_RPATH": _OWN_LIBRARIES,
        # An RPATH, unlike a RUNPATH, outranks a stray LD_LIBRARY_PATH.
        "CMAKE_EXE_LINKER_FLAGS": "-Wl,--disable-new-dtags",
        "CMAKE_SHARED_LINKER_FLAGS": "-Wl,--disable-new-dtags",
        "GGML_CUDA": "OFF",
        "LLAMA_BUILD_TESTS": "OFF",
        "LLAMA_BUILD_EXAMPLES": "OFF",
        "LLAMA_USE_PREBUILT_UI": "ON" if web_ui else "OFF",
        **_dependency("LLAMA_OPENSSL", "OpenSSL", params["openssl"]),
        **cpu_options(params["cpu"], host["machine"], host["cpu_flags"]),
        **(_cuda_options(params["toolchain"], toolkit, params["nccl"], str(cxx)) if toolkit else {}),
        **user_options(params["cmake_options"]),
    }
    return {
        **asked,
        "toolkit": toolkit["version"] if toolkit else None,
        "conda": bool(toolkit and toolkit.get("conda")),
        "compiler": compiler["version"],
        "glibc": host["glibc"],
        "cpu": cpu_features(params["cpu"], host),
        "cmake": options,
    }


def _dependency(option: str, package: str, wanted: bool) -> dict[str, str]:
    """Upstream carries on without a missing library. Here, what was asked for is there or the build fails."""
    return {option: "ON", f"CMAKE_REQUIRE_FIND_PACKAGE_{package}": "ON"} if wanted else {option: "OFF"}


def _cuda_options(plan: ToolchainPlan, toolkit: PlannedToolkit, nccl: bool, compiler: str) -> dict[str, str]:
    root, lib, conda = toolkit["root"] or "", toolkit.get("lib") or "", toolkit.get("conda")
    # The toolkit's folders serve the link, and show which libraries to bundle.
    # /usr/lib is searched anyway, and as an RPATH it would come before a driver mounted elsewhere.
    own_libraries = [] if root == "/usr" else [lib, *([f"{root}/lib"] if conda else [])]
    options = {
        "GGML_CUDA": "ON",
        "CMAKE_CUDA_COMPILER": toolkit["nvcc"] or "",
        "CMAKE_CUDA_HOST_COMPILER": compiler,
        "CUDAToolkit_ROOT": str(Path(lib).parent) if conda else root,
        "CMAKE_CUDA_ARCHITECTURES": ";".join(plan["architectures"]),
        "CMAKE_CUDA_FLAGS": shlex.join(plan["cuda_flags"]),
        "CMAKE_INSTALL_RPATH": ";".join([_OWN_LIBRARIES, *filter(None, own_libraries)]),
        # The driver's library need not be where the linker looks. Starting the program proves it later.
        "CMAKE_EXE_LINKER_FLAGS": "-Wl,--disable-new-dtags -Wl,--allow-shlib-undefined",
        **_dependency("GGML_CUDA_NCCL", "NCCL", nccl),
    }
    return {**options, "CMAKE_PREFIX_PATH": root} if conda else options


def changed_inputs(before: Inputs, after: Inputs) -> list[str]:
    old, new = (
        {
            **inputs,
            **inputs.get("cmake", {}),
            "keep_conversations": "keep_conversations" in inputs.get("options", {}),
            "cmake": None,
            "options": None,
        }
        for inputs in (before, after)
    )
    return [f"{key}: {old.get(key)} -> {new.get(key)}" for key in sorted({*old, *new}) if old.get(key) != new.get(key)]
