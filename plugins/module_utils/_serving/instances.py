"""Read `llama_server_instances`, and resolve each instance against the host's cards. No I/O."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._cooling.plan import refuse_uncooled
from .._core.errors import FleetError
from .._core.inputs import as_bool, as_int, as_line, as_list, as_mapping
from .._gpu import selection
from .._llama.flags import read_options
from .._model.facts import Card, Facts
from .._models.spec import read_model
from .proof import START_SECONDS

VARIABLE = "llama_server_instances"
MODEL_KEYS = ("model", "mmproj", "draft")
_KEYS = (
    *MODEL_KEYS, "cards", "context", "parallel", "host", "port", "alias", "api_key", "allow_unauthenticated",
    "pdl", "options", "environment", "start_timeout", "status_port",
)  # fmt: skip
_MANAGED_VARIABLES = {
    r"CUDA_VISIBLE_DEVICES|CUDA_DEVICE_ORDER": "cards",
    r"LLAMA_API_KEY": "api_key",
    r"HF_TOKEN": "llama_server_hf_token",
    r"GGML_CUDA_PDL": "pdl",
    r"LLAMA_ARG_.*": "options",
}

# Whether a card meets a JMESPath expression. The library is on the controller only.
Query = Callable[[str, Card], object]


@dataclass(frozen=True)
class Settings:
    models_dir: str
    api_key: object
    pdl: bool
    ignored_cards: object
    query: Query
    cooling: object = None  # gpu_cooling_cards
    driver_to_come: bool = False  # if so, cards that lack a driver are matched in a later check


def api_keys(instances: object, shared_key: object) -> dict[str, str]:
    """Each instance's key. Kept apart from the plan, which may be shown."""
    keys = {}
    for name, value in as_mapping(instances, VARIABLE).items():
        instance, where = as_mapping(value, f"{VARIABLE}.{name}"), f"{VARIABLE}.{name}.api_key"
        if "api_key" not in instance and shared_key is None:
            continue
        key, where = (instance["api_key"], where) if "api_key" in instance else (shared_key, "llama_server_api_key")
        if key is None or not str(key).strip():
            raise FleetError(f"{where} is empty, which would turn authentication off. Give a key, or remove the line.")
        # llama-server reads a line that starts with '#' as a comment, and no keys as no authentication.
        if not isinstance(key, str) or not re.fullmatch(r"(?!#)[!-~]{1,512}", key.strip()):
            raise FleetError(
                f"{where} must be quoted text of at most 512 ASCII characters, with no space and no leading '#'."
            )
        keys[name] = key.strip()
    return keys


def serving_port(given: Mapping[str, Any], where: str) -> int:
    # The service has no privilege to bind lower ports.
    return as_int(8080 if given.get("port") is None else given["port"], f"{where}.port", 1024, 65535)


def status_port(given: Mapping[str, Any], where: str) -> int:
    """Where a gateway asks whether the instance takes new work."""
    if given.get("status_port") is not None:
        return as_int(given["status_port"], f"{where}.status_port", 1024, 65535)
    port = serving_port(given, where)
    return port + 10000 if port <= 55535 else port - 10000


def plan_instances(instances: object, gpu: Facts, settings: Settings) -> dict[str, Any]:
    given = as_mapping(instances, VARIABLE)
    keyed = api_keys(given, settings.api_key)
    cards = _usable_cards(gpu, settings) if given else []
    planned = [_plan(name, value, cards, name in keyed, settings) for name, value in given.items()]
    # A guest's cards are cooled by its host.
    for card in (cards or []) if (gpu.get("driver") or {}).get("ours") is not False else []:
        for instance in (instance for instance in planned if card.get("uuid") in instance["cards"]):
            refuse_uncooled(card, settings.cooling, f"{VARIABLE}.{instance['name']}")
    _refuse_shared_ports(planned)
    models = [model for instance in planned for model in instance.pop("models")]
    if (gpu.get("host") or {}).get("systemd"):
        for model in models:
            if re.match(r"(/var)?/tmp/", model["path"]):
                raise FleetError(f"{model['where']}: the service's sandbox hides {model['path']}. Move it out of tmp.")
    return {"instances": planned, "models": models, "held": cards is None}


