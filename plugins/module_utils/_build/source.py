"""Identify a source tree, and lay out a private, patched copy of it."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from .._core.errors import FleetError
from .._core.files import hash_file
from .._core.process import last_lines, run
from .._host.system import find_tool
from .build_types import BuildRequest, Patch, Source

# Archives that hold a commit of upstream's, by their SHA-256: llama-cpp-python 0.3.38, under vendor/llama.cpp.
_VENDORED = {
    "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f": "f5e6915c28f10330885fcb9243a93ae98d3115ab",
}


def by_commit(identity: str) -> str:
    """Name a source by its commit where that is known, for comparing. Manifests keep the name that it was given."""
    archive = re.match(r"sha256:(\w+) (?:[^/ ]+/)?vendor/llama\.cpp(?= |$)", identity)
    commit = _VENDORED.get(archive[1]) if archive else None
    return f"commit:{commit}{identity[archive.end() :]}" if archive and commit else identity


def comparable(inputs: BuildRequest) -> dict[str, object]:
    return {**inputs, "source": by_commit(inputs["source"])}


def identify(source: Source) -> str:
    """Pinned sources are known by their pin, so a rerun needs neither the network nor the download."""
    subdir = f" {source['subdir']}" if source.get("subdir") else ""
    if source.get("sha256"):
        return f"sha256:{source['sha256']}{subdir}"
    if source.get("commit"):
        return f"commit:{source['commit']}{subdir}"
    folder = _project(Path(source["path"], source.get("subdir") or ""))
    digest = hashlib.sha256()
    for path in _source_files(folder):
        content = f"link {path.readlink()}" if path.is_symlink() else hash_file(path)
        digest.update(os.fsencode(f"{path.relative_to(folder)}\0{content}\0"))
    return f"tree:{digest.hexdigest()}"


def _project(folder: Path, name: object = None) -> Path:
    if not (folder / "CMakeLists.txt").is_file():
        raise FleetError(f"llama_cpp_source: {name or folder} holds no CMakeLists.txt. Check the path and subdir.")
    return folder


def _is_source(name: str) -> bool:
    # A .git file that points nowhere, as vendored copies have, makes Ninja reconfigure for ever.
    return name not in (".git", "__pycache__", "node_modules", ".venv") and not name.endswith(".gguf")


def _source_files(folder: Path) -> Iterator[Path]:
    """In a stable order, without the build folders and models that collect in a working copy."""
    for path in sorted(folder.iterdir()):
        if not _is_source(path.name):
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir() and not (path / "CMakeCache.txt").exists():
            yield from _source_files(path)


def lay_out(source: Source, destination: Path) -> None:
    """Every file gets the present time: dates in the future would also make Ninja reconfigure for ever."""
    path, subdir = Path(source["path"]), source.get("subdir") or ""
    if source.get("sha256"):
        if (actual := hash_file(path)) != source["sha256"]:
            raise FleetError(
                f"llama_cpp_source: {path} has SHA-256 {actual}, not {source['sha256']}. Correct sha256 or the file."
            )
        _unpack(path, subdir, destination)
        _project(destination, f"{path}, under '{subdir or '.'}',")
        return
    folder = _project(path / subdir)
    for file in _source_files(folder):
        copy = destination / file.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy, follow_symlinks=False)


def _unpack(archive: Path, subdir: str, destination: Path) -> None:
    try:
        with tarfile.open(archive) as tar:
            members = [(PurePosixPath(member.name).parts, member) for member in tar if not member.isdir()]
            prefix = _prefix({parts for parts, __ in members}, PurePosixPath(subdir).parts)
            for parts, member in members:
                if ".." in parts or member.name.startswith("/"):
                    raise FleetError(f"llama_cpp_source: {archive} holds '{member.name}', which leaves its folder.")
                if parts[: len(prefix)] == prefix and all(map(_is_source, parts[len(prefix) :])):
                    _write_member(tar, member, destination.joinpath(*parts[len(prefix) :]))
    except (tarfile.TarError, EOFError) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise FleetError(f"llama_cpp_source: {archive} is not a whole tar archive ({reason}).") from None


def _prefix(files: set[tuple[str, ...]], subdir: tuple[str, ...]) -> tuple[str, ...]:
    """`subdir` may be given with or without the single top folder that most archives have."""
    tops = {parts[:1] for parts in files}
    return subdir if (*subdir, "CMakeLists.txt") in files or len(tops) != 1 else (*tops.pop(), *subdir)


def _write_member(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    # A link is written as a copy of the member that it names, so nothing can point outside.
    try:
        content = tar.extractfile(member)
    except (KeyError, RecursionError):
        return
    if content:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        path.chmod(0o755 if member.mode & 0o100 else 0o644)


def apply_patches(patches: Sequence[Patch], tree: Path, user: str) -> None:
    for patch in patches:
        file = tree.with_name("current.patch")
        file.write_text(patch["content"], encoding="utf-8", errors="surrogateescape")
        words = [find_tool("patch") or "patch", "--batch", "--forward", "--fuzz=0", "--strip=1", "--input", str(file)]
        result = run(words, 120, user=user, cwd=tree)
        if not result.ok:
            raise FleetError(
                f"llama_cpp_patches: {patch['name']} does not apply to this source. Update or drop it.\n"
                f"{last_lines(result.output)}"
            )
