"""Puts `[secret:NAME]` in place of secrets, in a text or a stream. Standard library only, since `exec` uses it.

A known value is looked for in the *bare* text, without colours and line ends, so neither can hide it. A token that is
known only by its form ends with its line. A stream's end is held back for as long as it could be the start of either.
Where a known value is cut off, a large part of it counts as the whole.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property

from . import tokens
from .plain_finder import Match, PlainFinder
from .tokens import Span

ANCHOR_BYTES = 4  # no form is shorter
MIN_PART_BYTES = 8  # a part of a cut value counts from half of it on, but from no less than this
SURE_PART_BYTES = 16  # and always from this on
MIN_TURNS = 3
MAX_HELD_BYTES = 64 << 10
MAX_COLOUR_BYTES = 44
_NOISE = re.compile(rb"\x1b\[[0-9;:]{0,40}[mK]|[\r\n]")
_COLOUR = re.compile(rb"\x1b\[[0-9;:]{0,40}[mK]")
_OPEN_COLOUR = re.compile(rb"\x1b(?:\[[0-9;:]{0,40})?\Z")
_WRAPPED = re.compile(rb"[\w+/=-]{60}\r?\n?\Z")  # a line of base64, which the next one goes on from
_WRAPPED_BYTES = 62
_LINE_ENDS = (b"\n", b"\r")

Finder = Callable[[bytes], Iterable[Match]]  # gives those that overlap too


def placeholder(name: str) -> str:
    return f"[secret:{name}]"


class Table:
    """What is to be hidden. It never changes once it is made."""

    def __init__(
        self,
        names: Mapping[bytes, str],
        finder: Callable[[Sequence[bytes]], Finder] = PlainFinder,
        other_names: Iterable[str] = (),
        harmless: Collection[bytes] = (),
    ) -> None:
        """`names` has each form of each value, which may go by `other_names` too. `harmless` tokens are left alone."""
        self.names = names
        self.harmless = harmless
        self.all_names = {name.upper() for name in {*names.values(), *other_names, *tokens.NAMES}}
        self._forms = list(names)
        self._longest = max(map(len, names), default=0)
        self._new_finder = finder
        self._patterns = [*names, *tokens.STARTS]
        self._find = finder(self._patterns)

    def spans(self, data: bytes) -> list[Span]:
        """Where secrets stand, in order, each with its name. Those that overlap count as one."""
        plain = _without_colours(data)
        return self._scan(data, plain, _without_line_ends(plain))[0]

    def hide(self, data: bytes) -> bytes:
        return _replaced(data, self.spans(data))

    def scan_stream(self, data: bytes) -> tuple[list[Span], int, str]:
        """The spans; where a secret that is not complete may start; and its name, if that is a large part of it."""
        plain = _without_colours(data)
        bare = _without_line_ends(plain)
        spans, open_at = self._scan(data, plain, bare)
        if data.endswith(_LINE_ENDS) and not _WRAPPED.search(data, max(len(data) - _WRAPPED_BYTES, 0)):
            return spans, open_at, ""
        size, name = self._begun(bare)
        size = max(size, tokens.begun_start(plain))
        if size:
            open_at = min(open_at, _start_of_last(data, size))
        return spans, open_at, name

    def hide_ends(self, piece: bytes, *, start: bool, end: bool) -> bytes:
        """For a piece that was cut out of a longer text."""
        size, name = self._begun(piece) if end else (0, "")
        if name:
            piece = piece[:-size] + placeholder(name).encode()
        if not start or len(piece) < MIN_PART_BYTES:
            return piece
        first = piece[:MIN_PART_BYTES]
        for form in self._forms:
            if first in form:
                rest = form[form.find(first) :]
                if piece.startswith(rest) and _is_large(rest, form):
                    return placeholder(self.names[form]).encode() + piece[len(rest) :]
        return piece

    def _scan(self, data: bytes, plain: bytes, bare: bytes) -> tuple[list[Span], int]:
        """`plain` is `data` without its colours. Also gives where a token or a key that is not complete starts."""
        values: list[Span] = []
        starts = set()
        for number, start, end in self._find(bare):
            if number < len(self._forms):
                values.append((start, end, self.names[self._forms[number]]))
            else:
                starts.add(self._patterns[number])
        spans = _placed(_merged(values), data, _NOISE) if values else []
        if not starts:
            return spans, len(data)
        found, open_at = tokens.find(plain, starts)
        found = [span for span in found if plain[span[0] : span[1]] not in self.harmless]
        named_at = {start for start, _, _ in spans}
        for start, end, name in _placed(found, data, _COLOUR):
            spans.append((start, end, "" if start in named_at else name))  # a known value keeps its own name
        return _merged(spans), _places_in(data, _COLOUR)(open_at)

    def _begun(self, bare: bytes) -> tuple[int, str]:
        """How many of the last bytes could be the start of a value; and its name, if they are a large part of it."""
        if not self._forms:
            return 0, ""
        tail = bare[-self._longest :]
        for start in sorted({start for _, start, _ in self._find_anchors(tail)}):
            part = tail[start:]
            for form in self._by_anchor[part[:ANCHOR_BYTES]]:
                if len(form) > len(part) and form.startswith(part):
                    return len(part), self.names[form] if _is_large(part, form) else ""
        for size in range(min(ANCHOR_BYTES - 1, len(tail)), 0, -1):
            if tail[-size:] in self._parts_of_anchors:
                return size, ""
        return 0, ""

    # These are made only once they are needed, since most output ends with its line.
    @cached_property
    def _by_anchor(self) -> dict[bytes, list[bytes]]:
        forms: dict[bytes, list[bytes]] = {}
        for form in self._forms:
            forms.setdefault(form[:ANCHOR_BYTES], []).append(form)
        return forms

    @cached_property
    def _find_anchors(self) -> Finder:
        return self._new_finder(list(self._by_anchor))

    @cached_property
    def _parts_of_anchors(self) -> set[bytes]:
        return {anchor[:size] for anchor in self._by_anchor for size in range(1, ANCHOR_BYTES)}


class Sieve:
    """For one stream. `table` gives the values as they are known now."""

    def __init__(self, table: Callable[[], Table | None]) -> None:
        self._table = table
        self._held = b""
        self._stands_for = ""  # the name of the value of which a large part is held
        self._shown = b""  # what `release` has given for the start of what is held

    def feed(self, data: bytes) -> bytes:
        table = self._table()
        if not table:
            return self.flush() + data
        data = self._held + data
        open_colour = _OPEN_COLOUR.search(data, max(len(data) - MAX_COLOUR_BYTES, 0))
        spans, cut, self._stands_for = table.scan_stream(data[: open_colour.start()] if open_colour else data)
        if not spans and cut == len(data) and not self._shown:  # as nearly always
            self._held = b""
            return data
        cut = next((start for start, end, _ in spans if start < cut < end), cut)
        if len(data) - cut > MAX_HELD_BYTES:
            cut = len(data)
        self._held = data[cut:]
        return self._unshown(_replaced(data[:cut], [span for span in spans if span[1] <= cut]))

    def peek(self) -> bytes:
        """What is held back, as it would be if nothing followed."""
        table = self._table()
        held = table.hide(self._held) if self._held and table else self._held
        if self._stands_for and held == self._held and not held.endswith(_LINE_ENDS):
            return placeholder(self._stands_for).encode()
        return held

    @property
    def waiting_bytes(self) -> int:
        """Of those held back, if some have yet to be released."""
        return len(self._held) if self._held and self.peek() != self._shown else 0

    def release(self) -> bytes:
        """For a reader that cannot wait, and cannot be told to forget. The rest of a value is still hidden."""
        now = self.peek()
        new = _after(self._shown, now)
        self._shown = now
        return new

    def flush(self) -> bytes:
        last = self.release()
        self._held = self._shown = b""
        self._stands_for = ""
        return last

    def _unshown(self, text: bytes) -> bytes:
        shown = self._shown
        if shown.startswith(text):
            self._shown = shown[len(text) :]
            return b""
        self._shown = b""
        return _after(shown, text)


def looks_random(part: bytes) -> bool:
    """Ordinary text may well be `development` or `https://hooks.`, even if some secret starts like that."""
    return tokens.count_turns(part) >= MIN_TURNS


def _is_large(part: bytes, form: bytes) -> bool:
    return len(part) >= min(max(len(form) // 2, MIN_PART_BYTES), SURE_PART_BYTES) and looks_random(part)


def _after(shown: bytes, text: bytes) -> bytes:
    """What is new in `text`. Where it differs from what was shown, that line comes again."""
    if text.startswith(shown):
        return text[len(shown) :]
    same = 0
    for line in shown.splitlines(keepends=True):
        if not text.startswith(line, same):
            break
        same += len(line)
    return text[same:]


def _without_colours(data: bytes) -> bytes:
    return _COLOUR.sub(b"", data) if b"\x1b" in data else data


def _without_line_ends(data: bytes) -> bytes:
    return data.translate(None, b"\r\n")


def _bare(data: bytes) -> bytes:
    return _without_line_ends(_without_colours(data))


def _merged(spans: list[Span]) -> list[Span]:
    """Those that overlap become one, with the name of the first and longest that has a name."""
    merged: list[Span] = []
    for start, end, name in sorted(spans, key=lambda span: (span[0], not span[2], -span[1])):
        if merged and start < merged[-1][1]:
            first_start, first_end, first_name = merged[-1]
            merged[-1] = first_start, max(end, first_end), first_name
        else:
            merged.append((start, end, name))
    return merged


def _placed(spans: list[Span], data: bytes, noise: re.Pattern[bytes]) -> list[Span]:
    """Spans in the text without its `noise`, as they stand in `data`."""
    if not spans:
        return []
    place = _places_in(data, noise)
    return [(place(start), place(end - 1) + 1, name) for start, end, name in spans]


def _places_in(data: bytes, noise: re.Pattern[bytes]) -> Callable[[int], int]:
    """From an offset in the text without its `noise` to the same byte's in `data`."""
    marks = [0]
    skipped = [0]
    for found in noise.finditer(data):
        marks.append(found.start() - skipped[-1])
        skipped.append(skipped[-1] + len(found[0]))
    return lambda offset: offset + skipped[bisect_right(marks, offset) - 1]


def _start_of_last(data: bytes, size: int) -> int:
    """Where its last `size` bare bytes start."""
    if len(_bare(data[-size:])) == size and b"\x1b" not in data[-size - MAX_COLOUR_BYTES :]:
        return len(data) - size
    tail = data[-(size + 2) * MAX_COLOUR_BYTES :]
    if len(_bare(tail)) <= size + MAX_COLOUR_BYTES:  # its start may be the rest of a colour
        tail = data
    return len(data) - len(tail) + _places_in(tail, _NOISE)(len(_bare(tail)) - size)


def _replaced(data: bytes, spans: Iterable[Span]) -> bytes:
    """The colours and line ends that stood inside a value follow its placeholder."""
    pieces: list[bytes] = []
    done = 0
    for start, end, name in spans:
        pieces += (data[done:start], placeholder(name).encode(), *_NOISE.findall(data, start, end))
        done = end
    return b"".join((*pieces, data[done:])) if pieces else data
