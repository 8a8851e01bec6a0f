"""Which version of a file each client has last read or written."""

import threading

from .disk import Version

MAX_REMEMBERED = 10_000
MAX_DIGESTED_BYTES = 1 << 20  # a larger file counts as changed when it was only touched


class SeenVersions:
    def __init__(self) -> None:
        # By client id and path: a stamp and a digest. The oldest comes first.
        self._seen: dict[tuple[str, str], tuple[object, str | None]] = {}
        self._lock = threading.Lock()

    def note(self, client_id: str, path: str, version: Version) -> None:
        """Remembers that the client has seen this version. Its content may be missing, if the file is large."""
        size = len(version.content)
        is_whole = version.stamp and version.stamp[1] == size
        digest = version.digest if is_whole and size <= MAX_DIGESTED_BYTES else None
        with self._lock:
            self._seen.pop((client_id, path), None)
            self._seen[client_id, path] = (version.stamp, digest)
            if len(self._seen) > MAX_REMEMBERED:
                oldest = next(iter(self._seen))
                del self._seen[oldest]

    def has_changed(self, client_id: str, path: str, now: Version) -> bool:
        """Whether the file has changed since the client saw it. False if the client has never seen it."""
        seen = self._seen.get((client_id, path))
        if not seen:
            return False
        stamp, digest = seen
        return stamp != now.stamp and digest != now.digest
