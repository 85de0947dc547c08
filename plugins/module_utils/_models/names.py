"""Models as people name them, and the files of a repository that such a name means. No I/O."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote

from .._core.errors import FleetError
from .._core.sizes import shown_size
from .spec import parts_of

_HUB = r"(?i)(?:https?://)?(?:www\.)?(?:hf\.co|huggingface\.co)/|hf://"
_NAME = re.compile(
    r"(?P<repository>\w[\w.-]*/\w[\w.-]*)"
    r"(?:/(?:blob|resolve|tree)/(?P<in_path>refs/pr/[0-9]+|[^/]+))?(?:/(?P<path>[^:@]+))?"
    r"(?::(?P<tag>[^@]+))?(?:@(?P<revision>.+))?",
    re.ASCII,
)
_QUANTISATION = re.compile(r"(?i)(?<![a-z0-9])((?:UD-)?(?:[IT]?Q[0-9]\w*|B?F16|F32|(?:MX|NV)FP4\w*))(?![a-z0-9])")
# Files that go with a model, and are none.
_COMPANION = re.compile(r"(?i)mmproj|(^|/)(mtp|dflash|eagle3|dspark)-")
_IN_MTP_FOLDER = re.compile(r"(?i)(^|/)mtp/")
_DEFAULTS = ("Q4_K_M", "UD-Q4_K_M", "Q8_0")
_PROJECTORS = ("F16", "BF16", "Q8_0", "F32")


@dataclass(frozen=True)
class HubName:
    repository: str
    revision: str = "main"
    path: str = ""  # of a file or a folder
    tag: str = ""  # a quantisation, or a file's name


@dataclass(frozen=True)
class ModelVariant:
    """One model of a repository, in one file or several."""

    file: str  # the first
    size: int

    @property
    def label(self) -> str:
        found = _QUANTISATION.findall(PurePosixPath(self.file).name) or _QUANTISATION.findall(self.file)
        return str(found[-1]).upper() if found else self.file

    @property
    def stem(self) -> str:
        """The name of its model, without what tells files of one model apart."""
        name = without_quantisation(PurePosixPath(self.file).stem).lower()
        return re.sub(r"mmproj|[0-9]{5}-of-[0-9]{5}|[^a-z0-9]", "", name)


def read_name(text: str, where: str) -> HubName:
    on_hub = re.match(_HUB, text)
    plain, __, query = text[on_hub.end() if on_hub else 0 :].partition("#")[0].partition("?")
    if not on_hub and re.match(r"https?://", text):
        raise FleetError(f"{where}: an address outside the hub needs a checksum. Write {{url: ..., sha256: ...}}.")
    match = _NAME.fullmatch(unquote(plain).rstrip("/"))
    if not match or (not on_hub and re.fullmatch(r"(models/)?[^/:]+/[^/:]+\.gguf", plain)):
        raise FleetError(
            f"{where} must be a model on Hugging Face, such as unsloth/Qwen3-8B-GGUF:Q4_K_M, or a path on the host "
            f"that starts with / or ~/. '{text}' is neither. Ollama's own names, such as qwen3:8b, are not known."
        )
    path = match["path"] or parse_qs(query).get("show_file_info", [""])[0]
    tag = (match["tag"] or "").strip()
    # Ollama lists a model that was pulled without a tag as :latest.
    return HubName(
        match["repository"], match["revision"] or match["in_path"] or "main", path, "" if tag == "latest" else tag
    )


def _is_model(file: str) -> bool:
    # A model may say in its name that it was made with an importance matrix.
    return not (_COMPANION.search(file) or ("imatrix" in file.lower() and not _QUANTISATION.search(file)))


def variants(sizes: Mapping[str, int], projectors: bool = False) -> list[ModelVariant]:
    """The smallest first. A split model that lacks a part is none."""
    firsts = {parts_of(name)[0] for name in sizes if name.lower().endswith(".gguf")}
    wanted = [name for name in firsts if ("mmproj" in name.lower() if projectors else _is_model(name))]
    whole = [name for name in wanted if all(part in sizes for part in parts_of(name))]
    found = [ModelVariant(name, sum(sizes[part] for part in parts_of(name))) for name in whole]
    found = [one for one in found if projectors or not _is_drafter(one, found)]
    return sorted(found, key=lambda variant: (variant.size, variant.file))


def _is_drafter(variant: ModelVariant, found: Sequence[ModelVariant]) -> bool:
    """A folder MTP may hold the prediction layers alone, or whole models that have them."""
    others = [one for one in found if not _IN_MTP_FOLDER.search(one.file)]
    sizes = [one.size for one in others if one.label == variant.label] or [one.size for one in others]
    return variant not in others and variant.size <= min(sizes, default=0) / 2


def matching(name: HubName, sizes: Mapping[str, int], projectors: bool = False) -> list[ModelVariant]:
    """All that the name leaves open, and at least one."""
    # A file that is named in full may be a companion too, such as a draft model.
    for file in filter(None, (name.path, name.tag)):
        named = [one for one in sizes if file in (one, PurePosixPath(one).name) and one.lower().endswith(".gguf")]
        named = [file] if file in named else named
        if firsts := sorted({parts_of(one)[0] for one in named if all(part in sizes for part in parts_of(one))}):
            return [ModelVariant(first, sum(sizes[part] for part in parts_of(first))) for first in firsts]
    if not (everything := variants(sizes, projectors)):
        kind = "projector" if projectors else "GGUF model"
        raise FleetError(
            f"{name.repository} holds no {kind}. Look for a repository whose name ends in -GGUF, or have this one "
            f"converted: {{hf_repo: {name.repository}, convert: q8_0}}."
        )
    found = [one for one in everything if not name.path or one.file.startswith(f"{name.path}/")]
    if name.tag:
        word = rf"(?i)(?<![a-z0-9]){re.escape(name.tag)}(?!\w)"
        exact = [one for one in found if one.label == name.tag.upper()]
        found = exact or [one for one in found if re.search(word, one.file.removesuffix(".gguf"))]
    if not found:
        raise FleetError(f"{name.repository} has no '{name.tag or name.path}'. It has: {_listed(everything)}.")
    names = {PurePosixPath(one.file).name for one in found}
    return [one for one in found if _unsplit(one) not in names]


def _unsplit(variant: ModelVariant) -> str | None:
    """Return the name that a model in several files would have as one file."""
    name, count = re.subn(r"-00001-of-[0-9]{5}(?=\.gguf$)", "", PurePosixPath(variant.file).name)
    return name if count else None


def choose(name: HubName, sizes: Mapping[str, int], projector: bool = False) -> ModelVariant:
    found = matching(name, sizes, projector)
    if len(found) > 1 and not name.tag:
        usual = ([one for one in found if one.label == label] for label in (_PROJECTORS if projector else _DEFAULTS))
        found = next(filter(None, usual), found)
    if len(found) > 1:
        raise FleetError(f"{name.repository} has several that fit. Put one after a colon: {_listed(found)}.")
    if not projector and "mmproj" in found[0].file.lower():
        raise FleetError(f"{found[0].file} is a projector. Name the model, which then gets its projector by itself.")
    return found[0]


def projector_for(model: ModelVariant, sizes: Mapping[str, int]) -> ModelVariant | None:
    """From the model's folder, or the nearest above it."""
    for folder in PurePosixPath(model.file).parents:
        if found := [one for one in variants(sizes, projectors=True) if PurePosixPath(one.file).parent == folder]:
            ours = [one for one in found if one.stem == model.stem]
            # One that is named after another model of the repository is not for this one.
            others = {one.stem for one in variants(sizes)} - {model.stem}
            fitting = ours or [one for one in found if one.stem not in others]
            return min(fitting, key=lambda one: (*_PROJECTORS, one.label).index(one.label), default=None)
    return None


