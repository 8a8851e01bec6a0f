"""Which changes of a step may be the person's, who went on working while it ran. Pure.

In a long step, only what the command names is surely its doing. To name a folder is not to name all in it:
`pytest tests` runs while the person edits a test. So below a named folder only this counts: all of it, if the step
made, removed or moved that folder; and else what was deleted or got another mode, since taking that back costs nobody
a line.
"""

import os
import time
from collections.abc import Collection

from .moves import folders_above, is_within, moves_in, with_other_ends
from .states import Change
from .store import Facts, Row

LONG_SECONDS = 1.0
SERVER_SECONDS = 600  # a step that runs longer counts as a server
_COMPANIONS = (b".gz", b".bz2", b".xz", b".zst", b".lz4", b".Z", b"-wal", b"-shm", b"-journal")


def is_server(facts: Facts) -> bool:
    """While one runs, a person goes on with their own work, also on the files that it names."""
    if facts.ended_at is None or facts.ended_at - facts.started_at > SERVER_SECONDS:
        return True
    return facts.is_server or (facts.outlasted_call and facts.status != "completed")


def is_long(facts: Facts) -> bool:
    return (facts.ended_at or time.time()) - facts.started_at > LONG_SECONDS


def unnamed_paths(facts: Facts, rows: Collection[Row]) -> set[bytes]:
    """Those of the step's paths that are in doubt. None, if it was short."""
    if not (facts.is_command and is_long(facts)):
        return set()
    named = {os.fsencode(path) for path in facts.named_paths or () if path}
    named |= {_stem(path) for path in named}
    names = {os.path.basename(path) for path in named}
    changes = [row.change for row in rows]
    moves = moves_in(rows)
    moved = {end for move in moves for end in move.paths}

    def is_named(path: bytes) -> bool:
        folder, name = os.path.split(path)
        return path in named or _stem(path) in named or (folder in named and name in names)  # `cp a.txt folder/`

    replaced = [change.path for change in changes if change.path in moved or _is_whole(change)]
    whole = with_other_ends(filter(is_named, replaced), moves)
    sure = {change.path for change in changes if is_named(change.path) or is_within(change.path, whole)}
    for change in changes:
        if is_within(change.path, named) and change.path not in moved and _writes_nothing(change):
            sure.add(change.path)
    sure |= {folder for path in sure for folder in folders_above(path)}
    return {change.path for change in changes} - sure


def _stem(path: bytes) -> bytes:
    """`gzip rows.log` names rows.log.gz too."""
    return next((path.removesuffix(suffix) for suffix in _COMPANIONS if path.endswith(suffix)), path)


def _is_whole(change: Change) -> bool:
    return not (change.old and change.new and change.old.is_folder and change.new.is_folder)


def _writes_nothing(change: Change) -> bool:
    return not change.new or bool(change.old and change.old.digest == change.new.digest)
