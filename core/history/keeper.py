"""The thread that owns the store. It does its jobs in order, and scans the workspace while it has none."""

import logging
import os
import queue
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from ..errors import Refusal
from ..files.turns import turn
from ..places import Places
from ..settings.model import History as Limits
from . import room
from .file_systems import is_within
from .states import Observed, State
from .store import Store
from .tracked import Tracked
from .tree import Tree, stamp_of
from .watcher import EVERYTHING, Touched, Watcher

SCANNED_AT_ONCE = 100  # entries, between looks for a job
SCAN_SHARE = 0.75  # of `history.maxMb`; the rest is for steps
DROPPED_SHARE = 0.1  # of it, that copies of data give up at once when source needs room
MAX_ENTRIES = 1_000_000
MAX_WALKED_ENTRIES = 20_000  # where every step needs two walks

Outcome = TypeVar("Outcome")
log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, places: Places, limits: Limits, on_scanned: Callable[[str], None]) -> None:
        """`on_scanned` gets why the workspace is not covered, or an empty text once it is, in this thread."""
        self.limits, self._places, self._on_scanned = limits, places, on_scanned
        self.workspace = bytes(places.workspace)
        self.home = bytes(places.home)
        self.tracked = Tracked()
        self.spared: Collection[int] = ()  # the steps that must not make room: the newest, and those then under way
        self._jobs: queue.SimpleQueue[tuple[Callable[[Store], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="history", daemon=True)
        self._store: Store | None = None
        self._tree: Tree | None = None
        self._scan: Iterator[Observed | None] | None = None
        self.watcher: Watcher | None = None
        # What takes a look at the whole store is done once for each step. These are the values of `spared` by then.
        self._pruned_for: Collection[int] | None = None
        self._measured_for: Collection[int] | None = None
        self._dropped_for: Collection[int] | None = None
        self._tree_bytes = 0

    @property
    def max_bytes(self) -> int:
        return int(self.limits.max_mb * (1 << 20))

    @property
    def max_file_bytes(self) -> int:
        return int(self.limits.max_file_mb * (1 << 20))

    @property
    def has_left_out_folders(self) -> bool:
        tree = self._tree
        return bool(tree and tree.left_out_folders)

    def submit(self, job: Callable[[Store], Outcome]) -> Future[Outcome]:
        """A job that fails raises a refusal."""
        if not self._thread.ident:
            self._thread.start()
        self._jobs.put((job, future := Future[Outcome]()))
        return future

    def end(self, seconds: float) -> None:
        if self._thread.ident:
            self._jobs.put(None)
            self._thread.join(seconds)

    # The rest is for jobs.

    def start_scan(self, store: Store, watcher: Watcher | None) -> None:
        """With no watcher, the workspace is no longer followed."""
        self.watcher, self._tree, self._scan = watcher, None, None
        store.limit_log(self.max_bytes // 16)
        if watcher:
            self._tree = tree = Tree(self.workspace, self.home, store, watcher, self.keep)
            tree.leave_out(self.limits.exclude)
            tree.max_file_bytes = self.max_file_bytes
            tree.tracked = self.tracked
            self._scan = tree.follow(EVERYTHING)

    def changes(self, touched: Touched) -> Iterator[Observed]:
        for observed in self._tree.follow(touched) if self._tree else ():
            if observed:
                yield observed
            self._opened().commit_if_large()

    def take_in_tracked(self) -> None:
        """What git has begun to track in left-out folders. That is no step's change."""
        for _ in self.changes(self._tree.with_tracked_files() if self._tree else {}):
            pass

    def known_state(self, path: bytes, found: os.stat_result) -> State | None:
        """What the tree has, if the file's times prove that it still holds. Not where they may come from a cache."""
        if not self.watcher or os.path.isabs(path) or any(is_within(path, one) for one in self.watcher.unwatchable):
            return None
        entry = self._opened().entry(path)
        return entry.state if entry and entry.stamp and entry.stamp == stamp_of(found) else None

    def keep(self, digest: bytes, content: bytes, path: bytes, earlier: bytes = b"") -> None:
        """For the copy of the workspace. `earlier` is the digest that the path had, from which it may have grown."""
        store = self._opened()
        if len(content) > self.max_file_bytes or store.has(digest):
            return
        is_data = room.is_data(path, content)
        shared = store.shared_bytes(content, earlier)
        if not store.has_room_for(len(content) - shared) or not self._has_share_for(len(content) - shared, is_data):
            shared = 0  # what it has grown from may go now
            if not (self._has_share_for(len(content), is_data) and self.find_room(store, len(content))):
                return
        store.keep(digest, content, earlier, shared if store.has(earlier) else 0, is_data=is_data)

    def find_room(self, store: Store, size: int, beside_bytes: int = 0) -> bool:
        """Older steps go for it, unless it would take more than all steps' share, with what is kept beside it."""
        if not store.has_room_for(size):
            is_modest = size + beside_bytes <= self.max_bytes * (1 - SCAN_SHARE)
            self.make_room(store, self.max_bytes - size if is_modest else self.max_bytes)
        return store.has_room_for(size)

    def make_room(self, store: Store, max_bytes: int) -> None:
        """Not again for the same step, if that did not help."""
        if self._pruned_for != self.spared:
            before = store.used_bytes
            room.prune(store, self.limits.keep_days, max_bytes, self.spared)
            has_helped = store.used_bytes < before and store.used_bytes <= max_bytes
            self._pruned_for = None if has_helped else self.spared

    def _has_share_for(self, size: int, is_data: bool) -> bool:
        """A workspace that grows must not crowd its steps out. It is measured once a step, when room is short."""
        store = self._opened()
        share = self.max_bytes * SCAN_SHARE
        if store.used_bytes + size <= share:
            self._measured_for = None
            return True
        if self._measured_for != self.spared:
            self._measured_for = self.spared
            self._tree_bytes = room.tree_bytes(store)
        if self._tree_bytes + size > share and not is_data and self._dropped_for != self.spared:
            freed = room.drop_data(store, max(size, int(share * DROPPED_SHARE)))
            self._tree_bytes -= freed
            self._dropped_for = None if freed else self.spared
        if self._tree_bytes + size > share:
            return False
        self._tree_bytes += size
        return True

    def reopen(self) -> None:
        if self._store:
            self._store.close()
        self._store = self._tree = self._scan = None

    def _work(self) -> None:
        while True:
            if self._scan and self._jobs.empty():
                self._scan_a_little()
            elif not (item := self._jobs.get()):
                return self.reopen()
            elif item[1].set_running_or_notify_cancel():
                try:
                    item[1].set_result(self._do(item[0]))
                except Refusal as refusal:
                    item[1].set_exception(refusal)

    def _do(self, job: Callable[[Store], Outcome]) -> Outcome:
        try:
            outcome = job(self._opened())
            self._opened().commit()
            return outcome
        except Refusal:
            with suppress(sqlite3.Error):
                self._opened().commit()
            raise
        except Exception as error:  # the boundary: only a fault of the store itself costs more than this job
            if not isinstance(error, sqlite3.Error | OSError):
                log.exception("uncaught exception in the history")
            if self._store and not _is_fault_of_store(error):
                with suppress(sqlite3.Error):
                    self._store.commit()
                    raise Refusal(f"The history could not do this: {error}.") from None
            self.reopen()  # what was half done is unknown, so all must be scanned anew
            if type(error) is sqlite3.DatabaseError:  # not a database, or damaged
                _move_aside(self._places.history)
            self._on_scanned(problem := f"its store {self._places.history} cannot be used: {error}")
            raise Refusal(f"The history is out of order, since {problem}. Nothing was changed.") from None

    def _opened(self) -> Store:
        self._store = self._store or Store(self._places.history)
        self._store.max_bytes = self.max_bytes
        return self._store

    def _scan_a_little(self) -> None:
        try:
            self._do(self._scan_on)
        except Refusal as refusal:
            if self._scan:  # it cannot go on, and must not pass for complete
                self._scan = self._tree = None
                self._on_scanned(f"its scan failed: {refusal}")

    def _scan_on(self, _: Store) -> None:
        assert self._scan and self._tree and self.watcher
        with turn():
            is_over = len([*islice(self._scan, SCANNED_AT_ONCE)]) < SCANNED_AT_ONCE
        problem = ""
        if self._tree.entries_seen > MAX_ENTRIES:
            problem = f"the workspace has over {MAX_ENTRIES:,} files; add folders to history.exclude"
        elif self.watcher.is_blind and self._tree.entries_seen > MAX_WALKED_ENTRIES:
            problem = f"inotify cannot watch every folder, and there are over {MAX_WALKED_ENTRIES:,} files to walk; "
            if b"" not in self.watcher.unwatchable:
                problem += "raise fs.inotify.max_user_watches, or "
            problem += "add folders to history.exclude"
        if is_over or problem:
            self._scan, self._tree = None, None if problem else self._tree
            self._on_scanned(problem)


def _is_fault_of_store(error: Exception) -> bool:
    """As opposed to a fault in a query, or trouble with a path in the workspace."""
    if type(error) is sqlite3.OperationalError:
        return getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_ERROR
    return type(error) is sqlite3.DatabaseError


def _move_aside(path: Path) -> None:
    log.warning("%s is damaged, and was moved aside", path)
    with suppress(OSError):
        os.replace(path, f"{path}.unreadable")
        os.unlink(f"{path}-wal")
