"""The newest lines of a record, for dashboards."""

from collections import deque

from ..loop.changes import Changes

RECENT_LINES = 1000


class Feed:
    def __init__(self, changes: Changes) -> None:
        self.total = 0
        self._recent: deque[str] = deque(maxlen=RECENT_LINES)
        self._changes = changes

    def add(self, line: str) -> None:
        self._recent.append(line)
        self.total += 1
        self._changes.announce()

    def since(self, total: int) -> list[str]:
        """What came after the reader last saw `total`, as far as it is still here."""
        return list(self._recent)[total - self.total :] if total < self.total else []
