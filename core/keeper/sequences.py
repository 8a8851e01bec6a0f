"""Cuts a program's output only between escape sequences and characters.

So a viewer can join, fall behind or ring the bell between any two pieces.
"""

import re

MAX_SEQUENCE_BYTES = 1 << 20  # a longer one is dropped, as in tmux

_STRING = rb"\x1b(?:\][^\x07\x18\x1a\x1b]*|[PX^_][^\x18\x1a\x1b]*)"
_OPEN_STRING = re.compile(_STRING)
_UNFINISHED = re.compile(_STRING + rb"|\x1b(?:\[[0-?]*)?[ -/]*")
_HALF_CHARACTER = re.compile(rb"(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z")


class WholeSequences:
    def __init__(self) -> None:
        self._held = b""
        self._is_dropping = False

    def feed(self, data: bytes) -> bytes:
        data = self._held + data
        if self._is_dropping:
            data = self._without_first_string(data)
        end = _end_of_whole(data)
        self._held = data[end:]
        if len(self._held) > MAX_SEQUENCE_BYTES:
            self._is_dropping = bool(_OPEN_STRING.match(self._held))
            self._held = self._held[:2] + self._held[-1:] if self._is_dropping else b""
        return data[:end]

    def _without_first_string(self, data: bytes) -> bytes:
        string = _OPEN_STRING.match(data)
        rest = data[string.end() :] if string else data
        if rest in (b"", b"\x1b"):
            return data[:2] + rest
        self._is_dropping = False
        return rest.removeprefix(b"\x07").removeprefix(b"\x1b\\")


def _end_of_whole(data: bytes) -> int:
    last = data.rfind(b"\x1b")
    if last >= 0 and _UNFINISHED.fullmatch(data, last):
        before = data.rfind(b"\x1b", 0, last)
        may_end_string = last == len(data) - 1 and before >= 0 and _OPEN_STRING.fullmatch(data, before, last)
        return before if may_end_string else last
    half = _HALF_CHARACTER.search(data, max(len(data) - 3, 0))
    return half.start() if half else len(data)
