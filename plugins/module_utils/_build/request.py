"""Read `llama_cpp_source` and `llama_cpp_builds` on the controller, before anything is installed."""

from __future__ import annotations

import re
from collections.abc import Callable

from .._core.errors import FleetError
from .._core.inputs import as_absolute_path, as_line, as_mapping, as_sha256, one_of
from .build_types import Source, SourcePlan, Tag

UPSTREAM = "https://github.com/ggml-org/llama.cpp.git"
_KEYS = {"git": ("commit", "tag"), "archive": ("sha256",), "pypi": ("sha256",), "folder": ()}


def read_named_builds(value: object) -> dict[str, object]:
    """Each one's source, by its name."""
    sources = {}
    for name, build in as_mapping(value, "llama_cpp_builds").items():
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}", name):
            raise FleetError(f"llama_cpp_builds: the name '{name}' must be up to 63 letters, digits, '_', '.' and '-'.")
        given = as_mapping(build, f"llama_cpp_builds.{name}", ("source", "patches", "cmake_options", "targets"))
        sources[name] = given.get("source")
    return sources


def read_source(value: object, downloads: str, commit_of: Callable[[Tag], str], where: str) -> SourcePlan:
    given = as_mapping(value, where, (*_KEYS, "commit", "tag", "sha256", "subdir"))
    if {"commit", "tag"} & set(given) and not set(_KEYS) & set(given):
        value = given = {**given, "git": UPSTREAM}
    kind = one_of(given, _KEYS, where)
    source = as_mapping(value, f"{where} with '{kind}'", (kind, "subdir", *_KEYS[kind]))
    origin = as_line(source[kind], f"{where}.{kind}")
    build: Source = {"subdir": as_line(source["subdir"], f"{where}.subdir").strip("/")} if source.get("subdir") else {}
    fetch: str | None = kind
    file_name = ""
    if kind == "git":
        if source.get("tag") is None:
            commit = str(source.get("commit")).strip().lower()
        else:
            one_of(source, _KEYS["git"], where)
            commit = commit_of(Tag(origin, as_line(source["tag"], f"{where}.tag")))
        if not re.fullmatch(r"[0-9a-f]{40}", commit):
            raise FleetError(
                f"{where}.commit must be a full commit of 40 hexadecimal digits. To build a release, give its tag "
                "instead, as in {tag: b9570}."
            )
        build.update({"path": f"{downloads}/{commit}", "commit": commit})
    elif kind == "folder":
        fetch, build["path"] = None, as_absolute_path(origin, f"{where}.folder")
    else:
        build["sha256"] = as_sha256(source.get("sha256"), f"{where}.sha256")
        build["path"] = f"{downloads}/{build['sha256']}"
        if kind == "pypi":
            if not (pin := re.fullmatch(r"([A-Za-z0-9][\w.-]*)==([\w.]+)", origin)):
                raise FleetError(f"{where}.pypi must be a name and an exact version: llama-cpp-python==0.3.38.")
            file_name = f"/{re.sub(r'[-.]+', '_', pin[1]).lower()}-{pin[2]}.tar.gz"
            build["path"] += f"-pypi{file_name}"
        elif not re.match(r"https?://", origin):
            fetch, build["path"] = None, as_absolute_path(origin, f"{where}.archive, unless it is a URL,")
    return {"fetch": fetch, "origin": origin, "build": build, "download": build["path"].removesuffix(file_name)}
