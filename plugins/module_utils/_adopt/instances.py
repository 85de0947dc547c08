"""Arrange what was found on a host as instances that go with those that the inventory has. No I/O."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from .._core.errors import FleetError
from .._core.inputs import as_int, as_listen_address, as_mapping, whole_number
from .._core.network import is_loopback
from .._gpu.selection import own_cards
from .._instances.endpoints import enabled_instances, read_offer, shelf_entries
from .._instances.entries import files_by_instance
from .._instances.inventory import HostSettings, read_servers
from .._llama.flags import parse_help
from .._llama.options import Task
from .._model.facts import Facts
from .._model.server import label_of
from .cards import take_cards
from .found import STORED, Found, HostSurvey
from .settings import Settings, settings_of
from .trial import EntryTrial

_LOOPBACK, _FIRST_PORT, _MOST_LOADED = "127.0.0.1", 8080, 16
_IDLE = "5m"  # as Ollama has it


@dataclass(frozen=True)
class Holdings:
    """What the inventory says of a host."""

    instances: Mapping[str, object]
    editable: Collection[str]  # those of them that can be given more models
    other_ports: Sequence[int] = ()


@dataclass
class Adoption:
    instances: dict[str, Settings] = field(default_factory=dict)
    joined: str = ""  # the shelf among them that the inventory has already
    steps: list[str] = field(default_factory=list)  # that the owner has to take before they serve
    notes: list[tuple[str, str]] = field(default_factory=list)  # whose, and what is not carried over
    known: list[str] = field(default_factory=list)  # models that the inventory has already
    has_files: bool = False


@dataclass
class _Member:
    found: Found
    entry: Settings
    shared: Settings


def adopt(survey: HostSurvey, holdings: Holdings, gpu: Facts, settings: HostSettings) -> Adoption:
    """Stored models go on a shelf that is there already, since two would each take the cards for their own."""
    shelves = (
        name
        for name, value in enabled_instances(holdings.instances).items()
        if name in holdings.editable and shelf_entries(name, value) and read_offer(name, value).task is Task.GENERATE
    )
    return _Arranger(survey, holdings, gpu, settings).arrange(next(shelves, ""))


class _Arranger:
    def __init__(self, survey: HostSurvey, holdings: Holdings, gpu: Facts, settings: HostSettings) -> None:
        existing = holdings.instances
        self.survey, self.existing, self.gpu, self.settings = survey, existing, gpu, settings
        self.cards, self.trial = own_cards(gpu, settings.ignored_cards), EntryTrial(parse_help(survey["help"]))
        self.result, self.endpoints = Adoption(), [read_offer(name, one).endpoint for name, one in existing.items()]
        self.ports = {port for endpoint in self.endpoints for port in (endpoint.port, endpoint.status_port)}
        self.ports |= set(holdings.other_ports)
        # The files of the model that answers to each name.
        self.named: dict[str, Sequence[str]] = {}
        files = files_by_instance(existing, settings.models_dir, settings.meanings)
        for name, value in existing.items():
            entries = shelf_entries(name, value, also_disabled=True) or {"": as_mapping(value, name)}
            for key, given in entries.items():
                own = [*files[label_of(name, key)], str(given.get("model"))]
                self.named |= dict.fromkeys(re.split(r" *, *", str(given.get("alias") or key or name)), own)
                self.named |= {key: own} if key else {}

    def arrange(self, own_shelf: str) -> Adoption:
        groups: dict[str, tuple[Settings, list[_Member]]] = {}
        new = [found for found in self.survey["found"] if not self._is_known(found)]
        for index, found in enumerate(found for found in new if not found.fault):
            instance = self._instance_keys(found)
            card_mib = 0 if instance.get("cards") == "none" else sum(card.get("memory_mib") or 1 for card in self.cards)
            entry, shared = self.trial.accepted(found, settings_of(found, self.trial.flags, card_mib))
            if not found.fault:
                key = repr([found.shelf or index, found.pid, instance])
                groups.setdefault(key, (instance, []))[1].append(_Member(found, entry, shared))
        # Those that had a port get it first.
        for instance, members in sorted(groups.values(), key=lambda group: "port" not in group[0]):
            self._add(instance, members, own_shelf)
        for found in new:
            notes = [f"left out, since {found.fault[:1].lower()}{found.fault[1:]}"] if found.fault else found.notes
            self.result.notes += [(next(iter(found.names), found.origin), note) for note in notes]
        self._check_together()
        return self.result

    def _is_known(self, found: Found) -> bool:
        model = str(found.flags.get("model") or found.flags.get("hf-repo"))
        names = self.named if found.is_named_by_file else found.names or [_free_name(found, ())]
        is_known = any(model in self.named.get(name, ()) for name in names)
        self.result.known += [next(iter(found.names), found.origin)] * is_known
        return is_known

    def _instance_keys(self, found: Found) -> Settings:
        """Return the keys that all the models of a shelf have to share."""
        keys: Settings = {"cards": take_cards(found, self.cards), "environment": found.environment}
        try:
            if "host" in found.flags:
                keys["host"] = as_listen_address(found.flags["host"], "host")
        except FleetError as error:
            found.notes.append(f"the instance listens on {_LOOPBACK}, since {error}")
        try:
            keys["port"] = as_int(found.flags["port"], "port", 1024, 65535) if "port" in found.flags else None
        except FleetError as error:
            found.notes.append(f"the instance gets another port, since {error}")
        if found.shelf == STORED:
            keys["unload_after"] = _IDLE
        elif found.shelf:
            keys["max_loaded"] = min(max(whole_number(found.flags.get("models-max")) or 0, 0), _MOST_LOADED)
        elif "port" not in found.flags:
            keys["port"] = _FIRST_PORT
        return {key: value for key, value in keys.items() if value}

    def _add(self, instance: Settings, members: Sequence[_Member], own_shelf: str) -> None:
        first, taken = members[0].found, {*self.existing, *self.result.instances}
        if not first.shelf:
            name = _free_name(first, {*taken, *self.named})
            self.result.instances[name] = {**self._named(members[0], name), **self._placed(name, instance, first)}
        else:
            joined = own_shelf if first.shelf == STORED else ""
            name, models = joined or _unique(first.shelf, taken), dict[str, Settings]()
            if not joined and first.shelf in self.result.instances:
                first.notes.append(f"it is on the shelf {name}, and one shelf does not unload the models of another.")
            is_partial = not all(member.found.missing for member in members)
            for member in members:
                key = _free_name(member.found, self.named)
                models[key] = self._named(member, key)
                if member.found.missing and is_partial:
                    models[key]["enabled"] = False
                    member.found.notes.append(f"it is not enabled, since {member.found.missing[0]} is missing.")
                    member.found.missing = []
            _limit_loaded_at_start(instance, models)
            own = {} if joined else {**self._placed(name, instance, first), **_shared_options(members)}
            self.result.instances[name] = {**own, "models": models}
            self.result.joined = joined or self.result.joined
        self.result.has_files |= not all(member.found.missing for member in members)
        self.result.steps += self._steps(name, [member.found for member in members])

    def _named(self, member: _Member, key: str) -> Settings:
        """Return its entry with the names that clients know it by, less those that another model has."""
        found = member.found
        names = [name for name in found.names if name not in self.named and name.isprintable()]
        for name in (name for name in found.names if name not in names):
            found.notes.append(f"another model is called {name}, so this one is {(names or [key])[0]}.")
        self.named |= dict.fromkeys([key, *names], ())
        alias = {"alias": ",".join(names)} if names not in ([], [key]) else {}
        return {"model": member.entry["model"], **alias, **member.entry}

    def _placed(self, name: str, instance: Settings, found: Found) -> Settings:
        """Keep its port unless the inventory has that, and put a new shelf where a gateway finds the others."""
        wanted = whole_number(instance.get("port"))
        port = wanted if wanted and not _with_status_port(wanted) & self.ports else None
        if not port:
            busy = {*self.ports, *self.survey["listening"]}
            port = next(port for port in itertools.count(_FIRST_PORT) if not _with_status_port(port) & busy)
            found.notes += [f"port {wanted} is given out already, so it gets {port}."] if wanted else []
        elif port in self.survey["listening"]:
            holder = f"process {found.pid}" if found.pid else "the program"
            self.result.steps.append(f"Stop {holder} that listens on port {port}, which {name} takes over.")
        self.ports |= _with_status_port(port)
        keys = {**instance, "port": port}
        wide = [one.address for one in self.endpoints if not is_loopback(one.address)]
        if found.shelf and wide and self.settings.api_key is not None:
            keys.setdefault("host", wide[0])
        return keys

    def _steps(self, name: str, members: Sequence[Found]) -> Iterator[str]:
        address = str(self.result.instances[name].get("host", _LOOPBACK))
        has_key = any(found.has_key for found in members)
        if self.settings.api_key is None and has_key:
            yield f"Set llama_server_api_key. {name} had an API key, which is not shown here."
        elif self.settings.api_key is None and not is_loopback(address):
            yield f"Set llama_server_api_key, since {name} listens on {address}. Or remove its line `host`."
        elif has_key:
            members[0].notes.append("its API key is not shown. The instance asks for llama_server_api_key.")
        for found in members:
            yield from (f"Put {path} on this host, or correct that path." for path in found.missing)
            yield from [f"Let the service's own user read the files: {found.opening}"] * bool(found.opening)

    def _check_together(self) -> None:
        """Ask the parser about what depends on the host. The key is among the steps already."""
        keyed = {
            name: {**as_mapping(self.existing.get(name), name), **one, "api_key": "key"}
            for name, one in self.result.instances.items()
        }
        try:
            read_servers("", keyed, self.gpu, self.settings)
        except FleetError as error:
            self.result.steps += str(error).splitlines()
        self.result.steps = list(dict.fromkeys(self.result.steps))


def _with_status_port(port: int) -> set[int]:
    return {port, read_offer("a", {"port": port}).endpoint.status_port}


def _free_name(found: Found, taken: Collection[str]) -> str:
    """Return a name for its entry: its own if that is fit for one, and otherwise the nearest."""
    file = str(found.flags.get("model") or found.flags.get("hf-repo") or found.flags.get("model-url"))
    name = next(iter(found.names), "") or PurePosixPath(file.partition("?")[0]).name
    name = re.sub(r"(?i):latest$|(-00001-of-[0-9]{5})?\.gguf$", "", name).rpartition("/")[2]
    return _unique(re.sub(r"[^A-Za-z0-9_.]+", "-", name).strip("-_.")[:60] or "model", taken)


def _unique(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(one for one in itertools.chain([name], numbered) if one not in taken)


def _shared_options(members: Sequence[_Member]) -> Settings:
    """Return the options that concern the shelf's own port, where its models agree on them."""
    first = members[0].shared
    shared = {name: value for name, value in first.items() if all(one.shared.get(name) == value for one in members)}
    for member in members:
        others = (name for name in member.shared if name not in shared)
        member.found.notes += [f"{name} is left out, since it would hold for the whole shelf." for name in others]
    return {"options": shared} if shared else {}


def _limit_loaded_at_start(instance: Settings, models: Mapping[str, Settings]) -> None:
    count = sum("load_at_start" in entry for entry in models.values())
    if count > (whole_number(instance.get("max_loaded")) or 1):
        instance["max_loaded"] = min(count, _MOST_LOADED)
