"""An instance as it is stored on its host."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, cast

from .._core import paths
from .._core.files import as_json
from .._core.network import without_secrets
from .._llama.client import Client
from .._llama.flags import FILE_FLAGS
from .._llama.layers import DERIVED, Layers
from .._llama.memory import Load
from .._llama.options import Task, canonical, takes_value, task_of
from .._model.remote import RemoteCard
from .._model.server import Capacity, Endpoint


@dataclass(frozen=True)
class Launch:
    """The part of an instance's record that the launcher and the governor read."""

    argv: Sequence[str]
    environment: Mapping[str, str]
    files: Sequence[str]
    api_key_file: str | None
    host: str
    port: int
    status_port: int
    cards: Sequence[str]


@dataclass(frozen=True)
class StoredSettings:
    """The settings that an instance's arguments were made from."""

    binary: str
    alias: str
    task: Task
    files: Mapping[str, str]  # by the keys model, mmproj and draft
    options: Mapping[str, str]  # those that bear on speed or memory
    tls: bool
    prefix: str

    @property
    def names(self) -> list[str]:
        return [name for part in self.alias.split(",") if (name := part.strip())]

    @property
    def slots(self) -> int | None:
        """Return the number of slots that the inventory or tuning has set."""
        return int(slots) if (slots := self.options.get("parallel", "")).isdigit() else None


@dataclass(frozen=True)
class Router:
    """The part of a shelf's record that the launcher reads."""

    presets: str
    max_loaded: int  # that its cards must have room for. It may load more where more fit
    idle_seconds: Mapping[str, int]
    load_at_start: Sequence[str]
    stamp: str  # of the inputs that take a restart, which its models are not

    @classmethod
    def from_record(cls, record: Mapping[str, Any], keys: Iterable[str]) -> Router:
        """Read a record. An earlier release's has one time to unload for all models."""
        earlier = dict.fromkeys(keys, record["unload_after"]) if record.get("unload_after") else {}
        return cls(
            record["presets"],
            record["max_loaded"],
            record.get("idle_seconds", earlier),
            record.get("load_at_start", []),
            record.get("stamp", ""),
        )


