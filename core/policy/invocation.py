"""A tool's arguments, read with what its entries say: its options, and where its subcommand may stand."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

from .reading.options import MAX_LETTERS
from .rulebook import Entry

MAX_DOUBTFUL = 4  # operands that may be an unknown option's value
MAX_OPERANDS = 200  # that a pattern sees
MAX_SEARCHED_CHARS = 4000
MAX_FLAGS_IN_A_WORD = 4  # as in `-rnvp`. A longer word may be one option and its value, as in `-Plocal`.
_DRY_RUN = "--dry-run --dryrun --dry_run --what-if"
_ON = (None, "client", "server", "true", "1", "yes")


class Operand(NamedTuple):
    word: str
    place: int  # among the arguments
    may_be_value: bool


class OptionValue(NamedTuple):
    name: str
    value: str
    place: int  # of the argument that ends with the value


class Invocation:
    def __init__(self, arguments: Sequence[str], entries: Sequence[Entry], also_valued: str = "") -> None:
        self.arguments, self._entries = arguments, entries
        self.given: list[tuple[str, str | None]] = []
        self.option_values: list[OptionValue] = []
        self.operands: list[Operand] = []
        self.separator: int | None = None  # the place of `--`
        self._may_be_text: set[str] = set()  # options that may be letters of another's value
        valued = _names(" ".join([also_valued, *map(_valued, entries)]))
        are_long = any(entry.long_options for entry in entries)
        rest, follows_option = enumerate(arguments), False
        for place, word in rest:
            if word == "--":
                self.separator = place
                self.operands += (Operand(word, place, False) for place, word in rest)
            elif word.startswith("-") and len(word) > 1:
                name, value = self._last_of(word, valued, are_long)
                if value is None and name in valued:
                    place, value = next(rest, (0, ""))
                self.given.append((name, value))
                if value:
                    self.option_values.append(OptionValue(name, value, place))
                follows_option = value is None
            elif not word.startswith("+"):
                self.operands.append(Operand(word, place, follows_option))
                follows_option = False

    @property
    def prints_help(self) -> bool:
        is_named = bool(self.operands) and self.operands[0].word == "help" and not self.operands[0].may_be_value
        with_rules = [one for one in self._entries if one.risky or one.statements]
        has_subcommands = all(any(rule.when for rule in one.risky) and not one.statements for one in with_rules)
        return (
            self.has("--help -help")
            or [*self.arguments] == ["--version"]
            or (is_named and has_subcommands)  # `dropdb help` names a database
            or (self.has("-h") and self.arguments[-1] == "-h")
        )

    @property
    def is_safe(self) -> bool:
        """Whether a `safe` pattern matches. It may not end on an option's value, as in `--table-name help`."""
        rests = (self.after(entry.safe, is_sure=True) for entry in self._entries if entry.safe)
        matches = (self.operands[: len(self.operands) - len(rest)] for rest in rests if rest is not None)
        return any(not (words and words[-1].may_be_value) for words in matches)

    @property
    def is_dry_run(self) -> bool:
        own = " ".join(entry.dry_run for entry in self._entries)
        names = {name for name in _names(f"{_DRY_RUN} {own}" if self._has_dry_run() else own) if "=" not in name}
        names -= self._may_be_text.difference(self.arguments)  # one that also stands alone is sure
        last = next(((name, value) for name, value in reversed(self.given) if name in names), None)
        if last and last[1] is None and self._is_followed_by(last[0], ("none", "false")):
            return False
        is_on = last and (last[1] and last[1].lower()) in _ON and not self.has("--no-dry-run")
        return bool(is_on) or self.has(" ".join(name for name in own.split() if "=" in name))

    def has(self, options: str) -> bool:
        wanted = _names(options)
        return any(
            (name in wanted and value != "false") or f"{name}={value}".lower() in wanted or f"{name}={value}" in wanted
            for name, value in self.given
        )

    def values(self, options: str) -> list[str]:
        """Also of an option that the entries do not list as taking one."""
        wanted = _names(options)
        known = [value for name, value in self.given if name in wanted and value]
        return known + [
            one.word for one in self.operands if one.may_be_value and self.arguments[one.place - 1] in wanted
        ]

    def after(self, pattern: str, *, is_sure: bool = False) -> list[Operand] | None:
        """The operands that follow a subcommand, or None if it is another. Unless `is_sure`, by any reading."""
        for operands, text in self._readings if pattern and not is_sure else self._readings[:1]:
            if found := _compiled(pattern).match(text):
                return operands[len(found[0].split(" ")) - found[0].endswith(" ") if found[0] else 0 :]
        return None

    @cached_property
    def _readings(self) -> list[tuple[list[Operand], str]]:
        """With and without each operand that may be a value; first with all. Each has the text that a pattern sees."""
        doubtful, readings = [one for one in self.operands if one.may_be_value][:MAX_DOUBTFUL], []
        for drops in product((False, True), repeat=len(doubtful)):
            dropped = {one for one, drop in zip(doubtful, drops, strict=True) if drop}
            operands = [one for one in self.operands if one not in dropped]
            text = " ".join(one.word[:MAX_SEARCHED_CHARS].replace(" ", "\x01") for one in operands[:MAX_OPERANDS])
            readings.append((operands, text[:MAX_SEARCHED_CHARS]))
        return readings

    def _last_of(self, word: str, valued: frozenset[str], are_long: bool) -> tuple[str, str | None]:
        """Takes note of all options in a word but the last, which may lack its value yet."""
        name, equals, value = word.partition("=")
        if word.startswith("--") or are_long or name in valued:
            return name, value if equals else None
        self.given.append((name, None))  # in case it is one long option after all
        letters = word[1:MAX_LETTERS]
        if len(letters) > MAX_FLAGS_IN_A_WORD or not letters.isalpha():
            self._may_be_text.update(f"-{letter}" for letter in letters if letter != letters[0])
        for at, letter in enumerate(letters[:-1], start=2):
            if f"-{letter}" in valued:
                return f"-{letter}", word[at:]
            self.given.append((f"-{letter}", None))
        return f"-{letters[-1]}", None

    def _has_dry_run(self) -> bool:
        """Whether this subcommand knows `--dry-run`. Many programs pass over an option that they do not know."""
        patterns = [entry.dry_run_in for entry in self._entries if entry.dry_run_in is not None]
        return not patterns or any(self.after(pattern) is not None for pattern in patterns if pattern)

    def _is_followed_by(self, option: str, words: Sequence[str]) -> bool:
        return any(one.word in words and self.arguments[one.place - 1] == option for one in self.operands)


def _valued(entry: Entry) -> str:
    return f"{entry.valued} {entry.statements.options} {entry.statements.files}" if entry.statements else entry.valued


@cache
def _names(options: str) -> frozenset[str]:
    return frozenset(options.split())


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:{pattern})(?= |$)" if pattern else "", re.IGNORECASE | re.DOTALL)
