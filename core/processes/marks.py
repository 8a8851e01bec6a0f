"""Marks what a shell or a command starts, so that it can be found again whatever it does to get away.

A process group misses `setsid`, and the process tree misses a double fork. A mark is a number that children
inherit, in two places. One is the environment. The other, on Linux, is the soft limit on file locks, which the
kernel has ignored since 2.4: it survives `env -i`, and servers that write their title over their environment.

A mark's high bits name the shellgate home that gave it out, and the rest are random. A daemon takes its marks
from blocks that it writes down, so all that it started can be found after it has crashed.
"""

import resource
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Literal

from pydantic import BaseModel

from ..errors import Refusal
from ..origins import RANDOM_BITS, home_bits
from ..places import Places
from ..records import stored
from ..runner import inherited

MARK_VARIABLE = inherited.MARK_VARIABLE
_RLIMIT_LOCKS = inherited.RLIMIT_LOCKS
BLOCK_MARKS = 1 << 12
MAX_BLOCKS = 1000  # the oldest is forgotten


class Stored(BaseModel):
    v: Literal[1] = 1
    blocks: list[int] = []


class Marks:
    """One workspace's marks."""

    def __init__(self, places: Places) -> None:
        self._path, self._home_id = places.state_file("marks"), places.home_id
        self.blocks = stored.load(self._path, Stored).blocks
        self._numbers = count()

    def new(self) -> int:
        if not (place := next(self._numbers) % BLOCK_MARKS):
            self.blocks = [*self.blocks[1 - MAX_BLOCKS :], block_of(new_mark(self._home_id))]
            self.save()
        return self.blocks[-1] * BLOCK_MARKS + place

    def keep_only(self, in_use: Iterable[int]) -> None:
        """At start, so that the blocks of daemons that left nothing behind do not pile up."""
        self.blocks = sorted({*self.blocks} & {*map(block_of, in_use)})

    def save(self) -> None:
        with suppress(Refusal):  # on a full disk, the journal and the roster still have most of the marks
            stored.save(self._path, Stored(blocks=self.blocks))


def block_of(mark: int) -> int:
    return mark // BLOCK_MARKS


def new_mark(home_id: str) -> int:
    return home_bits(home_id) << RANDOM_BITS | secrets.randbits(RANDOM_BITS)


@contextmanager
def marking(mark: int) -> Iterator[None]:
    """A process started inside inherits the limit. Its caller puts `MARK_VARIABLE` in its environment."""
    if not inherited.limit_can_hold_mark():
        yield
        return
    before = resource.getrlimit(_RLIMIT_LOCKS)
    resource.setrlimit(_RLIMIT_LOCKS, (mark, resource.RLIM_INFINITY))
    try:
        yield
    finally:
        resource.setrlimit(_RLIMIT_LOCKS, before)
