"""What is at a path: nothing (None), a file, a link or a folder."""

import hashlib
import os
import stat
from typing import NamedTuple

from . import births

UNKEPT = b"?"  # starts a digest that is made of a file's size and time, since its content was not read
_MAX_INODE = (1 << 63) - 1  # what SQLite can hold
UNKNOWN_MODE = stat.S_IFREG  # of a file whose mode the step did not change


class State(NamedTuple):
    mode: int  # with the bits for its kind
    digest: bytes = b""  # SHA-256 of a file's content or a link's target

    @property
    def kind(self) -> int:
        return stat.S_IFMT(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_unread(self) -> bool:
        return len(self.digest) == 1 + hashlib.sha256().digest_size


class Change(NamedTuple):
    path: bytes
    old: State | None
    new: State | None

    @property
    def kind(self) -> str:
        return "created" if not self.old else "modified" if self.new else "deleted"


class Observed(NamedTuple):
    """A change as the tree has found it."""

    path: bytes
    old: State | None
    new: State | None
    inodes: tuple[int, int] = (0, 0)  # before and after, as `inode_of` gives them
    born_at: float = 0  # of a new folder, and of what has come into view
    has_come_into_view: bool = False  # git has begun to track it in a left-out folder, where it may long have been

    @property
    def change(self) -> Change:
        return Change(self.path, self.old, self.new)

    @property
    def kind(self) -> str:
        return self.change.kind


def unread_digest(found: os.stat_result) -> bytes:
    return UNKEPT + digest_of(b"%d %d %d" % (found.st_size, found.st_mtime_ns, found.st_ino))


def inode_of(path: bytes, found: os.stat_result) -> int:
    """A number that a move keeps. A folder's also differs from that of an earlier folder with the same inode."""
    if not stat.S_ISDIR(found.st_mode):
        return found.st_ino & _MAX_INODE
    identity = b"%d %f %s" % (found.st_ino, births.born_at(path, found), births.generation_of(path))
    return int.from_bytes(digest_of(identity)) & _MAX_INODE


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def look(path: bytes, found: os.stat_result, max_bytes: int) -> tuple[State | None, bytes | None]:
    """Its state, and its content if that could be read. Sockets, FIFOs and devices count as nothing."""
    if stat.S_ISDIR(found.st_mode):
        return State(found.st_mode), None
    if not (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
        return None, None
    try:
        content = os.readlink(path) if stat.S_ISLNK(found.st_mode) else _read(path, found.st_size, max_bytes)
    except FileNotFoundError:
        return None, None
    except OSError:
        content = None
    if content is None:
        return State(found.st_mode, unread_digest(found)), None
    return State(found.st_mode, digest_of(content)), content


def lstat(path: bytes) -> os.stat_result | None:
    """Raises if it cannot be known whether something is there."""
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _read(path: bytes, size: int, max_bytes: int) -> bytes | None:
    if size > max_bytes:
        return None
    file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        content = os.read(file, size + 1)  # if it has grown, an event for that follows
        while len(content) < size and (more := os.read(file, size - len(content))):  # FUSE may give a part
            content += more
        return content
    finally:
        os.close(file)
