"""What the store knows of an undo: its own changes, and the rows that it has taken back.

Both are stored before it writes. If it stops halfway they are cut down to what it did, so the rest can be undone again.
"""

import os
from contextlib import suppress

from ..errors import Refusal
from . import listing, restoring, states
from .states import State
from .store import Facts, Store
from .undoing import Undoing


def carry_out(store: Store, root: bytes, facts: Facts, undoing: Undoing, max_file_bytes: int) -> None:
    """`facts` are those of the undo's own step."""
    for change in undoing.changes:
        store.add_change(facts.number, change, [facts.number], undoing.inodes.get(change.path, (0, 0)))
    store.mark_undone(undoing.rows, facts.call_id)
    store.commit()
    try:
        restoring.restore(store, root, undoing, facts.call_id, max_file_bytes)
    except Refusal:
        cut_down(store, root, facts, max_file_bytes)
        raise
    _conclude(store, facts)


def cut_down(store: Store, root: bytes, facts: Facts, max_file_bytes: int) -> None:
    """For an undo that has failed, or whose daemon was killed."""
    for row in [*store.rows("step = ?", facts.number)]:
        path, old, new = row.change
        present = _present(store, os.path.join(root, path), max_file_bytes)
        if listing.is_same(present, new):
            continue
        store.db.execute("UPDATE changes SET undone_by = NULL WHERE undone_by = ? AND path = ?", (facts.call_id, path))
        if listing.is_same(present, old):
            store.db.execute("DELETE FROM changes WHERE id = ?", (row.id,))
    _conclude(store, facts)


def _conclude(store: Store, facts: Facts) -> None:
    """Where it took an earlier undo back, what that had taken back is in force again."""
    rows = [*store.rows("undone_by = ?", facts.call_id)]
    for number in {row.step for row in rows}:
        for earlier in [*store.steps("number = ? AND json_extract(facts, '$.tool_name') = 'undo'", number)]:
            remaining = {row.change.path for row in store.rows("step = ? AND undone_by IS NULL", number)}
            revived = [row for row in store.rows("undone_by = ?", earlier.call_id) if row.change.path not in remaining]
            store.db.executemany("UPDATE changes SET undone_by = NULL WHERE id = ?", [(row.id,) for row in revived])


def _present(store: Store, on_disk: bytes, max_file_bytes: int) -> State | None:
    with suppress(OSError):
        if found := states.lstat(on_disk):
            return store.look(on_disk, found, max_file_bytes)[0]
    return None
