"""Files that a report playbook writes on the controller."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._core.errors import FleetError
from ...module_utils._core.files import as_json, write_atomically


def write_json(name: object, content: object, variable: str) -> None:
    file = Path(str(name)).expanduser().resolve()
    # The rename would replace a device, such as /dev/stdout.
    if file.exists() and not file.is_file():
        raise FleetError(f"{variable}: {file} is not a regular file. Name a file to write.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, as_json(content))
    except OSError as error:
        raise FleetError(f"{variable}: cannot write {file}: {error.strerror}.") from None
