"""Takes a change out of a file that has changed since, in other lines or in its mode."""

from typing import NamedTuple

from ..files.differences import unchanged
from .states import UNKNOWN_MODE, Change, State, digest_of
from .store import Store

MAX_LINES = 200_000


class _Hunk(NamedTuple):
    start: int  # these two count lines of the text that both sides start from
    end: int
    lines: tuple[bytes, ...]


def without(store: Store, change: Change, now: State) -> State | None:
    """`now` with the change taken out, or None if that cannot be done. All three states are of one kind."""
    assert change.old and change.new
    digest = _content_without(store, change.old.digest, change.new.digest, now)
    mode = _mode_without(change.old.mode, change.new.mode, now.mode)
    return None if digest is None or mode is None else State(mode, digest)


def _content_without(store: Store, old: bytes, new: bytes, now: State) -> bytes | None:
    if old == new:
        return now.digest
    if now.digest in (old, new):
        return old
    base, one, other = map(store.content, (new, now.digest, old))
    if not now.is_file or base is None or one is None or other is None:
        return None
    content = merged(base, one, other)
    if content is None:
        return None
    digest = digest_of(content)
    store.keep(digest, content)
    return digest


def _mode_without(old: int, new: int, now: int) -> int | None:
    if old == new or UNKNOWN_MODE in (old, new):
        return now
    return old if now in (old, new) else None


def merged(base: bytes, one: bytes, other: bytes) -> bytes | None:
    """`base` with the changes of both. None if they touch the same lines, or add lines at the same place."""
    texts = base, one, other
    if any(b"\0" in text or text.count(b"\n") > MAX_LINES for text in texts):
        return None
    lines, *sides = (text.splitlines(keepends=True) for text in texts)
    result: list[bytes] = []
    last = _Hunk(-1, 0, ())
    for hunk in sorted({hunk for side in sides for hunk in _hunks(lines, side)}):
        if hunk.start < last.end or hunk[:2] == last[:2]:
            return None
        result += (*lines[last.end : hunk.start], *hunk.lines)
        last = hunk
    result += lines[last.end :]
    return b"".join(result) if all(line.endswith((b"\n", b"\r")) for line in result[:-1]) else None


def _hunks(old: list[bytes], new: list[bytes]) -> list[_Hunk]:
    hunks, old_start, new_start = [], 0, 0
    for old_end, new_end in (*unchanged(old, new), (len(old), len(new))):
        if (old_start, new_start) != (old_end, new_end):
            hunks.append(_Hunk(old_start, old_end, (*new[new_start:new_end],)))
        old_start, new_start = old_end + 1, new_end + 1
    return hunks
