"""Where secrets stand, in files and variables. A runner that a sandbox keeps from the daemon reads them from there.

So no value is written down, and the sandbox learns none that it could not read anyway.
"""

import os
from collections.abc import Iterable, Mapping

from . import frames

VARIABLE = "$"  # in front of its name, where a file has its path


def stamp_of(found: os.stat_result) -> str:
    return f"{found.st_size}.{found.st_mtime_ns}"


def pack(place: str, stamp: str, content: bytes, secrets: Iterable[tuple[str, bytes]]) -> bytes:
    """Each secret is a name and a value. A variable's stamp is its length. Those of several places can be joined."""
    starts = ((name, content.find(value), len(value)) for name, value in secrets)
    spans = [f"{start} {size} {name}" for name, start, size in starts if start >= 0]
    return frames.pack([place, stamp, frames.pack(spans)]) if spans else b""


def pack_harmless(tokens: Iterable[bytes]) -> bytes:
    """Those that look like secrets and are none, such as a test's. They have no place."""
    return frames.pack(["", "", frames.pack(tokens)])


def read(packed: bytes, environment: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
    """The name of each value that is still where it was. A harmless token has none."""
    names = {b"": b""}  # never empty, since a token of a well-known form is hidden even if no value is known
    items = frames.unpack(packed)
    for place, stamp, spans in zip(items[::3], items[1::3], items[2::3], strict=True):
        if not place:
            names |= dict.fromkeys(frames.unpack(spans), b"")
            continue
        content = _content(place, stamp.decode(), environment)
        for span in frames.unpack(spans) if content else ():
            start, size, name = span.split(b" ", 2)
            names.setdefault(content[int(start) : int(start) + int(size)], name)
    return names


def _content(place: bytes, stamp: str, environment: Mapping[bytes, bytes]) -> bytes:
    if place.startswith(VARIABLE.encode()):
        value = environment.get(place[1:], b"")
        return value if str(len(value)) == stamp else b""
    try:
        if stamp_of(os.stat(place)) != stamp:
            return b""
        with open(place, "rb") as file:
            return file.read()
    except OSError:
        return b""
