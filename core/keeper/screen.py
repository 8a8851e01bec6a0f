"""A client's screen, and the bytes that bring it back on another terminal.

The emulator's own formatter is not used: it loses links and coloured blank rows, and colours the gaps between words.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from ..output.emulator import Emulator
from ..output.rows import Row
from .modes import Modes
from .protocol import Size

SCROLLBACK_BYTES = 2 << 20  # about 1,700 rows of 120 columns
MAX_UNFED_BYTES = 8 << 10
MAX_HISTORY_BYTES = 512 << 10  # of a redraw; the oldest rows are left out

_COLOUR_ANSWER = re.compile(rb"\x1b\]1[01];rgb:[0-9a-fA-F/]{5,14}(?:\x07|\x1b\\)")
_ATTRIBUTES = {"bold": 1, "dim": 2, "italic": 3, "underline": 4, "reverse": 7, "conceal": 8, "strike": 9}


class Screen:
    def __init__(self, size: Size) -> None:
        self.size = size
        self._answers = bytearray()
        self._unfed = bytearray()
        self._modes = Modes()
        self._emulator = Emulator(*size, self._answers.extend, SCROLLBACK_BYTES)
        self._emulator.feed(b"\x1b[?2027l")  # as terminals start, so that a client which wants it asks for it

    @property
    def takes_pastes(self) -> bool:
        self._catch_up()
        return self._emulator.bracketed_paste

    @property
    def reports_focus(self) -> bool:
        self._catch_up()
        return self._emulator.mode(1004)

    def text(self) -> str:
        self._catch_up()
        return self._emulator.text()

    def feed(self, output: bytes) -> bytes:
        """Takes whole sequences, and gives the answers to the questions among them."""
        self._catch_up()
        return self._emulate(output)

    def feed_later(self, output: bytes) -> None:
        """For output whose questions another terminal answers."""
        self._unfed += output
        if len(self._unfed) > MAX_UNFED_BYTES:
            self._catch_up()

    def learn_colours(self, typed: bytes) -> None:
        """From the answers of the person's terminal, so that a client keeps its theme while they are away."""
        for answer in _COLOUR_ANSWER.findall(typed):
            self._emulator.feed(answer)  # which reads the same as the request to set that colour

    def resize(self, size: Size) -> None:
        self._catch_up()
        self.size = size
        self._modes.note_resize()
        self._emulator.resize(*size)

    def redraw(self, *, with_history: bool) -> bytes:
        """For a terminal of this size in its default modes, whose screen is blank with the cursor at the top."""
        self._catch_up()
        if not self._emulator.full_screen:
            picture = self._main_screen(with_history)
        else:
            cursor = self._cursor()
            self._emulator.feed(b"\x1b[?47l\x1b8")  # this switch clears nothing, and the main cursor was saved
            picture = self._main_screen(with_history) + self._position()
            self._emulator.feed(b"\x1b[?47h" + cursor)
            picture += b"\x1b[?1049h\x1b[2J" + self._live_rows() + self._modes.keyboard(of_alternate=True)
        return picture + self._modes.requests() + self._cursor()

    def _catch_up(self) -> None:
        if self._unfed:
            self._emulate(bytes(self._unfed))
            self._unfed.clear()

    def _emulate(self, output: bytes) -> bytes:
        self._answers.clear()
        self._modes.feed(output)
        self._emulator.feed(output)
        return bytes(self._answers)

    def _main_screen(self, with_history: bool) -> bytes:
        history = self._history() if with_history else b""
        return history + self._live_rows() + self._modes.keyboard(of_alternate=False)

    def _history(self) -> bytes:
        """Prints the rows, and scrolls them off the screen."""
        lines: list[bytes] = []
        room = MAX_HISTORY_BYTES
        is_continued = False
        for row in self._history_from_newest():
            line = _paint(row) + (b"" if row.wraps and is_continued else b"\r\n")
            room -= len(line)
            if room < 0:
                break
            lines.append(line)
            is_continued = bool(row.runs)
        return b"".join(reversed(lines)) + b"\n" * (self.size.rows - 1) if lines else b""

    def _history_from_newest(self) -> Iterator[Row]:
        for end in range(self._emulator.history_rows, 0, -self.size.rows):
            top = max(end - self.size.rows, 0)
            yield from reversed(self._emulator.rows(top, for_terminal=True)[: end - top])

    def _live_rows(self) -> bytes:
        parts = []
        is_continuation = False
        for y, row in enumerate(self._emulator.rows(for_terminal=True)):
            if row.runs and not is_continuation:
                parts.append(_move(0, y))
            parts.append(_paint(row))
            is_continuation = row.wraps
        return b"".join(parts)

    def _cursor(self) -> bytes:
        """Its place and its pen. Only printing a row's last cell can leave a terminal about to wrap."""
        pen = _select(self._emulator.pen).encode()
        if not self._emulator.is_about_to_wrap:
            return self._position() + pen
        y = self._emulator.cursor[1]
        return _move(0, y) + b"\x1b[m" + _paint(self._emulator.rows(for_terminal=True)[y]) + pen

    def _position(self) -> bytes:
        return _move(*self._emulator.cursor)


def _move(x: int, y: int) -> bytes:
    return b"\x1b[%d;%dH" % (y + 1, x + 1)


def _paint(row: Row) -> bytes:
    """Starts and ends with the plain pen."""
    parts = []
    pen = ""
    for text, words in row.runs:
        style, _, link = words.partition(" link ")
        if style != pen:
            parts.append(_select(style))
            pen = style
        parts.append(f"\x1b]8;;{link}\x1b\\{text}\x1b]8;;\x1b\\" if link else text)
    if pen:
        parts.append("\x1b[m")
    return "".join(parts).encode(errors="replace")


@lru_cache(maxsize=256)
def _select(style: str) -> str:
    """The sequence for a style in words, such as "bold color(1) on #102030"."""
    codes = ["0"]
    base = 30
    for word in style.split():
        if word == "on":
            base = 40
        elif word in _ATTRIBUTES:
            codes.append(str(_ATTRIBUTES[word]))
        else:
            codes.append(_colour(word, base))
    return f"\x1b[{';'.join(codes)}m"


def _colour(word: str, base: int) -> str:
    if word.startswith("#"):
        red, green, blue = bytes.fromhex(word[1:])
        return f"{base + 8};2;{red};{green};{blue}"
    index = int(word.removeprefix("color(").removesuffix(")"))
    if index < 8:
        return str(base + index)
    if index < 16:
        return str(base + 60 + index - 8)
    return f"{base + 8};5;{index}"
