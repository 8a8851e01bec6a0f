"""The daemon's log: `<ISO time> [INFO|WARN|ERROR] <message>`, one line for each event whatever it holds."""

import codecs
import logging
import os
import select
import sys
from collections.abc import Callable
from contextlib import suppress

from ..loop.changes import Changes
from ..places import Places
from ..wording.text import iso_time, shorten, visible
from .feed import Feed
from .lines import append_line, gateway_files
from .masking import MARGIN_CHARS, hide_by_shape

MAX_DAY_BYTES = 256 << 20
MAX_LINE_CHARS = 8000
ECHO_BYTES = 256  # what a pipe or terminal that is ready takes without waiting


class DaemonLog(logging.Handler):
    def __init__(self, places: Places, changes: Changes, *, echo: bool) -> None:
        super().__init__()
        self.feed = Feed(changes)
        self._files, self._echo = gateway_files(places.logs), echo
        self._tag = f" [ws {places.workspace_id}]"  # workspaces share the file
        self._dropped = 0
        self._mask: Callable[[str], str] = hide_by_shape
        codecs.lookup("unicode_escape")  # `visible` needs it, and there may be no descriptor to import it with later

    def mask_with(self, mask: Callable[[str], str]) -> None:
        """The log is open before the rule files are read, or any value is known."""
        self._mask = mask

    def emit(self, record: logging.LogRecord) -> None:
        """Never raises: in the event loop's own error handler, that would end the daemon."""
        try:
            self._write(record)
        except Exception:  # the boundary
            self._dropped += 1

    def _write(self, record: logging.LogRecord) -> None:
        text = self.format(record) if record.exc_info else record.getMessage()
        message = visible(shorten(self._mask(text[: MAX_LINE_CHARS + MARGIN_CHARS]), MAX_LINE_CHARS))
        when = iso_time(record.created)
        line = f"{when} [{_level(record)}] {message}"
        self.feed.add(line)
        if self._echo:
            _echo(line)
        if not message.startswith("build: "):
            line += self._tag
        if self._dropped:
            line += f"\n{when} [WARN] {self._dropped} earlier line(s) could not be written{self._tag}"
        append_line(self._files.of_day(record.created), line, MAX_DAY_BYTES)
        self._dropped = 0


def _level(record: logging.LogRecord) -> str:
    if record.levelno >= logging.ERROR:
        return "ERROR"
    return "WARN" if record.levelno >= logging.WARNING else "INFO"


def _echo(line: str) -> None:
    """A terminal under ctrl+s, or a pipe that nobody reads, misses lines and holds up nothing."""
    data, stderr = f"{line}\n".encode(errors="replace"), sys.stderr.fileno()
    with suppress(OSError):
        while data and select.select([], [stderr], [], 0)[1]:
            data = data[os.write(stderr, data[:ECHO_BYTES]) :]
