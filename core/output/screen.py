"""What a person would see in a shell's terminal.

Plain text asks the terminal nothing, so it waits in a backlog until somebody looks, and a flood that nobody
watches is never emulated. Text with an escape in it is emulated at once: it may be a question.
"""

from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from ..loop.changes import Changes
from ..wording.text import shorten, visible
from .emulator import Emulator
from .rows import Row

COLUMNS, ROWS = 120, 40
BACKLOG_BYTES = 128 << 10
MAX_CAPTION_CHARS = 2000
MAX_FOUND = 1000
BOLD, DIM, RED = "1", "2", "31"  # the styles of captions, as SGR parameters
# What a program can ask to hear of the mouse: presses, releases too, drags too, or every move.
MOUSE_MODES = PRESSES, CLICKS, DRAGS, MOVES = 9, 1000, 1002, 1003
_NEWLINE_MODE = b"\x1b[20h"
_SKIPPED = b"\r\n\x1b[2m[output skipped here; the command's history has it]\x1b[m\r\n"
_LONGEST_QUESTION_BYTES = 64
_LEAVE_FULL_SCREEN = b"\x18\x1b[?1049l"
# Ends any open sequence, then undoes colours, a scroll region, a hidden cursor, key and mouse modes, and line art.
_RESET = (
    b"\x18\x1b[m\x1b7\x1b[r\x1b8\x1b[?7;25h\x1b[?1;9;1000;1002;1003;1004;1005;1006;1015;1016;2004l"
    b"\x1b[<99u\x1b[>4;0m\x1b[4l\x1b(B\x0f"
)


class View(NamedTuple):
    rows: list[Row]
    top: int
    total: int
    cursor: tuple[int, int] | None
    full_screen: bool
    wants_mouse: bool


class Screen:
    def __init__(self, reply: Callable[[bytes], None] | None) -> None:
        """`reply` takes the answers to a program's questions. Without it, the output comes from a pipe."""
        self.columns, self.rows = COLUMNS, ROWS
        self.changes = Changes()
        self._reply = reply
        self._emulator: Emulator | None = None
        self._backlog: deque[bytes] = deque()
        self._backlog_bytes = 0
        self._skipped = False
        self._maybe_in_sequence = False
        self._needs_reset = False
        self._at_line_start = True

    @property
    def emulator(self) -> Emulator:
        """The emulator, brought up to date."""
        if self._emulator is None:
            self._emulator = Emulator(self.columns, self.rows, self._reply or (lambda _: None))
            if not self._reply:
                self._emulator.feed(_NEWLINE_MODE)
        if self._backlog:
            if self._skipped:
                self._emulator.feed(_SKIPPED)
            self._emulator.feed(b"".join(self._backlog))
            self._backlog.clear()
            self._backlog_bytes, self._skipped = 0, False
        return self._emulator

    def feed(self, data: bytes) -> None:
        escape = data.rfind(b"\x1b")
        if escape >= 0 or self._maybe_in_sequence:
            self._maybe_in_sequence = len(data) - max(escape, 0) < _LONGEST_QUESTION_BYTES
            self._needs_reset = True
            self.emulator.feed(data)
        else:
            self._defer(data)
        self._at_line_start = data.endswith(b"\n")
        self.changes.announce()

    def view(self, height: int, top: int | None) -> View:
        """Up to `height` rows from row `top` on, or the newest ones. A full-screen program is given whole."""
        emulator = self.emulator
        live, history, (x, y) = emulator.rows(), emulator.history_rows, emulator.cursor
        wants_mouse = any(map(emulator.mode, MOUSE_MODES))
        if emulator.full_screen:
            return View(live, 0, len(live), (x, y) if emulator.cursor_visible else None, True, wants_mouse)
        total = history + max(y, *(index for index, row in enumerate(live) if row.runs), 0) + 1
        oldest = history if height <= self.rows else 0  # what ctrl+l has cleared away stays out of view
        start = max(total - height, oldest) if top is None else min(top, total - 1)
        rows: list[Row] = []
        while len(rows) < height and start + len(rows) < history:
            rows += emulator.rows(start + len(rows))[: history - start - len(rows)]
        rows = (rows + live[max(start - history, 0) : total - history])[:height]
        cursor = (x, history + y - start) if emulator.cursor_visible else None
        return View(rows, start, total, cursor, False, wants_mouse)

    def find(self, text: str) -> list[int]:
        """The rows where `text` starts, in any case; the newest `MAX_FOUND`."""
        rows, wanted = [line.lower() for line in self.emulator.lines()], text.lower()
        joined = (row + following if len(row) >= self.columns else row for row, following in pairwise([*rows, ""]))
        return [index for index, line in enumerate(joined) if 0 <= line.find(wanted) < len(rows[index])][-MAX_FOUND:]

    def caption(self, text: str, style: str) -> None:
        """Adds a line of shellgate's own, in one of the styles above."""
        lines = visible(shorten(text, MAX_CAPTION_CHARS), keep="\n\t").rstrip("\n").replace("\n", "\r\n  ")
        fresh_line = "" if self._at_line_start else "\r\n"
        self._defer(f"{fresh_line}\x1b[{style}m{lines}\x1b[m\r\n".encode())
        self._at_line_start = True
        self.changes.announce()

    def reset_modes(self) -> None:
        """Puts right what a program that was killed, or careless, left switched on."""
        if self._needs_reset:
            emulator = self.emulator
            if emulator.full_screen:
                emulator.feed(_LEAVE_FULL_SCREEN)
            emulator.feed(_RESET)
            self._needs_reset = self._maybe_in_sequence = False
            self._at_line_start = emulator.cursor[0] == 0
            self.changes.announce()

    def resize(self, columns: int, rows: int) -> None:
        self.emulator.resize(columns, rows)
        self.columns, self.rows = columns, rows
        self.changes.announce()

    def clear(self) -> None:
        """Gives back the memory."""
        if self._emulator:
            self._emulator.close()
        self._emulator = None
        self._backlog.clear()
        self._backlog_bytes = 0
        self._skipped = self._maybe_in_sequence = self._needs_reset = False
        self._at_line_start = True

    def _defer(self, data: bytes) -> None:
        self._backlog.append(data)
        self._backlog_bytes += len(data)
        while self._backlog_bytes > BACKLOG_BYTES and len(self._backlog) > 1:
            self._backlog_bytes -= len(self._backlog.popleft())
            self._skipped = True
