"""From the planned instances to what is stored for each: arguments, environment, and a stamp of all its inputs."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core.files import fingerprint, read_text
from .._core.process import require, run
from .._host.system import clean_environment
from .._llama.flags import Flag, arguments, parse_help
from .._models.spec import parts_of
from .layout import Layout, Stored


def configure(
    instances: Mapping[str, Any], binary: Path, params: Mapping[str, Any], layout: Layout, user: str
) -> dict[str, Stored]:
    flags: dict[str, Flag] = {}
    if any(instance["options"] for instance in instances.values()):
        # With the cards hidden, --help does not spend seconds starting CUDA.
        answer = run(
            [binary, "--help"], 120, environment={**clean_environment(), "CUDA_VISIBLE_DEVICES": ""}, user=user
        )
        flags = parse_help(require(answer, f"{binary} --help"))
    keys = dict(zip((name for name, instance in instances.items() if instance["keyed"]), params["api_keys"]))
    unit = read_text(Path(params["paths"]["unit"]))
    wanted = {}
    for name, instance in instances.items():
        pinning = {"CUDA_VISIBLE_DEVICES": ",".join(instance["cards"]), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        files = [Path(part) for first in instance["files"].values() for part in parts_of(first)]
        config = {
            "files": [str(file) for file in files],
            "argv": [str(binary), *arguments(instance, flags)],
            "environment": {**clean_environment(), **instance["environment"], **pinning},
            "api_key_file": str(layout.key_file(name)) if name in keys else None,
            **{key: instance[key] for key in ("host", "port", "status_port", "cards")},
        }
        versions = [(file.stat().st_size, file.stat().st_mtime_ns) for file in (binary, *files) if file.exists()]
        wanted[name] = Stored(
            {**config, "stamp": fingerprint([config, keys.get(name), unit, versions])}, keys.get(name)
        )
    return wanted
