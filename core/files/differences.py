"""Compares two versions of a text: which lines correspond, and a unified diff for a card or a dry run. Pure."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import AnyStr, NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from ..wording.text import count
from .jobs import checkpoint
from .lines import PIECE_BYTES, Lines, encode

CONTEXT_LINES = 3
MAX_COMPARED_CELLS = 10**9  # lines before times lines after, of the part that differs; past it they pair up in order
MAX_COMPARED_LINES = 100_000  # the most that are held one by one
MAX_DIFFED_LINES = 5000  # a longer part that differs is halved where both versions agree, or else all counts as changed
MAX_CHANGES = 20_000  # all that follows them counts as one
HALVING_TRIES = 32
_NO_NEWLINE = "\n\\ No newline at end of file"


class _Part(NamedTuple):
    """Some lines of the old version, and those in their place."""

    old: range
    new: range


def unified(before: bytes, after: bytes, max_chars: int) -> str:
    """Says so in its last line if it was cut."""
    old, new = Lines(before), Lines(after)
    hunks = _hunks(old, new)
    shown: list[str] = []
    room = max_chars
    for line in chain.from_iterable(_hunk_lines(old, new, hunk, max_chars) for hunk in hunks):
        if (room := room - len(line) - 1) < 0:
            total = sum(1 + len(_around(old, hunk).old) + sum(len(change.new) for change in hunk) for hunk in hunks)
            return "\n".join([*shown, f"… and {count(total - len(shown), 'line')} of this change, too much to show"])
        shown.append(line)
    return "\n".join(shown)


def aligned(old: list[AnyStr], new: list[AnyStr]) -> Iterator[tuple[int, int]]:
    """The indexes of lines that are the same in both, or that stand in each other's place."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    if (len(old) - head - tail) * (len(new) - head - tail) > MAX_COMPARED_CELLS:
        yield from ((n, n) for n in range(shortest - tail))
        yield from ((len(old) - n, len(new) - n) for n in range(tail, 0, -1))
        return
    for step in Levenshtein.opcodes(old, new):
        yield from zip(range(step.src_start, step.src_end), range(step.dest_start, step.dest_end), strict=False)


