"""Time limits that do not blame others for the time in which the daemon stood still.

When a daemon that was paused goes on, its timers are due before it has read what happened meanwhile. So a timer
that is far too late gives the daemon a moment to catch up, and only then runs out.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

TICK_SECONDS = 0.001
LATE_SECONDS = 0.1
CATCH_UP_SECONDS = 1.0  # at most, and never longer than the timer was late


class Timer:
    def __init__(self, seconds: float, on_time: Callable[[], object]) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_time = on_time
        self._due = time.monotonic() + max(seconds, 0)
        self._handle = self._loop.call_later(max(seconds, 0), self._when_due)

    def cancel(self) -> None:
        self._handle.cancel()

    def _when_due(self) -> None:
        late = time.monotonic() - self._due
        if late < 0:  # uvloop rounds to milliseconds
            self._handle = self._loop.call_later(max(-late, TICK_SECONDS), self._when_due)
        elif late > LATE_SECONDS:
            self._handle = self._loop.call_later(min(late, CATCH_UP_SECONDS), self._on_time)
        else:
            self._on_time()


@asynccontextmanager
async def time_limit(seconds: float) -> AsyncIterator[None]:
    """`asyncio.timeout`, by a `Timer`."""
    async with asyncio.timeout(None) as limit:
        timer = Timer(seconds, lambda: limit.reschedule(0))
        try:
            yield
        finally:
            timer.cancel()
