"""Read `llama_server_instances`, and resolve each instance against the host's cards. No I/O."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from .._cooling.declared import Declared
from .._core.errors import FleetError, all_errors
from .._core.inputs import as_bool, as_line, as_mapping, as_timeout, suggestion
from .._gpu import selection
from .._gpu.access import SERVER_USER, require_access
from .._llama.cache_types import CPU_ATTENTION, NO_CUDA_ATTENTION, USE_Q4_0, pair_on_card
from .._llama.options import of_model, split_mode
from .._model.facts import Card, Facts
from .._model.model import ModelFile
from .._model.server import START_SECONDS, Device, Endpoint, Server
from .._models.spec import Meaning
from .card_choice import Query, choose_cards, lent_cards, uuid_of
from .endpoints import VARIABLE, api_keys, check_name, enabled_instances, read_offer
from .entries import INSTANCE_KEYS, ModelReader, conversation_bytes, given_keys
from .loans import Loan, check_hosts, read_lenders

_MANAGED_VARIABLES = {
    r"CUDA_VISIBLE_DEVICES|CUDA_DEVICE_ORDER": "cards",
    r"LLAMA_API_KEY": "api_key",
    r"HF_TOKEN": "llama_server_hf_token",
    r"GGML_CUDA_PDL": "pdl",
    r"LLAMA_ARG_.*|XDG_CONFIG_HOME": "options",
}


@dataclass(frozen=True)
class HostSettings:
    models_dir: str
    api_key: object
    pdl: bool
    ignored_cards: object
    query: Query
    cooling: object = None  # gpu_cooling_cards
    driver_to_come: bool = False  # if so, cards that lack a driver are matched in a later check
    builds: Collection[str] = ()  # the names in llama_cpp_builds
    meanings: Mapping[str, Meaning] = field(default_factory=dict)  # of the short names
    hosts: Collection[str] = ()  # of the inventory
    loans: Sequence[Loan] = ()  # of this host's cards


@dataclass(frozen=True)
class Wanted:
    servers: Sequence[Server]
    api_keys: Mapping[str, str] = field(repr=False)
    waits_for_driver: bool  # if so, the servers have no devices yet
    disabled: Sequence[str] = ()
    is_unset: bool = False  # the variable is missing or has no value, which is not the same as {}

    @property
    def model_files(self) -> list[ModelFile]:
        return [file for server in self.servers for file in server.files]


def read_servers(host: str, instances: object, gpu: Facts, settings: HostSettings) -> Wanted:
    given, keys, servers, endpoints = enabled_instances(instances), dict[str, str](), [], {}
    cards = usable_cards(gpu, settings) if given else []
    with all_errors() as check:
        for name, value in given.items():
            with check():
                keys |= api_keys({name: value}, settings.api_key)
            with check():
                endpoints[name] = read_offer(name, value).endpoint
                _refuse_open_door(name, as_mapping(value, ""), endpoints[name], settings)
            with check():
                servers.append(server := _server(host, name, value, cards, settings))
                _check_on_host(server, gpu, cards or [], settings)
        _refuse_shared_ports(endpoints)
    disabled = [name for name in as_mapping(instances, VARIABLE) if name not in given]
    return Wanted(servers, keys, cards is None, disabled, instances is None)


def _refuse_open_door(name: str, given: Mapping[str, object], endpoint: Endpoint, settings: HostSettings) -> None:
    where, address = f"{VARIABLE}.{name}", ipaddress.ip_address(endpoint.address)
    is_allowed = as_bool(given.get("allow_unauthenticated") or False, f"{where}.allow_unauthenticated")
    if not (address.is_loopback or is_allowed or "api_key" in given or settings.api_key is not None):
        raise FleetError(
            f"{where} would listen on {address} with no API key. Set api_key, or allow_unauthenticated: true."
        )


def _check_on_host(server: Server, gpu: Facts, cards: Sequence[Card], settings: HostSettings) -> None:
    used = [card for card in cards if card.get("uuid") in server.cards]
    require_access(gpu, used, SERVER_USER, server.where)
    for card in used:
        Declared(settings.cooling, cards).refuse_uncooled(card, server.where)
    for file in server.files if (gpu.get("host") or {}).get("systemd") else []:
        if re.match(r"(/var)?/tmp/", file.path):
            raise FleetError(f"{file.where}: the service's sandbox hides {file.path}. Move it out of tmp.")


def _refuse_shared_ports(endpoints: Mapping[str, Endpoint]) -> None:
    owners: dict[int, str] = {}
    claims = [(endpoint.port, f"'{name}'") for name, endpoint in endpoints.items()]
    claims += [(endpoint.status_port, f"the status_port of '{name}'") for name, endpoint in endpoints.items()]
    for port, claimant in claims:
        if (owner := owners.setdefault(port, claimant)) != claimant:
            raise FleetError(f"{VARIABLE}: {owner} and {claimant} both use port {port}. Give each its own.")


def usable_cards(gpu: Facts, settings: HostSettings) -> list[Card] | None:
    states = {card.get("state") for card in selection.own_cards(gpu, settings.ignored_cards)}
    if settings.driver_to_come and "no_driver" in states and "lost" not in states:
        return None
    return selection.require_working(gpu, settings.ignored_cards)


def _server(host: str, name: str, value: object, cards: Sequence[Card] | None, settings: HostSettings) -> Server:
    where = f"{VARIABLE}.{name}"
    given = given_keys(name, {key: item for key, item in as_mapping(value, where).items() if key in INSTANCE_KEYS})
    with all_errors() as check:
        with check():
            check_name(name, VARIABLE)
            given_keys(name, value)
        with check():
            model, shelf = ModelReader(settings.models_dir, settings.meanings).read(name, given)
        with check():
            chosen = [] if cards is None else cards_of(name, given, cards, settings)
            devices = [Device(host, uuid_of(card, where)) for card in chosen]
        with check():
            environment = _environment(given.get("environment"), f"{where}.environment")
            if not as_bool(given.get("pdl", settings.pdl), f"{where}.pdl"):
                environment["GGML_CUDA_PDL"] = "0"
        with check():
            timeout = as_timeout(given.get("start_timeout", START_SECONDS), f"{where}.start_timeout")
        with check():
            build = _build(given, f"{where}.build", settings.builds)
        with check():
            kept = conversation_bytes(given, where)
        lenders = read_lenders(given.get("remote_cards"), f"{where}.remote_cards")
    as_written = {key: item for key, item in given.items() if key != "api_key"}
    endpoint = read_offer(name, given).endpoint
    is_auto = _is_auto(given)
    server = Server(
        host, name, endpoint, devices, model, environment, timeout, build, as_written, shelf, "", is_auto, lenders, kept
    )
    if lenders:
        _check_head(server, settings)
    for member in server.members:
        _check_shares(member)
        _check_cache_types(member)
    return server


def _is_auto(given: Mapping[str, object]) -> bool:
    return str(given.get("cards")).strip("[]' ").lower() == "auto"


def cards_of(name: str, given: Mapping[str, object], cards: Sequence[Card], settings: HostSettings) -> list[Card]:
    """Return the instance's cards, or with `cards: auto` those to choose from."""
    if not _is_auto(given):
        return choose_cards(given.get("cards", "all"), cards, f"{VARIABLE}.{name}.cards", settings.query)
    # With only uncooled cards, the refusal of the first says what to do.
    cooling = Declared(settings.cooling, cards)
    chosen = [card for card in cooling.cards if not cooling.is_uncooled(card)] or list(cooling.cards)
    lent = [card for loan in settings.loans for card in lent_cards(loan, cards, settings.query)] if cards else []
    return [card for card in chosen if card not in lent] or chosen