def same_lines(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Those of `aligned` that are the same: a line is rather changed in its place than found in another."""
    return [(at, to) for at, to in aligned(old, new) if old[at] == new[to]]


def unchanged(old: list[AnyStr], new: list[AnyStr]) -> list[tuple[int, int]]:
    """The indexes of as many lines as can be kept from one to the other."""
    if len(old) * len(new) > MAX_COMPARED_CELLS:
        return [(at, to) for at, to in aligned(old, new) if old[at] == new[to]]
    blocks = Indel.opcodes(old, new).as_matching_blocks()
    return [(block.a + n, block.b + n) for block in blocks for n in range(block.size)]


def _hunks(old: Lines, new: Lines) -> list[list[_Part]]:
    found = _changes(old, new, _Part(range(len(old)), range(len(new))))
    changes = list(islice(found, MAX_CHANGES))
    if more := next(found, None):
        changes.append(
            _without_same_ends(old, new, _Part(range(more.old.start, len(old)), range(more.new.start, len(new))))
        )
    hunks: list[list[_Part]] = []
    for change in changes:
        checkpoint()
        if not hunks or change.old.start - hunks[-1][-1].old.stop > 2 * CONTEXT_LINES:
            hunks.append([change])
        elif change.old.start == hunks[-1][-1].old.stop:
            hunks[-1][-1] = _from_to(hunks[-1][-1], change)
        else:
            hunks[-1].append(change)
    return hunks


def _from_to(first: _Part, last: _Part, lead: int = 0, trail: int = 0) -> _Part:
    return _Part(*(range(one.start - lead, other.stop + trail) for one, other in zip(first, last, strict=True)))


def _around(old: Lines, hunk: list[_Part]) -> _Part:
    lead, trail = min(hunk[0].old.start, CONTEXT_LINES), min(len(old) - hunk[-1].old.stop, CONTEXT_LINES)
    return _from_to(hunk[0], hunk[-1], lead, trail)


def _hunk_lines(old: Lines, new: Lines, hunk: list[_Part], max_chars: int) -> Iterator[str]:
    def marked(mark: str, lines: Lines, first: int, end: int) -> Iterator[str]:
        for number, line in enumerate(lines.clipped(first, end, max_chars), first + 1):
            note = _NO_NEWLINE if lines.ends_mid_line and number == len(lines) else ""
            yield mark + encode(line).decode(errors="replace") + note

    whole = _around(old, hunk)
    yield f"@@ -{_range(whole.old)} +{_range(whole.new)} @@"
    done = whole.old.start
    for change in hunk:
        yield from marked(" ", old, done, change.old.start)
        yield from marked("-", old, change.old.start, change.old.stop)
        yield from marked("+", new, change.new.start, change.new.stop)
        done = change.old.stop
    yield from marked(" ", old, done, whole.old.stop)


def _range(lines: range) -> str:
    """Lines count from 1, but an empty range names the line before it."""
    return f"{lines.start + 1},{len(lines)}" if lines else f"{lines.start},0"


def _changes(old: Lines, new: Lines, part: _Part) -> Iterator[_Part]:
    part = _without_same_ends(old, new, part)
    if max(len(part.old), len(part.new)) <= MAX_DIFFED_LINES:
        for step in Indel.opcodes(_hashes(old, part.old), _hashes(new, part.new)):
            if step.tag != "equal":
                yield _Part(part.old[step.src_start : step.src_end], part.new[step.dest_start : step.dest_end])
        return
    is_reversed = len(part.new) > len(part.old)
    if middle := _agreement(new, part.new, old, part.old) if is_reversed else _agreement(old, part.old, new, part.new):
        at, to = reversed(middle) if is_reversed else middle
        yield from _changes(old, new, _Part(range(part.old.start, at), range(part.new.start, to)))
        yield from _changes(old, new, _Part(range(at, part.old.stop), range(to, part.new.stop)))
    else:
        yield part


def _agreement(longer: Lines, ours: range, shorter: Lines, theirs: range) -> tuple[int, int] | None:
    """A few lines near the middle of `ours` that `theirs` has too, and the nearest place where it has them."""
    low, high = shorter.start(theirs.start), shorter.start(theirs.stop)
    for line in ours[len(ours) // 2 :: max(len(ours) // 4 // HALVING_TRIES, 1)][:HALVING_TRIES]:
        needle = longer.data[longer.start(line) - 1 : longer.start(line + CONTEXT_LINES)]
        near = min(low + longer.start(line) - 1 - longer.start(ours.start), high)
        sides = shorter.find_from(needle, near, high), shorter.find_before(needle, near, low)
        if places := [at for side in sides for at in islice(side, 1)]:
            return line, shorter.line_at(min(places, key=lambda at: abs(at - near))) + 1
    return None


def _hashes(lines: Lines, wanted: range) -> list[int]:
    data = memoryview(lines.data)
    return [hash(data[start:end]) for start, end in lines.spans(wanted.start, wanted.stop)]


def _without_same_ends(old: Lines, new: Lines, part: _Part) -> _Part:
    ours, theirs = _bytes(old, part.old), _bytes(new, part.new)
    same = _same_bytes(ours, theirs, from_end=False)
    if same == len(ours) == len(theirs):
        return _Part(part.old[:0], part.new[:0])
    head = old.line_at(old.start(part.old.start) + same) - part.old.start if part.old else 0
    part = _Part(part.old[head:], part.new[head:])
    same = _same_bytes(_bytes(old, part.old), _bytes(new, part.new), from_end=True)
    sides = ((lines, wanted, lines.start(wanted.stop) - same) for lines, wanted in zip((old, new), part, strict=True))
    # A line counts if it starts within the same bytes, in both versions.
    tail = min(wanted.stop - (lines.line_at(at - 1) + 1 if at else 0) for lines, wanted, at in sides) if same else 0
    return _Part(part.old[: len(part.old) - tail], part.new[: len(part.new) - tail])


def _bytes(lines: Lines, wanted: range) -> memoryview:
    return memoryview(lines.data)[lines.start(wanted.start) : lines.start(wanted.stop)]


def _same_bytes(ours: memoryview, theirs: memoryview, *, from_end: bool) -> int:
    def stretch(data: memoryview) -> bytes:
        return bytes(data[len(data) - same - step : len(data) - same] if from_end else data[same : same + step])

    same, step = 0, PIECE_BYTES
    while step := min(step, len(ours) - same, len(theirs) - same):
        checkpoint()
        if stretch(ours) == stretch(theirs):
            same += step
        else:
            step //= 2
    return same
