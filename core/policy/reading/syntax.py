"""A script and its parse tree."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from .budget import SCANNED_CHARS, Budget, TooComplex
from .grammar_fixes import mask
from .parts import UNKNOWN

UNKNOWN_IN_SCRIPT = "${_}"  # the grammar cannot read a NUL
MAX_SCRIPT_CHARS = 4 << 20  # a search through it is paid for only afterwards
_LANGUAGE = Language(tree_sitter_bash.language())
# The parser reports after each 100 of its operations. They are up to twenty times slower where signs stand close.
_STEPS_PER_REPORT = 20
_STEPS_PER_SIGN = 2
_SAMPLE_BYTES = 64
_SIGN = re.compile(rb"[^\w\s./-]")
_BARE_NEWLINE = re.compile(rb"(?:[ \t]|\\\n)*+\n")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")


class Script:
    def __init__(self, text: str, budget: Budget) -> None:
        if len(text) > MAX_SCRIPT_CHARS:
            raise TooComplex
        budget.spend(1 + len(text) // SCANNED_CHARS)
        self.source = text.replace(UNKNOWN, UNKNOWN_IN_SCRIPT).encode(errors="replace")
        self._masked, self.documents = mask(self.source, budget)
        self.root = _parse(self._masked, budget)

    def text(self, first: Node, last: Node | None = None) -> str:
        return self.source[first.start_byte : (last or first).end_byte].decode(errors="replace")

    def words(self, nodes: Iterable[Node]) -> list[str]:
        """The text of each. The grammar splits some words, such as `"a"$b-c`, so pieces that touch are joined."""
        words: list[str] = []
        previous_end = 0
        for node in nodes:
            start = node.start_byte
            end = node.end_byte
            text = self.source[start:end].decode(errors="replace")
            gap = self.source[previous_end:start].replace(b"\\\n", b"")
            if words and not gap:
                words[-1] += text
            else:
                words.append(text.lstrip(" \t\n"))
            previous_end = end
        return words

    def spans_lines(self, nodes: list[Node]) -> bool:
        """A bare newline lies between two of them, so the grammar is wrong to call them one command."""
        if not nodes or self._masked.find(b"\n", nodes[0].end_byte, nodes[-1].start_byte + 1) < 0:
            return False
        gaps = (self._masked[one.end_byte : other.start_byte + 1] for one, other in pairwise(nodes))
        return any(_BARE_NEWLINE.match(gap) for gap in gaps)

    def substitutions(self, nodes: list[Node]) -> Iterator[str]:
        """The text of the outermost ones."""
        waiting = [node for node in reversed(nodes) if self.source.find(b"(", node.start_byte, node.end_byte) >= 0]
        while waiting:
            node = waiting.pop()
            if node.type in _SUBSTITUTIONS:
                yield self.text(node).lstrip()
            else:
                waiting += reversed(node.named_children)


def _parse(source: bytes, budget: Budget) -> Node:
    """The grammar reads some input again and again, and takes long to recover from errors. Both are counted."""

    def read(offset: int, _: object) -> bytes:
        if budget.count(1):
            return b""
        return source[offset : offset + SCANNED_CHARS]

    def should_stop(offset: int, _: bool) -> bool:
        signs = _SIGN.findall(source, max(offset - _SAMPLE_BYTES, 0), offset)
        return budget.count(_STEPS_PER_REPORT + _STEPS_PER_SIGN * len(signs))

    try:
        root = Parser(_LANGUAGE).parse(read, progress_callback=should_stop).root_node
    except ValueError:  # it was stopped
        raise TooComplex from None
    budget.spend()
    return root
