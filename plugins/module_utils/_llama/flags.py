"""Turn an instance into llama-server's arguments, guided by the --help of the very binary that will run."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from .._core.errors import FleetError, all_errors
from .._core.inputs import as_mapping, suggestion
from .._model.model import Model
from .._model.server import Server
from .options import MICRO_BATCH, SHARING, generates, of_model
from .values import checked, plain_form, takes_fractions

# Flags that the role sets or must know about: the key to use instead.
_MANAGED = {
    r"m|model|mu|model-url|hfr?|hf-repo|hff|hf-file|dr|docker-repo|models-dir|models-preset": "model",
    r"mm|mmproj|mmu|mmproj-url": "mmproj",
    r"md|model-draft|spec-draft-model|hfr?d|hf-repo-draft|spec-draft-hf": "draft",
    r"dev|device": "cards",
    r"host": "host",
    r"port|reuse-port": "port",
    r"a|alias": "alias",
    r"api-key|api-key-file": "api_key",
    r"hft|hf-token": "llama_server_hf_token",
}
_SHORTHANDS = {"context": ("c", "ctx-size"), "parallel": ("np", "parallel")}
_GPU_LAYERS = {"ngl", "gpu-layers", "n-gpu-layers"}
# Lists are joined with commas, except for these, which would misread that without a word.
_SEPARATORS = {"--samplers": ";"}
_REPEATED = ("--dry-sequence-breaker", "--logit-bias", "-l", "--reverse-prompt", "-r")
# A micro-batch takes memory in proportion, and no common encoder reads more than 8192 tokens.
_LONGEST_INPUT = 8192
FILE_FLAGS = {"model": "--model", "mmproj": "--mmproj", "draft": "--model-draft"}

# The binary has the last word on what exists. This only says what to write instead.
_REPLACEMENTS = {
    r"(no-)?mmap|mlock|(no-)?direct-io": "Use load-mode (none, mmap, mlock, mmap+mlock or dio).",
    r"draft|draft-max|draft-n": "Use spec-draft-n-max.",
    r"draft-min|draft-n-min": "Use spec-draft-n-min.",
    r"defrag-thold|dt": "It has no successor: remove it.",
}


@dataclass(frozen=True)
class Flag:
    spelling: str
    values: int
    opposite: str | None
    placeholder: str = ""
    fractional: bool = False
    entry: str = ""  # the same for all its spellings


def flag_name(key: object) -> str:
    return str(key).strip().lstrip("-").replace("_", "-")


def read_options(value: object, where: str, instance_keys: Collection[str]) -> dict[str, object]:
    options: dict[str, object] = {}
    with all_errors() as check:
        for key, item in as_mapping(value, where).items():
            name = flag_name(key)
            with check():
                if not re.fullmatch(r"[A-Za-z][A-Za-z0-9.-]*", name) or name in options:
                    is_cut = name[:1].isdigit()
                    fix = "A comma ends a value inside {}, so quote that value." if is_cut else "Write name: value."
                    raise FleetError(f"{where}: '{key}' must be the name of a flag, given once. {fix}")
                options[name] = _read_option(name, item, where, instance_keys)
    return options


def _read_option(name: str, value: object, where: str, instance_keys: Collection[str]) -> object:
    taken = [key for pattern, key in _MANAGED.items() if re.fullmatch(pattern, name)]
    taken += [key for key, names in _SHORTHANDS.items() if name in names and key in instance_keys]
    if taken:
        raise FleetError(f"{where}: '{name}' is set through '{taken[0]}'. Remove it from options.")
    if "\0" in str(value):
        raise FleetError(f"{where}.{name} holds a NUL character, which no command line can carry.")
    return plain_form(name, value, f"{where}.{name}")


def parse_help(text: str) -> dict[str, Flag]:
    """Flags by their name without dashes. An entry's head is `-a, --alias VALUE`, and two spaces end it."""
    flags = {}
    entry = r"^((?:--?[A-Za-z][\w.-]*, +)*--?[A-Za-z][\w.-]*)(.*)((?:\n .*)*)"
    for names, rest, description in re.findall(entry, text, re.MULTILINE):
        spellings = re.split(r", +", names)
        placeholders = rest.split("  ")[0].split()
        values = 2 if len(placeholders) == 2 and all(map(str.isupper, placeholders)) else min(len(placeholders), 1)
        placeholder = " ".join(placeholders)
        fractional = takes_fractions(spellings, placeholder, rest + description)
        long = [spelling for spelling in spellings if spelling.startswith("--")]
        for index, spelling in enumerate(spellings):
            # A short form, such as -nkvo, means what the long form after it means.
            negative = next((later for later in spellings[index:] if later in long), "").startswith("--no-")
            opposite = next((other for other in long if other.startswith("--no-") != negative), None)
            flags[spelling.lstrip("-")] = Flag(spelling, values, opposite, placeholder, fractional, names)
    return flags


def advice(name: str, known: Collection[str] = ()) -> str:
    replacement = next((text for pattern, text in _REPLACEMENTS.items() if re.fullmatch(pattern, name)), None)
    return replacement or f"{suggestion(name, known)} See `llama-server --help`.".strip()


def arguments(server: Server, flags: Mapping[str, Flag]) -> list[str]:
    return [word for group in argument_groups(server, flags) for word in group]


