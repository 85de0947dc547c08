"""Read a configuration of llama-swap, in which every plain value is text. No I/O."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping

from .._core.errors import FleetError
from .._core.inputs import as_list, as_mapping
from .found import UNKNOWN, Found, as_unknown, unknown_in
from .routers import SHELF
from .scripts import servers_in_words

_READ = ("models", "macros", "globalTTL", "apiKeys", "hooks", "cmd", "env", "aliases", "ttl")
# These concern llama-swap's own work, which ends with it.
_ITS_OWN = r"log.*|startPort|healthCheckTimeout|metricsMaxInMemory|captureBuffer|proxy|checkEndpoint|cmdStop"
_LONGEST_COMMAND = 1 << 16


def is_llama_swap(data: object) -> bool:
    models = data.get("models") if isinstance(data, Mapping) else None
    return isinstance(models, Mapping) and any(isinstance(one, Mapping) and "cmd" in one for one in models.values())


def models_of_llama_swap(config: Mapping[str, object], own_folder: str) -> list[Found]:
    hooks = as_mapping(as_mapping(config.get("hooks") or None, "hooks").get("on_startup") or None, "hooks.on_startup")
    models = []
    for name, given in as_mapping(config["models"], "models").items():
        found = _model(name, as_mapping(given, f"models.{name}"), config)
        found.shelf, found.folders = SHELF, [*filter(None, [own_folder]), "~"]
        found.has_key |= bool(config.get("apiKeys"))
        if set(found.names) & set(as_list(hooks.get("preload"))):
            found.flags["load-on-startup"] = True
        if config.get("groups") or config.get("matrix"):
            found.notes.append("groups and matrix have no counterpart. A shelf loads as many models as fit.")
        else:
            found.flags["models-max"] = "1"
        found.notes += _unread({key: item for key, item in config.items() if key not in ("groups", "matrix")})
        models.append(found)
    return models


def _model(name: str, given: Mapping[str, object], config: Mapping[str, object]) -> Found:
    macros = {"MODEL_ID": name, "PORT": "8080", "env.HOME": "~"}
    for holder in (config, given):
        macros.update(as_mapping(holder.get("macros") or None, "macros"))
    lines = (line.strip() for line in _expanded(str(given.get("cmd", "")), macros).splitlines())
    try:
        words = shlex.split("\n".join(line.removesuffix("\\") for line in lines if not line.startswith("#")))
    except ValueError:
        raise FleetError(f"models.{name}.cmd has a quote that is not closed") from None
    variables = dict(_expanded(str(entry), macros).partition("=")[::2] for entry in as_list(given.get("env")))
    found = next(servers_in_words(words, variables, name), Found(name, {}, fault="its cmd starts no llama-server."))
    aliases = [str(one.get("id", "") if isinstance(one, Mapping) else one) for one in as_list(given.get("aliases"))]
    aliases = [alias for alias in (_expanded(alias, macros) for alias in aliases) if not unknown_in(alias)]
    # Clients never saw the server's own name, address or key.
    found.flags = {flag: value for flag, value in found.flags.items() if flag not in ("host", "port")}
    found.flags["alias"] = [name, *aliases]
    ttl = _expanded(str(given.get("ttl", "-1")), macros)
    if (ttl := str(config.get("globalTTL", "0")) if ttl == "-1" else ttl) != "0":
        found.flags["sleep-idle-seconds"] = ttl.replace(UNKNOWN, "")
    found.notes += _unread(given)
    return found


def _expanded(text: str, macros: Mapping[str, object]) -> str:
    """A macro may use others, so this goes on until none is left, or they turn out to use each other."""
    for __ in range(len(macros) + 1):
        text = re.sub(r"\$\{([\w.-]+)\}", lambda use: str(macros.get(use[1], as_unknown(f"${use[1]}"))), text)
        if len(text) > _LONGEST_COMMAND:
            break
        if not re.search(r"\$\{[\w.-]+\}", text):
            return text
    raise FleetError("its macros use each other without end")


def _unread(given: Mapping[str, object]) -> list[str]:
    keys = (key for key, value in given.items() if value and key not in _READ and not re.fullmatch(_ITS_OWN, key))
    return [f"llama-swap's {key} has no counterpart." for key in keys]
