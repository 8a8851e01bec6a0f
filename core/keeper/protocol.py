"""What a keeper and its viewers say: frames of a kind, a length and a body.

A keeper outlives upgrades. So a frame never changes its meaning, both sides skip kinds and fields that they do not
know, and `VERSION` rises only if an old keeper can no longer be used at all.

The keeper speaks first, with WELCOME or REFUSED. Closing the connection is how a viewer leaves.
"""

import json
import struct
from typing import Any, NamedTuple

VERSION = 1
MAX_BODY_BYTES = 32 << 20
MAX_REQUEST_BYTES = 1 << 20  # of a body that is sent to a keeper
MAX_COLUMNS, MAX_ROWS = 1000, 500
HOLD_SECONDS = 5.0  # after PASTED, the longest that a keeper waits for ENTER

# To the keeper.
ATTACH = b"A"  # a size. The sender is now the person, in place of any other.
WATCH = b"W"  # the sender gets the screen, but cannot type or resize, and is not expected to answer the client
INPUT = b"I"  # from the person: bytes of the terminal
RESIZE = b"R"  # from the person: a size
PASTE = b"P"  # fields: text, keys. PASTED or DECLINED answers it. The person's keys then wait for ENTER or CANCEL.
ENTER = b"N"  # sends what was pasted. ENTERED or DECLINED answers it.
CANCEL = b"C"  # leaves what was pasted unsent, as a disconnection and HOLD_SECONDS do. It then counts as a key.
END = b"E"  # ends the client. EXITED answers it.

# From the keeper.
WELCOME = b"w"  # fields: version, pid, client_pid
REFUSED = b"x"  # a sentence
REDRAW = b"d"  # a size, then what brings a fresh terminal up to date. It comes first, and again after falling behind.
OUTPUT = b"o"  # never ends inside an escape sequence or a character
RESIZED = b"r"  # to a watcher: a size
TYPING = b"t"  # to a watcher, with each REDRAW and soon after a change: the fields of `Typing`
PASTED = b"p"
ENTERED = b"n"
DECLINED = b"c"  # one of the words below
REPLACED = b"a"  # the person has attached from another terminal
EXITED = b"e"  # fields: code, which is minus the signal's number if one killed it

# Why a PASTE or an ENTER was declined.
TYPED = b"typed"  # `keys` is out of date
NO_PASTE_MODE = b"no-paste-mode"  # the client would take the text for keys
BUSY = b"busy"  # another paste is under way, or the client is not reading, or is ending
BAD_TEXT = b"bad-text"  # nothing but blanks and control characters
NOT_PASTED = b"not-pasted"  # there is no paste of this viewer's to send, or no longer

_HEADER = struct.Struct("!cI")
_SIZE = struct.Struct("!HH")


class Size(NamedTuple):
    columns: int
    rows: int

    def pack(self) -> bytes:
        return _SIZE.pack(*self)

    @classmethod
    def unpack(cls, body: bytes) -> "Size":
        """From the start of a body."""
        if len(body) < _SIZE.size:
            raise ValueError("a size is cut short")
        return cls(*_SIZE.unpack_from(body)).usable()

    def usable(self) -> "Size":
        """A terminal that does not know its size says 0."""
        return Size(min(self.columns or 80, MAX_COLUMNS), min(self.rows or 24, MAX_ROWS))


class Typing(NamedTuple):
    """What the person has done, without what they wrote. Mouse, focus and a terminal's answers are no keys."""

    keys: int = 0  # how many since the client started; a paste is one
    entered: int = 0  # what `keys` was just after the last plain Enter
    is_attached: bool = False
    edits: int = 0  # those of the keys that were neither a plain Enter nor Escape
    edits_at_enter: int = 0  # what `edits` was at the last plain Enter

    @classmethod
    def unpack(cls, body: bytes) -> "Typing":
        given = fields(body)
        return cls(*(given[name] for name in cls._fields))


class Decoder:
    """Bytes in, whole frames out."""

    def __init__(self, max_body_bytes: int = MAX_BODY_BYTES) -> None:
        self._max_body_bytes = max_body_bytes
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[tuple[bytes, bytes]]:
        """Each kind with its body. Raises ValueError for a frame that is too large."""
        self._buffer += data
        frames = []
        while len(self._buffer) >= _HEADER.size:
            kind, length = _HEADER.unpack_from(self._buffer)
            if length > self._max_body_bytes:
                raise ValueError(f"a frame of {length} bytes is over the limit of {self._max_body_bytes}")
            end = _HEADER.size + length
            if len(self._buffer) < end:
                break
            frames.append((kind, bytes(self._buffer[_HEADER.size : end])))
            del self._buffer[:end]
        return frames


def frame(kind: bytes, body: bytes = b"") -> bytes:
    return _HEADER.pack(kind, len(body)) + body


def frame_of_fields(kind: bytes, **given: object) -> bytes:
    return frame(kind, json.dumps(given, ensure_ascii=False).encode(errors="replace"))


def fields(body: bytes) -> dict[str, Any]:
    found = json.loads(body)
    if not isinstance(found, dict):
        raise ValueError("fields must be an object")
    return found


def split_redraw(body: bytes) -> tuple[Size, bytes]:
    return Size.unpack(body), body[_SIZE.size :]
