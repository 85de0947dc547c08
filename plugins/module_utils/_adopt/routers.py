"""Read the preset file of llama-server's router. No I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._core.errors import FleetError
from .._llama.command_line import FlagValues, Given, keyed, merged
from .found import Found, found_in_command

SHELF = "shelf"
_SECTION = re.compile(r"\[\s*([^]]+?)\s*\]\s*(?:[;#].*)?")
_ENTRY = re.compile(r"([A-Za-z_][\w.-]*)\s*=\s*([^;#]*?)\s*(?:[;#].*)?")
_ONLY_THE_ROUTERS = ("models-dir", "models-preset", "alias", "models-autoload")


def is_preset_file(text: str) -> bool:
    headers = re.findall(r"(?m)^[ \t]*\[([^]\s][^]\n]*)\][ \t]*(?:[;#].*)?$", text)
    # A script may write such a file, and a unit has sections too.
    return bool(headers) and "Service" not in headers and not re.search(r"(?m)^[^#;\n]*llama-server\s+[-\\]", text)


def read_presets(text: str) -> dict[str, list[Given]]:
    sections: dict[str, list[Given]] = {}
    name = "default"
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if section := _SECTION.fullmatch(line):
            name = section[1]
            sections[name] = []
        elif (entry := _ENTRY.fullmatch(line)) and entry[1] != "version":
            sections.setdefault(name, []).append(keyed(entry[1], entry[2]))
        elif line and not (entry or line.startswith(("#", ";"))):
            raise FleetError(f"its line {number} is neither [name] nor key = value")
    return sections


def models_of_router(
    router: Found, presets: Mapping[str, list[Given]], in_folder: Mapping[str, FlagValues]
) -> list[Found]:
    """The router's own arguments outrank a model's section, which outranks the section for all."""
    own = {name: value for name, value in router.flags.items() if name not in _ONLY_THE_ROUTERS}
    models = []
    for name in dict.fromkeys(name for name in (*presets, *in_folder) if name != "*"):
        flags = {**in_folder.get(name, {}), **merged(presets.get("*", []))}
        for layer in (merged(presets.get(name, [])), own):
            flags = merged([*((key, value) for key, value in flags.items() if key not in layer), *layer.items()])
        if not flags.keys() & {"model", "hf-repo", "model-url"} and "/" in name:
            flags["hf-repo"] = name
        found = found_in_command(name, flags, router.environment)
        found.flags["alias"] = [name, *found.names]
        found.shelf, found.folders, found.pid = SHELF, router.folders, router.pid
        found.has_key |= router.has_key
        found.notes += router.notes
        models.append(found)
    return models
