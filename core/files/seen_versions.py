"""Which version of a file each client has last read or written."""

import threading

from .disk import Version

MAX_REMEMBERED = 10_000
MAX_DIGESTED_BYTES = 1 << 20  # a larger file counts as changed when it was only touched


class Sightings:
    def __init__(self) -> None:
        self._seen: dict[tuple[str, str], tuple[object, str | None]] = {}  # a stamp and a digest, the oldest first
        self._lock = threading.Lock()

    def note(self, client_id: str, path: str, version: Version) -> None:
        """The version's content may be missing, if the file is large."""
        is_whole = version.stamp and version.stamp[1] == len(version.content) <= MAX_DIGESTED_BYTES
        seen = version.stamp, version.digest if is_whole else None
        with self._lock:
            self._seen.pop((client_id, path), None)
            self._seen[client_id, path] = seen
            if len(self._seen) > MAX_REMEMBERED:
                del self._seen[next(iter(self._seen))]

    def has_changed(self, client_id: str, path: str, now: Version) -> bool:
        """False too if the client has never seen it."""
        stamp, digest = self._seen.get((client_id, path), (now.stamp, None))
        return stamp != now.stamp and digest != now.digest
