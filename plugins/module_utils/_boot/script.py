"""Settings that are shell code, and build a command line up in variables. GRUB and dracut keep theirs so."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .._core.errors import FleetError
from .._core.process import SYSTEM_PATH, last_lines, run
from .files import Edits, Files
from .words import PASTED, ParameterChange, key_of, split

_MARK = "# Managed by Ansible (gpufleet.lab.kernel_cmdline)."
_SHELL_WORD = r"""(?:\$\([^()]*\)|[^\s"'`\\;]|\\.|"(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`)*"""


@dataclass(frozen=True)
class Script:
    shell: str
    sources: Callable[[Files], list[str]]  # in the order in which they are read
    home: Callable[[Files], str]  # the file that takes our additions
    variables: str  # a pattern for the names that make up the line
    settings: str  # a pattern for names that are never kernel parameters
    line: str  # the shell's expression for the whole line
    addition: tuple[str, str]  # the code before and after our words

    def effective(self, files: Files) -> list[str]:
        """Only a shell can tell, so one reads the files, as it does for the tool."""
        names = self.sources(files)
        for name in names:
            self._check(files, name)
        with tempfile.TemporaryDirectory() as folder:
            for index, name in enumerate(names):
                Path(folder, str(index)).write_bytes(files.text(name).encode(errors="surrogateescape"))
            script = "".join(f". ./{index}\n" for index in range(len(names))) + f'printf " %s" "{self.line}" > result'
            output = run([self.shell, "-c", script], 60, environment={"PATH": SYSTEM_PATH}, cwd=folder).output
            line = Files(Path(folder)).text("result")
        # dash says "sh: 3: ./0: ...", and bash "./0: line 3: ...".
        if place := re.search(r"(?P<line>\d+): \./(?P<file>\d+):|\./(?P<file2>\d+): line (?P<line2>\d+):", output):
            name, number = names[int(place["file"] or place["file2"])], int(place["line"] or place["line2"])
            offset = len("\n".join(files.text(name).split("\n")[:number]).rstrip("\n"))
            raise files.refusal(name, offset, f"the shell cannot read it ({output[place.end() :].strip()[:80]})")
        if not line:
            places = ", ".join(str(files.root / name) for name in names)
            raise FleetError(f"{self.shell} cannot read {places}. Nothing was changed. {last_lines(output, 2)}")
        return split(line)

    def edit(self, files: Files, change: ParameterChange) -> Edits:
        """Additions go into lines of our own. The owner's are touched only to take a word out."""
        if not (unmet := change.unmet(self.effective(files))):
            return {}
        start, end = f"{_MARK}\n{self.addition[0]}", f"{self.addition[1]}\n"
        our_lines = re.compile(rf'{re.escape(start)}([^"\n]*){re.escape(end)}')
        texts = {name: files.text(name) for name in self.sources(files)}
        earlier = [word for text in texts.values() for words in our_lines.findall(text) for word in split(words)]
        ours = [*(word for word in earlier if key_of(word) not in unmet), *change.only(unmet).apply([])]
        edits = {name: self._without(our_lines.sub("", text), unmet) for name, text in texts.items()}
        if ours:
            before = edits.get(home := self.home(files), "")
            before += "\n" if before and not before.endswith("\n") else ""
            edits[home] = f"{before}{start}{' '.join(ours)}{end}"
        return edits

    def _assignments(self) -> re.Pattern[str]:
        return re.compile(rf"(?ms)^[ \t]*(?:export[ \t]+)?{self.variables}\+?=({_SHELL_WORD})([^\n]*)")

    def _check(self, files: Files, name: str) -> None:
        """Faults that the shell would pass over, or report at the wrong line."""
        text = files.text(name)
        if "\r" in text:
            why = "it has a Windows line end, which the shell takes for a letter"
            raise files.refusal(name, text.index("\r"), why)
        for match in self._assignments().finditer(text):
            if re.search(PASTED[0], match[1]):
                raise files.refusal(name, match.start(1), PASTED[1])
            if re.search(rf"(?m)^\s*(?:{self.settings})\+?=", match[1]) or match[2][:1] in ("'", '"', "`"):
                raise files.refusal(name, match.start(1), "a quote is not closed")
            if not re.fullmatch(r"\s*([;#].*)?", match[2]):
                raise files.refusal(name, match.start(2), "words stand outside the quotes, so the variable is not set")

    def _without(self, text: str, keys: list[str]) -> str:
        names = "|".join(re.escape(key).replace("_", "[-_]") for key in keys)
        word = rf"""(?:{names})(?:=(?:\\"[^"]*\\"|[^\s"'])*)?(?=[\s"']|$)"""
        later, first = re.compile(rf"[ \t]+{word}"), re.compile(rf"""(?:(?<=["'\n])|^){word}[ \t]*""")

        def strip(match: re.Match[str]) -> str:
            return text[match.start() : match.start(1)] + first.sub("", later.sub("", match[1])) + match[2]

        return self._assignments().sub(strip, text)
