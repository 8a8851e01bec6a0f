"""The commands in any text, with the place where each character of their words is written.

The grammar needs a whole, valid line. This also reads a line that was cut short, and a sentence that quotes one.
It expands nothing, and is for finding a word again, never for judging a command.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from .parts import UNKNOWN

MAX_SUBSTITUTION_DEPTH = 20
Place = tuple[int, int]  # from where to where

CUT = "…`"  # ends a quoted command that was shortened, and with it any open quote
_BLANKS = re.compile(r"(?:[ \t\r]|\\\r?\n)*")
_REDIRECTION = re.compile(r"\d{0,3}(<<<|<<-?|&>>?|[<>][>&|]?)(?!\()")
_OPERATOR = re.compile(r"\|\||\|&?|[;&()\n]")
_SUBSTITUTION = re.compile(r"[$<>]\(|`")
_PLAIN = re.compile(r"[^ \t\r\n;&|()<>'\"\\`$]+|\$")
_IN_SINGLE_QUOTES = re.compile(r"'([^']*?…(?=`)|[^']*)'?")
_IN_ANSI_QUOTES = re.compile(r"\$'((?:[^'\\]|\\.)*)'", re.DOTALL)
_IN_DOUBLE_QUOTES = re.compile(r'[^"\\`$…]+|.', re.DOTALL)


@dataclass(slots=True)
class Word:
    value: str = ""  # without its quotes, and with `UNKNOWN` for each substitution
    places: list[Place] = field(default_factory=list)  # one for each character
    has_single_quotes: bool = False

    def starting_at(self, start: int) -> "Word":
        return Word(self.value[start:], self.places[start:], self.has_single_quotes)


@dataclass(slots=True)
class Command:
    words: list[Word] = field(default_factory=list)
    inputs: list[Word] = field(default_factory=list)  # here-strings and here-documents
    comments: list[Word] = field(default_factory=list)
    piped_from: "Command | None" = None


def whole(text: str) -> Word:
    return Word(text, list(zip(range(len(text)), range(1, len(text) + 1), strict=True)))


def commands_in(script: Word) -> list[Command]:
    """Also those in substitutions."""
    reader = _Reader(script.value, script.places)
    reader.read_commands("", 0)
    return reader.commands


class _Reader:
    def __init__(self, text: str, places: Sequence[Place]) -> None:
        self.commands: list[Command] = []
        self._text = text
        self._places = places
        self._at = 0
        self._documents: list[tuple[Command, str]] = []  # that start on the next line, each with its last line

    def read_commands(self, closer: str, depth: int) -> None:
        command = self._new_command(None)
        while self._take(_BLANKS) and self._at < len(self._text):
            if closer and self._skip(closer):
                return
            if self._text[self._at] == "#" and closer != "`":
                command.comments.append(self._up_to(self._end_of_line()).starting_at(1))
            elif redirection := self._take(_REDIRECTION):
                self._read_redirection(redirection[1], command, closer, depth)
            elif operator := self._take(_OPERATOR):
                if operator[0] == "\n":
                    self._read_documents()
                if command.words:
                    command = self._new_command(command if operator[0] in ("|", "|&") else None)
            else:
                command.words.append(self._read_word(closer, depth))

    def _new_command(self, piped_from: Command | None) -> Command:
        self.commands.append(Command(piped_from=piped_from))
        return self.commands[-1]

    def _read_redirection(self, operator: str, command: Command, closer: str, depth: int) -> None:
        self._take(_BLANKS)
        target = self._read_word(closer, depth)
        if operator == "<<<":
            command.inputs.append(target)
        elif operator.startswith("<<"):
            self._documents.append((command, target.value))

    def _read_documents(self) -> None:
        for command, last_line in self._documents:
            ending = re.compile(rf"\n\t*{re.escape(last_line)}\r?$|\Z", re.MULTILINE).search(self._text, self._at - 1)
            assert ending
            command.inputs.append(self._up_to(ending.start()))
            self._at = ending.end()
        self._documents = []

    def _read_word(self, closer: str, depth: int) -> Word:
        word = Word()
        while self._at < len(self._text) and self._text[self._at] != closer:
            if _SUBSTITUTION.match(self._text, self._at):
                self._read_substitution(word, depth)
            elif quoted := self._take(_IN_ANSI_QUOTES) or self._take(_IN_SINGLE_QUOTES):
                self._add(word, *quoted.span(1))
                word.has_single_quotes = True
            elif self._skip('"'):
                self._read_double_quoted(word, depth)
            elif self._text[self._at] == "\\":
                self._read_escape(word)
            elif plain := self._take(_PLAIN):
                self._add(word, *plain.span())
            else:
                break
        return word

    def _read_double_quoted(self, word: Word, depth: int) -> None:
        while self._at < len(self._text) and not self._skip('"'):
            if self._text.startswith(CUT, self._at - 1):
                return
            if self._text.startswith(("$(", "`"), self._at):
                self._read_substitution(word, depth)
            elif self._text.startswith(('\\"', "\\\\", "\\$", "\\`", "\\\n"), self._at):
                self._read_escape(word)
            elif piece := self._take(_IN_DOUBLE_QUOTES):
                self._add(word, *piece.span())

    def _read_escape(self, word: Word) -> None:
        start = self._at
        self._at = min(start + 2, len(self._text))
        if (character := self._text[self._at - 1]) != "\n":
            word.value += character
            word.places.append((self._places[start][0], self._places[self._at - 1][1]))

    def _read_substitution(self, word: Word, depth: int) -> None:
        word.value += UNKNOWN
        word.places.append(self._places[self._at])
        opener = self._take(_SUBSTITUTION)
        if opener and depth < MAX_SUBSTITUTION_DEPTH:
            self.read_commands("`" if opener[0] == "`" else ")", depth + 1)

    def _add(self, word: Word, start: int, end: int) -> None:
        word.value += self._text[start:end]
        word.places += self._places[start:end]

    def _up_to(self, end: int) -> Word:
        word = Word()
        self._add(word, self._at, end)
        self._at = end
        return word

    def _end_of_line(self) -> int:
        end = self._text.find("\n", self._at)
        return len(self._text) if end < 0 else end

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _skip(self, character: str) -> bool:
        is_there = self._text.startswith(character, self._at)
        if is_there:
            self._at += 1
        return is_there
