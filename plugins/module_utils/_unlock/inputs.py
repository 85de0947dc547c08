"""Read where an unlock tool and its inputs come from."""

from __future__ import annotations

import re

from .._core.errors import FleetError
from .._core.inputs import as_absolute_path, as_line, as_list, as_mapping, as_sha256
from .role_types import UnlockInput


def read_repository(value: object, where: str, digits: int = 40) -> dict[str, str]:
    source = as_mapping(value, where, ("git", "commit"))
    if not re.fullmatch(f"[0-9a-f]{{{digits},40}}", commit := str(source.get("commit")).strip().lower()):
        raise FleetError(f"{where}.commit must be a commit of {digits} or more hexadecimal digits, in quotes.")
    return {"git": as_line(source.get("git"), f"{where}.git"), "commit": commit}


def read_downloads(value: object, folder: object) -> list[UnlockInput]:
    """With `folder`, each file is taken from there, on the host, under the name that its URL ends in."""
    downloads: list[UnlockInput] = []
    for index, item in enumerate(as_list(value)):
        entry = as_mapping(item, where := f"gpu_unlock_inputs[{index}]", ("url", "sha256"))
        name = (url := as_line(entry.get("url"), f"{where}.url")).rpartition("/")[2]
        if folder:
            url = f"file://{as_absolute_path(folder, 'gpu_unlock_inputs_dir').rstrip('/')}/{name}"
        downloads.append({"url": url, "name": name, "sha256": as_sha256(entry.get("sha256"), f"{where}.sha256")})
    return downloads
