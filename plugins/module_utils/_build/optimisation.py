"""Compile lightly what does not run for each token. That is most of a build's time, and buys no speed."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

# Outside ggml, which keeps its flags whole: the files that handle tokens, batches, pictures and sound.
_PER_TOKEN = (
    "llama-(sampl|grammar|vocab|batch|graph|context|kv-|memory|moe)", "unicode[.]", "sampling", "speculative", "ngram",
    "json[.]", "(chat-)?peg-parser", "server-(context|task)", "mtmd-(image|audio|helper[.])",
)  # fmt: skip

# A target's options come after the build type's, and a file's after its target's. The last -O counts.
_SCRIPT = f"""
function(gpufleet_lighten folder)
    get_property(targets DIRECTORY "${{folder}}" PROPERTY BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
        get_target_property(type ${{target}} TYPE)
        if(type MATCHES "UTILITY|INTERFACE" OR target MATCHES "^ggml")
            continue()
        endif()
        target_compile_options(${{target}} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Og>)
        get_target_property(sources ${{target}} SOURCES)
        list(FILTER sources INCLUDE REGEX "(^|/)({"|".join(_PER_TOKEN)})[^/]*$")
        foreach(source IN LISTS sources)
            get_filename_component(source "${{source}}" ABSOLUTE BASE_DIR "${{folder}}")
            set_property(SOURCE "${{source}}" TARGET_DIRECTORY ${{target}} APPEND PROPERTY COMPILE_OPTIONS -O3)
        endforeach()
    endforeach()
    get_property(children DIRECTORY "${{folder}}" PROPERTY SUBDIRECTORIES)
    list(FILTER children EXCLUDE REGEX "/ggml$")
    foreach(child IN LISTS children)
        gpufleet_lighten("${{child}}")
    endforeach()
endfunction()
if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.19 AND CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
    cmake_language(DEFER CALL gpufleet_lighten "${{CMAKE_SOURCE_DIR}}")
endif()
"""


def cmake_options(own: Mapping[str, str], folder: Path) -> dict[str, str]:
    """None for an owner who has chosen flags. They stay out of the fingerprint, so earlier builds are as good."""
    if any(name.startswith(("CMAKE_BUILD_TYPE", "CMAKE_CXX_FLAGS", "CMAKE_PROJECT_INCLUDE")) for name in own):
        return {}
    (script := folder / "optimisation.cmake").write_text(_SCRIPT)
    return {"CMAKE_PROJECT_INCLUDE": str(script)}