def _build(given: Mapping[str, object], where: str, builds: Collection[str]) -> str:
    build = as_line(given["build"], where) if "build" in given else ""
    if build and build not in builds:
        raise FleetError(f"{where}: llama_cpp_builds has no '{build}'.{suggestion(build, builds)}")
    return build


def _check_head(server: Server, settings: HostSettings) -> None:
    where, options = server.where, server.model.options
    check_hosts(server.lenders, settings.hosts, f"{where}.remote_cards")
    conflicts = {
        "models: give it one model": bool(server.shelf),
        "cards: auto: name its own cards": server.is_auto,
        "options.rpc: remove that": "rpc" in options,
        # A request would wait for the whole model to cross the network again.
        "options.sleep-idle-seconds: use `make pause` instead": "sleep-idle-seconds" in options,
        # Each conversation would cross the network twice.
        "keep_conversations: remove that": bool(server.conversation_bytes),
        # The others make workers talk to each other, on a port outside the tunnel.
        "any split-mode but layer: remove that option": split_mode(of_model(server.model)) != "layer",
    }
    if conflict := next((text for text, holds in conflicts.items() if holds), None):
        raise FleetError(f"{where}.remote_cards does not go with {conflict}.")


def _check_shares(server: Server) -> None:
    options, cards, where = of_model(server.model), len(server.devices), server.where
    for flag in (flag for flag in ("tensor-split", "main-gpu") if server.is_auto and flag in options):
        raise FleetError(f"{where}.options.{flag} counts on certain cards. Name them, in place of cards: auto.")
    shares = options.get("tensor-split", "0").split(",")
    if cards and not server.lenders and any(map(float, shares[cards:])):
        raise FleetError(
            f"{where}.options.tensor-split has {len(shares)} shares for {cards} card(s), and llama-server would drop "
            "the rest. Give one for each card, with a point in a fraction."
        )


def _check_cache_types(server: Server) -> None:
    if (server.devices or server.lenders) and NO_CUDA_ATTENTION in (pair_on_card(server.model.options) or ""):
        raise FleetError(f"{server.where}.options: {CPU_ATTENTION}. {USE_Q4_0}")
    options = of_model(server.model)
    for flag in (f"spec-draft-type-{part}" for part in "kv" if server.devices):
        if options.get(flag) == NO_CUDA_ATTENTION:
            raise FleetError(f"{server.where}.options: {CPU_ATTENTION}. Make {flag} q4_0, which is as small.")


def _environment(value: object, where: str) -> dict[str, str]:
    environment = {}
    for name, item in as_mapping(value, where).items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise FleetError(f"{where}: '{name}' is not the name of an environment variable.")
        for pattern, key in _MANAGED_VARIABLES.items():
            if re.fullmatch(pattern, name):
                raise FleetError(f"{where}: {name} is managed for you. Use {key} instead.")
        if isinstance(item, bool):
            # Many of ggml's switches only test whether the variable exists, so false leaves it out.
            environment.update({name: "1"} if item else {})
        else:
            environment[name] = as_line(item, f"{where}.{name}")
    return environment
