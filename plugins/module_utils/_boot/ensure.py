"""Work out what a change of the kernel command line takes, and try it on a copy before anything is written."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._core.errors import FleetError
from .._core.locks import locked
from . import entries, images, plain
from .commit import BACKUPS, IMAGE_COPIES, UNFINISHED, carry_out
from .files import Edits, Files
from .mechanisms import Mechanism, detect
from .words import LIMIT, ParameterChange, key_of, read_change, split


def ensure_cmdline(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    root, change = Path(params["root"]), read_change(params["parameters"], params["state"])
    if not root.is_dir():
        raise FleetError(f"root: {root} is not a folder. Leave it out to change the running system.")
    result = _ensure(Files(root), change, params["regenerate"], check_mode=True)
    if check_mode or not result["changed"]:
        return result
    with locked(root / BACKUPS / ".lock", 1800):
        return _ensure(Files(root), change, params["regenerate"], check_mode=False)


def _ensure(files: Files, change: ParameterChange, regenerate: bool, check_mode: bool) -> dict[str, Any]:
    mechanism = detect(files)
    edits, before, after = _plan(files, mechanism, change)
    stale = (files.root / UNFINISHED).exists() or any(map(change.unmet, mechanism.generated(files)))
    regenerating = bool(regenerate and (edits or stale))
    if regenerating and mechanism.name == "uki":
        _check_images(files, mechanism, after[0])
    regenerating = regenerating and bool(mechanism.commands(files))
    running = files.text("proc/cmdline")
    result = {
        "changed": bool(edits) or regenerating,
        "mechanism": mechanism.name,
        "cmdline": " ".join(after[0]),
        "reboot_required": bool(change.unmet(split(running)) if running else edits),
        "diff": [_diff(files, name, text) for name, text in edits.items()],
    }
    displaced = [word for word in before[0] if word not in after[0] and change.wanted.get(key_of(word))]
    warnings = [f"kernel_cmdline replaces {' '.join(displaced)}."] if displaced else []
    result["warnings"] = warnings + _about_later_kernels(files, mechanism, edits)
    if result["changed"] and not check_mode:
        result["backup"] = str(carry_out(files, edits, mechanism, change, regenerating))
    return result


def _plan(
    files: Files, mechanism: Mechanism, change: ParameterChange
) -> tuple[Edits, list[list[str]], list[list[str]]]:
    """The edits, and the command lines before and after them."""
    first = mechanism.first_text(files)
    start = files.after(first)
    before = mechanism.lines(start)
    edits = {name: text for name, text in mechanism.edit(start, change).items() if text != start.text(name)}
    # Without the file, the next kernel gets the line of the one that runs then, whatever the entries say.
    if first and (edits or ((inherited := plain.inherited(files)) and change.unmet(inherited))):
        edits = {**first, **edits}
    after = mechanism.lines(start.after(edits))
    _check(change, before, after, files, edits)
    return edits, before, after


def _about_later_kernels(files: Files, mechanism: Mechanism, edits: Edits) -> list[str]:
    path = files.root / plain.CMDLINE
    if not edits or plain.sources(files):
        return []
    if plain.CMDLINE in edits:
        return [f"kernel_cmdline creates {path}, so later kernels boot with '{edits[plain.CMDLINE].strip()}'."]
    if mechanism.name in ("bls", "systemd-boot") and entries.generated(files):
        return [
            "Later kernels may lack this change, since the boot entries do not tell which line is the usual one. "
            f"Write that line into {path}, and run again."
        ]
    return []


def _check_images(files: Files, mechanism: Mechanism, words: list[str]) -> None:
    try:
        images.check_before(files.root, words)
    except FleetError as error:
        # The copies go when a run ends, so these are of one that was killed, perhaps in the middle of an image.
        if copies := sorted(files.root.glob(f"{BACKUPS}/*/{IMAGE_COPIES}")):
            hint = f"A run was cut off while it made images. Before a reboot, copy back those in {copies[-1]}."
            raise FleetError(f"{error}\n{hint}") from None
        raise
    if not mechanism.commands(files):
        raise FleetError(
            "This host boots a unified image, and neither mkinitcpio's presets, dracut's uefi=yes nor layout=uki in "
            "/etc/kernel/install.conf says how to make one for an installed kernel. Set regenerate: false, and make "
            "the images yourself. Nothing was changed."
        )


def _check(
    change: ParameterChange, before: list[list[str]], after: list[list[str]], files: Files, edits: Edits
) -> None:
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
