"""The part of `llama_server_instances` that needs no facts: where each instance is found, and as what. No I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .._core.errors import FleetError, all_errors
from .._core.inputs import as_bool, as_int, as_line, as_listen_address, as_mapping, is_mistaken_key
from .._llama.flags import flag_name
from .._llama.options import Task, canonical_name, is_on, task_of
from .._model.server import Endpoint

VARIABLE = "llama_server_instances"
# All that this file reads of an instance, and of its options.
KEYS = ("alias", "host", "port", "status_port", "parallel", "api_key", "enabled")
SHELVED_KEYS = (
    "model", "mmproj", "draft", "alias", "context", "parallel", "options", "enabled", "unload_after", "load_at_start",
)  # fmt: skip
OPTIONS = ("parallel", "np", "api-prefix", "ssl-cert-file", "metrics", "embedding", "embeddings", "rerank", "reranking")


@dataclass(frozen=True)
class Offer:
    endpoint: Endpoint
    alias: str
    slots: int | None  # None leaves it to llama-server
    task: Task
    metrics: bool
    has_alias: bool  # its name was chosen for clients, and is not just that of its entry


def enabled_instances(instances: object) -> dict[str, object]:
    """Leave out the instances that are disabled, and the shelves whose models all are."""

    def has_work(name: str, value: object) -> bool:
        models = as_mapping(value, f"{VARIABLE}.{name}").get("models")
        if not (models and isinstance(models, Mapping)):
            return True
        return any(_is_model_enabled(entry, f"{VARIABLE}.{name}.models.{key}") for key, entry in models.items())

    given = as_mapping(instances, VARIABLE)
    return {
        name: value
        for name, value in given.items()
        if is_enabled(value, f"{VARIABLE}.{name}") and has_work(name, value)
    }


def is_enabled(value: object, where: str) -> bool:
    return as_bool(as_mapping(value, where).get("enabled", True), f"{where}.enabled")


def _is_model_enabled(entry: object, where: str) -> bool:
    return not isinstance(entry, Mapping) or is_enabled(entry, where)


def check_name(name: str, where: str, advice: str = "") -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}", name):
        raise FleetError(f"{where}: the name '{name}' must be up to 63 letters, digits, '_', '.' and '-'.{advice}")


def shelf_entries(name: str, value: object, also_disabled: bool = False) -> dict[str, dict[str, object]]:
    """Return each model of a shelf with its own keys over the instance's. An instance with one model has none."""
    instance = {key: item for key, item in as_mapping(value, f"{VARIABLE}.{name}").items() if item is not None}
    where, entries = f"{VARIABLE}.{name}.models", {}
    shared = {
        flag_name(key): item for key, item in as_mapping(instance.get("options"), f"{VARIABLE}.{name}.options").items()
    }
    if isinstance(names := instance.get("models"), Mapping) and any(isinstance(key, bool) for key in names):
        raise FleetError(f"{where}: YAML reads names such as no and on as false and true. Put the name in quotes.")
    for key, entry in as_mapping(instance.pop("models", None), where).items():
        check_name(key, where, " Give clients any other name with its key alias.")
        given = as_mapping(entry, f"{where}.{key}", SHELVED_KEYS) if _has_settings(entry) else {"model": entry}
        if not (also_disabled or _is_model_enabled(given, f"{where}.{key}")):
            continue
        own = as_mapping(given.get("options"), f"{where}.{key}.options")
        # Its own come first, since of two overrides of a tensor the first wins.
        replaced = {canonical_name(flag_name(flag)) for flag in own}
        options = {**own, **{flag: item for flag, item in shared.items() if canonical_name(flag) not in replaced}}
        given = {field: item for field, item in given.items() if item is not None}
        entries[key] = {**instance, **given, "options": options, "inherited": list(options)[len(own) :]}
    return entries


def _has_settings(entry: object) -> bool:
    """Tell an entry with settings from one that is the model itself, as a name or as {path: ...}."""
    return isinstance(entry, Mapping) and (bool(entry.keys() & set(SHELVED_KEYS)) or not entry)


def read_offers(name: str, value: object) -> dict[str, Offer]:
    """Return what an instance offers by each model's name on the shelf, which is empty if it has no shelf."""
    entries = shelf_entries(name, value)
    own = read_offer(name, value)
    return {key: read_offer(name, entry, key) for key, entry in entries.items()} or {"": own}


def place_of(name: str, shelved: str = "") -> str:
    """Return where an instance, or a model on its shelf, stands in the inventory."""
    return f"{VARIABLE}.{name}{f'.models.{shelved}' if shelved else ''}"


def read_offer(name: str, value: object, shelved: str = "") -> Offer:
    where = place_of(name, shelved)
    given = {key: item for key, item in as_mapping(value, where).items() if item is not None}
    options = {flag_name(key): item for key, item in as_mapping(given.get("options"), f"{where}.options").items()}
    with all_errors() as check:
        with check():
            # The service has no privilege to bind lower ports.
            port = as_int(given.get("port", 8080), f"{where}.port", 1024, 65535)
            beside = port + 10000 if port <= 55535 else port - 10000
            status_port = as_int(given.get("status_port", beside), f"{where}.status_port", 1024, 65535)
        with check():
            address = as_listen_address(given.get("host", "127.0.0.1"), f"{where}.host")
        with check():
            alias = as_line(given.get("alias", shelved or name), f"{where}.alias")
        slots = _slots(given, options, where)
    tls, prefix = bool(options.get("ssl-cert-file")), str(options.get("api-prefix") or "")
    endpoint = Endpoint(address, port, status_port, tls, prefix)
    return Offer(endpoint, alias, slots, task_of(options), is_on(options, "metrics"), "alias" in given)


def _slots(given: Mapping[str, object], options: Mapping[str, object], where: str) -> int | None:
    if "parallel" in given:
        return as_int(given["parallel"], f"{where}.parallel", 1, 256)
    value = options.get("parallel", options.get("np"))
    return None if str(value).strip() in ("None", "-1", "auto") else as_int(value, f"{where}.options.parallel", 1, 256)


def api_keys(instances: object, shared_key: object) -> dict[str, str]:
    """Return each instance's key. Keys are kept apart from the servers, which may be shown."""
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
        if is_mistaken_key(key):
            raise FleetError(
                f"{where} is a list or a word like null that was read as text, as happens in an INI file and after -e. "
                "Give the key alone, or remove the variable to have none."
            )
        keys[name] = key.strip()
    return keys
