"""The person's terminal while it is lent to a client. Whatever the client asks of it is taken back at the end."""

import os
import select
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...core.keeper.modes import RESTORE_TITLE, SAVE_TITLE, Modes, set_title
from ...core.keeper.protocol import Size

KEYS, SCREEN = 0, 1
SETTLE_SECONDS = 0.5  # for a terminal that does not answer a question
READ_BYTES = 64 << 10

_ASK_STATUS, _STATUS = b"\x1b[5n", b"\x1b[0n"


class Terminal:
    def __init__(self, title: bytes) -> None:
        """The title is for a client that sets none."""
        self._own_title = title
        self._notice = b""
        self._modes = Modes()
        self._is_drawn = False

    @property
    def size(self) -> Size:
        return Size(*os.get_terminal_size(SCREEN)).usable()

    @contextmanager
    def lent(self) -> Iterator[None]:
        before = termios.tcgetattr(KEYS)
        tty.setraw(KEYS, termios.TCSANOW)
        try:
            self.write(SAVE_TITLE)
            yield
        finally:
            with suppress(OSError, termios.error):  # it may have been closed
                try:
                    self.write(self._modes.undoing() + set_title(b"") + RESTORE_TITLE)
                    _settle()
                finally:
                    termios.tcsetattr(KEYS, termios.TCSANOW, before)

    def redraw(self, picture: bytes) -> None:
        """What was on the screen at first goes to the scrollback. The client's outdated screen is wiped."""
        scroll = b"" if self._is_drawn else b"\n" * (self.size.rows - 1)
        self.write(self._modes.undoing() + scroll + b"\x1b[H\x1b[K\x1b[B\x1b[J\x1b[H")
        self._modes = Modes()
        self._is_drawn = True
        self.show(picture)
        self._show_title()

    def show(self, output: bytes) -> None:
        title = self._modes.title
        try:
            self.write(output)
        finally:
            self._modes.feed(output)
        if self._notice and self._modes.title is not title:
            self._show_title()

    def set_notice(self, notice: bytes) -> None:
        """It stands in the title in place of the client's, until it is empty."""
        if notice != self._notice:
            self._notice = notice
            self._show_title()

    def step_below(self) -> None:
        """A client's cursor is mostly above its last rows, which the shell's prompt would overwrite."""
        if self._is_drawn and not self._modes.is_alternate:
            self.write(b"\x1b[m\x1b[r\x1b[%dH\r\n" % self.size.rows)

    def write(self, data: bytes) -> None:
        left = memoryview(data)
        while left:
            try:
                left = left[os.write(SCREEN, left) :]
            except BlockingIOError:  # another program has left the terminal that way
                select.select([], [SCREEN], [])

    def _show_title(self) -> None:
        self.write(set_title(self._notice or self._modes.title or self._own_title))


def _settle() -> None:
    """Swallows the mouse reports, key releases and answers that are still on their way. A shell would print them."""
    os.write(SCREEN, _ASK_STATUS)
    deadline = time.monotonic() + SETTLE_SECONDS
    last = b""
    while last != _STATUS and time.monotonic() < deadline:
        if select.select([KEYS], [], [], max(deadline - time.monotonic(), 0))[0]:
            byte = os.read(KEYS, 1)  # one at a time, to leave what is typed afterwards
            if not byte:
                return
            last = (last + byte)[-len(_STATUS) :]
