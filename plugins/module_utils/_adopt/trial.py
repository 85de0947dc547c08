"""Put an entry through the inventory's own parser, and take out what that refuses. No I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .._core.errors import FleetError
from .._core.inputs import as_mapping
from .._instances.inventory import HostSettings, read_servers
from .._llama.flags import Flag, arguments
from .._llama.presets import presets
from .found import Found
from .settings import Settings

_NO_HOST = HostSettings("/models", None, True, [], lambda *_: None)


@dataclass(frozen=True)
class EntryTrial:
    flags: Mapping[str, Flag]  # of the host's build; empty if it has none yet

    def refusal(self, instance: Settings) -> str:
        """Return why the parser would refuse an instance on any host, less its place in the inventory."""
        try:
            [server] = read_servers("", {"a": instance}, {"cards": []}, _NO_HOST).servers
            given = (name for one in (server, *server.members) for name in one.model.options.items())
            flags = self.flags or {name: _flag_like(name, value) for name, value in given}
            arguments(server, flags)
            if server.shelf:
                presets(server, flags)
        except FleetError as error:
            return re.sub(
                r"llama_server_instances\.a(\.models\.a)?(\.options)?(\.|: | )", "", str(error).splitlines()[0]
            )
        return ""

    def accepted(self, found: Found, entry: Settings) -> tuple[Settings, Settings]:
        """Return what an entry may keep, and the options that belong to its shelf as a whole."""

        def refusal(own: Settings, shared: Settings | None = None) -> str:
            return self.refusal({"models": {"a": own}, "options": shared} if found.shelf else own)

        kept: Settings = {"model": entry.get("model")}
        if fault := refusal(kept) if "model" in entry else "it names no model.":
            found.fault = fault
            return {}, {}
        options, shared = dict[str, object](), dict[str, object]()
        for key, value in ((key, value) for key, value in entry.items() if key != "options"):
            if fault := refusal({**kept, key: value}):
                found.notes.append(f"{key} is left out: {fault}")
            else:
                kept[key] = value
        for name, value in as_mapping(entry["options"], "options").items():
            if not (fault := refusal({**kept, "options": {**options, name: value}})):
                options[name] = value
            elif found.shelf and not refusal(kept, {name: value}):
                shared[name] = value
            else:
                found.notes.append(f"{name} is left out: {fault}")
        return {**kept, **({"options": options} if options else {})}, shared


def _flag_like(name: str, value: object) -> Flag:
    """Describe a flag by how it is used, where there is no --help to go by."""
    return Flag(f"--{name}", 0 if isinstance(value, bool) else 1 + name.endswith("-layer-range"), None)