@dataclass(frozen=True)
class Deployed:
    launch: Launch
    stamp: str  # of all its inputs. The running process repeats it
    api_key: str | None = field(repr=False)
    settings: StoredSettings = field(compare=False)
    # The variables that it was made from, for a rollback to quote. The first release kept none.
    inventory: Mapping[str, object] = field(compare=False, default_factory=dict)
    router: Router | None = None
    # A shelf's models, each as if it ran alone.
    shelved: Mapping[str, Deployed] = field(compare=False, default_factory=dict)
    remote: Sequence[RemoteCard] = field(default_factory=list)
    identity: str = str(paths.TUNNEL_KEYS / "head.pem")  # that a head shows to its workers
    conversation_bytes: int = 0
    layers: Layers = field(compare=False, default_factory=Layers)

    @classmethod
    def from_record(cls, record: Mapping[str, Any], api_key: str | None) -> Deployed | None:
        """Return the instance that a record describes, or None if it is damaged."""
        try:
            launch = Launch(**{key.name: record[key.name] for key in fields(Launch)})
            given = record.get("settings")
            settings = (
                StoredSettings(**{**given, "task": Task(given["task"])}) if given else _of_first_release(launch.argv)
            )
            made = cls(launch, record["stamp"], api_key, settings, dict(record.get("inventory") or {}))
            layers = Layers.from_record(record.get("layers", {}))
            made = replace(made, conversation_bytes=int(record.get("conversation_bytes", 0)), layers=layers)
            if remote := record.get("remote"):
                workers = [RemoteCard(**card) for card in remote["workers"]]
                return replace(made, remote=workers, identity=remote["identity"])
            if not record.get("router"):
                return made
            shelved = {key: cls.from_record(one, None) for key, one in dict(record["shelved"]).items()}
            whole = {key: one for key, one in shelved.items() if one}
            router = Router.from_record(record["router"], whole)
            return replace(made, router=router, shelved=whole) if whole == shelved else None
        except (AttributeError, LookupError, TypeError, ValueError):
            return None

    def made_from(self, inventory: Mapping[str, object]) -> Deployed:
        """Note the inventory's variables. The service's user can read them, so a URL's login and query stay out."""
        return replace(self, inventory=cast("Mapping[str, object]", _without_secrets(inventory)))

    def with_layers(self, layers: Mapping[str, Layers]) -> Deployed:
        """Note where each model's options come from. They go by the keys of `members`."""
        shelved = {key: replace(one, layers=layers[key]) for key, one in self.shelved.items()}
        return replace(self, shelved=shelved, layers=layers.get("", Layers()))

    def record(self) -> dict[str, object]:
        notes: dict[str, object] = {"settings": asdict(self.settings), "inventory": self.inventory}
        if self.router:
            notes.update(router=asdict(self.router), shelved={key: one.record() for key, one in self.shelved.items()})
        if self.layers.choices or self.layers.around:
            notes["layers"] = asdict(self.layers)
        if self.conversation_bytes:
            notes["conversation_bytes"] = self.conversation_bytes
        if self.remote:
            notes["remote"] = {"identity": self.identity, "workers": [asdict(card) for card in self.remote]}
        return {**asdict(self.launch), "stamp": self.stamp, **notes}

    def shown(self, note: str = "") -> str:
        """Return the text for --diff, which has neither the key nor the stamp that is derived from it."""
        text = as_json({**asdict(self.launch), "api_key": f"(hidden){note}" if self.api_key else None})
        text += "".join(f"worker: {card}, {card.address}, port {card.port}, {card.source}\n" for card in self.remote)
        text += f"keeps up to {self.conversation_bytes} bytes of conversations\n" * bool(self.conversation_bytes)
        if not (router := self.router):
            return text
        text += "".join(f"{key} unloads after {seconds} s\n" for key, seconds in router.idle_seconds.items())
        return text + "".join(f"{key} loads at the start\n" for key in router.load_at_start) + router.presets

    def can_reload_to(self, other: Deployed) -> bool:
        """Say whether both are shelves that differ in their models alone."""
        return bool(self.router and other.router and self.router.stamp and self.router.stamp == other.router.stamp)

    def models_that_differ(self, other: Deployed) -> list[str]:
        """Return the shelved models that are new, gone or changed."""
        return [key for key in {**self.shelved, **other.shelved} if self.shelved.get(key) != other.shelved.get(key)]

    @property
    def capacity(self) -> Capacity:
        values = dict(zip(self.launch.argv, self.launch.argv[1:]))
        return Capacity(int(values.get("--models-max", 1)), int(values.get("--models-memory-margin", 0)))

    @property
    def max_loaded(self) -> int:
        return self.router.max_loaded if self.router else 1

    @property
    def members(self) -> Mapping[str, Deployed]:
        """Return each model as if it ran alone, by its name on the shelf. Without a shelf, that name is empty."""
        return self.shelved or {"": self}

    @property
    def as_written(self) -> Mapping[str, object]:
        return cast("Mapping[str, object]", self.inventory.get("instance", {}))

    @property
    def named_build(self) -> object:
        return self.as_written.get("build")

    @property
    def client(self) -> Client:
        launch, settings = self.launch, self.settings
        endpoint = Endpoint(launch.host, launch.port, launch.status_port, settings.tls, settings.prefix)
        return Client(endpoint, self.api_key)

    @property
    def load(self) -> Load:
        launch, settings = self.launch, self.settings
        return Load(Path(settings.binary), settings.files, launch.cards, settings.options, launch.environment)

    @property
    def given_load(self) -> Load:
        """Return the load without the derived options, which suit only its present cards and neighbours."""
        derived = self.layers.options(DERIVED)
        return replace(
            self.load, options={name: value for name, value in self.load.options.items() if name not in derived}
        )


def _without_secrets(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _without_secrets(item) for key, item in value.items()}
    return without_secrets(value) if isinstance(value, str) else value


def _of_first_release(argv: Sequence[str]) -> StoredSettings:
    """Work the settings out from the arguments, which are all that the first release's records hold."""
    following = {word: value for word, value in zip(argv, [*argv[1:], ""]) if word.startswith("-")}
    options = {flag.lstrip("-"): value if takes_value(flag.lstrip("-")) else True for flag, value in following.items()}
    return StoredSettings(
        binary=argv[0],
        alias=following["--alias"],
        task=task_of(options),
        files={key: following[flag] for key, flag in FILE_FLAGS.items() if flag in following},
        options=canonical(options),
        tls="--ssl-cert-file" in following,
        prefix=following.get("--api-prefix", ""),
    )
