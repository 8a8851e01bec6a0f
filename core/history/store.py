"""One SQLite file: contents by their digest, the workspace as last seen, and the steps. For one thread at a time."""

import json
import math
import os
import sqlite3
import time
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import Refusal
from ..places import make_private, open_private
from . import big_files, schema, states
from .big_files import BigFiles, NotKeptError
from .states import Change, State

PACKED_BYTES = 64 << 10  # a longer content is kept as it is, since packing it would delay its step
MIN_BASE_BYTES = 4 << 10  # of a content that has grown from this size on, only the new end is stored
MAX_LOG_BYTES = 8 << 20
COMMIT_BYTES = 1 << 20
RESERVED_SECONDS = 30.0  # that a content is kept for a step that has not started yet
MAX_DEPARTED = 100_000
AWAITED = "SELECT digest FROM secured UNION SELECT digest FROM reserved"  # what a step may yet remove


@dataclass(slots=True)
class Facts:
    """A step, but for its output and its changes."""

    call_id: str
    client: str
    tool_name: str
    command: str
    cwd: str | None = None
    client_id: str = ""
    decided_by: str | None = None
    number: int = 0  # steps count up as they start
    started_at: float = field(default_factory=time.time)
    ended_at: float | None = None
    status: str = "running"
    exit_code: int | None = None
    is_command: bool = True
    is_server: bool = False
    outlasted_call: bool = False
    not_covered: str = ""  # why its list of changes may lack some
    agent: str = ""
    turn_id: str | None = None
    head_move: list[str] | None = None  # from and to
    named_paths: list[str] | None = None  # by its command, as the store has paths; None if they are not known
    beyond_undo: list[str] | None = None  # what it does that no undo takes back, such as a push

    @property
    def has_failed(self) -> bool:
        return bool(self.exit_code) or self.status not in ("completed", "running")

    @property
    def has_failed_by_itself(self) -> bool:
        """And was not stopped or cancelled."""
        return self.has_failed and self.status != "stopped"


class Row(NamedTuple):
    """A change of one step. A step has several for a path if something else came between."""

    id: int
    step: int
    change: Change
    owners: tuple[int, ...]  # every step that was under way
    undone_by: str | None
    old_inode: int = 0  # as `states.inode_of` gives them, or 0 if not known
    new_inode: int = 0
    is_born: bool = False  # a folder that was made during the step, and not moved here


class Entry(NamedTuple):
    state: State
    stamp: str  # if that is the same on disk, the content need not be read
    inode: int = 0


class Secured(NamedTuple):
    """What was at a path just before a step."""

    path: bytes
    state: State | None
    inode: int
    is_followed: bool  # by the tree, which so records its change


