"""The files on the controller that `adopt` reads and writes."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from ...module_utils._adopt.found import Found
from ...module_utils._adopt.instances import Adoption
from ...module_utils._adopt.llama_swap import is_llama_swap, models_of_llama_swap
from ...module_utils._adopt.routers import is_preset_file, models_of_router, read_presets
from ...module_utils._adopt.scripts import servers_in_script
from ...module_utils._core.errors import FleetError
from ...module_utils._core.inputs import as_line, as_mapping
from ...module_utils._instances.endpoints import VARIABLE
from .._inventory.editing import read_yaml

FROM, TO = "gpufleet_adopt_from", "gpufleet_adopt_file"
_LARGEST_BYTES = 1 << 20


@dataclass(frozen=True)
class AdoptionSource:
    """With neither commands nor a folder, the hosts are searched."""

    commands: list[Found] = field(default_factory=list)
    folder: str | None = None  # on the hosts


class _TextLoader(yaml.SafeLoader):
    """Reads every plain value as text, as llama-swap takes a name such as 3.10 or no."""

    yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}  # noqa: RUF012


def read_source(value: object) -> AdoptionSource:
    """Read a file's name, a folder's, or a pasted command line. No error repeats a line, which may hold a key."""
    if not (text := str(value or "").strip()):
        return AdoptionSource()
    path = Path(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111  # which take any text
    if os.path.isfile(path):  # noqa: PTH113
        return AdoptionSource(_commands(_read(path), path.name, str(path), str(path.parent)))
    if os.path.isdir(path):  # noqa: PTH112
        return AdoptionSource(folder=text if text.startswith("~") else str(path))
    if re.search(r"\s-|\n", text):
        return AdoptionSource(_commands(text, "the command", "the command", ""))
    if text.startswith(("/", "~")):
        return AdoptionSource(folder=text)
    raise FleetError(f"{FROM} is no file here, no folder that starts with / or ~, and no command line of llama-server.")


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_BYTES + 1)
    except OSError as error:
        raise FleetError(f"{FROM}: cannot read {path}: {error.strerror}.") from None
    if data.startswith(b"GGUF"):
        raise FleetError(f"{FROM}: {path} is a model. Name its folder, or serve it with `make add MODEL={path}`.")
    if len(data) > _LARGEST_BYTES:
        raise FleetError(f"{FROM}: {path} is larger than 1 MiB, so it is no script or configuration.")
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeError:
        raise FleetError(f"{FROM}: {path} is not text. Save it as UTF-8.") from None


def _commands(text: str, name: str, place: str, folder: str) -> list[Found]:
    text = re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
    try:
        if re.search(r"""(?m)^["']?models["']?\s*:|\A\s*\{\s*"\w+"\s*:""", text):
            found = _from_llama_swap(text, folder)
        elif is_preset_file(text):
            found = models_of_router(Found(name, {}, folders=[*filter(None, [folder]), "~"]), read_presets(text), {})
        else:
            found = servers_in_script(text, name, folder)
    except FleetError as error:
        raise FleetError(f"{FROM}: {place} cannot be read: {str(error).removesuffix('.')}.") from None
    if not found:
        raise FleetError(
            f"{FROM}: {place} starts no llama-server. Give a script or a command line that does, a router's preset "
            "file, or a configuration of llama-swap."
        )
    return found


def _from_llama_swap(text: str, folder: str) -> list[Found]:
    try:
        data = yaml.load(text, _TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise FleetError(f"it is not valid YAML{f', at line {mark.line + 1}' if mark else ''}") from None
    return models_of_llama_swap(data, folder) if is_llama_swap(data) else []


def destination_of(value: object, host: str) -> Path:
    """Return the file that gets a host's entries. A folder, such as host_vars, gets a file for each host."""
    path = Path(name := as_line(value, TO)).expanduser().resolve()
    is_folder = path.is_dir() or name.endswith("/") or path.name == "host_vars"
    path = (path / f"{host}.yml").resolve() if is_folder else path
    if path.parent.name == "host_vars" and not path.parents[1].is_dir():
        raise FleetError(f"{TO}: there is no inventory in {path.parents[1]}. Name the host_vars of yours.")
    if path.exists() and not path.is_file():
        raise FleetError(f"{TO}: {path} is not a regular file. Name a file to write.")
    return path


def instances_in(file: Path) -> Mapping[str, object]:
    try:
        data = read_yaml(file.read_text(encoding="utf-8-sig")) if file.exists() else None
        return as_mapping(as_mapping(data, "it").get(VARIABLE), VARIABLE)
    except (FleetError, OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", error)).removesuffix(".")
        raise FleetError(f"{TO}: {file} is left as it is: {reason}. Name another file.") from None


def new_entries(adoption: Adoption) -> Iterator[tuple[list[str], object]]:
    """Yield each with its keys among the instances."""
    for name, instance in adoption.instances.items():
        if name == adoption.joined:
            yield from (([name, "models", key], one) for key, one in as_mapping(instance["models"], name).items())
        else:
            yield [name], instance
