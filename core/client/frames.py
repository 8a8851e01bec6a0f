"""How a hook and a runner speak on the tool socket: a greeting, then frames of a kind, a length and bytes.

They start for every command of an agent, so they do without JSON, whose import would cost more than all their work.
"""

import os
import socket
from collections.abc import Iterable, Mapping

from .. import addresses
from ..errors import Refusal

GREETING = b"shellgate/1\n"
HEADER_BYTES = 5
MAX_BYTES = 128 << 10  # of output in one frame
MAX_REQUEST_BYTES = 64 << 20  # an event may hold a whole file, twice
WAIT_SECONDS = 540  # for a card, by default; most clients give a hook 600
MAX_WAIT_SECONDS = 3600
NEWS_SECONDS = 0.5  # the longest that a hook keeps its client waiting, if it only tells of a session

# The one request of a connection. Its body is fields.
HOOK = b"H"
EXEC = b"X"

# From the daemon.
RECEIVED = b"r"  # comes at once, since the answer may wait on a card
ANSWER = b"a"  # fields

# To the daemon, while a command runs.
OUTPUT = b"o"
DROPPED = b"d"  # how many bytes of output were not copied, in digits
SECRET = b"p"  # 1 while the command's terminal reads a password, then 0
ENDED = b"e"  # the exit code, or minus the signal's number, in digits
ORPHANED = b"k"  # the runner itself was killed, and takes the command along

# From the daemon, while a command runs. It closes the connection once it has recorded the end.
INPUT = b"i"
STOP = b"s"
HIDE = b"h"  # the forms of a password that is about to be typed, each followed by its name


def frame(kind: bytes, body: bytes = b"") -> bytes:
    return kind + len(body).to_bytes(4) + body


def length_of(header: bytes) -> int:
    return int.from_bytes(header[1:])


def pack(items: Iterable[str | bytes]) -> bytes:
    encoded = [os.fsencode(item) for item in items]
    return b"".join(len(item).to_bytes(4) + item for item in encoded)


def unpack(body: bytes) -> list[bytes]:
    items = []
    start = 0
    while start < len(body):
        end = start + 4 + int.from_bytes(body[start : start + 4])
        items.append(body[start + 4 : end])
        start = end
    return items


def pack_fields(fields: Mapping[str, str | bytes] | Mapping[bytes, str | bytes]) -> bytes:
    return pack(item for pair in fields.items() for item in pair)


def unpack_pairs(body: bytes) -> dict[bytes, bytes]:
    items = unpack(body)
    return dict(zip(items[::2], items[1::2], strict=True))


def unpack_fields(body: bytes) -> dict[str, bytes]:
    return {os.fsdecode(name): value for name, value in unpack_pairs(body).items()}


def connect(path: str) -> socket.socket | None:
    """None if no daemon listens there, or if it cannot be reached."""
    try:
        connection = socket.socket(socket.AF_UNIX)
    except OSError:  # a sandbox may refuse even that
        return None
    try:
        if addresses.is_private(os.path.dirname(path)):
            connection.connect(path)
            return connection
    except OSError:
        pass
    connection.close()
    return None


def request(daemon: socket.socket, kind: bytes, fields: Mapping[str, str | bytes]) -> None:
    """Sends it with this process's environment, and waits for the daemon's receipt."""
    body = pack_fields({**fields, "environment": pack_fields(os.environb)})
    if len(body) > MAX_REQUEST_BYTES:
        raise Refusal(f"It is too large: the limit is {MAX_REQUEST_BYTES >> 20} MB.")
    try:  # noqa: SIM105 - contextlib is slow to import
        daemon.sendall(GREETING + frame(kind, body))
    except ConnectionError:
        pass  # the reply, or its absence, says why
    if daemon.recv(1, socket.MSG_PEEK) == b"{":
        from . import wire

        raise Refusal(wire.reason_in(daemon.makefile("rb").readline()))
    receive(daemon)


def receive(daemon: socket.socket) -> tuple[bytes, bytes]:
    """The next frame's kind and body."""
    header = _read(daemon, HEADER_BYTES)
    return header[:1], _read(daemon, length_of(header))


def _read(daemon: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        more = daemon.recv(size - len(data))
        if not more:
            raise Refusal("The daemon went away before it answered. Try again.")
        data += more
    return data
