"""How someone at the controller reaches a host's services."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils._core.files import read_text
from ...module_utils._core.network import is_loopback, seen_from_outside
from ...module_utils._core.process import run
from ...module_utils._llama.client import example_request
from ...module_utils._llama.options import Task
from ...module_utils._model.server import Endpoint


@dataclass(frozen=True)
class Access:
    address: str | None = None  # None for the controller itself
    ssh: Sequence[str] = ()  # the command that logs in
    key_folder: Path | None = None

    @classmethod
    def of(cls, connection: Any, variables: Mapping[str, object]) -> Access:
        folder = Path(str(variables["inventory_dir"])) if variables.get("inventory_dir") else None
        if connection.transport == "local":
            return cls(key_folder=folder)
        if connection.transport != "ssh":
            return cls(str(variables.get("ansible_host", variables["inventory_hostname"])), (), folder)
        option, words = connection.get_option, ["ssh"]
        for flag, name in (("-l", "remote_user"), ("-p", "port"), ("-i", "private_key_file")):
            words += [flag, str(option(name))] if option(name) else []
        words += [*shlex.split(option("ssh_common_args") or ""), host := str(option("host"))]
        # The name may be one that only SSH's own configuration knows. -G reads that, and connects to nothing.
        real = re.search(r"(?m)^hostname (\S+)$", run([words[0], "-G", *words[1:]], 10).output)
        return cls(real[1] if real else host, words, folder)

    def is_direct(self, endpoint: Endpoint) -> bool:
        return self.address is None or not is_loopback(seen_from_outside(endpoint.address, self.address))

    def url(self, endpoint: Endpoint) -> str:
        return f"{endpoint.url(self.address)}/v1"

    def curl(self, endpoint: Endpoint, task: Task, model: str, keys: Sequence[str]) -> str:
        """Return a curl command. It holds no key, only a way to read one."""
        path, body = example_request(task, model)
        words, header = ["curl", "-sS", endpoint.url(self.address) + path], f'"Authorization: Bearer {self._key(keys)}"'
        data = ["-d", json.dumps(body)]
        if self.is_direct(endpoint) or not self.ssh:
            return " ".join([shlex.join(words), *(["-H", header] if keys else []), shlex.join(data)])
        if not keys:
            return self.on_host(shlex.join([*words, *data]))
        return f"printf %s {header} | {self.on_host(shlex.join([*words, '-H', '@-', *data]))}"

    def on_host(self, command: str) -> str:
        # Inside double quotes the command's own single quotes stay readable.
        quoted = shlex.quote(command) if "!" in command else '"' + re.sub(r'([\\"$`])', r"\\\1", command) + '"'
        return f"{shlex.join(self.ssh)} {quoted}" if self.ssh else command

    def _key(self, keys: Sequence[str]) -> str:
        for file in sorted(self.key_folder.glob("*.txt")) if self.key_folder and keys else ():
            if read_text(file) in keys:
                return f"$(cat {shlex.quote(str(file))})"
        return next((f"${name}" for name, value in sorted(os.environ.items()) if value in keys), "$API_KEY")
