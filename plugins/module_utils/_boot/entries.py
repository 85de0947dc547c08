"""Boot loader entries, as systemd-boot and Fedora's GRUB read them, and the plain command line files."""

from __future__ import annotations

import re

from .._core.errors import FleetError
from .files import Edits, Files
from .words import Change, split

CMDLINE = "etc/kernel/cmdline"
ESP_FOLDERS = ("boot", "boot/efi", "efi")
_OWN_PIECE = "etc/cmdline.d/zz-gpufleet.conf"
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
    words = split(" ".join(options for _, options in _OPTIONS.findall(files.text(name))))
    shared = _KERNELOPTS.search(files.text(_GRUBENV))
    return [part for word in words for part in (split(shared[2]) if shared and word == "$kernelopts" else [word])]


def edit(files: Files, change: Change) -> Edits:
    edits: Edits = {}
    for name in names(files):
        if change.unmet(words := effective(files, name)):
            edits.update(_edit_grubenv(files.after(edits), change.only_removing(change.unmet(words))))
    for name in names(files):
        if unmet := change.unmet(effective(files.after(edits), name)):
            edits[name] = _edit_lines(files.text(name), _OPTIONS, change.only(unmet))
    return edits


def _edit_lines(text: str, pattern: re.Pattern[str], change: Change, at: int = -1) -> str:
    """Several lines are joined, so a word is added to one alone."""
    lines, removal = list(pattern.finditer(text)), change.only_removing(list(change.wanted))
    if not lines:
        return f"{text.rstrip()}\noptions {' '.join(change.apply([]))}\n"
    for line in reversed(lines):
        if (words := (change if line is lines[at] else removal).apply(split(line[2]))) != split(line[2]):
            text = text[: line.start(2)] + " ".join(words) + text[line.end(2) :]
    return text


def _edit_grubenv(files: Files, removal: Change) -> Edits:
    if not _KERNELOPTS.search(text := files.text(_GRUBENV)):
        return {}
    # GRUB rewrites the block in place, so it has to keep its size.
    return {_GRUBENV: _edit_lines(text, _KERNELOPTS, removal).ljust(len(text), "#")}


def _pieces(files: Files) -> list[str]:
    return [*files.glob(CMDLINE), *files.glob("etc/cmdline.d/*.conf")]


def plain_effective(files: Files) -> list[str]:
    for name in _pieces(files):
        for line in re.finditer(r"(?m)^[^#\n]+", files.text(name)):
            if line[0].count('"') % 2:
                raise files.refusal(name, line.start(), "a quote is not closed")
    return split(" ".join(re.sub(r"(?m)^\s*#.*", "", files.text(name)) for name in _pieces(files)))


def edit_plain(files: Files, change: Change) -> Edits:
    """Proxmox reads the first line alone, so that is where words are added."""
    if not (pieces := _pieces(files)) or not (unmet := change.unmet(plain_effective(files))):
        return {}
    line, removal = re.compile(r"(?m)^([ \t]*)([^#\s][^\r\n]*)"), change.only_removing(unmet)
    filled = [name for name in pieces if line.search(files.text(name))]
    if pieces == [CMDLINE]:
        if not filled:
            raise FleetError(f"{files.root / CMDLINE} is empty, and would replace the whole command line. Fill it in.")
        return {CMDLINE: _edit_lines(files.text(CMDLINE), line, change.only(unmet), at=0)}
    edits = {name: _edit_lines(files.text(name), line, removal) for name in filled}
    ours = [*split(edits.get(_OWN_PIECE, "")), *change.only(unmet).apply([])]
    return {**edits, _OWN_PIECE: f"{' '.join(ours)}\n" if ours else ""}
