"""Expands one word as a shell would: quotes, escapes, braces, the tilde, variables and substitutions.

This works on the word's own text. The grammar leaves substitutions unparsed in several places (backticks in a
here-document, anything in a pattern), and none of those may go unseen.
"""

import codecs
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .budget import ESCAPES, SCANNED_CHARS, SEARCHED_CHARS, TooComplex, spend_many
from .grammar_fixes import end_of_expansion
from .parts import UNKNOWN

MAX_BRACE_WORDS = 256
MAX_RANGE_WORDS = 32  # enough to tell a few files from many
MAX_RANGES = 8  # in one word
MAX_BRACED_CHARS = 4096
MAX_WORD_CHARS = 2 << 20

# Stand-ins for characters that are special only where they were not quoted.
_SPLIT, _OPEN, _COMMA, _CLOSE = "\ud800\ud801\ud802\ud803"
_MARK_BRACES = str.maketrans("{,}", _OPEN + _COMMA + _CLOSE)
_UNMARK = str.maketrans(_OPEN + _COMMA + _CLOSE + _SPLIT, "{,} ")
_BRACES = re.compile(f"{_OPEN}([^{_OPEN}{_COMMA}{_CLOSE}]*{_COMMA}[^{_OPEN}{_CLOSE}]*){_CLOSE}")
_RANGE = re.compile(rf"{_OPEN}(\w+)\.\.(\w+)(?:\.\.\d+)?{_CLOSE}")

_LITERAL = re.compile(r"""[^\\'"$`<>{~]+""")
_EXPANSIONS = r"(?P<backticks>`(?:[^`\\]|\\.)*`?)|(?P<variable>\$(?:[A-Za-z_]\w*|[0-9@*#?$!-]))|(?P<opens>\$[({]"
_BARE = re.compile(
    r"""(?P<escape>\\.)|(?P<single>'[^']*'?)|(?P<ansi>\$'(?:[^'\\]|\\.)*'?)|(?P<double>\$?")|"""
    + _EXPANSIONS
    + r"""|[<>]\()|(?P<plain>[^\\'"$`<>]+|.)""",
    re.DOTALL,
)
_QUOTED = re.compile(
    r"""(?P<escape>\\[$`"\\\n])|(?P<double>")|""" + _EXPANSIONS + r""")|(?P<plain>[^\\"$`]+|.)""", re.DOTALL
)
_PLAIN_EXPANSION = re.compile(r"\$\{[\w:%/.,=?*@+-]*\}")
_PARAMETER = re.compile(r"([A-Za-z_]\w*|\d)(?:(:?[-=?]|%%?)(.*))?", re.DOTALL)
_TILDE = re.compile(r"(\w+=)?~([\w.+-]{0,64})(?=/|$)")
_UNQUOTED_TILDE = re.compile(r"\{|~|(?:of|if)=~")
_NUMBERS = {"$", "!", "?", "#", "RANDOM", "UID", "EUID", "PPID", "BASHPID", "SECONDS"}