def drafter_for(name: HubName, sizes: Mapping[str, int], kinds: Sequence[str]) -> ModelVariant | None:
    """Return the repository's file of the first of these kinds, as near as can be to the named model and tag."""
    if any(part.lower().endswith(".gguf") for part in (name.path, name.tag)):
        stem, label = (named := matching(name, sizes)[0]).stem, named.label
    else:
        stem, label = ModelVariant(name.repository, 0).stem, name.tag.upper()
    models = {part for one in variants(sizes) for part in parts_of(one.file)}
    others = [ModelVariant(file, size) for file, size in sizes.items() if file.endswith(".gguf") and file not in models]

    def rank(one: ModelVariant) -> tuple[int, bool, bool, int]:
        own = one.stem.replace(kind, "")
        return (
            -difflib.SequenceMatcher(None, own, stem).find_longest_match().size,
            one.label != label.removeprefix("UD-"),
            one.label != "Q8_0",
            one.size,
        )

    for kind in kinds:
        if found := [one for one in others if re.search(rf"(?i)(^|/){kind}[-/]", one.file)]:
            return min(found, key=rank)
    return None


def without_quantisation(name: str) -> str:
    return _QUANTISATION.sub("", name)


def _listed(found: Sequence[ModelVariant]) -> str:
    labels = [one.label for one in found]
    names = [one.label if labels.count(one.label) == 1 else one.file for one in found]
    return ", ".join(f"{name} ({shown_size(one.size)})" for name, one in zip(names, found))
