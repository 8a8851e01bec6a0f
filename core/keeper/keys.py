"""Tells apart what a terminal sends: keys in their three encodings, pastes, and reports that nobody typed."""

import re
from enum import Enum, auto
from typing import NamedTuple

PASTE_START, PASTE_END = b"\x1b[200~", b"\x1b[201~"
MAX_HELD_BYTES = 1 << 20  # of an unfinished sequence, such as the clipboard's content

_CTRL = 4
_LOCKS = 64 | 128  # caps lock and num lock
_RELEASE = b"3"
_ENTER_CODES = (13, 57414)  # the second is the keypad's
_MODIFIER_CODES = {*range(57358, 57361), *range(57441, 57455)}

_TEXT = re.compile(rb"[^\x00-\x1f]+")
_TOKEN = re.compile(
    rb"[^\x00-\x1f]+"
    rb"|\x1b\[M[\x20-\xff]{3}"  # the oldest mouse report
    rb"|\x1b\[[0-?]*[ -/]*[@-~]"
    rb"|\x1b(?:\][0-9]|P[0-9>!]|_G)[^\x07\x1b]*(?:\x07|\x1b\\)"
    rb"|\x1bO[@-~]|\x1b[^\x1b]|[\x00-\x1f]"
)
_UNFINISHED = re.compile(
    rb"\x1b(?:\[M[\x20-\xff]{0,2}|\[[0-?]*[ -/]*|[]P_O]|(?:\][0-9]|P[0-9>!]|_G)[^\x07\x1b]*\x1b?)?"
)
_ANSWER = re.compile(rb"\x1b\[(?:[?>][\d;]*[cnuR]|\d+;\d+R|\d+n|[\d;]+t|\??[\d;]+\$y)|\x1b[]P_].+", re.DOTALL)
# Focus, the mouse in its three encodings, and a key's release.
_EVENT = re.compile(rb"\x1b\[(?:[IO]|M...|<[\d;-]+[Mm]|\d+;\d+;\d+M|[\d:]*;\d+:3[u~A-Z])", re.DOTALL)
_KITTY = re.compile(rb"\x1b\[(\d{1,7})(?::\d*(?::(\d{1,7}))?)?(?:;(\d{0,3})(?::(\d))?(?:;[\d:]*)?)?u")
_XTERM = re.compile(rb"\x1b\[27;(\d{1,3});(\d{1,7})~")


class Kind(Enum):
    KEY = auto()  # or a run of plain characters
    PASTED = auto()  # a piece of a paste, or one of its brackets
    REPORT = auto()


class Token(NamedTuple):
    kind: Kind
    data: bytes

    def is_text(self) -> bool:
        return self.kind is Kind.KEY and self.data[0] >= 0x20

    def is_answer(self) -> bool:
        return self.kind is Kind.REPORT and bool(_ANSWER.fullmatch(self.data))

    def is_enter(self) -> bool:
        return not self.is_text() and any(self._is(b"\r", code, 0) for code in _ENTER_CODES)

    def is_escape(self) -> bool:
        return not self.is_text() and self._is(b"\x1b", 27, 0)

    def is_control(self, byte: bytes) -> bool:
        """Whether it is the key with ctrl that a plain terminal sends as that byte."""
        return not self.is_text() and self._is(byte, ord(chr(byte[0] | 0x40).lower()), _CTRL)

    def _is(self, plain: bytes, code: int, modifiers: int) -> bool:
        return self.kind is Kind.KEY and (self.data == plain or _decode(self.data) == (code, modifiers))


class Splitter:
    """Bytes in, tokens out, whatever the reads' boundaries. Every byte comes out once, in order."""

    def __init__(self) -> None:
        self.is_in_paste = False
        self._held = b""

    @property
    def is_undecided(self) -> bool:
        """Whether it holds what is either a key, such as Escape, or the start of more. Only time tells."""
        return bool(self._held) and not self.is_in_paste

    def feed(self, data: bytes, *, is_whole: bool = False) -> list[Token]:
        """`is_whole` says that no more of a sequence will follow."""
        if not (self._held or self.is_in_paste) and _TEXT.fullmatch(data):  # most keys, and their echo is waited for
            return [Token(Kind.KEY, data)]
        data = self._held + data
        tokens, start = [], 0
        while start < len(data):
            token = self._pasted(data, start) if self.is_in_paste else self._next(data, start, is_whole)
            if not token:
                break
            tokens.append(token)
            start += len(token.data)
        self._held = data[start:]
        return tokens

    def _next(self, data: bytes, start: int, is_whole: bool) -> Token | None:
        if not is_whole and len(data) - start < MAX_HELD_BYTES and _UNFINISHED.fullmatch(data, start):
            return None
        found = _TOKEN.match(data, start)
        assert found  # any byte starts one of them
        if found[0] == PASTE_START:
            self.is_in_paste = True
            return Token(Kind.PASTED, PASTE_START)
        is_report = _ANSWER.fullmatch(found[0]) or _EVENT.fullmatch(found[0]) or _decode(found[0])[0] in _MODIFIER_CODES
        return Token(Kind.REPORT if is_report else Kind.KEY, found[0])

    def _pasted(self, data: bytes, start: int) -> Token | None:
        end = data.find(PASTE_END, start)
        if end >= 0:
            self.is_in_paste = False
            return Token(Kind.PASTED, data[start : end + len(PASTE_END)])
        end = data.rfind(b"\x1b", start)
        if end < 0 or not PASTE_END.startswith(data[end:]):
            end = len(data)
        return Token(Kind.PASTED, data[start:end]) if end > start else None


def control_byte(name: str) -> bytes:
    """What a plain terminal sends for a key such as `ctrl+]`. Some letters would be Enter, Tab or Backspace."""
    if not re.fullmatch(r"ctrl\+[a-gkln-z\\\]]", name):
        raise ValueError("it must be ctrl+\\, ctrl+] or ctrl and a letter other than h, i, j and m, such as ctrl+q")
    return bytes([ord(name[-1]) & 0x1F])


def as_paste(text: str) -> bytes | None:
    """Without control characters, so that it cannot end the paste or be a key. None if nothing is left."""
    lines = re.sub(r"\r\n?", "\n", text)
    plain = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", lines)
    return PASTE_START + plain.encode(errors="replace") + PASTE_END if plain.strip() else None


def _decode(key: bytes) -> tuple[int, int]:
    """The code and modifiers of a key in the kitty or the modifyOtherKeys encoding, else zeros."""
    if kitty := _KITTY.fullmatch(key):
        code, in_base_layout, modifiers, event = kitty.groups()
        if event == _RELEASE:
            return 0, 0
        if in_base_layout and int(code) > 0x7F:  # a layout with no Latin letters
            code = in_base_layout
    elif xterm := _XTERM.fullmatch(key):
        modifiers, code = xterm.groups()
    else:
        return 0, 0
    return int(code), (int(modifiers or 1) - 1) & ~_LOCKS
