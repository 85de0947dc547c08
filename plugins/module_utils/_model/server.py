"""A server: a process with a port and a set of devices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._core.network import host_and_port, seen_from_outside
from .model import Model

START_SECONDS = 600


@dataclass(frozen=True)
class Device:
    host: str
    uuid: str


@dataclass(frozen=True)
class Endpoint:
    """It follows from the inventory alone, so a gateway knows it of a host that the run leaves out."""

    address: str  # to listen on
    port: int
    status_port: int  # where a gateway asks whether the server takes new work
    tls: bool = False
    prefix: str = ""

    def url(self, host: str | None = None) -> str:
        """From its own host, or from a machine that knows that host by this name."""
        place = host_and_port(seen_from_outside(self.address, host), self.port)
        return f"{'https' if self.tls else 'http'}://{place}{self.prefix}"


@dataclass(frozen=True)
class Server:
    host: str
    name: str
    endpoint: Endpoint
    devices: Sequence[Device]
    model: Model
    environment: Mapping[str, str] = field(default_factory=dict)
    start_timeout: int = START_SECONDS
    build: str = ""  # its name in llama_cpp_builds, unless it is the main one
    as_written: Mapping[str, object] = field(default_factory=dict)  # its entry in the inventory, less the key

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Server:
        parts = {
            "endpoint": Endpoint(**data["endpoint"]),
            "devices": [Device(**device) for device in data["devices"]],
            "model": Model.from_json(data["model"]),
        }
        return cls(**{**data, **parts})

    @property
    def cards(self) -> list[str]:
        """The UUIDs of its devices on its own host, in CUDA's order."""
        return [device.uuid for device in self.devices if device.host == self.host]

    @property
    def where(self) -> str:
        """In the inventory, for messages."""
        return f"llama_server_instances.{self.name}"