@dataclass(slots=True)
class Expander:
    variable: Callable[[str], str]
    substitute: Callable[[str], str]  # given a script, takes note of its commands and says what it prints
    spend: Callable[[], None]
    parsed: Sequence[str] = ()  # the substitutions that the grammar found, which tell where each one ends

    def words(self, source: str) -> list[str]:
        if is_literal(source):
            return [source]
        results = []
        for alternative in _expand_braces(self._expand(source)):
            spend_many(self.spend, 1 + len(alternative) // SCANNED_CHARS)
            pieces = self._tilde(alternative, source).split(_SPLIT)
            results += [piece.translate(_UNMARK) for piece in pieces if piece or '"' in source or "'" in source]
        return results

    def value(self, source: str) -> str:
        """As on the right of `=`: one word."""
        return self._tilde(self._expand(source), source).translate(_UNMARK)

    def document(self, body: str) -> str:
        return self._expand(body, in_document=True).translate(_UNMARK)

    def _expand(self, source: str, *, in_document: bool = False) -> str:
        pieces, at, quoted, size = [], 0, in_document, 0
        while token := (_QUOTED if quoted else _BARE).match(source, at):
            text, kind, at = token[0], token.lastgroup, token.end()
            if kind == "plain":
                text = text if quoted else text.translate(_MARK_BRACES)
            elif kind == "escape":
                text = text[1].strip("\n")
            elif kind == "single":
                text = text[1:].removesuffix("'")
            elif kind == "ansi":
                spend_many(self.spend, text.count("\\") // ESCAPES)
                text = unescape(text[2:].removesuffix("'"))
            elif kind == "double":
                text, quoted = (text, True) if in_document else ("", not quoted)
            else:
                if kind == "opens":
                    at = self._end_of(source, token.start())
                text = self._expansion(source[token.start() : at])
                if not quoted:
                    spend_many(self.spend, len(text) // SEARCHED_CHARS)
                    text = re.sub(r"\s+", _SPLIT, text)
            spend_many(self.spend, 1 + (at - token.start() + len(text)) // SCANNED_CHARS)
            pieces.append(text)
            if (size := size + len(text)) > MAX_WORD_CHARS:
                raise TooComplex
        return "".join(pieces)

    def _expansion(self, text: str) -> str:
        inside = text[2:-1]
        if text.startswith("`"):
            return self.substitute(re.sub(r"\\([$`\\])", r"\1", text[1:].removesuffix("`")))
        if text.startswith("$((") and text.endswith("))") and not re.search(r"\)\s*[;&|]+\s*\(", text):
            self.document(inside)
            return "0"
        if text[1] == "(":
            printed = self.substitute(inside)
            return printed if text[0] == "$" else f"/dev/fd/{UNKNOWN}"
        return self._parameter(inside if text[1] == "{" else text[1:])

    def _parameter(self, inside: str) -> str:
        if inside in _NUMBERS:
            return "0"
        if not (parts := _PARAMETER.fullmatch(inside)):
            self.document(inside)
            leading = re.match(r"\w+", inside)
            return _changed(self.variable(leading[0])) if leading else UNKNOWN
        name, operator, operand = parts.groups()
        value, other = self.variable(name), self.document(operand or "")
        if not operator or operator.endswith("?"):
            return value
        if operator[0] == "%":
            return value.removesuffix(other)
        return value or self.value(operand)

    def _end_of(self, source: str, start: int) -> int:
        for known in self.parsed:
            self.spend()
            if source.startswith(known, start):
                return start + len(known)
        if plain := _PLAIN_EXPANSION.match(source, start):
            return plain.end()
        length = end_of_expansion(source[start:], self.spend)
        return start + length if length else len(source)

    def _tilde(self, word: str, source: str) -> str:
        """`source` is the word as it was written, which shows whether the tilde was quoted."""
        found = _TILDE.match(word)
        if not found or not _UNQUOTED_TILDE.match(source):
            return word
        key, user = found[1] or "", found[2]
        name = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user)
        return key + (self.variable(name) if name else os.path.expanduser(f"~{user}")) + word[found.end() :]


def is_literal(source: str) -> bool:
    return bool(_LITERAL.fullmatch(source))


def _changed(value: str) -> str:
    """After an edit such as `${f/a/b}`, a path is taken to stay in its folder."""
    if "/" in value:
        return os.path.join(os.path.dirname(value), UNKNOWN)
    return UNKNOWN if value.startswith(UNKNOWN) else f"./{UNKNOWN}"


def unescape(text: str) -> str:
    """Backslash escapes, as in `$'...'` and printf."""
    if "\\" not in text:
        return text
    escapes = (
        r"\\(?:[abfnrtv\\'\"]|[0-7]{1,3}|x[0-9a-fA-F]{2}|u[0-9a-cA-C][0-9a-fA-F]{3}|U0000[0-9a-cA-C][0-9a-fA-F]{3})"
    )
    return re.sub(escapes, lambda escape: codecs.decode(escape[0], "unicode_escape"), text)


def _expand_braces(word: str) -> list[str]:
    """Past the limits, what is left of a word is unknown."""
    if _OPEN not in word:
        return [word]
    done: list[str] = []
    waiting = [_RANGE.sub(_range_as_list, word, count=MAX_RANGES)]
    while waiting:
        word = waiting.pop()
        if not (braces := _BRACES.search(word)):
            done.append(word)
        elif len(done) + len(waiting) > MAX_BRACE_WORDS or len(word) > MAX_BRACED_CHARS:
            done.append(word[: word.index(_OPEN)] + UNKNOWN)
        else:
            choices = reversed(braces[1].split(_COMMA, MAX_BRACE_WORDS))
            waiting += [word[: braces.start()] + choice + word[braces.end() :] for choice in choices]
    return done


def _range_as_list(found: re.Match[str]) -> str:
    """A range of letters stands for its two ends."""
    choices = list(found.groups())
    if all(end.isdecimal() and len(end) < 10 for end in choices):
        low, high = sorted(map(int, choices))
        choices = [str(number) for number in range(low, high + 1)[:MAX_RANGE_WORDS]]
    if len(choices) == 1:
        choices.append("")  # braces without a comma are not expanded
    return _OPEN + _COMMA.join(choices) + _CLOSE
