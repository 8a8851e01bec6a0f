"""Making room in the store: which contents are still needed, and what goes first."""

import os
import time
from collections.abc import Collection

from ..records.lines import DAY_SECONDS
from .store import AWAITED, Store
from .turn_records import TURN_OF_STEP

PRUNED_SHARE = 0.85  # of the limit, that making room goes down to
MAX_SOURCE_BYTES = 256 << 10
SNIFFED_BYTES = 8000
_DATA_SUFFIXES = frozenset(b".csv .tsv .jsonl .ndjson .log .dat .dump .out .geojson .map".split())
_IN_CHANGES = "SELECT old_digest FROM changes UNION SELECT new_digest FROM changes"
_IN_TREE = "SELECT digest FROM tree"
_HAS_NO_STEP = f"NOT EXISTS (SELECT 1 FROM steps WHERE {TURN_OF_STEP} = +turn_id)"  # `+`, for the index
_STILL_OPEN = "SELECT number FROM steps WHERE json_extract(facts, '$.ended_at') IS NULL"


def is_data(path: bytes, content: bytes) -> bool:
    """As opposed to source, which comes first when room is short."""
    if len(content) > MAX_SOURCE_BYTES or b"\0" in content[:SNIFFED_BYTES]:
        return True
    return os.path.splitext(path)[1].lower() in _DATA_SUFFIXES


def prune(store: Store, keep_days: float, max_bytes: int, spared: Collection[int]) -> None:
    """Removes what has expired. If that is not enough, the oldest steps and turns go until there is room to spare.

    A turn stays for as long as one of its steps does.
    """
    unspared = f"number NOT IN ({', '.join(map(str, spared))})"
    expired_at = time.time() - keep_days * DAY_SECONDS
    _remove_steps(store, f"{unspared} AND started_at < ?", expired_at)
    store.db.execute(f"DELETE FROM turns WHERE {_HAS_NO_STEP} AND coalesce(ended_at, started_at) < ?", (expired_at,))
    _remove_unneeded(store)
    if store.used_bytes <= max_bytes:
        return
    spare_turns = f"{_HAS_NO_STEP} AND ended_at NOT NULL"
    starts = f"SELECT started_at FROM steps WHERE {unspared} UNION ALL SELECT started_at FROM turns WHERE {spare_turns}"
    while store.used_bytes > max_bytes * PRUNED_SHARE:
        times = store.db.execute(f"{starts} ORDER BY 1").fetchall()
        if not times:
            break
        (until,) = times[len(times) // 8]
        _remove_steps(store, f"{unspared} AND started_at <= ?", until)
        store.db.execute(f"DELETE FROM turns WHERE {spare_turns} AND started_at <= ?", (until,))
        _remove_unneeded(store)


def tree_bytes(store: Store) -> int:
    """What the copy of the workspace takes."""
    query = f"SELECT total(length(data)) FROM contents WHERE digest IN ({_with_bases(_IN_TREE)})"
    return int(store.db.execute(query).fetchone()[0])


def drop_data(store: Store, wanted_bytes: int) -> int:
    """Gives up the copies of the largest data files that no step needs. Gives the bytes that this has freed."""
    query = (
        "SELECT digest, length(data) FROM large_contents JOIN contents USING (digest) WHERE is_data AND digest IN "
        f"({_IN_TREE} EXCEPT SELECT * FROM ({_IN_CHANGES} UNION {AWAITED} UNION SELECT base FROM large_contents)) "
        "ORDER BY size DESC"
    )
    freed = 0
    for digest, size in store.db.execute(query).fetchall():
        if freed >= wanted_bytes:
            break
        store.db.execute("DELETE FROM contents WHERE digest = ?", (digest,))
        store.db.execute("DELETE FROM large_contents WHERE digest = ?", (digest,))
        freed += size
    if freed:
        _remove_unneeded(store)
    return freed


def _remove_steps(store: Store, condition: str, *values: object) -> None:
    """A step that stays, such as a server, loses the changes that it only shared with these."""
    numbers = f"SELECT number FROM steps WHERE {condition}"
    shared = f"SELECT owners FROM changes WHERE step IN ({numbers}) AND instr(owners, ',')"
    store.db.execute(f"DELETE FROM changes WHERE owners IN ({shared}) AND step IN ({_STILL_OPEN})", values)
    store.db.execute(f"DELETE FROM changes WHERE step IN ({numbers})", values)
    store.db.execute(f"DELETE FROM secured WHERE step IN ({numbers})", values)
    turns = f"SELECT {TURN_OF_STEP} FROM steps WHERE {condition}"
    store.db.execute(f"UPDATE turns SET has_lost_steps = 1 WHERE turn_id IN ({turns})", values)
    store.db.execute(f"DELETE FROM steps WHERE {condition}", values)


def _remove_unneeded(store: Store) -> None:
    """A big file is kept only for a step that has removed it or is about to, and not for being in the workspace."""
    store.expire_reservations()
    needed = _with_bases(f"{_IN_TREE} UNION {_IN_CHANGES} UNION {AWAITED}")
    for table, query in (
        ("contents", needed),
        ("large_contents", "SELECT digest FROM contents"),
        ("big_files", f"{_IN_CHANGES} UNION {AWAITED}"),
    ):
        unneeded = f"SELECT digest FROM {table} EXCEPT SELECT * FROM ({query})"
        store.db.execute(f"DELETE FROM {table} WHERE digest IN ({unneeded})")
    unneeded = f"SELECT original FROM restored EXCEPT SELECT * FROM ({_IN_TREE} UNION {_IN_CHANGES})"
    store.db.execute(f"DELETE FROM restored WHERE original IN ({unneeded})")
    store.db.executescript("PRAGMA incremental_vacuum")  # which commits first
    store.big_files.remove_unlisted()
    store.measure()


def _with_bases(digests: str) -> str:
    """A query for these, and for the contents that they go on from."""
    return (
        f"WITH RECURSIVE needed(digest) AS (SELECT * FROM ({digests}) "
        "UNION SELECT base FROM large_contents JOIN needed USING (digest)) SELECT digest FROM needed"
    )
