"""Pack a program for the hosts into one file, with the files of module_utils that it imports."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from ...module_utils._core import paths
from ...module_utils._core.wanted_files import WantedFile, wanted_file

COLLECTION = Path(__file__).parents[3]
_PACKAGE = "ansible_collections.gpufleet.lab"
_IMPORT = re.compile(rf"(?m)^from (?:{_PACKAGE}\.|(\.+))(\S*) import (\([^)]*\)|.*)")


def _imported_by(source: Path) -> Iterator[Path]:
    for dots, module, names in _IMPORT.findall(source.read_text()):
        place = (source.parents[len(dots) - 1] if dots else COLLECTION).joinpath(*module.split("."))
        candidates = [place, *(place / name for name in re.findall(r"\w+", names))]
        yield from (file for one in candidates if (file := one.with_suffix(".py")).is_file())


def pack(package: Path, libraries: Sequence[Path] = ()) -> bytes:
    """Return a zip file that Python runs, so that a host gets all of it or none. zipapp would record the dates."""
    more = "".join(f"sys.path.append({str(folder)!r})\n" for folder in libraries)
    members = {
        "__main__.py": f"import sys\n{more}from {package.name}.__main__ import main\nsys.exit(main())\n".encode()
    }
    sources = list(package.rglob("*.py"))
    for source in sources:
        sources += [file for file in dict.fromkeys(_imported_by(source)) if file not in sources]
        if source.is_relative_to(package):
            packed = PurePosixPath(source.relative_to(package.parent))
        else:
            packed = PurePosixPath(*_PACKAGE.split("."), source.relative_to(COLLECTION))
            members |= {f"{folder}/__init__.py": b"" for folder in packed.parents if folder.name}
        members[str(packed)] = source.read_bytes()
    program = io.BytesIO()
    with zipfile.ZipFile(program, "w") as archive:
        for name, content in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name), content)
    return program.getvalue()


def server_files(units: Mapping[str, str]) -> list[WantedFile]:
    """Return the launcher, and after it the units that run it."""
    launcher = pack(COLLECTION / "roles/llama_server/files/gpufleet_launcher")
    texts = [wanted_file(Path(path), text.encode(), shown=True) for path, text in units.items()]
    return [wanted_file(paths.SERVER_LAUNCHER, launcher, shown=False), *texts]
