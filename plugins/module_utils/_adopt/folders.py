"""Find the models in a folder of GGUF files, such as LM Studio's or the Hugging Face cache."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from .._llama.command_line import FlagValues
from .._models.names import ModelVariant, projector_for, variants
from .._models.other_stores import files_in
from .found import STORED, Found

_SNAPSHOT = re.compile(r"models--([^/]+?)--([^/]+)/snapshots/[^/]+/(.*)")


def models_in(folder: Path, left_out: Collection[Path] = ()) -> Iterator[Found]:
    # llama.cpp's source has vocabularies in its folder of models.
    files = [file for file in files_in(folder) if file not in left_out and not file.name.startswith("ggml-vocab-")]
    sizes = {str(file.relative_to(folder)): file.stat().st_size for file in files if file.is_file()}
    whole = variants(sizes)
    # Of a repository's snapshots, the newest comes first and gets the name.
    for model in sorted(whole, key=lambda one: (_name(one), -(folder / one.file).lstat().st_mtime)):
        names = [_name(model)]
        if snapshot := _SNAPSHOT.search(model.file):
            names += [f"{snapshot[1]}/{snapshot[2]}:{model.label}"] * (model.label != model.file)
        flags: FlagValues = {"model": str(folder / model.file), "alias": names}
        found = Found(str(folder / model.file), flags, shelf=STORED, is_named_by_file=True)
        if projector := _projector(model, sizes):
            flags["mmproj"] = str(folder / projector.file)
        yield found
    for name in sizes:
        if "-00001-of-" in name and all(name != one.file for one in (*whole, *variants(sizes, projectors=True))):
            yield Found(str(folder / name), {}, shelf=STORED, fault="one of its parts is missing.")


def _name(model: ModelVariant) -> str:
    return re.sub(r"(?i)(-00001-of-[0-9]{5})?\.gguf$", "", Path(model.file).name).replace(",", "-")


def _projector(model: ModelVariant, sizes: dict[str, int]) -> ModelVariant | None:
    """In a folder that has several models, only a projector that is named after this one is its own."""
    home = Path(model.file).parent
    home = home.parent if home.name.upper() == model.label else home
    near = {name: size for name, size in sizes.items() if Path(name).parent in (home, Path(model.file).parent)}
    if len({one.stem for one in variants(near)}) > 1:
        others = {one.file for one in variants(near, projectors=True) if one.stem != model.stem}
        near = {name: size for name, size in near.items() if name not in others}
    return projector_for(model, near)


def models_for_router(folder: Path) -> dict[str, FlagValues]:
    """Name the models as llama-server's --models-dir does: after their file, or after the folder that they are in."""
    named = {}
    for found in (found for found in models_in(folder) if not found.fault):
        first, *rest = Path(found.origin).relative_to(folder).parts
        if len(rest) < 2:
            named[first.removesuffix(".gguf")] = {key: path for key, path in found.flags.items() if key != "alias"}
    return named
