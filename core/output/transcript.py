"""Turns a terminal's bytes into plain text.

Ordinary lines pass through untouched but for colours, with no Python work per line. The result never depends on
where the stream was split. What a full-screen program draws is left out: `Screen` shows that. Only if the
command ends without leaving the full screen, as when the program has died, is the plain text after its last
drawing kept.
"""

import codecs
import re
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from .overwrites import COLOUR, MIN_FRAMES, visible_frames
from .page import Page
from .sieve import Sieve
from .store import Output, Snapshot

MAX_SEQUENCE_CHARS = 256
MAX_UNDRAWN_CHARS = 1 << 20  # the end of it is kept
REDRAW_BYTES = 16 << 10  # how far back a bookmark notices that lines were redrawn

_STRING = r"[\]P_^X][^\x07\x1b\r\n]*"
_UNFINISHED = re.compile(rf"\x1b(?:{_STRING}\x1b?|\[[0-?]{{0,64}}[ -/]{{0,4}}|[ -/]{{0,4}})\Z")
_FULL_SCREEN = re.compile(r"\x1b\[\?(?:1049|1047|47)([hl])")
_DRAWING = re.compile(r"(?s:.*)\x1b\[[0-9;]*[HfdJr]")
NUL_SIGN = "\u2400"  # some clients end a text at a NUL, and others refuse it
_CONTROLS = "\x1b\r\x08\x07\x0e\x0f"
_TOKEN = re.compile(
    r"(?P<text>[^\x1b\r\n\x08\x07\x0e\x0f]+)"
    r"|\x1b\[(?P<first>[0-9]{0,9})(?:;(?P<second>[0-9]{0,9}))?(?P<final>[@-~])"
    rf"|\x1b(?:{_STRING}(?:\x07|\x1b\\)?|\[[0-?]{{0,64}}[ -/]{{0,4}}[@-~]|[ -/]{{0,4}}[0-~])"
    r"|(?s:.)"
)
_SHORT_FORMS = {"\x08": ("D", 1), "\x1b7": ("7", 0), "\x1b8": ("8", 0), "\x1bM": ("A", 1), "\x1bc": ("J", 2)}


class Bookmark(NamedTuple):
    """A moment in a transcript: the text just before it, and where that starts."""

    start: int
    text: bytes


class Transcript:
    def __init__(self, output: Output, columns: int, rows: int, sieve: Sieve | None = None) -> None:
        self.output, self._sieve = output, sieve
        self.page = Page(output, columns, rows)
        self.full_screen = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = self._undrawn = ""

    def feed(self, data: bytes) -> None:
        self._feed(self._sieve.feed(data) if self._sieve else data)

    def _feed(self, data: bytes) -> None:
        text = self._unfinished + self._decoder.decode(data).replace("\0", NUL_SIGN)
        self._unfinished = ""
        if "\x1b" not in text:
            self._add(text)
            return
        last = text.rfind("\x1b", 0, -1)
        if unfinished := _UNFINISHED.search(text, max(last, 0)):
            text, held = text[: unfinished.start()], unfinished[0]
            self._unfinished = held if len(held) <= MAX_SEQUENCE_CHARS else held[:2] + held[-1]
        first, *rest = _FULL_SCREEN.split(text)
        self._add(first)
        for switch, part in zip(rest[::2], rest[1::2], strict=True):
            self.full_screen, self._undrawn = switch == "h", ""
            self._add(part)

    def end_command(self) -> None:
        """Whatever the command left half written must not swallow the text that follows it."""
        if self._sieve and (held := self._sieve.flush()):
            self._feed(held)
        self._add(self._decoder.decode(b"", final=True))
        undrawn = self._undrawn[-MAX_UNDRAWN_CHARS:]
        self._unfinished, self._undrawn, self.full_screen = "", "", False
        self._add(undrawn)
        self.page.flush()

    @property
    def size(self) -> int:
        return self.output.size + len(self._draft.encode())

    @property
    def _draft(self) -> str:
        """With what the sieve holds back, which may be the end of a prompt."""
        if not (held := self._sieve.peek() if self._sieve and not self.full_screen else b""):
            return self.page.draft
        return self.page.draft + COLOUR.sub("", held.decode(errors="ignore")).partition("\x1b")[0].replace("\r", "")

    def snapshot(self) -> Snapshot:
        return self.output.snapshot(self._draft)

    def save(self) -> Path | None:
        return self.output.save(self._draft)

    def bookmark(self) -> Bookmark:
        now = self.snapshot()
        text = now.tail[-REDRAW_BYTES:]
        return Bookmark(now.size - len(text), text)

    def _add(self, text: str) -> None:
        if self.full_screen:
            drawn = _DRAWING.match(text)
            self._undrawn = text[drawn.end() :] if drawn else self._undrawn + text
            if len(self._undrawn) > 2 * MAX_UNDRAWN_CHARS:
                self._undrawn = self._undrawn[-MAX_UNDRAWN_CHARS:]
        if self.full_screen or not text:
            return
        first, last = text.find("\n") + 1, text.rfind("\n") + 1
        self._add_to_line(text[:first])
        if first < last:
            lines = _plain(text[first:last]) if self.page.on_empty_last_line else None
            if lines is None:
                self._interpret(text[first:last])
            else:
                self.page.add_lines(lines)
        self._add_to_line(text[last:])

    def _add_to_line(self, text: str) -> None:
        if text.count("\r") >= MIN_FRAMES:
            before, _, text = text.partition("\r")
            self._interpret(before + "\r")
            self._interpret(visible_frames(text, self.page.columns) if self.page.at_line_start else text)
        elif text.endswith("\n") or any(control in text for control in _CONTROLS):
            self._interpret(text)
        elif text:
            self.page.write(text)

    def _interpret(self, text: str) -> None:
        page = self.page
        for token in _TOKEN.finditer(text.replace("\r\n", "\n")):
            if token.lastgroup == "text":
                page.write(token[0])
            elif token.lastgroup == "final":
                if token["final"] != "m":
                    page.control(token["final"], int(token["first"] or 0), int(token["second"] or 0))
            elif token[0] == "\n":
                page.newline()
            elif token[0] == "\r":
                page.carriage_return()
            elif token[0] in _SHORT_FORMS:
                page.control(*_SHORT_FORMS[token[0]])


def new_since(bookmark: Bookmark, now: Snapshot) -> int:
    """Where the text that is new since `bookmark` starts. A redrawn line is new from its start."""
    found = now.read(bookmark.start, bookmark.start + len(bookmark.text))
    if found == bookmark.text:
        return bookmark.start + len(found)
    pairs = zip(found.split(b"\n")[:-1], bookmark.text.split(b"\n")[:-1], strict=False)
    return bookmark.start + sum(len(line) + 1 for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _plain(lines: str) -> str | None:
    """Whole lines without their colours, or None if the cursor moves in them."""
    lines = lines.replace("\r\n", "\n")
    if "\x1b" in lines:
        lines = COLOUR.sub("", lines).replace("\x1b[K", "") if "\r" not in lines else lines
    elif "\r" in lines:
        lines = lines.replace("\r\n", "\n")  # a file with CRLF endings, to which the terminal added its own CR
    return None if any(control in lines for control in _CONTROLS) else lines
