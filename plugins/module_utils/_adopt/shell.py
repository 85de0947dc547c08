"""Read the commands of a shell script, with its variables put in. Nothing is run, and nothing is guessed. No I/O."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._core.errors import FleetError
from .found import UNKNOWN, as_unknown

_BLANK = re.compile(r"(?:[ \t]|\\[ \t]*\n|#.*)*")
_OPERATOR = re.compile(r"&&|\|\||;;|&(?!>)|[;|()\n]")
_REDIRECTION = re.compile(r"(?:[0-9]*|&)(<<<|<<-?|>>|>&|<&|>\||[<>])")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=")
_PLAIN = re.compile(r"""[^\s;&|()<>'"\\$`]+""")
_NAME = re.compile(r"\$([A-Za-z_]\w*|[0-9@*#?$!-])")
_BRACED = re.compile(r"(?s)([A-Za-z_]\w*|[0-9]+|[@*])(\[[@*]\])?(?:(:?[-=+?])(.*))?")
_OWN_FOLDER = re.compile(r"""(?:cd )?["$( ]*dirname [^|;]*\$\{?(?:0|BASH_SOURCE)[^|;]*""")
_DECLARING = ("export", "local", "declare", "readonly", "typeset")
_OPENING, _CLOSING = ("if", "case", "for", "while", "until", "select", "{"), ("fi", "esac", "done", "}")
_LEADING = ("if", "then", "elif", "else", "while", "until", "do", "{", "}", "!")
# These part the words that a variable gives, and keep an empty word that is in quotes.
_BREAK, _QUOTED = "\1", "\2"
_LONGEST_VALUE = 1 << 16


@dataclass(frozen=True)
class ShellCommand:
    words: list[str]
    variables: dict[str, str]  # those that it would get
    folder: str  # as the script's cd commands leave it; empty before the first


@dataclass
class _Simple:
    words: list[str] = field(default_factory=list)
    assigned: dict[str, list[str]] = field(default_factory=dict)


def commands_in(text: str, own_folder: str = "") -> list[ShellCommand]:
    """Return the script's commands in their order. The user's home is written as ~."""
    if re.search(f"[{UNKNOWN}{_BREAK}{_QUOTED}]", text):
        raise FleetError("it is not text")
    try:
        return list(_Reader(text, own_folder).commands())
    except RecursionError:
        raise FleetError("its variables are nested too deeply") from None


class _Reader:
    def __init__(self, text: str, own_folder: str, values: dict[str, list[str]] | None = None) -> None:
        self.text, self.at, self.own_folder = text, 0, own_folder
        self.values = {"HOME": ["~"], "PWD": ["."]} if values is None else values
        self.exported, self.folder, self.exports_all = set[str](), "", False
        # For each open branch, loop or function: the values before it, and the names that it has set.
        self.blocks = list[tuple[dict[str, list[str]], set[str]]]()
        self.documents = list[str]()  # the words that end the here-documents of this line

    def commands(self) -> Iterator[ShellCommand]:
        is_conditional = False
        while self.at < len(self.text):
            simple, operator = self._simple()
            words = self._without_keywords(simple.words)
            if not words or words[0] in _DECLARING:
                self._assign(simple, words, is_conditional)
            elif words[0] == "cd":
                self.folder = posixpath.join(self.folder, words[-1] if words[1:] else "~")
            elif words[0] in ("unset", "read", "for"):
                self.exported -= set(words[1:])
                self.values.update({name: [as_unknown(f"${name}")] for name in words[1:]})
            elif words[0] == "set":
                self.exports_all = "-a" in words or (self.exports_all and "+a" not in words)
            else:
                given = {**{name: self.values.get(name) for name in sorted(self.exported)}, **simple.assigned}
                variables = {name: " ".join(value) for name, value in given.items() if value is not None}
                yield ShellCommand(words, variables, self.folder)
            if operator == ";;":
                self._end_branch()
            is_sure = not words or words[0] in ("cd", *_DECLARING)
            is_conditional = operator == "||" or (operator == "&&" and (is_conditional or not is_sure))

    def _without_keywords(self, words: list[str]) -> list[str]:
        words = words[2:] if words[:1] == ["function"] else words
        for index, word in enumerate(words):
            if word in _OPENING:
                self.blocks.append((dict(self.values), set()))
            elif word in ("elif", "else", *_CLOSING):
                self._end_branch()
            if word in _CLOSING and self.blocks:
                self.values.update({name: [as_unknown(f"${name}")] for name in self.blocks.pop()[1]})
            if word not in (*_LEADING, *_CLOSING):
                return words[index:]
        return []

    def _end_branch(self) -> None:
        """What a branch sets holds within it. Afterwards nobody can say whether it was taken."""
        for before, changed in self.blocks[-1:]:
            changed.update(name for name, value in self.values.items() if before.get(name) != value)
            self.values = dict(before)

    def _assign(self, simple: _Simple, words: list[str], is_conditional: bool) -> None:
        for name, value in simple.assigned.items():
            is_sure = not is_conditional or self.values.get(name) == value
            self.values[name] = value if is_sure else [as_unknown(f"${name}")]
        if self.exports_all or words[:1] == ["export"] or "-x" in words:
            self.exported |= {*simple.assigned, *words[1:]}

    def _simple(self) -> tuple[_Simple, str]:
        """Read one command, and the operator that ends it."""
        simple = _Simple()
        while self._take(_BLANK) and self.at < len(self.text):
            if redirection := self._take(_REDIRECTION):
                self._take(_BLANK)
                target = self._word()
                self.documents += _fields(target) if redirection[1] in ("<<", "<<-") else []
            elif operator := self._take(_OPERATOR):
                if operator[0] == "\n":
                    self._skip_documents()
                return simple, operator[0]
            elif _may_assign(simple.words) and (assignment := self._take(_ASSIGNMENT)):
                simple.assigned[assignment[1]] = self._assigned(assignment[1], bool(assignment[2]))
            else:
                simple.words += _fields(self._word())
        return simple, ""

    def _assigned(self, name: str, appends: bool) -> list[str]:
        earlier = self.values.get(name, []) if appends else []
        if not self._skip("("):
            return ["".join(earlier[:1]) + self._word(splits=False).replace(_QUOTED, "").replace(_BREAK, " ")]
        items = list(earlier)
        while self._take(_BLANK) and not self._skip(")"):
            if not self._skip("\n"):
                start = self.at
                items += _fields(self._word())
                if self.at == start:
                    raise self._unclosed("(")
        return items

    def _skip_documents(self) -> None:
        for end in self.documents:
            last = re.compile(rf"(?m)^\t*{re.escape(end)}$").search(self.text, self.at)
            self.at = last.end() if last else len(self.text)
        self.documents.clear()

    def _word(self, splits: bool = True) -> str:
        word = ""
        while self.at < len(self.text) and self.text[self.at] not in " \t\n;&|()<>":
            if self._skip("'"):
                word += _QUOTED + self._up_to("'")
            elif self._skip('"'):
                word += self._in_quotes('"')
            elif re.match(r"\\[ \t]+\n", self.text[self.at : self.at + 99]):
                break  # a pasted line often has a space after its backslash
            elif self._skip("\\"):
                word += self._next().replace("\n", "")
            elif self.text[self.at] in "$`":
                value = _BREAK.join(self._expansion())
                word += re.sub(r"[ \t\n]+", _BREAK, value) if splits else value
            else:
                word += plain[0] if (plain := self._take(_PLAIN)) else self._next()
        return word

    def _in_quotes(self, end: str) -> str:
        """Read up to the closing quote, or with none to the end of the text."""
        word, is_empty_list = "", False
        while not (self._skip(end) if end else self.at >= len(self.text)):
            if self.at >= len(self.text):
                raise self._unclosed(end)
            if self._skip("\\"):
                escaped = self._next()
                word += "" if escaped == "\n" else escaped if escaped in '$`"\\' else f"\\{escaped}"
            elif self.text[self.at] in "$`":
                word += f"{_BREAK}{_QUOTED}".join(items := self._expansion())
                is_empty_list = not items
            elif not end and self.text[self.at] in "\"'":
                word += self._in_quotes('"') if self._next() == '"' else self._up_to("'")
            else:
                word += self._next()
        return "" if is_empty_list and not word else _QUOTED + word

    def _expansion(self) -> list[str]:
        if self._skip("`"):
            return self._output_of(self._up_to("`"))
        if self._skip("$("):
            return self._output_of(self._enclosed("(", ")"))
        if self._skip("${"):
            return self._braced(self._enclosed("{", "}"))
        if name := self._take(_NAME):
            return self._braced(name[1])
        self.at += 1
        return [as_unknown("$'...'") if self.text.startswith("'", self.at) else "$"]

    def _output_of(self, command: str) -> list[str]:
        if _OWN_FOLDER.fullmatch(command.strip()):
            return [self.own_folder or "."]
        return ["." if command.strip() == "pwd" else as_unknown("$(...)")]

    def _braced(self, inside: str) -> list[str]:
        if not (match := _BRACED.fullmatch(inside)):
            return [as_unknown("${...}")]
        name, whole, operator, other = match.groups("")
        # A script is read as if it were started without arguments.
        value = [] if name in "@*" else self.values.get(name)
        is_set = bool(value and (value[0] or not operator.startswith(":")))
        if operator.endswith("+") and not is_set:
            return [""]
        if operator.endswith("+") or (operator.endswith(("-", "=")) and not is_set):
            text = _Reader(other, self.own_folder, self.values)._in_quotes("").replace(_QUOTED, "")
            self.values.update({name: [text]} if operator.endswith("=") else {})
            return [text]
        if value is None or sum(map(len, value)) + len(value) > _LONGEST_VALUE:
            return [as_unknown(f"${name}")]
        return value if whole or name in "@*" else value[:1]

    def _enclosed(self, opening: str, closing: str) -> str:
        start, depth = self.at, 1
        while depth:
            if not (letter := self._next()):
                raise self._unclosed(opening)
            depth += (letter == opening) - (letter == closing)
        return self.text[start : self.at - 1]

    def _up_to(self, end: str) -> str:
        if (found := self.text.find(end, self.at)) < 0:
            raise self._unclosed(end)
        inside, self.at = self.text[self.at : found], found + 1
        return inside

    def _unclosed(self, mark: str) -> FleetError:
        return FleetError(f"it has a {mark} that is not closed")

    def _next(self) -> str:
        self.at += 1
        return self.text[self.at - 1 : self.at]

    def _skip(self, text: str) -> bool:
        is_there = self.text.startswith(text, self.at)
        self.at += len(text) * is_there
        return is_there

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match


def _may_assign(words: list[str]) -> bool:
    return next((word for word in words if word not in _LEADING), "export") in _DECLARING


def _fields(word: str) -> list[str]:
    return [part.replace(_QUOTED, "") for part in word.split(_BREAK) if part]
