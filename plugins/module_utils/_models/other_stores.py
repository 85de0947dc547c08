"""Where other programs, and people, keep GGUF files on a host. Nothing there is ever written to."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from .._core import paths
from .._core.files import read_text
from .resolving import expand_home

_HOMES = ("root", "home/*", "usr/share/ollama", "var/lib/ollama")
_IN_A_HOME = (
    ".ollama/models", ".lmstudio/models", ".cache/lm-studio/models", ".cache/huggingface/hub", ".cache/llama.cpp",
    "models", "llama.cpp/models",
)  # fmt: skip
_ELSEWHERE = ("srv/models", "opt/models", "models")
# Arch's package, the snap, and a container's volume.
_OLLAMAS = ("var/lib/ollama", "var/snap/ollama/common/models", "var/lib/docker/volumes/*/_data/models")
_OLLAMA_UNITS = ("etc/systemd/system/ollama.service", "etc/systemd/system/ollama.service.d/*.conf")
DEEPEST = 6


def store_folders(root: Path = Path("/")) -> list[Path]:
    """Return those that exist, each once."""
    homes = [paths.under(root, Path(expand_home("~", "~")))]
    homes += [home for pattern in _HOMES for home in sorted(root.glob(pattern))]
    folders = [paths.under(root, Path(name)) for name in _configured(root, homes) if name.startswith("/")]
    folders += [home / name for home in homes for name in _IN_A_HOME]
    folders += [root / name for name in _ELSEWHERE]
    folders += [folder for pattern in _OLLAMAS for folder in sorted(root.glob(pattern)) if is_ollamas(folder)]
    return list(dict.fromkeys(folder.resolve() for folder in folders if _is_folder(folder)))


def _configured(root: Path, homes: list[Path]) -> Iterator[str]:
    """Yield the folders that those programs were told to use."""
    yield from (os.environ.get(name, "") for name in ("OLLAMA_MODELS", "HF_HUB_CACHE", "HF_HOME", "LLAMA_CACHE"))
    for unit in (file for pattern in _OLLAMA_UNITS for file in root.glob(pattern)):
        for line in re.findall(r"(?m)^\s*Environment\s*=(.*)", read_text(unit) or ""):
            with contextlib.suppress(ValueError):
                yield from (word.partition("=")[2] for word in shlex.split(line) if word.startswith("OLLAMA_MODELS="))
    for process in (path for path in root.glob("proc/[0-9]*") if read_text(path / "comm") == "ollama"):
        yield from re.findall(r"(?:^|\0)OLLAMA_MODELS=([^\0]+)", read_text(process / "environ") or "")
    for home in homes:
        with contextlib.suppress(ValueError, TypeError, KeyError):
            yield str(json.loads(read_text(home / ".lmstudio/settings.json") or "")["downloadsFolder"])


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  # which never raises


def is_ollamas(folder: Path) -> bool:
    return _is_folder(folder / "manifests") and _is_folder(folder / "blobs")


def files_in(folder: Path) -> Iterator[Path]:
    """Yield the files that may be models, in a stable order: those named so, and blobs named by their checksum."""
    for parent, folders, names in os.walk(folder):
        is_deepest = len(Path(parent).relative_to(folder).parts) >= DEEPEST
        folders[:] = sorted(name for name in folders if not (is_deepest or name.startswith(".")))
        wanted = (name for name in sorted(names) if re.fullmatch(r"(?i)[^.].*\.gguf|(sha256-)?[0-9a-f]{64}", name))
        yield from (Path(parent, name) for name in wanted)
