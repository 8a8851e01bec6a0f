"""What a step, or all since one, changed in the end: as a list, as a line and as a diff."""

import os
import stat
from collections.abc import Iterable
from typing import NamedTuple

from .. import adapters
from ..files.differences import unified
from ..files.reading import binary_kind
from ..wording.text import count, shorten, visible
from .doubts import unnamed_paths
from .moves import moves_in
from .states import UNKNOWN_MODE, Change, State
from .store import Facts, Row, Store

MAX_LISTED = 100
NAMED_IN_LINE = 3
_MOUNT_POINTS = frozenset(map(os.fsencode, adapters.MOUNT_POINTS))


class Listed(NamedTuple):
    path: str
    kind: str
    undoable: bool
    during: bool  # something else was under way, or may have been, so it is not known to be this step's doing


class Summary(NamedTuple):
    changes: tuple[Listed, ...] = ()
    total: int = 0

    @property
    def line(self) -> str:
        named = ", ".join(f"{one.kind} {shorten(visible(one.path), 60)}" for one in self.changes[:NAMED_IN_LINE])
        more = f", and {self.total - NAMED_IN_LINE:,} more" if self.total > NAMED_IN_LINE else ""
        return f"{'changed during it' if any(one.during for one in self.changes) else 'changes'}: {named}{more}"


def shown(path: bytes) -> str:
    return path.decode(errors="replace")


def net(rows: Iterable[Row]) -> list[Change]:
    """Of rows in their order: for each path, from the first state to the last."""
    changes: dict[bytes, Change] = {}
    for path, old, new in (row.change for row in rows):
        changes[path] = Change(path, changes[path].old if path in changes else old, new)
    return sorted(change for change in changes.values() if not is_same(change.old, change.new))


def is_same(one: State | None, other: State | None) -> bool:
    if one and other and UNKNOWN_MODE in (one.mode, other.mode):
        return (one.kind, one.digest) == (other.kind, other.digest)
    return one == other


def is_mount_point(change: Change) -> bool:
    """A client's sandbox makes and removes these, so they are nobody's work. Files in one are listed all the same."""
    return change.path in _MOUNT_POINTS and all(state.is_folder for state in (change.old, change.new) if state)


def is_undoable(store: Store, change: Change) -> bool:
    return not is_lost(store, change)


def is_lost(store: Store, change: Change) -> bool:
    """It removed or replaced a content that is not kept."""
    _, old, new = change
    if not (old and old.digest) or (new and new.digest == old.digest):
        return False
    return not store.has(old.digest)


def summary(store: Store, facts: Facts, most: int = MAX_LISTED) -> Summary:
    rows = [*store.rows("step = ? ORDER BY id", facts.number)]
    changes = [change for change in net(rows) if not is_mount_point(change)]
    shared = {row.change.path for row in rows if len(row.owners) > 1} | unnamed_paths(facts, rows)
    last: dict[bytes, State | None] = {}
    for path, old, new in (row.change for row in rows):
        if not is_same(last.get(path, old), old):  # something else came between
            shared.add(path)
        last[path] = new
    lasting = _not_undoable(store, rows, changes)
    is_long = facts.is_server or facts.outlasted_call
    listed = (
        Listed(shown(one.path), one.kind, one.path not in lasting, is_long or one.path in shared)
        for one in changes[:most]
    )
    return Summary((*listed,), len(changes))


def not_undoable(store: Store, facts: Facts) -> set[bytes]:
    """The paths of a step that an undo cannot put back."""
    rows = [*store.rows("step = ? ORDER BY id", facts.number)]
    return _not_undoable(store, rows, net(rows))


def _not_undoable(store: Store, rows: list[Row], changes: list[Change]) -> set[bytes]:
    """What is lost, and then also each new file, which may be its only copy."""
    lost = {change.path for change in changes if is_lost(store, change)}
    if not lost:
        return lost
    moves = moves_in(rows)
    lost -= {move.origin.change.path for move in moves}
    if not lost:
        return lost
    made = {path for path, old, new in changes if not old and new and new.is_file}
    return lost | (made - {move.arrival.change.path for move in moves})


def diff(store: Store, changes: list[Change], max_chars: int) -> str:
    parts: list[str] = []
    for number, change in enumerate(changes):
        if max_chars <= 0:
            parts.append(f"… and {count(len(changes) - number, 'more path')}, too much to show")
            break
        parts.append(heading(change))
        parts += filter(None, [body(store, change, max_chars)])
        max_chars -= sum(map(len, parts[-2:]))
    return "\n".join(parts)


def heading(change: Change) -> str:
    return f"=== {change.kind} {visible(shown(change.path))}{_about(change)}"


def _about(change: Change) -> str:
    _, old, new = change
    if old and new and old.kind == new.kind and old.mode != new.mode and UNKNOWN_MODE not in (old.mode, new.mode):
        return f", mode {stat.S_IMODE(old.mode):o} to {stat.S_IMODE(new.mode):o}"
    kinds = [{stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}.get(one.kind, "file") for one in (old, new) if one]
    return "" if {*kinds} == {"file"} else f" ({' to '.join(dict.fromkeys(kinds))})"


def body(store: Store, change: Change, max_chars: int) -> str:
    digests = [one.digest if one else b"" for one in (change.old, change.new)]
    if digests[0] == digests[1]:
        return ""
    old, new = (store.content(digest) if digest else b"" for digest in digests)
    if old is None or new is None:
        return "… its content was not kept"
    return compared(old, new, max_chars)


def compared(old: bytes, new: bytes, max_chars: int) -> str:
    if binary_kind(old) or binary_kind(new):
        return f"… binary: {len(old):,} bytes before, {len(new):,} after"
    return os.fsencode(unified(old, new, max_chars)).decode(errors="replace")
