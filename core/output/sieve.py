"""Puts `[secret:NAME]` in place of known values, in a text or a stream. Standard library only, since `exec` uses it.

A value is looked for in the *bare* text, without colours and line ends, so neither can hide it. A stream's end is held
back for as long as it could be the start of a value. Where a value is cut off, a large part of it counts as the whole.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

ANCHOR_BYTES = 4  # no form is shorter
MIN_PART_BYTES, SURE_PART_BYTES = 8, 16  # of a cut value: a part counts from half of it on, within these
MAX_HELD_BYTES = 64 << 10
_NOISE = re.compile(rb"\x1b\[[0-9;:]{0,40}[mK]|[\r\n]")
_COLOUR = re.compile(rb"\x1b\[[0-9;:]{0,40}[mK]")
MIN_TURNS = 3
_TURN = re.compile(rb"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")  # from one kind of character to another
_OPEN_COLOUR = re.compile(rb"\x1b(?:\[[0-9;:]{0,40})?\Z")
_WRAPPED = re.compile(rb"[\w+/=-]{60}\r?\n?\Z")  # a line of base64, which the next one goes on from

Match = tuple[int, int, int]  # which pattern, from where, to where
Finder = Callable[[bytes], Iterable[Match]]  # gives those that overlap too


def plain_finder(patterns: Sequence[bytes]) -> Finder:
    def find(data: bytes) -> Iterator[Match]:
        for number, pattern in enumerate(patterns):
            at = -1
            while (at := data.find(pattern, at + 1)) >= 0:
                yield number, at, at + len(pattern)

    return find


def placeholder(name: str) -> str:
    return f"[secret:{name}]"


class Table:
    """Never changes once it is made."""

    def __init__(
        self,
        names: Mapping[bytes, str],
        finder: Callable[[Sequence[bytes]], Finder] = plain_finder,
        other_names: Iterable[str] = (),
    ) -> None:
        """`names` has each form of each value. A value may go by `other_names` too."""
        self.all_names = {name.upper() for name in (*names.values(), *other_names)}
        self.names, self._forms = names, [*names]
        self._by_anchor: dict[bytes, list[bytes]] = {}
        for form in names:
            self._by_anchor.setdefault(form[:ANCHOR_BYTES], []).append(form)
        self._starts = {anchor[:size] for anchor in self._by_anchor for size in range(1, ANCHOR_BYTES)}
        self._longest = max(map(len, names), default=0)
        self._find, self._find_anchors = finder(self._forms), finder([*self._by_anchor])

    def spans(self, data: bytes, bare: bytes | None = None) -> list[tuple[int, int, str]]:
        """Where values stand, in order, each with its name. Those that overlap count as one."""
        found: list[tuple[int, int, str]] = []
        for number, start, end in sorted(
            self._find(_bare(data) if bare is None else bare), key=lambda m: (m[1], -m[2])
        ):
            if found and start < found[-1][1]:
                found[-1] = found[-1][0], max(end, found[-1][1]), found[-1][2]
            else:
                found.append((start, end, self.names[self._forms[number]]))
        if not found:
            return found
        place = _places_in(data)
        return [(place(start), place(end - 1) + 1, name) for start, end, name in found]

    def hide(self, data: bytes) -> bytes:
        return _replaced(data, self.spans(data))

    def begun(self, bare: bytes) -> tuple[int, str]:
        """How many of the last bytes could be the start of a value; and its name, if they are a large part of it."""
        tail = bare[-self._longest :]
        for start in sorted({start for _, start, _ in self._find_anchors(tail)}):
            part = tail[start:]
            for form in self._by_anchor[part[:ANCHOR_BYTES]]:
                if len(form) > len(part) and form.startswith(part):
                    return len(part), self.names[form] * _is_large(part, form)
        return next(
            (size for size in range(ANCHOR_BYTES - 1, 0, -1) if len(tail) >= size and tail[-size:] in self._starts), 0
        ), ""

    def hide_ends(self, piece: bytes, *, start: bool, end: bool) -> bytes:
        """For a piece that was cut out of a longer text."""
        size, name = self.begun(piece) if end else (0, "")
        if name:
            piece = piece[:-size] + placeholder(name).encode()
        first = piece[:MIN_PART_BYTES]
        for form in self._forms if start and len(first) == MIN_PART_BYTES else ():
            if (at := form.find(first)) >= 0 and piece.startswith(rest := form[at:]) and _is_large(rest, form):
                return placeholder(self.names[form]).encode() + piece[len(rest) :]
        return piece


class Sieve:
    """For one stream. `table` gives the values as they are known now."""

    def __init__(self, table: Callable[[], Table | None]) -> None:
        self._table = table
        self._held, self._stands_for = b"", ""
        self._shown = b""  # what `release` has given for the start of what is held

    def feed(self, data: bytes) -> bytes:
        if not (table := self._table()):
            return self.flush() + data
        data = self._held + data
        whole = (
            data[: open_colour.start()] if (open_colour := _OPEN_COLOUR.search(data, max(len(data) - 44, 0))) else data
        )
        spans = table.spans(whole, bare := _bare(whole))
        is_line_over = whole.endswith((b"\n", b"\r")) and not _WRAPPED.search(whole, max(len(whole) - 62, 0))
        size, self._stands_for = (0, "") if is_line_over else table.begun(bare)
        cut = _start_of_last(whole, size) if size else len(whole)
        cut = next((start for start, end, _ in spans if start < cut < end), cut)
        if len(data) - cut > MAX_HELD_BYTES:
            cut = len(data)
        self._held = data[cut:]
        return self._unshown(_replaced(data[:cut], [span for span in spans if span[1] <= cut]))

    def peek(self) -> bytes:
        """What is held back, as it would be if nothing followed."""
        held = table.hide(self._held) if self._held and (table := self._table()) else self._held
        if self._stands_for and held == self._held and not held.endswith((b"\n", b"\r")):
            return placeholder(self._stands_for).encode()
        return held

    @property
    def waiting_bytes(self) -> int:
        """Of those held back, if some have yet to be released."""
        return len(self._held) if self._held and self.peek() != self._shown else 0

    def release(self) -> bytes:
        """For a reader that cannot wait, and cannot be told to forget. The rest of a value is still hidden."""
        now = self.peek()
        new, self._shown = now.removeprefix(self._shown), now
        return new

    def flush(self) -> bytes:
        last = self.release()
        self._held, self._stands_for, self._shown = b"", "", b""
        return last

    def _unshown(self, text: bytes) -> bytes:
        shown = self._shown
        self._shown = shown[len(text) :] if shown.startswith(text) else b""
        return b"" if shown.startswith(text) else text.removeprefix(shown)


def looks_random(part: bytes) -> bool:
    """Ordinary text may well be `development` or `https://hooks.`, even if some secret starts like that."""
    return len(_TURN.findall(part)) >= MIN_TURNS


def _is_large(part: bytes, form: bytes) -> bool:
    return len(part) >= min(max(len(form) // 2, MIN_PART_BYTES), SURE_PART_BYTES) and looks_random(part)


def _bare(data: bytes) -> bytes:
    return (_COLOUR.sub(b"", data) if b"\x1b" in data else data).translate(None, b"\r\n")


def _places_in(data: bytes) -> Callable[[int], int]:
    """From an offset in the bare text to the same byte's in `data`."""
    marks, skipped = [0], [0]
    for noise in _NOISE.finditer(data):
        marks.append(noise.start() - skipped[-1])
        skipped.append(skipped[-1] + len(noise[0]))
    return lambda offset: offset + skipped[bisect_right(marks, offset) - 1]


def _start_of_last(data: bytes, size: int) -> int:
    """Where its last `size` bare bytes start."""
    if len(_bare(tail := data[-size:])) == size and b"\x1b" not in data[-size - 44 :]:
        return len(data) - size
    tail = data[-size * 48 - 48 :]
    tail = tail if len(_bare(tail)) > size + 48 else data
    return len(data) - len(tail) + _places_in(tail)(len(_bare(tail)) - size)


def _replaced(data: bytes, spans: Iterable[tuple[int, int, str]]) -> bytes:
    """The colours and line ends that stood inside a value follow its placeholder."""
    pieces, done = list[bytes](), 0
    for start, end, name in spans:
        pieces += (data[done:start], placeholder(name).encode(), *_NOISE.findall(data, start, end))
        done = end
    return b"".join((*pieces, data[done:])) if pieces else data
