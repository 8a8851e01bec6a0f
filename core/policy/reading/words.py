"""Expands one word as a shell would: quotes, escapes, braces, the tilde, variables and substitutions.

This works on the word's own text. The grammar leaves substitutions unparsed in several places (backticks in a
here-document, anything in a pattern), and none of those may go unseen.
"""

import codecs
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .braces import CLOSE, COMMA, OPEN, expand_braces
from .budget import ESCAPES, SCANNED_CHARS, SEARCHED_CHARS, TooComplex, spend_many
from .grammar_fixes import end_of_expansion
from .parts import UNKNOWN

MAX_WORD_CHARS = 2 << 20

# Stand-ins for characters that are special only where they were not quoted.
_SPLIT = "\ud800"
_MARK_BRACES = str.maketrans("{,}", OPEN + COMMA + CLOSE)
_UNMARK = str.maketrans(OPEN + COMMA + CLOSE + _SPLIT, "{,} ")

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
_TILDE_VARIABLES = {"": "HOME", "+": "PWD", "-": "OLDPWD"}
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
        has_quotes = '"' in source or "'" in source
        results = []
        for alternative in expand_braces(self._expand(source)):
            spend_many(self.spend, 1 + len(alternative) // SCANNED_CHARS)
            pieces = self._tilde(alternative, source).split(_SPLIT)
            results += [piece.translate(_UNMARK) for piece in pieces if piece or has_quotes]
        return results

    def value(self, source: str) -> str:
        """As on the right of `=`: one word."""
        word = self._expand(source)
        return self._tilde(word, source).translate(_UNMARK)

    def document(self, body: str) -> str:
        return self._expand(body, in_document=True).translate(_UNMARK)

    def _expand(self, source: str, *, in_document: bool = False) -> str:
        pieces = []
        size = 0
        at = 0
        quoted = in_document
        while at < len(source):
            pattern = _QUOTED if quoted else _BARE
            token = pattern.match(source, at)
            assert token  # any character is at least a plain one
            text = token[0]
            kind = token.lastgroup
            at = token.end()
            if kind == "plain":
                if not quoted:
                    text = text.translate(_MARK_BRACES)
            elif kind == "escape":
                text = text[1].strip("\n")
            elif kind == "single":
                text = text[1:].removesuffix("'")
            elif kind == "ansi":
                spend_many(self.spend, text.count("\\") // ESCAPES)
                text = unescape(text[2:].removesuffix("'"))
            elif kind == "double":
                if not in_document:
                    text = ""
                    quoted = not quoted
            else:
                if kind == "opens":
                    at = self._end_of(source, token.start())
                text = self._expansion(source[token.start() : at])
                if not quoted:
                    spend_many(self.spend, len(text) // SEARCHED_CHARS)
                    text = re.sub(r"\s+", _SPLIT, text)
            spend_many(self.spend, 1 + (at - token.start() + len(text)) // SCANNED_CHARS)
            pieces.append(text)
            size += len(text)
            if size > MAX_WORD_CHARS:
                raise TooComplex
        return "".join(pieces)

    def _expansion(self, text: str) -> str:
        inside = text[2:-1]
        if text.startswith("`"):
            escaped = text[1:].removesuffix("`")
            script = re.sub(r"\\([$`\\])", r"\1", escaped)
            return self.substitute(script)
        if _is_arithmetic(text):
            self.document(inside)  # for the substitutions in it
            return "0"
        if text[1] == "(":
            printed = self.substitute(inside)
            return printed if text[0] == "$" else f"/dev/fd/{UNKNOWN}"
        return self._parameter(inside if text[1] == "{" else text[1:])

    def _parameter(self, inside: str) -> str:
        if inside in _NUMBERS:
            return "0"
        parameter = _PARAMETER.fullmatch(inside)
        if not parameter:
            self.document(inside)  # for the substitutions in it
            leading_name = re.match(r"\w+", inside)
            if not leading_name:
                return UNKNOWN
            return _after_edit(self.variable(leading_name[0]))
        name, operator, operand = parameter.groups()
        value = self.variable(name)
        expanded_operand = self.document(operand or "")
        if not operator or operator.endswith("?"):
            return value
        if operator[0] == "%":
            return value.removesuffix(expanded_operand)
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
        key = found[1] or ""
        user = found[2]
        variable = _TILDE_VARIABLES.get(user)
        folder = self.variable(variable) if variable else os.path.expanduser(f"~{user}")
        return key + folder + word[found.end() :]


def is_literal(source: str) -> bool:
    return bool(_LITERAL.fullmatch(source))


def _is_arithmetic(text: str) -> bool:
    """`$((1 + 2))` is, and `$((a); (b))` is not."""
    if not (text.startswith("$((") and text.endswith("))")):
        return False
    return not re.search(r"\)\s*[;&|]+\s*\(", text)


def _after_edit(value: str) -> str:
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
