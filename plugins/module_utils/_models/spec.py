"""Where a model comes from and where it will lie. No I/O, so paths are known before any download."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import TypedDict
from urllib.parse import quote, unquote, urlsplit

from .._core.errors import FleetError
from .._core.inputs import as_absolute_path, as_line, as_list, as_mapping, as_sha256, one_of
from .._model.model import ModelFile

_KEYS = {
    "path": ("sha256",),
    "url": ("sha256",),
    "controller": ("sha256",),
    "hf_repo": ("file", "revision", "sha256", "convert"),
}
CONVERSION_TYPES = ("f32", "f16", "bf16", "q8_0")
# What a short name may be asked as, besides a model. A drafter is a small file that drafts tokens for one model.
PROJECTOR, DRAFTER, SPARE_DRAFTER = "projector", "drafter", "drafter, if it needs one"
DRAFTER_KINDS = ("mtp", "dspark", "dflash", "eagle3")
_SPLIT = re.compile(r"-([0-9]{5})-of-([0-9]{5})\.gguf(?=$|\?)")


class Meaning(TypedDict):
    """What a short name stands for, in the keys that read_model takes."""

    file: Mapping[str, object]  # empty for a spare drafter that is not needed, or not there
    projector: Mapping[str, object] | None


def short_name(value: object) -> str | None:
    """The text of a model that only the host can make a file of: one on the hub, or in a home folder."""
    if isinstance(value, Mapping):
        path = value.get("path")
        return path.strip() if isinstance(path, str) and path.strip().startswith("~") else None
    return value.strip() if isinstance(value, str) and not value.strip().startswith("/") else None


def key_of(text: str, role: str) -> str:
    return f"{text} as a {role}" if role else text


def parts_of(name: str) -> list[str]:
    """All files of a split model, from the name or URL of its first."""
    if not (split := _SPLIT.search(name)):
        return [name]
    return [_SPLIT.sub(f"-{index:05d}-of-{split[2]}.gguf", name) for index in range(1, int(split[2]) + 1)]


def uploads_of(model: ModelFile) -> list[tuple[str, str]]:
    """Each file on the controller, with its place on the host."""
    return list(zip(parts_of(model.origin), parts_of(model.path))) if model.kind == "controller" else []


def read_model(value: object, where: str, folder: str, projector: bool = False) -> ModelFile:
    if isinstance(value, str) and value.strip().startswith("/"):
        value = {"path": value}
    if not isinstance(value, Mapping):
        raise FleetError(f"{where} must be a name such as org/repo:Q4_K_M, a path, or a mapping such as {{path: ...}}.")
    every_key = {key for kind, keys in _KEYS.items() for key in (kind, *keys)}
    kind = one_of(as_mapping(value, where, every_key), _KEYS, where)
    given = as_mapping(value, f"{where} with '{kind}'", (kind, *_KEYS[kind]))
    sums = [as_sha256(digest, f"{where}.sha256") for digest in as_list(given.get("sha256"))]
    if kind == "path":
        path = as_absolute_path(given["path"], f"{where}.path")
        model = ModelFile(where, kind, path, path, sums)
    elif kind == "controller":
        if not sums:
            raise FleetError(f"{where}.sha256 is required with controller, so that a rerun need not read the file.")
        origin = as_line(given["controller"], f"{where}.controller")
        model = ModelFile(where, kind, origin, f"{folder}/controller/{sums[0][:16]}/{PurePosixPath(origin).name}", sums)
    elif kind == "url":
        model = _from_url(as_line(given["url"], f"{where}.url"), sums, where, folder)
    else:
        model = _from_hub(given, sums, where, folder, projector)
    split = _SPLIT.search(model.path)
    if split and not int(split[1]) == 1 <= int(split[2]):
        raise FleetError(f"{where}: name the first part of a split model, which ends in -00001-of-{split[2]}.gguf.")
    if sums and len(sums) != (count := len(parts_of(model.path))):
        raise FleetError(f"{where}.sha256 needs one checksum for each of the model's {count} file(s), in order.")
    return model


def _from_url(url: str, sums: list[str], where: str, folder: str) -> ModelFile:
    try:
        address = urlsplit(url)
    except ValueError:
        address = urlsplit("")
    name = PurePosixPath(unquote(address.path)).name
    if address.scheme not in ("http", "https") or not address.hostname or name in ("", ".."):
        raise FleetError(f"{where}.url must be an http or https address of a file.")
    if address.username:
        raise FleetError(
            f"{where}.url holds a login, which would show in logs. Fetch the file yourself and give a path."
        )
    if not sums:
        raise FleetError(f"{where}.sha256 is required with url, so that the download can be checked.")
    path = f"{folder}/url/{sums[0][:16]}/{as_line(name, f'{where}.url')}"
    return ModelFile(where, "url", quote(url, safe="%/:?&=+,;@#~!$'()*[]"), path, sums)


def _from_hub(given: Mapping[str, object], sums: list[str], where: str, folder: str, projector: bool) -> ModelFile:
    repository = as_line(given["hf_repo"], f"{where}.hf_repo").removeprefix("https://huggingface.co/").strip("/")
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository, re.ASCII):
        raise FleetError(f"{where}.hf_repo must be owner/name, not '{repository}'. The file's name goes in 'file'.")
    if isinstance(given.get("revision"), float):
        raise FleetError(f"{where}.revision was read by YAML as the number {given['revision']}. Put it in quotes.")
    revision = _relative(as_line(given.get("revision") or "main", f"{where}.revision"), f"{where}.revision")
    if str(given.get("convert")).lower() == "false":
        given = {**given, "convert": None}
    file = convert = ""
    if one_of(given, ("file", "convert"), where) == "file":
        name = file = _relative(as_line(given["file"], f"{where}.file"), f"{where}.file")
    else:
        convert = "f16" if (word := str(given["convert"]).strip().lower()) == "true" else word
        if convert not in CONVERSION_TYPES or given.get("sha256"):
            raise FleetError(f"{where}.convert must be one of {', '.join(CONVERSION_TYPES)}, and takes no sha256.")
        name = f"{'mmproj-' if projector else ''}{repository.split('/')[1]}-{convert}.gguf"
    path = f"{folder}/{repository}/{quote(revision, safe='')}/{name}"
    return ModelFile(where, "hf_repo", repository, path, sums, revision, file, convert, projector)


def _relative(name: str, where: str) -> str:
    if name.startswith("/") or {"..", "."} & set(name.split("/")):
        raise FleetError(f"{where} must be a name inside the repository, not '{name}'.")
    return name