def argument_groups(server: Server, flags: Mapping[str, Flag]) -> list[list[str]]:
    """Each is a flag with its values."""
    model, cards, options = server.model, server.cards, server.model.options
    listener = [["--host", server.endpoint.address], ["--port", str(server.endpoint.port)]]
    if server.shelf:
        # The router hands its own arguments to every model, so it gets none that concern one.
        capacity = server.shelf.capacity
        groups = [*listener, ["--models-max", str(capacity.count)], ["--offline"]]
        groups += [["--models-memory-margin", str(capacity.margin_mib)]] if capacity.margin_mib else []
    else:
        groups = [[flag, model.paths[key]] for key, flag in FILE_FLAGS.items() if key in model.files]
        groups += [["--alias", model.alias], *listener]
        # Without --device, a server that cannot reach its card runs on the CPU and reports good health.
        own = [f"CUDA{index}" for index in range(len(cards))]
        # The last device sends a number for every word of the vocabulary with each token, so that is one of its own.
        devices = [*(f"RPC{index}" for index in range(len(server.remote_cards))), *own]
        groups.append(["--device", ",".join(devices) or "none"])
        groups += _for_remote_cards(model, own) if server.remote_cards else []
        # Left to itself, it would also move layers to the CPU when the card happens to be full.
        if devices and not _GPU_LAYERS & set(options):
            groups.append(["--n-gpu-layers", "all"])
        for flag, number in (("--ctx-size", model.context), ("--parallel", model.parallel)):
            groups += [] if number is None else [[flag, str(number)]]
        groups += _whole_inputs(model) + _whole_context(model, flags)
    return groups + _options(model, flags, f"{server.where}.options")


def _options(model: Model, flags: Mapping[str, Flag], where: str) -> list[list[str]]:
    """Keep the owner's order, since llama-server does not always let the last flag win."""
    given: dict[str, tuple[str, list[list[str]]]] = {}
    with all_errors() as check:
        for name, value in model.options.items():
            with check():
                if name not in flags:
                    raise FleetError(f"{where}: this llama-server has no flag '{name}'. {advice(name, flags)}")
                groups = _option(flags[name], value, f"{where}.{name}")
                first, earlier = given.setdefault(flags[name].entry or name, (name, groups))
                if name not in model.inherited and _meaning(earlier, flags) != _meaning(groups, flags):
                    raise FleetError(
                        f"{where}: {first} and {name} are the same flag, with different values. Keep one. If it "
                        "takes several values, give it a list."
                    )
    return [group for __, groups in given.values() for group in groups]


def _meaning(groups: Sequence[Sequence[str]], flags: Mapping[str, Flag]) -> object:
    """Reduce a flag's words to what all its spellings share. Its opposite tells which way a switch is set."""
    return [(flags[spelling.lstrip("-")].opposite, values) for spelling, *values in groups]


def _whole_context(model: Model, flags: Mapping[str, Flag]) -> list[list[str]]:
    """Told a number of slots, llama-server would give each request only its slot's part of the context."""
    slots, is_chosen = of_model(model).get("parallel", ""), model.options.keys() & SHARING
    return [["--kv-unified"]] if slots.isdigit() and int(slots) > 1 and "kv-unified" in flags and not is_chosen else []


def _for_remote_cards(model: Model, own: Sequence[str]) -> list[list[str]]:
    # The prompt cache would fetch a conversation's whole KV cache from the workers whenever another takes its slot.
    groups = [] if {"cache-ram", "cram"} & set(model.options) else [["--cache-ram", "0"]]
    if "draft" in model.files and not {"spec-draft-device", "device-draft", "devd"} & set(model.options):
        groups.append(["--device-draft", ",".join(own) or "none"])
    return groups


def _whole_inputs(model: Model) -> list[list[str]]:
    """Most embedding and reranking models need an input in one micro-batch, which by default holds 512 tokens."""
    given = of_model(model)
    context = given.get("ctx-size", "")
    splits = str(model.options.get("pooling")).strip() == "last"
    if generates(model) or splits or not context.isdigit() or {"ubatch-size", "batch-size"} & set(given):
        return []
    tokens = min(int(context), _LONGEST_INPUT)
    return [["--batch-size", str(tokens)], ["--ubatch-size", str(tokens)]] if tokens > MICRO_BATCH else []


def _option(flag: Flag, value: object, where: str) -> list[list[str]]:
    if flag.values == 0:
        word = "true" if value is None else str(value).strip().lower()
        if word in ("true", "yes", "on", "1", ""):
            return [[flag.spelling]]
        if word in ("false", "no", "off", "0"):
            return [[flag.opposite]] if flag.opposite else []
        raise FleetError(f"{where} is a switch: write true or false.")
    if value is None:
        raise FleetError(f"{where} needs a value.")
    if isinstance(value, bool):
        return [[flag.spelling, _word_for(value, flag.placeholder, where)]]
    if isinstance(value, Mapping):
        items = [json.dumps(value)]
    else:
        items = [str(item) for item in value] if isinstance(value, list) else [str(value)]
    if flag.values == 2:
        items = " ".join(items).split()
    elif flag.spelling not in _REPEATED:
        items = [_SEPARATORS.get(flag.spelling, ",").join(items)]
    items = [checked(item, flag.placeholder, flag.fractional, where) for item in items]
    return [[flag.spelling, *items]] if flag.values == 2 else [[flag.spelling, item] for item in items]


def _word_for(value: bool, placeholder: str, where: str) -> str:
    """YAML reads on, off, yes and no as true and false."""
    if "on|off" in placeholder:
        return "on" if value else "off"
    if not value and "none" in placeholder.split(","):
        return "none"
    if placeholder == "<0|1>":
        return str(int(value))
    raise FleetError(f"{where} takes {placeholder}, and YAML read its value as {str(value).lower()}. Put it in quotes.")
