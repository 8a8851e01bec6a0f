"""Which of a step's changes are the two ends of a move. Pure."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from .states import State
from .store import Row


class Moved(NamedTuple):
    origin: Row  # its old state is what was moved
    arrival: Row  # its new state is

    @property
    def paths(self) -> tuple[bytes, bytes]:
        return self.origin.change.path, self.arrival.change.path

    @property
    def is_of_folder(self) -> bool:
        return bool(self.origin.change.old and self.origin.change.old.is_folder)


def moves_in(rows: Collection[Row]) -> list[Moved]:
    """Of one step's rows."""
    origins: dict[tuple[int, bytes], list[Row]] = {}
    for row in rows:
        if identity := _identity(row.change.old, row.old_inode):
            origins.setdefault(identity, []).append(row)
    found = []
    for row in rows:
        identity = _identity(row.change.new, row.new_inode)
        if not identity or identity == _identity(row.change.old, row.old_inode):
            continue
        for origin in origins.get(identity, ()):
            has_left = _identity(origin.change.new, origin.new_inode) != identity
            if has_left and origin.change.path != row.change.path:
                origins[identity].remove(origin)
                found.append(Moved(origin, row))
                break
    return found


def folders_above(path: bytes) -> Iterator[bytes]:
    """The nearest first. The last is empty."""
    while path:
        path = path.rpartition(b"/")[0]
        yield path


def is_within(path: bytes, tops: Collection[bytes]) -> bool:
    return path in tops or any(folder in tops for folder in folders_above(path))


def with_other_ends(paths: Iterable[bytes], moves: Collection[Moved]) -> set[bytes]:
    """These paths, and the other end of each move that has one end in or below them."""
    tops = {*paths}
    while True:
        touched = [move for move in moves if any(is_within(end, tops) for end in move.paths)]
        more = {end for move in touched for end in move.paths if not is_within(end, tops)}
        if not more:
            return tops
        tops |= more


def _identity(state: State | None, inode: int) -> tuple[int, bytes] | None:
    if not state:
        return None
    if state.is_unread:  # such a digest is made of the inode
        return 0, state.digest
    return (inode, state.digest) if inode else None
