"""Which version of a file each client has last read or written."""

import threading
from typing import NamedTuple

from .disk import Version

MAX_REMEMBERED = 10_000
MAX_DIGESTED_BYTES = 1 << 20  # a larger file counts as changed when it was only touched
MAX_HELD_BYTES = 16 << 20  # of the latest versions, to show what has changed since


class _Seen(NamedTuple):
    stamp: object
    digest: str | None


class SeenVersions:
    def __init__(self) -> None:
        self._seen: dict[tuple[str, str], _Seen] = {}  # by client id and path; the oldest comes first
        self._contents: dict[str, bytes] = {}  # by digest; the same
        self._held_bytes = 0
        self._lock = threading.Lock()

    def note(self, client_id: str, path: str, version: Version) -> None:
        """Remembers that the client has seen this version. Its content may be missing, if the file is large."""
        size = len(version.content)
        is_whole = version.stamp and version.stamp[1] == size
        digest = version.digest if is_whole and size <= MAX_DIGESTED_BYTES else None
        with self._lock:
            self._seen.pop((client_id, path), None)
            self._seen[client_id, path] = _Seen(version.stamp, digest)
            if digest:
                self._hold(digest, version.content)
            if len(self._seen) > MAX_REMEMBERED:
                oldest = next(iter(self._seen))
                del self._seen[oldest]

    def has_changed(self, client_id: str, path: str, now: Version) -> bool:
        """Whether the file has changed since the client saw it. False if the client has never seen it."""
        seen = self._seen.get((client_id, path))
        if not seen:
            return False
        return seen.stamp != now.stamp and seen.digest != now.digest

    def content(self, client_id: str, path: str) -> bytes | None:
        """As the client saw it. None if that was too large, or too long ago."""
        seen = self._seen.get((client_id, path))
        return self._contents.get(seen.digest) if seen and seen.digest else None

    def _hold(self, digest: str, content: bytes) -> None:
        self._held_bytes += len(content) - len(self._contents.pop(digest, b""))
        self._contents[digest] = content
        while self._held_bytes > MAX_HELD_BYTES or len(self._contents) > MAX_REMEMBERED:
            oldest = next(iter(self._contents))
            self._held_bytes -= len(self._contents.pop(oldest))
