"""Files that an undo must not touch alone, or not now: a database's parts, and what a process has open for writing."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress

import psutil

from ..wording.text import visible
from .listing import shown
from .moves import is_within

SHARED_MEMORY = b"-shm"  # which SQLite makes anew from the others
LOG_SUFFIXES = (b"-wal", b"-journal", SHARED_MEMORY)
_MAGIC = b"SQLite format 3\0"


def database_parts(root: bytes, path: bytes) -> list[bytes]:
    """If it may be a SQLite database or one of its logs: the database and all its logs, whether they exist or not."""
    database = next((path.removesuffix(suffix) for suffix in LOG_SUFFIXES if path.endswith(suffix)), path)
    parts = [database, *(database + suffix for suffix in LOG_SUFFIXES)]
    if database == path and not any(os.access(os.path.join(root, log), os.F_OK) for log in parts[1:]):
        return []
    on_disk = os.path.join(root, database)
    if os.path.isdir(on_disk):
        return []
    with suppress(OSError), open(os.open(on_disk, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        if not _MAGIC.startswith(file.read(len(_MAGIC)) or b""):
            return []
    return parts


def writers(root: bytes, files: Collection[bytes], folders: Collection[bytes]) -> Iterator[str]:
    """A sentence for each of these files, and of the files below these folders, that is open for writing."""
    if not (files or folders):
        return
    said = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            for opened in process.open_files():
                path = os.fsencode(opened.path).removeprefix(os.path.join(root, b""))
                is_written = getattr(opened, "mode", "w") != "r"  # only Linux tells
                if is_written and path not in said and (path in files or is_within(path, folders)):
                    said.add(path)
                    who = f"{visible(process.name())} (pid {process.pid})"
                    yield f"{shown(path)} is open for writing in {who}. End that first."
