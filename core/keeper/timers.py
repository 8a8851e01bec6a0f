"""Timers for a loop that has no asyncio."""

import time
from collections.abc import Callable


class Timers:
    def __init__(self) -> None:
        self._due: dict[str, tuple[float, Callable[[], None]]] = {}

    def set(self, name: str, seconds: float, action: Callable[[], None]) -> None:
        """In place of any other of that name."""
        self._due[name] = time.monotonic() + seconds, action

    def cancel(self, name: str) -> None:
        self._due.pop(name, None)

    def seconds_to_next(self) -> float | None:
        if not self._due:
            return None
        return max(min(due for due, _ in self._due.values()) - time.monotonic(), 0)

    def run_due(self) -> None:
        for name in tuple(self._due):
            if name in self._due and self._due[name][0] <= time.monotonic():
                _, action = self._due.pop(name)
                action()
