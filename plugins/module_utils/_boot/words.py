"""A kernel command line as words, and the change that is wanted of it. No I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._core.errors import FleetError
from .._core.inputs import as_list

# x86 cuts the line off after this many bytes, without a word.
LIMIT = 2047
# What editors and web pages slip in, and why it is refused.
PASTED = (
    r"[\x00\ufeff\xa0\u201c\u201d]",
    "it has a character that the kernel misreads: a byte order mark, a no-break space or a curly quote",
)
# What a shell, GRUB's script language and the kernel all read as plain text.
_PLAIN = r"[A-Za-z0-9_.,:/+=@%^~!-]*"
_FINDS_THE_SYSTEM = (
    r"root(flags|fstype|hash)?|usrhash|mount\.usr\w*|boot|init(rd)?|crypt(device|key|opts)|zfs|ostree"
    r"|(rd\.(luks|md|lvm)|luks)\..*"
)


def split(line: str) -> list[str]:
    """As the kernel does it: only double quotes count, and a backslash is a letter."""
    return re.findall(r'(?:[^\s"]|"[^"]*"?)+', line)


def key_of(word: str) -> str:
    return word.strip('"').partition("=")[0].replace("-", "_")


def locating(words: Sequence[str]) -> set[str]:
    """The words that lead to the root file system, and so are the same for each kernel of a system."""
    return {word for word in words if re.fullmatch(_FINDS_THE_SYSTEM, key_of(word)) and key_of(word) != "initrd"}


def _for_kernel(words: Sequence[str]) -> Sequence[str]:
    """What follows `--` is for init."""
    return words[: words.index("--")] if "--" in words else words


@dataclass(frozen=True)
class ParameterChange:
    wanted: Mapping[str, Sequence[str]]  # each key's words; none, to remove it

    def unmet(self, words: Sequence[str]) -> list[str]:
        own = _for_kernel(words)
        return [key for key, wanted in self.wanted.items() if [w for w in own if key_of(w) == key] != list(wanted)]

    def others(self, words: Sequence[str]) -> list[str]:
        return [word for word in words if key_of(word) not in self.wanted]

    def apply(self, words: Sequence[str]) -> list[str]:
        own, unmet = _for_kernel(words), self.unmet(words)
        kept = [word for word in own if key_of(word) not in unmet]
        # Some tools take a `#` for the start of a comment, and others pass it on.
        end = next((index for index, word in enumerate(kept) if word.startswith("#")), len(kept))
        return [*kept[:end], *(word for key in unmet for word in self.wanted[key]), *kept[end:], *words[len(own) :]]

    def only(self, keys: Sequence[str]) -> ParameterChange:
        return ParameterChange({key: self.wanted[key] for key in keys})

    def only_removing(self, keys: Sequence[str]) -> ParameterChange:
        return ParameterChange(dict.fromkeys(keys, ()))


def edit_lines(text: str, pattern: re.Pattern[str], change: ParameterChange, at: int = -1) -> str:
    """The pattern's second group holds words. Several lines are joined, so a word is added to one alone."""
    lines, removal = list(pattern.finditer(text)), change.only_removing(list(change.wanted))
    for line in reversed(lines):
        if (words := (change if line is lines[at] else removal).apply(split(line[2]))) != split(line[2]):
            text = text[: line.start(2)] + " ".join(words) + text[line.end(2) :]
    return text


def read_change(parameters: Mapping[str, object], state: str) -> ParameterChange:
    wanted: dict[str, Sequence[str]] = {}
    for given, value in parameters.items():
        name = str(given).strip()
        if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]*", name):
            raise FleetError(f"parameters: '{given}' is not the name of a kernel parameter. Write name: value.")
        if re.fullmatch(_FINDS_THE_SYSTEM, name):
            raise FleetError(f"parameters: {name} tells the kernel where the system is, and is not changed from here.")
        values = [] if state == "absent" else as_list(value) or [None]
        wanted[key_of(name)] = [_word(name, item) for item in values]
    return ParameterChange(wanted)


def _word(name: str, value: object) -> str:
    if value is None:
        return name
    if isinstance(value, (bool, float)):
        raise FleetError(
            f'parameters: YAML has read the value of {name} as {value}. Put it in quotes, as in "on". '
            "For a parameter without a value, leave the value empty."
        )
    if not re.fullmatch(_PLAIN, text := str(value).strip()):
        raise FleetError(f"parameters: the value of {name} may hold only letters, digits and _.,:/+=@%^~!-")
    return f"{name}={text}"
