"""The paths that have been touched, from inotify. Folders are added by one thread, and events read by another."""

import errno
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

Touched = dict[bytes, bool]  # a path, and whether all that is below it must be looked at too
MAX_TOUCHED = 100_000  # past this the whole workspace is walked
EVERYTHING: Touched = {b"": True}


class Watcher:
    def __init__(self, unwatchable: Sequence[bytes] = ()) -> None:
        """Below the `unwatchable` folders inotify misses changes, so those are walked."""
        self.unwatchable = unwatchable
        self.is_blind = True  # some folder has no watch, so only a walk is right
        self._folders: dict[int, bytes] = {}
        self._lock = threading.Lock()
        self._touched: Touched = {}
        self._inotify = None
        if sys.platform == "linux" and b"" not in unwatchable:
            from inotify_simple import INotify, flags

            with suppress(OSError):
                self._inotify, self.is_blind = INotify(nonblocking=True), False
            self._moves = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
            self._itself, self._gone = flags.MOVE_SELF | flags.DELETE_SELF, flags.IGNORED
            changes = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | self._moves | self._itself
            self._mask, self._of_folder = changes | flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK, flags.ISDIR

    @property
    def descriptor(self) -> int | None:
        return self._inotify.fileno() if self._inotify else None

    def add(self, on_disk: bytes, folder: bytes) -> None:
        """Before the folder is listed. One that has moved keeps its watch, and gets its new name."""
        with self._lock:
            try:
                if self._inotify and not self.is_blind:
                    self._folders[self._inotify.add_watch(on_disk, self._mask)] = folder
            except OSError as error:
                self.is_blind = error.errno in (errno.ENOSPC, errno.ENOMEM)

    def read(self) -> None:
        with self._lock:
            for watch, mask, _, name in self._inotify.read(0) if self._inotify else ():
                if mask & self._gone:
                    self._folders.pop(watch, None)
                elif watch < 0 or (mask & self._itself and self._folders.get(watch) == b""):  # events were lost
                    self._touched |= EVERYTHING
                elif name and (folder := self._folders.get(watch)) is not None:
                    path = os.path.join(folder, os.fsencode(name))
                    self._touched[path] = bool(mask & self._of_folder) or self._touched.get(path, False)
            if len(self._touched) > MAX_TOUCHED:
                self._touched = dict(EVERYTHING)

    def take(self, *, walks: bool = True) -> Touched:
        """All since the last time. With `walks`, also the folders of which only a walk can tell."""
        self.read()
        touched, self._touched = self._touched, {}
        if not walks:
            return touched
        return touched | (EVERYTHING if self.is_blind else dict.fromkeys(self.unwatchable, True))

    def close(self) -> None:
        with self._lock:
            if self._inotify:
                self._inotify.close()
            self._inotify = None
