"""Read `llama_cpp_source` on the controller, before anything is installed."""

from __future__ import annotations

import re

from .._core.errors import FleetError
from .._core.inputs import as_absolute_path, as_line, as_mapping, as_sha256, one_of
from .build_types import Source, SourcePlan

_KEYS = {"git": ("commit",), "archive": ("sha256",), "pypi": ("sha256",), "folder": ()}


def read_source(value: object, downloads: str) -> SourcePlan:
    where = "llama_cpp_source"
    kind = one_of(as_mapping(value, where, (*_KEYS, "commit", "sha256", "subdir")), _KEYS, where)
    source = as_mapping(value, f"{where} with '{kind}'", (kind, "subdir", *_KEYS[kind]))
    origin = as_line(source[kind], f"{where}.{kind}")
    build: Source = {"subdir": as_line(source["subdir"], f"{where}.subdir").strip("/")} if source.get("subdir") else {}
    fetch: str | None = kind
    file_name = ""
    if kind == "git":
        commit = str(source.get("commit")).strip().lower()
        if not re.fullmatch(r"[0-9a-f]{40}", commit):
            raise FleetError(
                f"{where}.commit must be a full commit of 40 hexadecimal digits, since tags and branches move. "
                "`git ls-remote <repository> <tag>` prints it."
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
