"""Rewrites the valid shell that the grammar gets wrong into shell of the same shape that it gets right.

The masked text is exactly as long as the original. The grammar reads the masked text and only tells where things
are; every word is then taken from the original, so a mask changes no word.

A here-document becomes a plain `<` redirection, and its body blanks. The grammar allows only one on a line, few things
after it, and ends it at any line that starts like its delimiter.

The newline after a pipeline or an assignment becomes a `;`. Otherwise the grammar may join the next line to it.

`time`, `coproc` and `!` before a compound command become blanks. Otherwise the grammar reads its body as arguments.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from .budget import COPIED_CHARS, SCANNED_CHARS, SEARCHED_CHARS, Budget, TooComplex, spend_many

MAX_NESTING = 64
MAX_DELIMITER_BYTES = 256
MAX_PIPES = 1000  # the grammar needs quadratic memory for a pipeline
MAX_PREFIXES = 6  # such as `time`, in a row; the pattern for them takes exponential time
_STEPS_PER_DOCUMENT = 10  # a pattern is compiled for its end, which also takes a step for each byte

_MAY_NEED_MASKS = re.compile(rb"<[<>]|[\\`#{[\n]|time|coproc|=[=~]|\|.*\|")
_BEFORE_COMMAND = b"do then else if elif while until time coproc".split()
_STARTS_COMMAND = rb"(?:\A|(?<=[\n;&|(){!])|%b)[ \t]*+" % b"|".join(rb"(?<=\b%b\s)" % word for word in _BEFORE_COMMAND)
_PREFIX = rb"(?:(?:time(?:[ \t]++-p)?|coproc(?:[ \t]++\w+)??|!)[ \t]++)"
_IN_QUOTES = rb"""(?P<escape>\\.) | (?P<backticks>`(?:[^`\\]|\\.)*+`) | (?P<opens>\$\(\(|\$[({[]|")"""
_QUOTED = re.compile(_IN_QUOTES, re.VERBOSE | re.DOTALL)
_BARE = re.compile(
    _IN_QUOTES
    + rb"""
    | (?P<skipped>\$[$\#] | \|\| | '[^']*+'? | \$'(?:[^'\\]|\\.)*+'?)
    | (?P<parenthesis>\(\(?) | (?P<closes>[)}\]]) | (?P<newline>\n) | (?P<hash>\#)
    | (?P<string><<<) | (?P<both><>) | (?P<pipe>\|)
    | (?P<document><<(?P<dash>-?)[ \t]*+(?P<delimiter>(?:[^\s;&|<>()'"\\`$]|'[^'\n]*+'|"[^"\n\\]*+"|\\\w)++\r?))
    | (?P<word>(?<![^\s;&|(])(?:\[(?=[ ])|\{(?![\s(])|=[=~](?=[ \t]*+(?:[\n;&)<>]|\|[\s|]|\Z))))
    | """
    + _STARTS_COMMAND
    + rb"""(?: (?P<case>case[ ]) | (?P<esac>esac\b)
    | (?P<too_many>%b{%d}) | (?P<prefix>%b+ (?=[({]|(?:for|while|until|if|case|select)\s)) )
    | (?P<counted>[;&!{])  # a search is slow where commands may start, so it stops at each to pay
    """
    % (_PREFIX, MAX_PREFIXES + 1, _PREFIX),
    re.VERBOSE | re.DOTALL,
)
_GOES_ON = re.compile(rb"(?:[|&;({]|\(\)|(?<![^\s;])(?:do|then|else|in))\Z")
_ASSIGNS = re.compile(rb"\s*\w+=")
_CLOSED_BY = {b"=(": b")", b"(": b")", b"$(": b")", b"((": b")", b"${": b"}", b"$[": b"]"}
_NOT_COMMANDS = (b"((", b"${", b"$[")  # in these, `<<` and `#` are no syntax


class Document(NamedTuple):
    body: str
    expands: bool  # its delimiter has no quotes


class _PendingDocument(NamedTuple):
    """A here-document whose body starts at the next newline."""

    operator: re.Match[bytes]
    depth: int  # of substitutions


def mask(source: bytes, budget: Budget) -> tuple[bytes, dict[int, Document]]:
    """The masked text, and the here-documents by the offset of their `<<`."""
    if not _MAY_NEED_MASKS.search(source):
        return source, {}
    masker = _Masker(source, budget.spend)
    while masker.step():
        pass
    return bytes(masker.masked), masker.documents


def end_of_expansion(source: str, spend: Callable[[], None]) -> int | None:
    """Where the `$(`, `<(` or `${` that `source` starts with is closed, whatever quotes and comments it holds."""
    encoded = source.encode(errors="replace")
    spend_many(spend, len(encoded) // COPIED_CHARS)
    masker = _Masker(encoded, spend)
    while masker.step():
        if masker.is_outside:
            return len(encoded[: masker.at].decode())
    return None


class _Masker:
    def __init__(self, source: bytes, spend: Callable[[], None]) -> None:
        self._spend = spend
        self.masked = bytearray(source)
        self.documents: dict[int, Document] = {}
        self.at = 0
        self._source = source
        self._open = [b""]  # the quotes and brackets that we are in
        self._waiting: list[_PendingDocument] = []
        self._pipes = 0
        self._is_piped = False
        self._line_start = 0

    @property
    def is_outside(self) -> bool:
        return len(self._open) == 1

    def step(self) -> bool:
        """Deals with the next token. False if there is none."""
        inside = self._open[-1]
        pattern = _QUOTED if inside == b'"' else _BARE
        token = pattern.search(self._source, self.at)
        searched_to = token.start() if token else len(self._source)
        spend_many(self._spend, 1 + (searched_to - self.at) // SEARCHED_CHARS)
        if not token:
            return False
        self.at = token.end()
        match token.lastgroup:
            case "too_many":
                raise TooComplex
            case "escape" | "backticks" | "word" if token[0] != b"\\\n":
                self._fill(*token.span(), b"0" if inside == b"((" else b"/")
            case "opens" | "parenthesis":
                is_array = token[0] == b"(" and self._source.endswith(b"=", 0, token.start()) and inside != b"(("
                self._enter(b"=(" if is_array else token[0])
            case "closes" if _CLOSED_BY.get(inside) == token[0]:
                self._open.pop()
            case "hash" if inside == b"((":
                self._fill(*token.span(), b"+")  # a base, as in `10#$n`
            case _ if inside not in _NOT_COMMANDS:
                self._among_commands(token)
        if len(self._open) + len(self._waiting) > MAX_NESTING or self._pipes > MAX_PIPES:
            raise TooComplex
        return True

    def _enter(self, sign: bytes) -> None:
        if sign == self._open[-1] == b'"':
            self._open.pop()
        elif sign.endswith(b"(("):
            self._open += [b"((", b"(("]  # one for each `)` that it takes to close
        elif sign == b"(" and self._open[-1] in _NOT_COMMANDS:
            if self._open[-1] == b"((":
                self._open.append(b"((")
        else:
            self._open.append(sign)

    def _among_commands(self, token: re.Match[bytes]) -> None:
        start, end = token.span()
        match token.lastgroup:
            case "hash" if start == 0 or self.masked[start - 1] in b" \t\n;&|(":
                newline = self._source.find(b"\n", start)
                self.at = len(self._source) if newline < 0 else newline
                self._fill(start, self.at, b" ")
            case "hash":
                self._fill(start, end, b"/")
            case "case" | "prefix" if self._source.endswith(b")", 0, start) and self._open[-1] != b"case":
                pass  # a word after a substitution, not a command after a pattern
            case "case":  # its patterns end in a `)` that closes nothing
                self._open.append(b"case")
            case "esac" if self._open[-1] == b"case":
                self._open.pop()
            case "prefix":  # of a compound command, which the grammar would read as plain words
                self._fill(start, end, b" ")
            case "string":
                self.masked[start:end] = b"<  "
            case "both":
                self.masked[start:end] = b"> "
            case "document":
                self._waiting.append(_PendingDocument(token, self._open.count(b"$(")))
            case "pipe":
                self._pipes += 1
                self._is_piped = True
            case "newline":
                self._end_line(start)

    def _end_line(self, newline: int) -> None:
        line = self.masked[self._line_start : newline].rstrip()
        depth = self._open.count(b"$(")
        starting_here = [waiting for waiting in self._waiting if waiting.depth >= depth]
        for waiting in starting_here:
            self._waiting.remove(waiting)
            self._take_document(waiting)
        is_pattern = self._open[-1] == b"case" and line.endswith(b")")
        goes_on = not line or is_pattern or _GOES_ON.search(line[-8:]) or self._source.startswith(b";", newline + 1)
        may_be_joined = self._is_piped or _ASSIGNS.match(line)
        is_in_array = self._open[-1] == b"=("
        if may_be_joined and not goes_on and not is_in_array:
            self._fill(newline, newline + 1, b";")
        self._is_piped = self._is_piped and line.endswith((b"|", b"&&"))
        self._line_start = self.at

    def _take_document(self, waiting: _PendingDocument) -> None:
        """Moves a here-document's body to `documents`. One that never ends is left for the grammar to refuse."""
        operator = waiting.operator
        delimiter = re.sub(rb"""'([^']*)'|"([^"]*)"|\\(.)""", rb"\1\2\3", operator["delimiter"])
        indent = rb"^\t*+" if operator["dash"] else b"^"
        ending = rb"(?=\)|$)" if waiting.depth else b"$"
        last_line = re.compile(indent + re.escape(delimiter[:MAX_DELIMITER_BYTES]) + ending, re.MULTILINE)
        last = last_line.search(self._source, self.at)
        scanned_to = last.end() if last else len(self._source)
        scanned = scanned_to - self.at
        spend_many(self._spend, _STEPS_PER_DOCUMENT + len(delimiter) + scanned // SCANNED_CHARS)
        if not last:
            return
        body = self._source[self.at : last.start()].decode(errors="replace")
        if operator["dash"]:
            body = re.sub(r"(?m)^\t+", "", body)
        is_unquoted = delimiter == operator["delimiter"]
        self.documents[operator.start()] = Document(body, expands=is_unquoted)
        self.masked[operator.start() : operator.end()] = b"< ".ljust(len(operator[0]), b"/")
        self._fill(self.at, last.end(), b" ")
        self.at = last.end()
        if self._source.startswith(b"\n", self.at):
            self.at += 1

    def _fill(self, start: int, end: int, byte: bytes) -> None:
        self.masked[start:end] = byte * (end - start)
