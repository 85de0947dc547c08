"""A build on its way between hosts: one archive, and beside it the large libraries, which builds share."""

from __future__ import annotations

import os
import shutil
import tarfile
from pathlib import Path, PurePosixPath

from .._core import records
from .._core.errors import FleetError
from .._core.files import hash_file, require_space
from . import manifest, runtime
from .build_types import Manifest, PackedBuild
from .store import Store

ARCHIVE = "build.tar.gz"


def pack(build: Path, folder: Path) -> PackedBuild:
    record = manifest.read_intact(build)
    if not record or manifest.damaged_files(build, record, thorough=True):
        (build / manifest.NAME).unlink(missing_ok=True)
        raise FleetError(f"{build} is damaged, and was not shared. Run again to build it anew.")
    with tarfile.open(folder / ARCHIVE, "w:gz", compresslevel=1) as archive:
        for path in sorted(build.iterdir()):
            if path.name not in ("lib", manifest.NAME):
                archive.add(path, path.name)
    libraries = {digest: str(build / name) for name, digest in manifest.libraries(record).items()}
    return {"manifest": record, "archive": hash_file(folder / ARCHIVE), "libraries": libraries}


def _present_libraries(store: Store, record: Manifest) -> dict[str, Path]:
    """The libraries that this host's other builds have already."""
    wanted, present = set(manifest.libraries(record).values()), {}
    for other in store.intact():
        for name, digest in manifest.libraries(other).items():
            path = store.folder(other["fingerprint"]) / name
            if digest in wanted and digest not in present and hash_file(path) == digest:
                present[digest] = path
    return present


def missing_libraries(store: Store, record: Manifest) -> list[str]:
    require_space(store.prefix, 2 * sum(file["size"] for file in record["files"].values()), "The build")
    return sorted(set(manifest.libraries(record).values()) - set(_present_libraries(store, record)))


def unpack(store: Store, record: Manifest, folder: Path) -> None:
    with store.staging(record["fingerprint"]) as staging:
        _extract(folder / ARCHIVE, staging)
        present = _present_libraries(store, record)
        for name, digest in manifest.libraries(record).items():
            runtime.share(present.get(digest) or folder / digest, _inside(staging, name))
        if damaged := manifest.damaged_files(staging, record, thorough=True):
            raise FleetError(f"The build was damaged on its way here ({', '.join(damaged)}). Run again.")
        version = runtime.started_version(staging, "nobody" if os.geteuid() == 0 else None)
        records.BUILD_MANIFEST.write(staging / manifest.NAME, {**record, "version": version})


def _inside(folder: Path, name: str) -> Path:
    path = folder / name
    if name.startswith("/") or ".." in PurePosixPath(name).parts or not path.resolve().is_relative_to(folder.resolve()):
        raise FleetError(f"The shared build holds '{name}', which leaves its folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _extract(archive: Path, folder: Path) -> None:
    """Files and links alone, as root's own. Python 3.9's tarfile has no filter for that."""
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                path = _inside(folder, member.name)
                if member.issym():
                    path.symlink_to(member.linkname)
                elif content := tar.extractfile(member):
                    with path.open("xb") as file:
                        shutil.copyfileobj(content, file)
                    path.chmod(0o755 if member.mode & 0o100 else 0o644)
    except (tarfile.TarError, EOFError) as error:
        raise FleetError(f"The build was damaged on its way here ({error}). Run again.") from None
