"""Change the kernel command line: all of it takes effect, or the old state comes back."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core.errors import FleetError
from .._core.files import write_atomically
from .._core.locks import locked
from .._core.process import outlive_the_run, require, run
from .._host.system import find_command
from .files import Edits, Files
from .mechanisms import Mechanism, detect
from .words import LIMIT, Change, key_of, read_change, split

_BACKUPS = "var/backups/gpufleet-boot"
# There from the first write until the boot loader has followed, so that the next run finishes a killed one.
_UNFINISHED = f"{_BACKUPS}/unfinished"


def ensure_cmdline(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    root, change = Path(params["root"]), read_change(params["parameters"], params["state"])
    if not root.is_dir():
        raise FleetError(f"root: {root} is not a folder. Leave it out to change the running system.")
    result = _ensure(Files(root), change, params["regenerate"], check_mode=True)
    if check_mode or not result["changed"]:
        return result
    with locked(root / _BACKUPS / ".lock", 1800):
        return _ensure(Files(root), change, params["regenerate"], check_mode=False)


def _ensure(files: Files, change: Change, regenerate: bool, check_mode: bool) -> dict[str, Any]:
    mechanism = detect(files)
    before = mechanism.lines(files)
    edits = {name: text for name, text in mechanism.edit(files, change).items() if text != files.text(name)}
    after = mechanism.lines(files.after(edits))
    _check(change, before, after, files, edits)
    stale = (files.root / _UNFINISHED).exists() or any(map(change.unmet, mechanism.generated(files)))
    regenerating = bool(regenerate and mechanism.command and (edits or stale))
    running = files.text("proc/cmdline")
    result = {
        "changed": bool(edits) or regenerating,
        "mechanism": mechanism.name,
        "cmdline": " ".join(after[0]),
        "reboot_required": bool(change.unmet(split(running)) if running else edits),
        "diff": [_diff(files, name, text) for name, text in edits.items()],
    }
    displaced = [word for word in before[0] if word not in after[0] and change.wanted.get(key_of(word))]
    result["warnings"] = [f"kernel_cmdline replaces {' '.join(displaced)}."] if displaced else []
    if result["changed"] and not check_mode:
        result["backup"] = _carry_out(files, edits, mechanism, change, regenerating)
    return result


def _check(change: Change, before: list[list[str]], after: list[list[str]], files: Files, edits: Edits) -> None:
    """The edits are tried on a copy first."""
    places = ", ".join(str(files.root / name) for name in edits) or "the boot loader's settings"
    if not after or len(before) != len(after):
        raise FleetError(f"{places} would hold no command line at all, so nothing was changed.")
    for old, new in zip(before, after):
        if change.unmet(new) or change.others(old) != change.others(new):
            raise FleetError(
                f"Editing {places} would give '{' '.join(new)}', which is not what was asked for. A later file may "
                "set the command line anew, or a command may compute it. Change it by hand. Nothing was changed."
            )
        if len(" ".join(new)) > max(LIMIT, len(" ".join(old))):
            raise FleetError(f"parameters: the command line would pass the kernel's limit of {LIMIT} characters.")


def _diff(files: Files, name: str, text: str) -> dict[str, str]:
    path = str(files.root / name)
    return {"before_header": path, "after_header": path, "before": files.text(name), "after": text}


def _carry_out(files: Files, edits: Edits, mechanism: Mechanism, change: Change, regenerating: bool) -> str:
    outlive_the_run()
    root, backup = files.root, files.root / _BACKUPS / time.strftime("%Y%m%d-%H%M%S")
    old = {name: files.text(name) for name in (*edits, *files.glob("boot/grub*/grub.cfg"))}
    for name in filter(old.get, old):
        (backup / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(root / name, backup / name)
    if mechanism.command:
        (root / _UNFINISHED).touch()
    try:
        _write(root, edits)
        if regenerating:
            _regenerate(root, mechanism)
            if any(map(change.unmet, lines := mechanism.generated(files))):
                raise FleetError(f"{mechanism.command[0]} ran, but the entry that it made has '{' '.join(lines[0])}'.")
    except (FleetError, OSError) as error:
        _write(root, old)
        # The copy of grub.cfg is back. Other tools write where no copy was taken, and have to run again.
        if regenerating and "grub" not in mechanism.command[0]:
            with contextlib.suppress(FleetError):
                _regenerate(root, mechanism)
                (root / _UNFINISHED).unlink()
        else:
            (root / _UNFINISHED).unlink(missing_ok=True)
        raise FleetError(f"{error}\nThe earlier settings are back. Copies are in {backup}.") from None
    if regenerating:
        (root / _UNFINISHED).unlink()
    return str(backup)


def _write(root: Path, texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        path = (root / name).resolve()
        if not path.is_relative_to(root.resolve()):
            raise FleetError(f"{root / name} is a link that leads out of {root}.")
        if not text:
            path.unlink(missing_ok=True)
        elif text != Files(root).text(name):
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, text, path.stat().st_mode & 0o777 if path.exists() else 0o644)


def _regenerate(root: Path, mechanism: Mechanism) -> None:
    tool, *words = mechanism.command
    command = [find_command(tool)] if root == Path("/") else [find_command("chroot"), str(root), tool]
    require(run([*command, *words], 1800), " ".join(mechanism.command))