class Store:
    def __init__(self, path: Path) -> None:
        make_private(path.parent)
        os.close(open_private(path, os.O_RDWR | os.O_CREAT))
        self.db = sqlite3.connect(path, timeout=1, check_same_thread=False)
        try:
            schema.prepare(self.db)
            self.big_files = BigFiles(self.db, path.with_suffix(".files"))
        except sqlite3.Error:
            self.db.close()
            raise
        self.max_bytes = math.inf
        self._page_bytes: int = self.db.execute("PRAGMA page_size").fetchone()[0]
        self._uncommitted = 0
        self._db_bytes = 0  # an estimate, which each commit of new content corrects
        self.measure()

    @property
    def used_bytes(self) -> int:
        return self._db_bytes + self.big_files.total_bytes

    def has_room_for(self, size: int) -> bool:
        return self.used_bytes + size <= self.max_bytes

    def commit(self) -> None:
        self.db.commit()
        if self._uncommitted:
            self.measure()

    def commit_if_large(self) -> None:
        if self._uncommitted > COMMIT_BYTES:
            self.commit()

    # The contents.

    def has(self, digest: bytes) -> bool:
        if self.db.execute("SELECT 1 FROM contents WHERE digest = ?", (digest,)).fetchone():
            return True
        return self.big_files.has(digest)

    def look(self, path: bytes, found: os.stat_result, max_bytes: int) -> tuple[State | None, bytes | None]:
        """As `states.look`, but a big file that was put back has the digest that it had before."""
        state, content = states.look(path, found, max_bytes)
        if state and state.is_unread:
            for (original,) in self.db.execute("SELECT original FROM restored WHERE digest = ?", (state.digest,)):
                state = State(state.mode, original)
        return state, content

    def shared_bytes(self, content: bytes, earlier: bytes) -> int:
        """The size of the kept content with the digest `earlier`, if this one has only grown from it. Else 0."""
        if len(content) > MIN_BASE_BYTES:
            for (size,) in self.db.execute("SELECT size FROM large_contents WHERE digest = ?", (earlier,)):
                if MIN_BASE_BYTES <= size < len(content) and states.digest_of(content[:size]) == earlier:
                    return int(size)
        return 0

    def keep(self, digest: bytes, content: bytes, base: bytes = b"", shared: int = 0, *, is_data: bool = False) -> None:
        """Its first `shared` bytes are the content `base`, and are not stored again."""
        is_packed = len(content) - shared <= PACKED_BYTES
        data = zlib.compress(content[shared:], 1) if is_packed else content[shared:]
        if self.db.execute("INSERT OR IGNORE INTO contents VALUES (?, ?, ?)", (digest, is_packed, data)).rowcount:
            self.count_written(len(data))
            if is_data or len(content) >= MIN_BASE_BYTES:
                about = (digest, len(content), base if shared else None, is_data)
                self.db.execute("REPLACE INTO large_contents VALUES (?, ?, ?, ?)", about)

    def keep_file(self, path: bytes, digest: bytes) -> bool:
        """Keeps a big file that is about to be unlinked or renamed over, if there is room. It prunes nothing."""
        self.reserve(digest)
        if self.has(digest):
            return True
        with suppress(NotKeptError, OSError):
            found = os.lstat(path)
            state = self.look(path, found, 0)[0]
            if state and state.digest == digest and self.has_room_for(found.st_size):
                self.big_files.keep(path, digest, found, may_link=True, deadline=math.inf)
                return True
        return False

    def content(self, digest: bytes) -> bytes | None:
        """None if it is not kept, or is a big file."""
        query = "SELECT is_packed, data, base FROM contents LEFT JOIN large_contents USING (digest) WHERE digest = ?"
        parts = []
        while digest:
            found = self.db.execute(query, (digest,)).fetchone()
            if not found:
                return None
            is_packed, data, digest = found
            parts.append(zlib.decompress(data) if is_packed else data)
        return b"".join(reversed(parts)) if parts else None

    def copy_to(self, digest: bytes, path: bytes, mode: int = 0o600) -> None:
        """Makes a new file with a kept content. A big one never passes through memory."""
        is_big = self.big_files.has(digest)
        content = b"" if is_big else self.content(digest)
        if content is None or not (is_big or states.digest_of(content) == digest):
            raise Refusal("The stored copy of a file is missing or damaged.")
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            if not is_big:
                file.write(content)
                return
            with open(self.big_files.path_of(digest), "rb") as source:
                big_files.copy(source.fileno(), file.fileno())
        self.db.execute("REPLACE INTO restored VALUES (?, ?)", (states.unread_digest(os.stat(path)), digest))
        self.commit()

    # What steps are about to destroy.

    def reserve(self, digest: bytes) -> None:
        self.db.execute("REPLACE INTO reserved VALUES (?, ?)", (digest, time.monotonic() + RESERVED_SECONDS))

    def expire_reservations(self) -> None:
        self.db.execute("DELETE FROM reserved WHERE until < ?", (time.monotonic(),))

    def put_secured(self, step: int, secured: Secured) -> None:
        mode, digest = secured.state or (None, None)
        row = (step, secured.path, mode, digest, secured.inode, secured.is_followed)
        self.db.execute("REPLACE INTO secured VALUES (?, ?, ?, ?, ?, ?)", row)
        self.db.execute("DELETE FROM reserved WHERE digest = ?", (digest,))

    def secured(self, step: int) -> list[Secured]:
        rows = self.db.execute("SELECT path, mode, digest, inode, is_followed FROM secured WHERE step = ?", (step,))
        return [Secured(path, _state(mode, digest), *rest) for path, mode, digest, *rest in rows]

    def release(self, step: int) -> None:
        """What was secured for a step is from now on kept only if it has changed."""
        self.db.execute("DELETE FROM secured WHERE step = ?", (step,))
        self.release_reserved()

    def release_reserved(self) -> None:
        self.expire_reservations()
        self.big_files.settle_links(AWAITED)

    def note_departure(self, inode: int, digest: bytes | None) -> None:
        """A file has left the tree, and may be in a cache now. With no digest, it is known to be."""
        newest = self.db.execute("REPLACE INTO departed VALUES (?, ?)", (inode, digest)).lastrowid or 0
        if newest % MAX_DEPARTED == 0:
            known = f"SELECT rowid FROM departed WHERE digest IS NULL ORDER BY rowid DESC LIMIT {MAX_DEPARTED}"
            self.db.execute(
                f"DELETE FROM departed WHERE rowid < ? AND rowid NOT IN ({known})", (newest - MAX_DEPARTED,)
            )

    def departed(self) -> dict[int, bytes | None]:
        return dict(self.db.execute("SELECT inode, digest FROM departed"))

    # The tree.

    def entry(self, path: bytes) -> Entry | None:
        query = "SELECT mode, digest, stamp, inode FROM tree WHERE folder = ? AND name = ?"
        found = self.db.execute(query, path.rpartition(b"/")[::2]).fetchone()
        return found and Entry(State(*found[:2]), *found[2:])

    def entries(self, folder: bytes) -> dict[bytes, Entry]:
        rows = self.db.execute("SELECT name, mode, digest, stamp, inode FROM tree WHERE folder = ?", (folder,))
        return {name: Entry(State(mode, digest), stamp, inode) for name, mode, digest, stamp, inode in rows}

    def names_of(self, inode: int) -> list[bytes]:
        rows = self.db.execute("SELECT folder, name FROM tree WHERE inode = ?", (inode,))
        return [os.path.join(*row) for row in rows]

    def put_entry(self, path: bytes, entry: Entry | None) -> None:
        key = path.rpartition(b"/")[::2]
        if entry:
            self.db.execute(
                "REPLACE INTO tree VALUES (?, ?, ?, ?, ?, ?)", (*key, *entry.state, entry.inode, entry.stamp)
            )
        else:
            self.db.execute("DELETE FROM tree WHERE folder = ? AND name = ?", key)
        self.count_written(len(path))

    # The steps.

    def last_number(self) -> int:
        return int(self.db.execute("SELECT coalesce(max(number), 0) FROM steps").fetchone()[0])

    def put_step(self, facts: Facts, output: str = "") -> None:
        written = json.dumps({name: getattr(facts, name) for name in _FACTS})
        self.db.execute(
            "REPLACE INTO steps VALUES (?, ?, ?, ?, ?)",
            (facts.number, facts.call_id, facts.started_at, written, output),
        )
        self._db_bytes += len(written) + len(output)

    def step(self, call_id: str) -> Facts | None:
        return next(self.steps("call_id = ?", call_id), None)

    def steps(self, condition: str = "1", *values: object) -> Iterator[Facts]:
        """The newest first."""
        for (facts,) in self.db.execute(f"SELECT facts FROM steps WHERE {condition} ORDER BY number DESC", values):
            yield Facts(**json.loads(facts))

    def output(self, number: int) -> str:
        return str(self.db.execute("SELECT output FROM steps WHERE number = ?", (number,)).fetchone()[0])

    def rename_agent(self, name: str, new: str) -> None:
        query = "UPDATE steps SET facts = json_set(facts, '$.agent', ?) WHERE json_extract(facts, '$.agent') = ?"
        self.db.execute(query, (new, name))
        self.db.execute("UPDATE turns SET agent = ? WHERE agent = ?", (new, name))

    def remove_step(self, number: int) -> None:
        self.db.execute("DELETE FROM changes WHERE step = ?", (number,))
        self.db.execute("DELETE FROM steps WHERE number = ?", (number,))
        self.release(number)

    def add_change(
        self,
        step: int,
        change: Change,
        owners: Collection[int],
        inodes: tuple[int, int] = (0, 0),
        *,
        is_born: bool = False,
    ) -> None:
        """It is joined to the step's last change of that path, if it goes on from there."""
        path, old, new = change
        old_inode, new_inode = inodes
        last = next(self.rows("step = ? AND path = ? ORDER BY id DESC", step, path), None)
        if last and last.change.new == old and last.owners == (*owners,) and not last.undone_by:
            self.db.execute("DELETE FROM changes WHERE id = ?", (last.id,))
            old, old_inode = last.change.old, last.old_inode
            is_born = is_born or (last.is_born and last.new_inode == new_inode)
        if old != new or (new and new.is_folder and old_inode != new_inode):
            both = (*(old or (None, None)), *(new or (None, None)))
            self.db.execute(
                "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?)",
                (step, path, *both, ",".join(map(str, owners)), old_inode, new_inode, is_born),
            )
        self.count_written(len(path))

    def rows(self, condition: str, *values: object) -> Iterator[Row]:
        for row in self.db.execute(f"SELECT * FROM changes WHERE {condition}", values):
            row_id, step, path, *both, owners, undone_by, old_inode, new_inode, is_born = row
            change = Change(path, _state(*both[:2]), _state(*both[2:]))
            numbers = tuple(map(int, owners.split(",")))
            yield Row(row_id, step, change, numbers, undone_by, old_inode, new_inode, bool(is_born))

    def mark_undone(self, rows: Collection[Row], by: str) -> None:
        self.db.executemany("UPDATE changes SET undone_by = ? WHERE id = ?", [(by, row.id) for row in rows])

    # Room.

    def limit_log(self, max_bytes: int) -> None:
        """Emptying SQLite's log waits for the disk, so it is done as seldom as the room allows."""
        self.db.execute(f"PRAGMA wal_autocheckpoint = {min(max_bytes, MAX_LOG_BYTES) // self._page_bytes + 1}")
        self.db.execute(f"PRAGMA journal_size_limit = {min(max_bytes, MAX_LOG_BYTES)}")

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self.db.close()

    def measure(self) -> None:
        pages, free = (self.db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count"))
        self._db_bytes = (pages - free) * self._page_bytes
        self._uncommitted = 0

    def count_written(self, size: int) -> None:
        self._uncommitted += size + 100
        self._db_bytes += size + 100


def _state(mode: int | None, digest: bytes) -> State | None:
    return None if mode is None else State(mode, digest)


_FACTS = [*asdict(Facts("", "", "", ""))]
