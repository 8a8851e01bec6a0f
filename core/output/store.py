"""Keeps one command's text: the newest part in memory, the rest in a file of limited size.

Offsets count the UTF-8 bytes of everything that was printed, kept or not. The text is, in order:

    filed     final, and in the file; these bytes never change, so threads may read them
    dropped   counted and gone, once the file is full or cannot be written
    recent    in memory, from where the last lines can be taken back for a redraw
    draft     what the cursor can still change; its owner passes it to `snapshot`
"""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..places import make_private, open_private
from .sieve import Table, placeholder

RECENT_BYTES = 256 << 10
BLOCK_BYTES = 1 << 20
LONG_LINE_BYTES = 16 << 10
UNFILED_BYTES = 1 << 10  # a finished output this small gets no file unless someone asks for one
MAX_FINISHED_FILES = 1000
FINISHED_FILES_BUDGET = 4  # all finished outputs together, in units of one output's limit


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The text at one moment."""

    path: Path
    filed: int
    filed_lines: int
    dropped: int
    dropped_lines: int
    tail: bytes

    @property
    def size(self) -> int:
        return self.filed + self.dropped + len(self.tail)

    @property
    def lines(self) -> int:
        unfinished = self.read(max(self.size - 1, 0), self.size) not in (b"", b"\n")
        return self.filed_lines + self.dropped_lines + self.tail.count(b"\n") + unfinished

    def read(self, start: int, end: int) -> bytes:
        """What is kept of the text between two offsets."""
        head = b""
        if start < self.filed:
            with suppress(OSError), open(self.path, "rb") as file:
                head = os.pread(file.fileno(), min(end, self.filed) - start, start)
        tail_start = self.filed + self.dropped
        return head + self.tail[max(start - tail_start, 0) : max(end - tail_start, 0)]

    def line_start(self, offset: int) -> int:
        """The start of the line that holds `offset`, if that is near; else `offset`."""
        before = self.read(max(offset - LONG_LINE_BYTES, 0), offset)
        if b"\n" in before or len(before) == offset:
            return offset - len(before) + before.rfind(b"\n") + 1
        return offset

    def blocks(self, start: int = 0) -> Iterator[tuple[int, bytes]]:
        """What is kept, in pieces that end with a line where they can, each with its first line's number."""
        line, end = 1, self.filed if self.dropped else self.size
        while start < end and (block := self.read(start, min(start + BLOCK_BYTES, end))):
            if start + len(block) < end:
                block = block[: block.rfind(b"\n") + 1] or block
            yield line, block
            line += block.count(b"\n")
            start += len(block)
        if self.dropped:
            yield self.filed_lines + self.dropped_lines + 1, self.tail


