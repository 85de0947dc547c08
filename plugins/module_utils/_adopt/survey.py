"""Look on a host for models and servers, or for the files that given commands name. Nothing is changed."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path

from .._core.errors import FleetError
from .._core.files import read_text
from .._core.inputs import as_list
from .._core.process import has_account, run
from .._deployed.configure import read_help
from .._deployed.drain import listening_sockets
from .._gpu.access import SERVER_USER
from .._llama.flags import parse_help
from .._models.ledger import Ledger
from .._models.other_stores import files_in, is_ollamas, store_folders
from .._models.readable import opening_commands
from .._models.resolving import expand_home
from .._models.spec import parts_of
from .folders import models_for_router, models_in
from .found import FILE_FLAGS, STORED, Found, HostSurvey
from .loading import examine
from .ollama import models_of_ollama
from .routers import models_of_router, read_presets
from .running import running_servers

_READS = re.compile(
    rf"{'|'.join(FILE_FLAGS)}|(?!log-|hf-).*-file|(lora|control-vector)(-scaled)?|shard|lookup-cache-static|"
    r"mcp-servers-config|(media-)?path|models-(dir|preset)"
)


def on_host(models_dir: Path, root: Path = Path("/")) -> list[Found]:
    ledger = Ledger(models_dir)
    downloads = {file for file in files_in(models_dir) if ledger.is_fetched(file)}
    folders = dict.fromkeys([*store_folders(root), models_dir])
    # Ollama's store may be found both by itself and from the folder above it.
    stored = {repr(found): found for folder in folders for found in in_store(folder, downloads)}.values()
    return [*running_servers(root), *stored]


def in_store(folder: Path, left_out: Collection[Path] = ()) -> Iterator[Found]:
    ollamas = next(filter(is_ollamas, (folder, folder / "models")), None)
    return chain(models_of_ollama(ollamas) if ollamas else (), models_in(folder, left_out))


def survey(given: Sequence[Found], server: Path, root: Path = Path("/")) -> HostSurvey:
    found, help_text = [], read_help(server, "nobody") if server.is_file() else ""
    switches = {name for name, flag in parse_help(help_text).items() if not flag.values}
    for command in given:
        command.flags.update({name: True for name in command.unsure if name in switches})
        command.notes += [f"--{name} is left out with it." for name in command.unsure if name not in switches]
    for one in (one for command in given for one in _models_of(command)):
        one.opening = _opening(_locate(one))
        if one.shelf == STORED and not one.fault:
            examine(one, server)
        found.append(one)
    return HostSurvey(
        found=_each_file_once(found),
        listening=sorted({one.port for one in listening_sockets(root / "proc/net")}),
        help=help_text,
    )


def _models_of(found: Found) -> list[Found]:
    if found.fault or not found.is_router:
        return [found]
    _locate(found)
    file, folder = found.flags.get("models-preset"), found.flags.get("models-dir")
    try:
        if found.missing:
            raise FleetError(f"{found.missing[0]} is not on this host")
        presets = read_presets((read_text(Path(str(file))) or "").removeprefix("\ufeff")) if file else {}
        if models := models_of_router(found, presets, models_for_router(Path(str(folder))) if folder else {}):
            return models
        found.fault = "it names no model."
    except FleetError as error:
        found.fault = f"its router's models cannot be read: {error}."
    return [found]


def _locate(found: Found) -> list[Path]:
    """Make its paths absolute, note those that lead nowhere, and return the others."""
    there = list[Path]()
    for name, value in found.flags.items():
        if not _READS.fullmatch(name) or isinstance(value, bool):
            continue
        given = [str(item) for item in as_list(value)]
        given = given if name in FILE_FLAGS else [part for item in given for part in item.split(",")]
        items = []
        for item in given:
            text, *scale = item.rsplit(":", 1) if name.endswith("-scaled") else [item]
            items.append(":".join([path := _absolute(text, found.folders), *scale]))
            if not path.startswith("/"):
                found.fault = f"the folder that holds {path} cannot be told. Write that path in full."
            present = list(filter(os.path.exists, parts_of(path)))
            there += map(Path, present)
            found.missing += [part for part in parts_of(path) if part not in present]
        found.flags[name] = items[0] if len(items) == 1 else items
    return there


def _absolute(text: str, folders: Sequence[str]) -> str:
    joined = [str(Path(folder, text)) for folder in folders if not text.startswith("~")] or [text]
    paths = [os.path.normpath(expand_home(path, text) if path.startswith("~") else path) for path in joined]
    return next(filter(os.path.exists, paths), paths[-1])


def _opening(files: Sequence[Path]) -> str:
    # The owner may have let the service in by a group.
    is_let_in = has_account(SERVER_USER) and all(run(["test", "-r", file], 30, user=SERVER_USER).ok for file in files)
    return "" if is_let_in else opening_commands(files)


def _each_file_once(found: Sequence[Found]) -> list[Found]:
    """Drop a model that has only its file's name, where the same file is served or has another name."""
    kept, seen = [], set[str]()
    for one in sorted(found, key=lambda one: one.is_named_by_file):
        real = os.path.realpath(str(one.flags.get("model", one.origin)))
        kept += [] if one.is_named_by_file and real in seen else [one]
        seen |= set() if one.fault and one.shelf != STORED else {real}
    return kept
