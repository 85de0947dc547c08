"""What each short name means on this host. The hub is asked once, and its answer recorded."""

from __future__ import annotations

import contextlib
import os
import pwd
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from .._core import records
from .._core.errors import FleetError, all_errors
from .download import GATED
from .hub import Hub
from .names import ModelVariant, choose, drafter_for, projector_for, read_name
from .shape import read_shape
from .spec import DRAFTER, DRAFTER_KINDS, PROJECTOR, SPARE_DRAFTER, Meaning, key_of, parts_of, read_model

RECORD = ".names.json"


class AskedName(TypedDict):
    text: str
    role: str  # empty for a model
    where: str
    needed: bool  # if not, only the record is looked at


def resolve_all(
    asked: Sequence[AskedName], folder: Path, hub: Hub, keep: bool, forgets_others: bool = True
) -> dict[str, Meaning]:
    """Return the meaning of each name, and with `keep` record it. One whose file is on the host is not forgotten."""
    known = dict(recorded := recorded_names(folder))
    on_hub, at_home = {}, {}
    with all_errors() as check:
        for name in asked:
            key = key_of(name["text"], name["role"])
            with check():
                if name["text"].startswith("~"):
                    at_home[key] = Meaning(file={"path": expand_home(name["text"], name["where"])}, projector=None)
                elif key in known:
                    on_hub[key] = known[key]
                elif name["role"] == SPARE_DRAFTER and _predicts(known.get(name["text"]), folder):
                    on_hub[key] = known[key] = Meaning(file={}, projector=None)
                elif name["needed"]:
                    on_hub[key] = known[key] = _resolve(name, hub, known.get(name["text"]))
                elif name["role"].startswith(DRAFTER) and name["role"] != SPARE_DRAFTER and name["text"] in known:
                    # An earlier release recorded a draft as a model.
                    on_hub[key] = known[name["text"]]
    kept = {
        key: one for key, one in known.items() if key in on_hub or not forgets_others or _is_downloaded(one, folder)
    }
    if keep and kept != recorded:
        folder.mkdir(parents=True, exist_ok=True)
        records.MODEL_NAMES.write(folder / RECORD, {"names": kept})
    return {**on_hub, **at_home}


def recorded_names(folder: Path) -> dict[str, Meaning]:
    names = (records.MODEL_NAMES.read(folder / RECORD) or {}).get("names")
    return {key: one for key, one in names.items() if _is_meaning(one)} if isinstance(names, dict) else {}


def _is_downloaded(meaning: Meaning, folder: Path) -> bool:
    with contextlib.suppress(FleetError):
        return Path(read_model(meaning["file"], "", str(folder)).path).exists()
    return False


def _predicts(model: Meaning | None, folder: Path) -> bool:
    """Say whether a model is on the host, and has prediction layers of its own."""
    if not (model and _is_downloaded(model, folder)):
        return False
    shape = read_shape(read_model(model["file"], "", str(folder)).path)
    return bool(shape and shape.prediction)


def _is_meaning(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("file"), dict) and "projector" in value


def expand_home(text: str, where: str) -> str:
    """~ is the home of the user who logged in, and not root's."""
    user, __, rest = text[1:].partition("/")
    user = user or os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    try:
        return str(Path(pwd.getpwnam(user).pw_dir, rest))
    except KeyError:
        raise FleetError(f"{where}: this host has no user '{user}'. Write ~/ for your own home.") from None


def _resolve(asked: AskedName, hub: Hub, as_model: Meaning | None) -> Meaning:
    name, role = read_name(asked["text"], asked["where"]), asked["role"]
    # A drafter has to suit the model, which keeps the commit that it was first given.
    revision = str(as_model["file"].get("revision")) if as_model and role.startswith(DRAFTER) else name.revision

    def pinned(variant: ModelVariant) -> dict[str, object]:
        digests = [files[part].digest for part in parts_of(variant.file)]
        if "*" in digests[0]:
            raise FleetError(GATED.format(name.repository))
        # A small file may be kept in git itself, which has another kind of checksum.
        sums = digests if all(len(digest) == 64 for digest in digests) else []
        return {"hf_repo": name.repository, "file": variant.file, "revision": commit, "sha256": sums}

    try:
        commit, files = hub.listing(name.repository, revision, Path())
        sizes = {file: download.size or 0 for file, download in files.items()}
        if role == SPARE_DRAFTER:
            drafter = drafter_for(name, sizes, ["mtp"])
            return Meaning(file=pinned(drafter) if drafter else {}, projector=None)
        kinds = [kind for kind in DRAFTER_KINDS if role in (DRAFTER, f"{DRAFTER} of the kind {kind}")]
        is_named = (name.path or name.tag).lower().endswith(".gguf")
        chosen = (None if is_named else drafter_for(name, sizes, kinds)) or choose(name, sizes, role == PROJECTOR)
        projector = None if role else projector_for(chosen, sizes)
        return Meaning(file=pinned(chosen), projector=pinned(projector) if projector else None)
    except FleetError as error:
        raise FleetError(f"{asked['where']}: {error}") from None
