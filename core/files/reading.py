"""Some lines of a file of any size, reading no more of it than they need. Lines end at LF."""

import os
import time
from typing import BinaryIO, NamedTuple

from ..errors import Refusal
from ..wording.text import is_utf16
from .jobs import checkpoint

BLOCK_BYTES = 1 << 20
SNIFFED_BYTES = 8192
MAX_CHAR_BYTES = 4
MAX_COUNTED_BYTES = 32 << 20  # a larger file's lines are counted only if their numbers are asked for
SCAN_SECONDS = 30.0
_IMAGES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}


class Lines(NamedTuple):
    lines: list[str]  # with their endings
    first: int | None  # the first one's number, if it is known
    is_cut: bool  # more were asked for than fit


def image_type(start: bytes) -> str | None:
    if start[:4] == b"RIFF" and start[8:12] == b"WEBP":
        return "image/webp"
    return next((f"image/{kind}" for magic, kind in _IMAGES.items() if start.startswith(magic)), None)


def binary_kind(content: bytes) -> str | None:
    """What to call a file that is not text."""
    if b"\0" not in content[:SNIFFED_BYTES]:
        return None
    return "UTF-16, which counts as binary (`iconv -f UTF-16` reads it)" if is_utf16(content) else "a binary file"


def count_lines(file: BinaryIO, *, at_any_cost: bool = False) -> int | None:
    if os.fstat(file.fileno()).st_size > MAX_COUNTED_BYTES and not at_any_cost:
        return None
    return _skip(file, None)


def from_line(file: BinaryIO, first: int, last: int | None, max_chars: int) -> Lines:
    _skip(file, first - 1)
    data = file.read((max_chars + 1) * MAX_CHAR_BYTES)
    wanted = _split(data.decode("utf-8-sig" if first == 1 else "utf-8", "replace"))
    if last is not None:
        wanted = wanted[: last - first + 1]
    taken = _fitting(wanted, max_chars) or [line[:max_chars] for line in wanted[:1]]
    return Lines(taken, first, taken != wanted)


def last_lines(file: BinaryIO, lines: int, max_chars: int, total: int | None) -> Lines:
    start = file.seek(max(os.fstat(file.fileno()).st_size - (max_chars + 1) * MAX_CHAR_BYTES, 0))
    wanted = _split(file.read(BLOCK_BYTES).decode("utf-8" if start else "utf-8-sig", "replace"))[-lines:]
    taken = _fitting(wanted[::-1], max_chars)[::-1] or [line[-max_chars:] for line in wanted[-1:]]
    first = total - len(taken) + 1 if total else total
    return Lines(taken, first, taken != wanted)


def _skip(file: BinaryIO, lines: int | None) -> int:
    """Goes to the end of so many lines, or of the file, and says how many it passed."""
    file.seek(0)
    deadline = time.monotonic() + SCAN_SECONDS
    passed, ends_mid_line = 0, False
    while passed != lines and (block := file.read(BLOCK_BYTES)):
        checkpoint()
        if time.monotonic() > deadline:
            raise Refusal("The file is too large to count its lines that far. Use `tail` without line numbers.")
        if lines is not None and passed + block.count(b"\n") >= lines:
            file.seek(-len(block.split(b"\n", lines - passed)[-1]), os.SEEK_CUR)
            return lines
        passed += block.count(b"\n")
        ends_mid_line = not block.endswith(b"\n")
    return passed + 1 if ends_mid_line else passed


def _split(text: str) -> list[str]:
    *lines, last = text.split("\n")
    ended = [f"{line}\n" for line in lines]
    return [*ended, last] if last else ended


def _fitting(lines: list[str], max_chars: int) -> list[str]:
    for number, line in enumerate(lines):
        if (max_chars := max_chars - len(line)) < 0:
            return lines[:number]
    return lines
