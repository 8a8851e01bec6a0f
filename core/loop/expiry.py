"""The end of a time to live, which neither a suspend nor a clock that is set back can put off."""

import time

JUMP_SECONDS = 1.0  # less than this between the two clocks is drift


class Expiry:
    """A deadline by two clocks, of which the earlier wins.

    The steady clock stands still while the machine sleeps, and the wall clock can go back.
    """

    def __init__(self, seconds: float) -> None:
        self._wall = time.time() + seconds
        self._steady = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        by_wall = self.at - time.time()
        by_steady = self._steady - time.monotonic()
        return max(min(by_wall, by_steady), 0)

    @property
    def at(self) -> float:
        """The deadline, by the wall clock as it is now."""
        by_steady = time.time() + self._steady - time.monotonic()
        if by_steady < self._wall - JUMP_SECONDS:
            self._wall = by_steady
        return self._wall