def _refuse_shared_ports(planned: Sequence[Mapping[str, Any]]) -> None:
    owners: dict[int, str] = {}
    claims = [(instance["port"], f"'{instance['name']}'") for instance in planned]
    claims += [(instance["status_port"], f"the status_port of '{instance['name']}'") for instance in planned]
    for port, claimant in claims:
        if (owner := owners.setdefault(port, claimant)) != claimant:
            raise FleetError(f"{VARIABLE}: {owner} and {claimant} both use port {port}. Give each its own.")


def _usable_cards(gpu: Facts, settings: Settings) -> list[Card] | None:
    states = {card.get("state") for card in selection.own_cards(gpu, settings.ignored_cards)}
    if settings.driver_to_come and "no_driver" in states and "lost" not in states:
        return None
    return selection.require_working(gpu, settings.ignored_cards)


def _plan(name: str, value: object, cards: Sequence[Card] | None, keyed: bool, settings: Settings) -> dict[str, Any]:
    where = f"{VARIABLE}.{name}"
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}", name):
        raise FleetError(f"{VARIABLE}: the name '{name}' must be up to 63 letters, digits, '_', '.' and '-'.")
    given = {key: item for key, item in as_mapping(value, where, _KEYS).items() if item is not None}
    if "model" not in given:
        raise FleetError(
            f"{where} needs a model: {{path}}, {{url, sha256}}, {{controller, sha256}} or {{hf_repo, file}}."
        )
    models = {
        key: read_model(given[key], f"{where}.{key}", settings.models_dir, projector=key == "mmproj")
        for key in MODEL_KEYS
        if key in given
    }
    limits = {"context": (0, 1 << 30), "parallel": (1, 256)}
    numbers = {key: as_int(given[key], f"{where}.{key}", *limits[key]) for key in limits if key in given}
    chosen = [] if cards is None else _cards(given.get("cards", "all"), cards, f"{where}.cards", settings.query)
    environment = _environment(given.get("environment"), f"{where}.environment")
    if not as_bool(given.get("pdl", settings.pdl), f"{where}.pdl"):
        environment["GGML_CUDA_PDL"] = "0"
    return {
        "name": name,
        "alias": as_line(given.get("alias", name), f"{where}.alias"),
        "keyed": keyed,
        "host": _host(given, keyed, where),
        "port": serving_port(given, where),
        "status_port": status_port(given, where),
        "cards": [_uuid(card, where) for card in chosen],
        "files": {key: model["path"] for key, model in models.items()},
        "models": list(models.values()),
        **numbers,
        "options": read_options(given.get("options"), f"{where}.options", given),
        "environment": environment,
        "start_timeout": as_int(given.get("start_timeout", START_SECONDS), f"{where}.start_timeout", 1, 86400),
    }


def _cards(value: object, cards: Sequence[Card], where: str, query: Query) -> list[Card]:
    if isinstance(value, Mapping):
        expression = str(as_mapping(value, where, ("where",)).get("where") or "")
        try:
            found = [card for card in cards if query(expression, card)]
        except (ValueError, TypeError) as error:
            raise FleetError(f"{where}.where is not a JMESPath expression over a card: {error}") from None
        if not found:
            raise FleetError(f"{where}.where fits no card; numbers need backticks. {selection.choices(cards)}")
        return found
    selectors = as_list(value)
    words = [str(selector).strip().lower() for selector in selectors]
    if words == ["all"]:
        return list(cards)
    if words == ["none"]:
        return []
    if not selectors:
        raise FleetError(f"{where} is empty. Write `all`, a list of cards, or `none` to use the CPU.")
    return selection.pick(cards, selectors, where)


def _uuid(card: Card, where: str) -> str:
    if not card.get("uuid"):
        raise FleetError(f"{where}: {selection.label(card)} has no UUID to pin it by. Check `nvidia-smi -L`.")
    return str(card["uuid"])


def _host(given: Mapping[str, Any], keyed: bool, where: str) -> str:
    text = as_line(given.get("host", "127.0.0.1"), f"{where}.host").strip("[]")
    try:
        address = ipaddress.ip_address("127.0.0.1" if text == "localhost" else text)
    except ValueError:
        raise FleetError(f"{where}.host must be an IP address, such as 127.0.0.1 or 0.0.0.0, not '{text}'.") from None
    opted_out = as_bool(given.get("allow_unauthenticated", False), f"{where}.allow_unauthenticated")
    if not (address.is_loopback or keyed or opted_out):
        raise FleetError(
            f"{where} would listen on {address} with no API key. Set api_key, or allow_unauthenticated: true."
        )
    return str(address)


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
