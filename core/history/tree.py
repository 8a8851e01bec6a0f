"""Brings the stored tree up to date with the disk, and says what differed."""

import logging
import os
import re
import sqlite3
import stat
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from fnmatch import translate

from . import births, caches, states
from .states import Observed, State
from .store import Entry, Store
from .tracked import Tracked
from .watcher import Touched, Watcher

FRESH_NS = 50_000_000  # a file this new can change again without its times changing
COARSE_FRESH_NS = 2_000_000_000  # where times are in whole seconds
FEW_NAMES = 8  # of one file
_ALWAYS_LEFT_OUT = re.compile(rb"\.git|\.shellgate-[0-9a-f]{12}\.tmp")

Keep = Callable[[bytes, bytes, bytes, bytes], None]  # a digest, its content, its path, and the path's last digest

log = logging.getLogger(__name__)


class Tree:
    def __init__(self, root: bytes, home: bytes, store: Store, watcher: Watcher, keep: Keep) -> None:
        self._root, self._home, self._store, self._watcher, self._keep = root, home, store, watcher, keep
        self.max_file_bytes = 0
        self.entries_seen = 0
        self.tracked = Tracked()
        self.left_out_folders: set[bytes] = set()  # that were met
        self._only_tracked: set[bytes] = set()  # left-out folders, in which only what git tracks is followed
        self._agreed: dict[int, State] = {}  # by inode: what all of its many names have, since `follow` last began
        self.leave_out(())

    def leave_out(self, patterns: Sequence[str]) -> None:
        """Folders, by name, or with a slash by their path."""
        sources = (("" if "/" in one.rstrip("/") else "(?s:.*/)?") + translate(one.strip("/")) for one in patterns)
        self._left_out = re.compile(os.fsencode("|".join(sources) or "(?!)"))

    def follow(self, touched: Touched) -> Iterator[Observed | None]:
        """It yields None now and then, where its caller may pause."""
        self._agreed.clear()
        if touched.get(b""):
            yield from self._walk(b"")
        for path in sorted(touched):  # a folder before what is in it
            folder = path.rpartition(b"/")[0]
            if path and (not folder or ((above := self._store.entry(folder)) and above.state.is_folder)):
                is_new_folder = yield from self._look(path, self._store.entry(path), trusts_stamp=False)
                if is_new_folder or (touched[path] and is_new_folder is not None):
                    yield from self._walk(path)

    def with_tracked_files(self) -> Touched:
        """The left-out folders in which git now tracks something."""
        return {path: True for path in self.left_out_folders if self.tracked.has(os.path.join(self._root, path))}

    def _walk(self, top: bytes) -> Iterator[Observed | None]:
        waiting = [top]
        while waiting:
            on_disk = os.path.join(self._root, folder := waiting.pop())
            self._watcher.add(on_disk.rstrip(b"/"), folder)
            try:
                names = os.listdir(on_disk)
            except OSError:  # it cannot be read, so it stays as it was last seen; or it is gone, and an event follows
                continue
            known = self._store.entries(folder)
            for name in {*names, *known}:
                path = os.path.join(folder, name)
                if (yield from self._look(path, known.get(name), trusts_stamp=True)) is not None:
                    waiting.append(path)
                self.entries_seen += 1
                yield None

    def _look(self, path: bytes, known: Entry | None, *, trusts_stamp: bool) -> Generator[Observed, None, bool | None]:
        """Returns None unless it is a folder, and then whether that is new."""
        try:
            return (yield from self._compare(path, known, trusts_stamp))
        except sqlite3.Error:
            raise
        except Exception as error:  # the boundary: trouble with one path costs that path alone
            if not isinstance(error, OSError):
                log.exception("the history cannot follow %r", path)
            return None

    def _compare(self, path: bytes, known: Entry | None, trusts_stamp: bool) -> Generator[Observed, None, bool | None]:
        on_disk = os.path.join(self._root, path)
        found = states.lstat(on_disk)
        if found and self._is_left_out(path, on_disk, found, is_known=bool(known)):
            found = None
        stamp = stamp_of(found) if found else ""
        inode = states.inode_of(on_disk, found) if found else 0
        if trusts_stamp and known and stamp and (known.stamp, known.inode) == (stamp, inode):
            return False if known.state.is_folder else None

        old = known.state if known else None
        new, content = self._store.look(on_disk, found, self.max_file_bytes) if found else (None, None)
        if old and old.is_folder and not (new and new.is_folder):
            yield from self._forget_below(path)
        if new and content is not None:
            self._keep(new.digest, content, path, old.digest if old else b"")
        if new:
            self._store.put_entry(path, Entry(new, stamp, inode))
        elif known:
            self._forget(path, known)
        # A folder that has taken the place of one like it may be one end of a move.
        is_another_folder = bool(known and new and new.is_folder and known.inode != inode)
        if new != old or is_another_folder:
            observed = Observed(path, old, new, (known.inode if known else 0, inode))
            yield self._with_birth(observed, found) if found else observed
            if found and new and new.is_file and found.st_nlink > 1:
                yield from self._update_other_names(found, Entry(new, stamp, inode))
        return not (old and old.is_folder) if new and new.is_folder else None

    def _with_birth(self, observed: Observed, found: os.stat_result) -> Observed:
        path = observed.path
        has_come_into_view = not observed.old and not self._only_tracked.isdisjoint((path, path.rpartition(b"/")[0]))
        if not (has_come_into_view or stat.S_ISDIR(found.st_mode)):
            return observed
        born_at = births.born_at(os.path.join(self._root, path), found)
        return observed._replace(born_at=born_at, has_come_into_view=has_come_into_view)

    def _update_other_names(self, found: os.stat_result, new: Entry) -> Iterator[Observed]:
        """They get no event. Many names are not gone through again for each of them, which would be quadratic."""
        if self._agreed.get(new.inode) == new.state:
            return
        self._agreed.pop(new.inode, None)
        for other in (names := self._store.names_of(new.inode)):
            entry = self._store.entry(other)
            if entry and entry.state != new.state and _is_same_file(self._root, other, found):
                self._store.put_entry(other, new)
                yield Observed(other, entry.state, new.state, (new.inode, new.inode))
        if len(names) > FEW_NAMES:
            self._agreed[new.inode] = new.state

    def _forget_below(self, top: bytes) -> Iterator[Observed]:
        waiting = [top]
        while waiting:
            for name, entry in self._store.entries(folder := waiting.pop()).items():
                path = os.path.join(folder, name)
                self._forget(path, entry)
                if entry.state.is_folder:
                    waiting.append(path)
                yield Observed(path, entry.state, None, (entry.inode, 0))

    def _forget(self, path: bytes, entry: Entry) -> None:
        self._store.put_entry(path, None)
        self._only_tracked.discard(path)
        if entry.state.is_file:
            self._store.note_departure(entry.inode, entry.state.digest)

    def _is_left_out(self, path: bytes, on_disk: bytes, found: os.stat_result, *, is_known: bool) -> bool:
        """What git has tracked stays in view, so that `git rm --cached` does not look like a removal."""
        folder, _, name = path.rpartition(b"/")
        if _ALWAYS_LEFT_OUT.fullmatch(name) or on_disk == self._home:
            return True
        is_folder = stat.S_ISDIR(found.st_mode)
        if folder in self._only_tracked:
            is_in_view = is_known or bool(self.tracked.has(on_disk))
        elif is_folder and self._left_out.match(path):
            if name == b"target" and path not in self._only_tracked and self._is_source(on_disk, is_known=is_known):
                return False
            self.left_out_folders.add(path)
            is_in_view = path in self._only_tracked or bool(self.tracked.has(on_disk))
        else:
            return False
        if is_in_view and is_folder:
            self._only_tracked.add(path)
        return not is_in_view

    def _is_source(self, target: bytes, *, is_known: bool) -> bool:
        return not caches.is_cache(target) or (is_known and not self.tracked.has(target))


def stamp_of(found: os.stat_result) -> str:
    """Empty for a file that is too new for its times to be trusted."""
    fresh_ns = FRESH_NS if found.st_ctime_ns % 1_000_000_000 else COARSE_FRESH_NS
    if time.time_ns() - found.st_ctime_ns < fresh_ns:
        return ""
    return f"{found.st_size:x} {found.st_mtime_ns:x} {found.st_ctime_ns:x} {found.st_ino:x}"


def _is_same_file(root: bytes, path: bytes, found: os.stat_result) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.lstat(os.path.join(root, path)), found)
    return False
