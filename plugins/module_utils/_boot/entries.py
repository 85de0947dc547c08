"""Boot loader entries, as systemd-boot and Fedora's GRUB read them."""

from __future__ import annotations

import re
from pathlib import Path

from .._host.boot import ESP_FOLDERS
from .files import Edits, Files
from .words import ParameterChange, edit_lines, split

_GRUBENV = "boot/grub2/grubenv"
_OPTIONS = re.compile(r"(?m)^([ \t]*options[ \t]+)([^\r\n]*)")
_KERNELOPTS = re.compile(r"(?m)^(kernelopts=)(.*)")


def names(files: Files) -> list[str]:
    """This system's Linux entries. Rescue entries are left as they are, and so stay a way back in."""
    machine, found = files.text("etc/machine-id").strip(), []
    for name in (name for esp in ESP_FOLDERS for name in files.glob(f"{esp}/loader/entries/*.conf")):
        text = files.text(name)
        owner = re.search(r"(?m)^machine-id\s+(\S+)", text)
        if (
            re.search(r"(?m)^\s*linux\s", text)
            and "rescue" not in name
            and not (machine and owner and owner[1] != machine)
        ):
            found.append(name)
    return found


def effective(files: Files, name: str) -> list[str]:
    for match in _OPTIONS.finditer(files.text(name)):
        if match[2].count('"') % 2:
            raise files.refusal(name, match.start(2), "a quote is not closed")
    words = split(" ".join(options for __, options in _OPTIONS.findall(files.text(name))))
    shared = _KERNELOPTS.search(files.text(_GRUBENV))
    return [part for word in words for part in (split(shared[2]) if shared and word == "$kernelopts" else [word])]


def generated(files: Files) -> dict[str, list[str]]:
    """The words of each entry that kernel-install has made, by its file's name. Empty if it makes none here."""
    made = [name for name in names(files) if _is_named_for_its_kernel(files, name)]
    if any(re.search(r"\$kernelopts|\bostree=", files.text(name)) for name in made):
        return {}
    return {Path(name).name: [word for word in effective(files, name) if not word.startswith("$")] for name in made}


def _is_named_for_its_kernel(files: Files, name: str) -> bool:
    version = re.search(r"(?m)^\s*version\s+(\S+)", files.text(name))
    return bool(version and f"-{version[1]}" in Path(name).name)


def edit(files: Files, change: ParameterChange) -> Edits:
    edits: Edits = {}
    for name in names(files):
        if change.unmet(words := effective(files, name)):
            edits.update(_edit_grubenv(files.after(edits), change.only_removing(change.unmet(words))))
    for name in names(files):
        if unmet := change.unmet(effective(files.after(edits), name)):
            text = files.text(name)
            text = text if _OPTIONS.search(text) else f"{text.rstrip()}\noptions \n"
            edits[name] = edit_lines(text, _OPTIONS, change.only(unmet))
    return edits


def _edit_grubenv(files: Files, removal: ParameterChange) -> Edits:
    if not _KERNELOPTS.search(text := files.text(_GRUBENV)):
        return {}
    # GRUB rewrites the block in place, so it has to keep its size.
    return {_GRUBENV: edit_lines(text, _KERNELOPTS, removal).ljust(len(text), "#")}
