"""A server: a process with a port and a set of devices."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.network import host_and_port, seen_from_outside
from .model import Model, ModelFile
from .remote import Lender, RemoteCard

START_SECONDS = 600
# Of a shelf without max_loaded. The host's memory is shared out among this many prompt caches.
MOST_LOADED = 4


def label_of(instance: str, shelved: str) -> str:
    """Tells the models of all of a host's instances apart."""
    return f"{instance}@{shelved}" if shelved else instance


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
class Capacity:
    """How much a shelf's router keeps loaded."""

    count: int = 1
    margin_mib: int = 0  # if set, it also unloads until the next model leaves this much of each card free


@dataclass(frozen=True)
class Shelf:
    """Models that llama-server's router loads on demand."""

    models: Mapping[str, Model]
    max_loaded: int | None = None  # None keeps as many as fit
    idle_seconds: Mapping[str, int] = field(default_factory=dict)  # after which a model is unloaded
    load_at_start: Sequence[str] = ()
    room: Capacity = field(default_factory=Capacity)  # as its host has worked it out

    @property
    def capacity(self) -> Capacity:
        return Capacity(self.max_loaded) if self.max_loaded else self.room

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Shelf:
        models = {key: Model.from_json(model) for key, model in data["models"].items()}
        return cls(**{**data, "models": models, "room": Capacity(**data["room"])})


@dataclass(frozen=True)
class Server:
    host: str
    name: str
    endpoint: Endpoint
    devices: Sequence[Device]
    model: Model  # with a shelf it has no files, and only the options of the router itself
    environment: Mapping[str, str] = field(default_factory=dict)
    start_timeout: int = START_SECONDS
    build: str = ""  # its name in llama_cpp_builds, unless it is the main one
    as_written: Mapping[str, object] = field(default_factory=dict)  # its entry in the inventory, less the key
    shelf: Shelf | None = None
    shelved: str = ""  # of a member: its model's name on the shelf
    is_auto: bool = False  # if so, its devices are those to choose from
    lenders: Sequence[Lender] = ()
    conversation_bytes: int = 0  # that its saved conversations may take

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Server:
        parts = {
            "endpoint": Endpoint(**data["endpoint"]),
            "devices": [Device(**device) for device in data["devices"]],
            "model": Model.from_json(data["model"]),
            "shelf": Shelf.from_json(data["shelf"]) if data["shelf"] else None,
            "lenders": [Lender.from_json(lender) for lender in data["lenders"]],
        }
        return cls(**{**data, **parts})

    @property
    def cards(self) -> list[str]:
        """The UUIDs of its devices on its own host, in CUDA's order."""
        return [device.uuid for device in self.devices if device.host == self.host]

    @property
    def remote_cards(self) -> list[RemoteCard]:
        """In the order of the model's layers. Its own cards come after them."""
        return [card for lender in self.lenders for card in lender.cards]

    @property
    def members(self) -> list[Server]:
        """A server for each model, as if that ran alone. Flags, memory and tuning are worked out on these."""
        if not self.shelf:
            return [self]
        return [replace(self, model=model, shelf=None, shelved=key) for key, model in self.shelf.models.items()]

    @property
    def files(self) -> list[ModelFile]:
        return [file for member in self.members for file in member.model.files.values()]

    @property
    def label(self) -> str:
        return label_of(self.name, self.shelved)

    @property
    def where(self) -> str:
        """In the inventory, for messages."""
        return f"llama_server_instances.{self.name}{f'.models.{self.shelved}' if self.shelved else ''}"

    def with_models(self, model_for: Callable[[Server], Model]) -> Server:
        if not self.shelf:
            return replace(self, model=model_for(self))
        return replace(self, shelf=replace(self.shelf, models={one.shelved: model_for(one) for one in self.members}))

    def with_room(self, room: Capacity) -> Server:
        return replace(self, shelf=self.shelf and replace(self.shelf, room=room))

    def on(self, uuids: Sequence[str]) -> Server:
        return replace(self, devices=[Device(self.host, uuid) for uuid in uuids])
