"""Lets tasks sleep until something has changed."""

import asyncio
from collections.abc import AsyncIterator, Callable

from .timers import Timer


class Changes:
    """A signal that something has changed. `announce` costs next to nothing while nobody listens."""

    def __init__(self) -> None:
        self.listeners: set[Callable[[], None]] = set()
        self.count = 0

    def announce(self) -> None:
        self.count += 1
        if self.listeners:
            for listener in tuple(self.listeners):
                listener()

    async def after(self, count: int, seconds: float | None = None) -> bool:
        """Waits for a change later than the one that had `count`."""
        return await self.until(lambda: self.count != count, seconds)

    async def each(self) -> AsyncIterator[None]:
        """Yields after every change from now on. Those that come while the caller is busy count as one."""
        seen = self.count
        while await self.after(seen):
            seen = self.count
            yield

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Waits for `condition` to hold, for at most `seconds`, and says whether it does."""
        if condition():
            return True
        woken = asyncio.get_running_loop().create_future()

        def wake() -> None:
            if not woken.done():
                woken.set_result(None)

        def check() -> None:
            if condition():
                wake()

        timer = None if seconds is None else Timer(seconds, wake)
        self.listeners.add(check)
        try:
            await woken
        finally:
            self.listeners.discard(check)
            if timer:
                timer.cancel()
        return bool(condition())
