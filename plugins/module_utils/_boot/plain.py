"""/etc/kernel/cmdline, which later entries and images are made from, and mkinitcpio's further pieces of it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from .._core.errors import FleetError
from .._host.boot import efi_variable
from .files import Edits, Files
from .words import PASTED, ParameterChange, edit_lines, key_of, locating, split

CMDLINE = "etc/kernel/cmdline"
_DISTRIBUTIONS = "usr/lib/kernel/cmdline"
_OWN_PIECE = "etc/cmdline.d/zz-gpufleet.conf"
_LINE = re.compile(r"(?m)^([ \t]*)([^#\s][^\r\n]*)")
_ENTRY_KEYS = (
    "title|version|machine-id|sort-key|linux|linuxefi|efi|uki|initrd|options|devicetree|architecture|menuentry"
)
_FAULTS = (
    PASTED,
    (rf"^\s*({_ENTRY_KEYS})(\s|$)", "this is a line of a boot entry, and the file takes the kernel's parameters alone"),
    (
        r"^\s*(GRUB_\w+|kernel_cmdline\+?)=",
        "this is a shell variable, and the file takes the kernel's parameters alone",
    ),
    (r'^[^"]*("[^"]*"[^"]*)*"[^"]*$', "a quote is not closed"),
)


def sources(files: Files) -> list[str]:
    by_mkinitcpio = files.glob("etc/mkinitcpio.conf") or files.glob("etc/mkinitcpio.d/*.preset")
    return [*files.glob(CMDLINE), *(files.glob("etc/cmdline.d/*.conf") if by_mkinitcpio else [])]


def _read(files: Files, name: str) -> list[str]:
    words = []
    for line in _LINE.finditer(files.text(name)):
        for pattern, why in _FAULTS:
            if re.search(pattern, line[2]):
                raise files.refusal(name, line.start(), why)
        words += split(line[2])
    return words


def lines(files: Files) -> list[list[str]]:
    words = [word for name in sources(files) for word in _read(files, name)]
    return [words] if words else []


def inherited(files: Files) -> list[str]:
    """What the tools take where the file is missing."""
    return _read(files, _DISTRIBUTIONS) or split(files.text("proc/cmdline"))


def first_text(files: Files, today: Mapping[str, Sequence[str]]) -> Edits:
    """The file, for a host that has none. `today` has the line of each entry or image, by its file's name."""
    if sources(files) or not (own := _usual_line(files, today)):
        return {}
    preset = _read(files, _DISTRIBUTIONS)
    return {CMDLINE: f"{' '.join(preset if preset and locating(own) <= locating(preset) else own)}\n"}


def _usual_line(files: Files, today: Mapping[str, Sequence[str]]) -> list[str]:
    """Empty where that would be a guess, since every later kernel boots with it."""
    # These are added for each kernel, by the boot loader or by kernel-install.
    machine = f"systemd.machine_id={files.text('etc/machine-id').strip()}"

    def shared(words: Sequence[str]) -> list[str]:
        return [word for word in words if key_of(word) not in ("BOOT_IMAGE", "initrd") and word != machine]

    # This boot's own line may have been edited in the menu. One that leads to another root may be another system's.
    running, selected = shared(split(files.text("proc/cmdline"))), efi_variable(files.root, "LoaderEntrySelected")
    ours = {name: shared(words) for name, words in today.items() if not running or locating(words) == locating(running)}
    if selected in ours:
        return ours[selected]
    if running in ours.values():
        return running
    return next(iter(ours.values())) if len(set(map(tuple, ours.values()))) == 1 else []


def edit(files: Files, change: ParameterChange) -> Edits:
    if not (names := sources(files)) or not (unmet := change.unmet(next(iter(lines(files)), []))):
        return {}
    filled = [name for name in names if _LINE.search(files.text(name))]
    if not filled:
        raise FleetError(f"{files.root / names[0]} is empty, and would replace the whole command line. Fill it in.")
    edits = {name: edit_lines(files.text(name), _LINE, change.only_removing(unmet)) for name in filled}
    if CMDLINE in filled:
        # Proxmox reads the first line alone, so that is where words are added.
        edits[CMDLINE] = edit_lines(files.text(CMDLINE), _LINE, change.only(unmet), at=0)
    else:
        edits[_OWN_PIECE] = f"{' '.join([*split(edits.get(_OWN_PIECE, '')), *change.only(unmet).apply([])])}\n"
    return {name: "" if name == _OWN_PIECE and not text.strip() else text for name, text in edits.items()}