class Output:
    def __init__(self, path: Path, max_bytes: int) -> None:
        self.path = path
        self.max_bytes = max_bytes
        self.file_bytes = 0
        self.problem = ""  # why the file could not take all, if not for its limit
        self._keep = min(RECENT_BYTES, max_bytes // 4)
        self._recent = bytearray()
        self._filed = self._filed_lines = self._dropped = self._dropped_lines = 0
        self._has_file = False

    @property
    def size(self) -> int:
        return self._filed + self._dropped + len(self._recent)

    def append(self, text: str) -> None:
        self._recent += text.encode()
        if len(self._recent) > self._keep * 3 // 2:
            self._spill(self._boundary(len(self._recent) - self._keep))

    def take_line(self) -> str | None:
        """Removes the last line and gives it back, if all of it is still in memory."""
        start = self._recent.rfind(b"\n", 0, -1) + 1
        if not self._recent.endswith(b"\n") or (start == 0 and self.size > len(self._recent)):
            return None
        line = self._recent[start:-1].decode()
        del self._recent[start:]
        return line

    def take_unfinished(self) -> str:
        """Removes what follows the last line's end, as far as that is in memory, and gives it back."""
        start = self._recent.rfind(b"\n") + 1
        text = self._recent[start:].decode()
        del self._recent[start:]
        return text

    def snapshot(self, draft: str = "") -> Snapshot:
        tail = bytes(self._recent) + draft.encode()
        return Snapshot(self.path, self._filed, self._filed_lines, self._dropped, self._dropped_lines, tail)

    def save(self, draft: str = "") -> Path | None:
        """Brings the file up to date and names it, unless it cannot be written."""
        self._notice_removal()
        notice = ""
        if self._dropped:
            notice = f"[... {self._dropped_lines} lines ({self._dropped} bytes) were not kept ...]\n"
        return self.path if self._write(notice.encode() + self._recent + draft.encode()) else None

    def hide(self, table: Table) -> Callable[[], None]:
        """For values that became known only after they were printed. Gives the slow part, for a thread."""
        self._recent = bytearray(table.hide(bytes(self._recent)))
        if self._has_file:
            self.save()
        return partial(blank_out, self.path, self._filed, table)

    def finish(self) -> None:
        """No more text will come, so memory is given back."""
        if (self._has_file or len(self._recent) > UNFILED_BYTES) and self.save() and not self._dropped:
            self._filed += len(self._recent)
            self._filed_lines += self._recent.count(b"\n")
            self._recent = bytearray()

    def remove(self) -> None:
        if self._has_file:
            with suppress(OSError):
                self.path.unlink()
        self._has_file, self.file_bytes = False, 0

    def _spill(self, end: int) -> None:
        """Takes the first `end` bytes out of memory: into the file as far as they fit, and the rest is dropped."""
        self._notice_removal()
        room = self.max_bytes - 2 * self._keep - self._filed
        if self._dropped:  # the file cannot go on after a gap
            fits = 0
        elif end <= room:
            fits = end
        else:
            fits = self._recent.rfind(b"\n", 0, max(room, 0)) + 1
        if fits and not self._write(self._recent[:fits]):
            fits = 0
        self._filed += fits
        self._filed_lines += self._recent.count(b"\n", 0, fits)
        self._dropped += end - fits
        self._dropped_lines += self._recent.count(b"\n", fits, end)
        del self._recent[:end]

    def _notice_removal(self) -> None:
        """Writing on at the old offset would fill the gap with zeros."""
        if self._filed and not os.path.exists(self.path):
            self._dropped += self._filed
            self._dropped_lines += self._filed_lines
            self._filed = self._filed_lines = self.file_bytes = 0
            self.problem = "its file was removed"

    def _boundary(self, near: int) -> int:
        """The start of a line just before `near`, or else of a character."""
        if line_start := self._recent.rfind(b"\n", max(near - self._keep // 4, 0), near) + 1:
            return line_start
        while self._recent[near] & 0xC0 == 0x80:
            near -= 1
        return near

    def _write(self, data: bytes | bytearray) -> bool:
        """Replaces whatever follows the filed part."""
        try:
            make_private(self.path.parent)
            with open(open_private(self.path, os.O_WRONLY | os.O_CREAT), "wb") as file:
                self._has_file = True
                file.seek(self._filed)
                file.write(data)
                if self._filed + len(data) < self.file_bytes:
                    file.truncate()
        except OSError as error:
            self.problem = error.strerror or str(error)
            return False
        self.file_bytes = self._filed + len(data)
        return True


def blank_out(path: Path, size: int, table: Table) -> None:
    """In place, so that every offset stays right."""
    with suppress(OSError), open(path, "r+b", buffering=0) as file:
        for offset in range(0, size, BLOCK_BYTES):
            block = os.pread(file.fileno(), min(BLOCK_BYTES + LONG_LINE_BYTES, size - offset), offset)
            for start, end, name in table.spans(block):
                os.pwrite(
                    file.fileno(), placeholder(name).encode().ljust(end - start, b"*")[: end - start], offset + start
                )


class OutputFolder:
    """Hands out outputs, and removes the oldest finished files to stay within a budget."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._finished: deque[tuple[Output, int]] = deque()
        self._bytes = 0

    def new(self, name: str, max_megabytes: float) -> Output:
        return Output(self.path / f"{name}.txt", int(max_megabytes * (1 << 20)))

    def finish(self, output: Output) -> None:
        output.finish()
        if not output.file_bytes:
            return
        self._finished.append((output, output.file_bytes))
        self._bytes += output.file_bytes
        while len(self._finished) > MAX_FINISHED_FILES or self._bytes > FINISHED_FILES_BUDGET * output.max_bytes:
            oldest, size = self._finished.popleft()
            self._bytes -= size
            oldest.remove()
