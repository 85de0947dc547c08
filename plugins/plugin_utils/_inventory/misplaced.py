"""Find settings that Ansible would pass over: those at the wrong depth, and those that it read as plain text."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ...module_utils._cooling.declared import CARD_KEYS
from ...module_utils._core.errors import FleetError, all_errors
from ...module_utils._core.inputs import YEAR, as_bool, as_timeout, suggestion
from ...module_utils._instances.endpoints import VARIABLE
from ...module_utils._instances.entries import INSTANCE_KEYS
from .spelling import defaults, public_variables, templates_in, unread
from .typed import place_of, text_at

# By a role's prefix: the variable that holds its nested keys, and those keys.
_NESTED = {"llama_server_": (f"{VARIABLE}.NAME", INSTANCE_KEYS), "gpu_cooling_": ("gpu_cooling_cards.all", CARD_KEYS)}
_PREFIXES = (
    r"(llama_(server|cpp|gateway|tune)|gpu_(cooling|unlock|doctor)|cuda_toolchain|nvidia_driver|cmp90hx|gpufleet)_"
)
_SET_BY_ROLES = r".*_result|gpu_doctor_findings|cuda_toolchain_(build_order|build_overrides|used_overrides)"


def _is_instance(value: object) -> bool:
    """Tell an instance from a variable of the user's that has a key `model`, such as one for a UPS."""
    if not isinstance(value, dict):
        return False
    models = [value.get("model"), value.get("models")]
    is_named = re.search(r"(?i)gguf|['\"](~?/|\{\{)|/[\w.-]+:\w|'(hf_repo|controller)'", repr(models))
    is_on_hub = re.search(r"'[\w.-]+/[\w.-]+'", repr(models)) and value.keys() <= set(INSTANCE_KEYS)
    return bool(is_named or is_on_hub or (any(models) and value.keys() & {"cards", "context", "parallel"}))


def check_indentation(variables: Mapping[str, object]) -> None:
    """Stop at an instance that is beside llama_server_instances and not under it, since it would be removed."""
    if VARIABLE not in variables:
        return
    home, is_empty = place_of(variables[VARIABLE]), variables[VARIABLE] is None

    def is_stray(name: str, value: object) -> bool:
        if name in ("model", "models"):
            return is_empty and _is_instance({name: value})
        if name.startswith("_") or not _is_instance(value):
            return False
        place = place_of(value)
        # With an anchor, it is there to be merged into others.
        if text_at(value).startswith("&"):
            return False
        return is_empty or bool(place and home and place[0] == home[0])

    others = {str(name): value for name, value in variables.items() if name not in ("vars", VARIABLE)}
    if strays := unread([name for name, value in others.items() if is_stray(name, value)], variables):
        raise FleetError(
            "\n".join(
                f"{name} looks like part of an instance, and is not indented under {VARIABLE}, so it would not be "
                "served. Indent it. To keep an instance without running it, give it enabled: false."
                for name in strays
            )
        )


def check_other_names(variables: Mapping[str, object]) -> None:
    """Stop at instances under another name in a host's own file, since those of its group would take their place."""

    def file_of(value: object) -> str:
        return place[0] if (place := place_of(value)) else ""

    found = [
        str(name)
        for name, value in variables.items()
        if isinstance(value, dict) and value and all(map(_is_instance, value.values()))
        if "/host_vars/" in file_of(value) and not text_at(value).startswith("&")
        if file_of(value) != file_of(variables.get(VARIABLE)) and not str(name).startswith(("_", f"{VARIABLE}_"))
    ]
    for name in unread(found, variables):
        raise FleetError(f"{name} holds instances, and nothing reads it. Did you mean {VARIABLE}?")


def check_texts(variables: Mapping[str, object]) -> None:
    """Stop at what an INI file or -e NAME=VALUE has made text of, where YAML would give nothing or a list."""
    with all_errors() as check:
        for name in sorted(public_variables() & variables.keys()):
            if isinstance(value := variables[name], str) and not any(templates_in(value)):
                with check():
                    _check_text(name, value)


def _check_text(name: str, value: str) -> None:
    if f"{name}={value}#" in text_at(value):
        raise FleetError(f"{name} is cut short at a '#', which starts a comment in an INI file. Put it in quotes.")
    if value.strip() in ("null", "~"):
        raise FleetError(f"{name} is the text '{value.strip()}'. To leave it unset, remove it.")
    if isinstance(defaults().get(name), list) and name != "gpufleet_ignored_cards" and value.strip().startswith("["):
        raise FleetError(f"""{name} is text in brackets, and no list. In an INI file, write {name}='["a", "b"]'.""")
    if name.endswith(("_enabled", "_reboot")):
        as_bool(value, name)
    # No role reads it before the host has drained.
    if name == "gpufleet_reboot_timeout":
        as_timeout(value, name, 0, YEAR)


def check_strangers(variables: Mapping[str, object]) -> list[str]:
    """Look at unread variables that start like ours. Return a warning for each that may be the user's own."""
    known = public_variables()
    names = [
        name for name in map(str, variables) if re.match(_PREFIXES, name) and not re.fullmatch(_SET_BY_ROLES, name)
    ]
    strangers = unread(sorted(set(names) - known), variables)
    if keys_as_variables := [
        f"{name} is not a variable of gpufleet.lab. Set the key {key} under {home}."
        for name in strangers
        for prefix, (home, keys) in _NESTED.items()
        if (key := name.removeprefix(prefix)) in keys
    ]:
        raise FleetError("\n".join(keys_as_variables))
    return [f"gpufleet.lab does not read the variable {name}.{suggestion(name, known)}" for name in strangers]
