"""The end of a time to live, which neither a suspend nor a clock that is set back can put off."""

import time

JUMP_SECONDS = 1.0  # less than this between the two clocks is drift


class Expiry:
    """The steady clock stands still while the machine sleeps, and the wall clock can go back. The earlier one wins."""

    def __init__(self, seconds: float) -> None:
        self._wall, self._steady = time.time() + seconds, time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return max(min(self.at - time.time(), self._steady - time.monotonic()), 0)

    @property
    def at(self) -> float:
        """By the wall clock as it is now."""
        if (by_steady := time.time() + self._steady - time.monotonic()) < self._wall - JUMP_SECONDS:
            self._wall = by_steady
        return self._wall
