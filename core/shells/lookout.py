"""Calls back while a command is quiet: soon after its last output, then ever more rarely."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

FIRST_LOOK_SECONDS = 0.008
WATCHED_LOOK_SECONDS = 0.1  # the longest gap while a call waits for the answer
UNWATCHED_LOOK_SECONDS = 2.0
BUSY_LOOK_SECONDS = 0.025  # while output flows there is nothing to see


class Lookout:
    def __init__(self, look: Callable[[], None], while_busy: Callable[[], None]) -> None:
        self._look, self._while_busy = look, while_busy
        self._watchers = 0
        self._timer: asyncio.TimerHandle | None = None
        self._last_activity = self._due = 0.0
        self._reading_since: float | None = None

    @property
    def quiet_seconds(self) -> float:
        return time.monotonic() - self._last_activity

    @property
    def reading_seconds(self) -> float:
        """For how long every look has found the program reading, with no output between them."""
        return time.monotonic() - self._reading_since if self._reading_since else 0.0

    def saw(self, *, reading: bool) -> None:
        self._reading_since = (self._reading_since or time.monotonic()) if reading else None

    def activity(self) -> None:
        self._last_activity, self._reading_since = time.monotonic(), None
        if self._timer is None or self._due > self._last_activity + BUSY_LOOK_SECONDS:
            self._schedule(FIRST_LOOK_SECONDS)

    @contextmanager
    def watched(self) -> Iterator[None]:
        if self._timer and self._due > time.monotonic() + WATCHED_LOOK_SECONDS:
            self._schedule(FIRST_LOOK_SECONDS)
        self._watchers += 1
        try:
            yield
        finally:
            self._watchers -= 1

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _schedule(self, seconds: float) -> None:
        self.stop()
        self._due = time.monotonic() + seconds
        self._timer = asyncio.get_running_loop().call_later(seconds, self._on_time)

    def _on_time(self) -> None:
        quiet = self.quiet_seconds
        longest = WATCHED_LOOK_SECONDS if self._watchers else UNWATCHED_LOOK_SECONDS
        if quiet < FIRST_LOOK_SECONDS / 2:
            self._schedule(BUSY_LOOK_SECONDS)
            self._while_busy()
        else:
            self._schedule(min(max(quiet / 2, FIRST_LOOK_SECONDS), longest))
            self._look()
