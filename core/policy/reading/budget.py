"""How much work one assessment may take.

Work is counted in steps, and no clock is read, so a line gets the same verdict on any machine under any load. A step
is a few microseconds. Every loop whose length the line decides spends one a turn, and whatever takes longer on a
longer text or list spends in proportion, before it starts where it can.
"""

from collections.abc import Callable

STEPS_PER_SECOND = 150_000  # a fixed rate, and no measurement
MAX_CPU_SECONDS = 0.4  # at that rate

# What one step pays for.
COPIED_CHARS = 4096  # text that is sliced, joined or hashed
SCANNED_CHARS = 256  # text that a simple pattern or the parser goes through
SEARCHED_CHARS = 32  # text that a pattern of many choices goes through
LISTED_ITEMS = 16  # words, variables or a folder's entries that a tight loop goes through
ESCAPES = 4  # backslashes or `%` signs that are filled in


class TooComplex(Exception):
    """The line cannot be looked through in reasonable time."""


class Budget:
    def __init__(self, seconds: float = MAX_CPU_SECONDS) -> None:
        """`seconds` only sets the number of steps."""
        self._steps_left = seconds * STEPS_PER_SECOND

    @property
    def is_spent(self) -> bool:
        return self._steps_left < 0

    def count(self, steps: int) -> bool:
        """For a callback, which must not raise. Says whether the budget is spent."""
        self._steps_left -= steps
        return self._steps_left < 0

    def spend(self, steps: int = 1) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise TooComplex


def spend_many(spend: Callable[[], None], steps: int) -> None:
    """For the parts that are handed only a function that spends one step."""
    for _ in range(steps):
        spend()
