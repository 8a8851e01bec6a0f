"""What a search shows of a hit: the part of a long line that holds it, and the lines around."""

from collections.abc import Collection

import regex

from ..output.excerpts import search
from ..wording.text import shorten
from .finders import SHOWN_LINE_CHARS
from .jobs import checkpoint

CHARS_BEFORE_HIT = 80


def lines_around(text: str, hits: Collection[int], context: int, pattern: regex.Pattern[str] | None) -> dict[int, str]:
    """By their numbers, from 1."""
    wanted = {number for hit in hits for number in range(hit - context, hit + context + 1)}
    lines, start = {}, 0
    for number in range(1, max(wanted) + 1):
        if start >= len(text):
            break
        end = text.find("\n", start) + 1 or len(text)
        if number in wanted:
            lines[number] = _part(text[start:end].removesuffix("\n"), pattern if number in hits else None)
        checkpoint()
        start = end
    return lines


def _part(line: str, pattern: regex.Pattern[str] | None) -> str:
    hit = search(pattern, line) if pattern and len(line) > SHOWN_LINE_CHARS else None
    if not hit or hit.end() < SHOWN_LINE_CHARS or hit.start() <= CHARS_BEFORE_HIT:
        return shorten(line, SHOWN_LINE_CHARS)
    start = hit.start() - CHARS_BEFORE_HIT
    return shorten("…" + line[start : start + SHOWN_LINE_CHARS], SHOWN_LINE_CHARS)
