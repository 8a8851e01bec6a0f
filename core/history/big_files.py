"""Contents that are too big for the database, as files beside it.

Each is named by the digest of its original's size, time and inode, so keeping one needs no hash of its bytes. It is a
reflink, a copy, or a hard link. A hard link can still be written through another name. So it counts only while its size
and time are as they were, and `settle_links` leaves none that has another name.
"""

import fcntl
import math
import os
import sqlite3
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ..places import make_private
from . import states

COPIED_BYTES = 64 << 20  # up to here a copy is quick, and safer than a hard link
CHUNK_BYTES = 4 << 20
TOO_SLOW = "it is too big to be copied in a moment"
_FICLONE = 0x40049409


class NotKeptError(Exception):
    """Its text says why."""


class BigFiles:
    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db = db
        self._folder = folder
        self.total_bytes = 0
        self._has_links = True
        self.remove_unlisted()

    def path_of(self, digest: bytes) -> bytes:
        return bytes(self._folder / digest.hex())

    def has(self, digest: bytes, *, against_writing: bool = False) -> bool:
        listed = self._db.execute("SELECT size, linked_mtime FROM big_files WHERE digest = ?", (digest,)).fetchone()
        if not listed:
            return False
        size, linked_mtime = listed
        try:
            found = os.stat(self.path_of(digest))
        except OSError:
            return False
        if against_writing and found.st_nlink > 1:
            return False
        return found.st_size == size and linked_mtime in (None, found.st_mtime_ns)

    def keep(self, path: bytes, digest: bytes, found: os.stat_result, *, may_link: bool, deadline: float) -> None:
        """Raises NotKeptError. `deadline` is by the monotonic clock."""
        draft = self.path_of(digest) + b".new"
        try:
            make_private(self._folder)
            wants_link = may_link and found.st_nlink == 1 and found.st_size > COPIED_BYTES
            is_link = _duplicate(path, draft, deadline, wants_link=wants_link)
            if states.unread_digest(os.stat(path)) != states.unread_digest(found):
                raise NotKeptError("something is writing to it")
            os.replace(draft, self.path_of(digest))
        except OSError as error:
            raise NotKeptError(f"it could not be copied ({error.strerror})") from None
        finally:
            with suppress(OSError):
                os.unlink(draft)
        linked_mtime = found.st_mtime_ns if is_link else None
        self._db.execute("REPLACE INTO big_files VALUES (?, ?, ?)", (digest, found.st_size, linked_mtime))
        self._has_links = self._has_links or is_link
        self._measure()

    def settle_links(self, awaited: str) -> None:
        """A link whose file was not removed after all becomes a copy, if a step needs it, or else goes.

        `awaited` is a query for the digests of files that a step may yet remove.
        """
        if not self._has_links:
            return
        self._has_links = False
        for (digest,) in self._db.execute("SELECT digest FROM big_files WHERE linked_mtime NOT NULL").fetchall():
            if self.has(digest, against_writing=True):
                continue
            if self._db.execute(f"SELECT ? IN ({awaited})", (digest,)).fetchone()[0]:
                self._has_links = True
            elif not self._turn_into_copy(digest):
                self._db.execute("DELETE FROM big_files WHERE digest = ?", (digest,))
                self.remove_unlisted()

    def remove_unlisted(self) -> None:
        listed: Collection[str] = {digest.hex() for (digest,) in self._db.execute("SELECT digest FROM big_files")}
        with suppress(OSError):
            for file in self._folder.iterdir():
                if file.name not in listed:
                    file.unlink()
        self._measure()

    def _turn_into_copy(self, digest: bytes) -> bool:
        query = (
            "SELECT 1 FROM changes AS gone WHERE old_digest = ?1 "
            "AND NOT EXISTS (SELECT 1 FROM changes WHERE step = gone.step AND new_digest = ?1)"  # which is a move
        )
        if not (self.has(digest) and self._db.execute(query, (digest,)).fetchone()):
            return False
        path = self.path_of(digest)
        with suppress(NotKeptError, OSError):
            self.keep(path, digest, os.stat(path), may_link=False, deadline=math.inf)
        return True

    def _measure(self) -> None:
        self.total_bytes = int(self._db.execute("SELECT total(size) FROM big_files").fetchone()[0])


def copy(source: int, target: int, deadline: float = math.inf) -> None:
    """From one open file to another, and on to the disk."""
    if not _reflink(source, target):
        with open(target, "wb", closefd=False) as file:
            while chunk := os.read(source, CHUNK_BYTES):
                if time.monotonic() > deadline:
                    raise NotKeptError(TOO_SLOW)
                file.write(chunk)
    os.fsync(target)


def _duplicate(path: bytes, draft: bytes, deadline: float, *, wants_link: bool) -> bool:
    """Gives whether it made a hard link."""
    source = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        if wants_link:
            with suppress(OSError):  # on another file system
                os.link(path, draft)
                return True
        target = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            copy(source, target, deadline)
        finally:
            os.close(target)
    finally:
        os.close(source)
    return False


def _reflink(source: int, target: int) -> bool:
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.ioctl(target, _FICLONE, source)
            return True
    return False
