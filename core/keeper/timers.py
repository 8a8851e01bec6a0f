"""Timers for a loop that has no asyncio."""

import time
from collections.abc import Callable


class Timers:
    def __init__(self) -> None:
        self._due: dict[str, float] = {}
        self._actions: dict[str, Callable[[], None]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._due

    def set(self, name: str, seconds: float, action: Callable[[], None]) -> None:
        """In place of any other of that name."""
        self._due[name] = time.monotonic() + seconds
        self._actions[name] = action

    def cancel(self, name: str) -> None:
        self._due.pop(name, None)

    def seconds_to_next(self) -> float | None:
        if not self._due:
            return None
        return max(min(self._due.values()) - time.monotonic(), 0)

    def run_due(self) -> None:
        while self._due and min(self._due.values()) <= time.monotonic():
            name = min(self._due, key=self._due.__getitem__)
            del self._due[name]
            self._actions[name]()
