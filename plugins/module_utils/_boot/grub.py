"""GRUB's settings: /etc/default/grub and its drop-ins, which grub-mkconfig reads as shell code."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

from .._core.errors import FleetError
from .._core.process import SYSTEM_PATH, last_lines, run
from .files import Edits, Files
from .words import Change, key_of, split

MAIN = "etc/default/grub"
_DROP_IN = "etc/default/grub.d/zz-gpufleet.cfg"
_MARK = "# Managed by Ansible (gpufleet.lab.kernel_cmdline)."
# Recovery entries go without this variable, and so stay a way back in.
_OURS = '{mark}\nGRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT {words}"\n'
_OUR_LINES = re.compile(rf'{re.escape(_MARK)}\nGRUB_CMDLINE_LINUX_DEFAULT="\$GRUB_CMDLINE_LINUX_DEFAULT ([^"\n]*)"\n')
_SHELL_WORD = r"""(?:[^\s"'`\\;]|\\.|"(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`)*"""
_ASSIGNMENT = re.compile(
    rf"^[ \t]*(?:export[ \t]+)?GRUB_CMDLINE_LINUX\w*=({_SHELL_WORD})([^\n]*)", re.MULTILINE | re.DOTALL
)


def _reads_drop_ins(files: Files) -> bool:
    scripts = [name for folder in ("usr/sbin", "usr/bin") for name in files.glob(f"{folder}/grub*-mkconfig")]
    if scripts:
        return "default/grub.d" in files.text(scripts[0])
    return (files.root / _DROP_IN).parent.is_dir()


def sources(files: Files) -> list[str]:
    return [*files.glob(MAIN), *(files.glob("etc/default/grub.d/*.cfg") if _reads_drop_ins(files) else [])]


def effective(files: Files) -> list[str]:
    """The words of a normal entry. Only a shell can tell, so one reads the files, as it does for grub-mkconfig."""
    names = sources(files)
    for name in names:
        _check(files, name)
    with tempfile.TemporaryDirectory() as folder:
        for index, name in enumerate(names):
            Path(folder, str(index)).write_bytes(files.text(name).encode(errors="surrogateescape"))
        script = "".join(f". ./{index}\n" for index in range(len(names)))
        script += 'printf "%s %s" "$GRUB_CMDLINE_LINUX" "$GRUB_CMDLINE_LINUX_DEFAULT" > result'
        answer = run(["/bin/sh", "-c", script], 60, environment={"PATH": SYSTEM_PATH}, cwd=folder)
        line = Files(Path(folder)).text("result")
    # dash says "sh: 3: ./0: ...", and bash "./0: line 3: ...".
    if place := re.search(r"(?P<line>\d+): \./(?P<file>\d+):|\./(?P<file2>\d+): line (?P<line2>\d+):", answer.output):
        name, number = names[int(place["file"] or place["file2"])], int(place["line"] or place["line2"])
        offset = len("\n".join(files.text(name).split("\n")[:number]).rstrip("\n"))
        raise files.refusal(name, offset, f"the shell cannot read it ({answer.output[place.end() :].strip()[:80]})")
    if not line:
        raise FleetError(f"A shell cannot read {files.root / MAIN} and its drop-ins. {last_lines(answer.output, 2)}")
    return split(line)


def _check(files: Files, name: str) -> None:
    """Faults that the shell would pass over, or report at the wrong line."""
    text = files.text(name)
    if "\r" in text:
        raise files.refusal(name, text.index("\r"), "it has a Windows line end, which the shell takes for a letter")
    for match in _ASSIGNMENT.finditer(text):
        if re.search(r"(?m)^\s*GRUB_\w+=", match[1]) or match[2][:1] in ("'", '"', "`"):
            raise files.refusal(name, match.start(1), "a quote is not closed")
        if not re.fullmatch(r"\s*([;#].*)?", match[2]):
            raise files.refusal(name, match.start(2), "words stand outside the quotes, so the variable is not set")


def edit(files: Files, change: Change) -> Edits:
    """Additions go into lines of our own. The owner's are touched only to take a word out."""
    if not (unmet := change.unmet(effective(files))):
        return {}
    home = _DROP_IN if _reads_drop_ins(files) else MAIN
    ours = [word for name in sources(files) for words in _OUR_LINES.findall(files.text(name)) for word in split(words)]
    ours = [word for word in ours if key_of(word) not in unmet] + [word for key in unmet for word in change.wanted[key]]
    edits = {name: _without(_OUR_LINES.sub("", files.text(name)), unmet) for name in sources(files)}
    if ours:
        before = edits.get(home, "")
        before += "\n" if before and not before.endswith("\n") else ""
        edits[home] = before + _OURS.format(mark=_MARK, words=" ".join(ours))
    return edits


def _without(text: str, keys: list[str]) -> str:
    names = "|".join(re.escape(key).replace("_", "[-_]") for key in keys)
    word = rf"""(?:{names})(?:=(?:\\"[^"]*\\"|[^\s"'])*)?(?=[\s"']|$)"""
    later, first = re.compile(rf"[ \t]+{word}"), re.compile(rf"""(?:(?<=["'\n])|^){word}[ \t]*""")

    def strip(match: re.Match[str]) -> str:
        return text[match.start() : match.start(1)] + first.sub("", later.sub("", match[1])) + match[2]

    return _ASSIGNMENT.sub(strip, text)


def generated(files: Files) -> list[str] | None:
    """The words of the first entry in grub.cfg."""
    menu = files.text("boot/grub/grub.cfg") or files.text("boot/grub2/grub.cfg")
    line = re.search(r"(?m)^\s*linux(?:efi|16)?[ \t]+\S+(.*)", menu)
    return split(line[1]) if line else None
