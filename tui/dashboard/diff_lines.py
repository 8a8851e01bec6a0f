"""A file's hunks as numbered lines, and the words in which a changed line differs from the one that it replaces."""

import re
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from rapidfuzz.distance import Indel

from ...core.wording.text import visible

TAB_COLUMNS = 4
MAX_COMPARED_CHARS = 2000  # in a longer line no words are marked
MAX_CANDIDATES = 8  # added lines that a removed one is held against
MIN_LIKENESS = 0.5  # below this, two lines are not versions of each other
_HUNK = re.compile(r"@@ -(\d+),\d+ \+(\d+),\d+ @@")
_ENDS_IN_LF = re.compile(r"^[-+ ].*(?<!\r)$(?!\n\\ No newline)", re.MULTILINE)
_WORDS = re.compile(r"\w+|\s+|.")

Kind = Literal["hunk", "same", "added", "removed", "note", "warning"]


@dataclass(eq=False, slots=True)
class Line:
    kind: Kind
    text: str  # safe to show
    old: int | None = None  # its numbers
    new: int | None = None
    counterpart: str | None = None  # the text that it replaces, or that replaces it

    @property
    def number(self) -> int | None:
        """The one by which a comment names it."""
        return self.new or self.old

    @property
    def is_change(self) -> bool:
        return self.kind in ("added", "removed")


def parse(hunks: str) -> list[Line]:
    lines: list[Line] = []
    old = new = 0
    if not _ENDS_IN_LF.search(hunks):  # a carriage return is shown only where the endings differ
        hunks = hunks.replace("\r\n", "\n").removesuffix("\r")
    for raw in hunks.split("\n") if hunks else ():
        text = _shown(raw[1:])
        if header := _HUNK.fullmatch(raw):
            old, new = int(header[1]), int(header[2])
            lines.append(Line("hunk", raw))
        elif raw.startswith("+"):
            lines.append(Line("added", text, new=new))
            new += 1
        elif raw.startswith("-"):
            lines.append(Line("removed", text, old=old))
            old += 1
        elif raw.startswith(" "):
            lines.append(Line("same", text, old, new))
            old += 1
            new += 1
        else:
            lines.append(Line("note", _shown(raw)))
    _find_counterparts(lines)
    return lines


def changed_words(line: Line) -> list[tuple[int, int]]:
    """Where in its text each stretch starts and ends that its counterpart lacks."""
    if line.counterpart is None:
        return []
    words = _WORDS.findall(line.text)
    starts = [0, *accumulate(map(len, words))]
    stretches: list[tuple[int, int]] = []
    for step in Indel.opcodes(words, _WORDS.findall(line.counterpart)):
        start, end = starts[step.src_start], starts[step.src_end]
        if step.tag == "equal" or start == end:
            continue
        if stretches and not line.text[stretches[-1][1] : start].strip():
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


def _shown(text: str) -> str:
    return visible(text.expandtabs(TAB_COLUMNS))


def _find_counterparts(lines: list[Line]) -> None:
    removed: list[Line] = []
    added: list[Line] = []
    for line in lines:
        if line.kind == "removed":
            removed.append(line)
        elif line.kind == "added":
            added.append(line)
        elif line.kind != "note":
            _pair(removed, added)
            removed, added = [], []
    _pair(removed, added)


def _pair(removed: list[Line], added: list[Line]) -> None:
    """In order, so that no two pairs cross."""
    first_free = 0
    for line in removed:
        candidates = added[first_free : first_free + MAX_CANDIDATES]
        likenesses = [_likeness(line.text, other.text) for other in candidates]
        best = max(likenesses, default=0)
        if best >= MIN_LIKENESS:
            first_free += likenesses.index(best) + 1
            other = added[first_free - 1]
            line.counterpart, other.counterpart = other.text, line.text


def _likeness(one: str, other: str) -> float:
    if max(len(one), len(other)) > MAX_COMPARED_CHARS:
        return 0
    return Indel.normalized_similarity(one.strip(), other.strip())
