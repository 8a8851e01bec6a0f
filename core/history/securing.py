"""Makes sure of the paths that a step is about to destroy, and afterwards records what became of them.

It looks at the disk, and needs neither the scan nor inotify. What it finds before a step is written down, so that it
survives the daemon. Where the stored tree follows a path too, the tree records the change. For the keeper's thread.
"""

import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from . import caches, room, states
from .attribution import Step, lay
from .big_files import NotKeptError
from .doomed import Doomed, Unkept
from .file_systems import is_within
from .keeper import Keeper
from .states import Change, State
from .store import Facts, Secured, Store
from .tracked import Tracked

SECURE_SECONDS = 3.0
MAX_FILES = 100_000
MAX_UNKEPT = 1000
FULL = "the history is full (history.maxMb)"
TOO_LARGE = "it is larger than the history's room (history.maxMb)"
TOO_LARGE_NOW = "it is larger than the room that the history has left (history.maxMb)"
FULL_SHARE = 0.75  # of the limit, from which the history is called full
TOO_MANY = "there is too much to keep in a moment"
_NOT_ON_A_DISK = (b"/proc", b"/sys")


class Found(NamedTuple):
    path: bytes  # absolute, with no link on the way
    stat: os.stat_result | None
    is_overwritten: bool


class Search:
    """Finds what is at doomed paths, but for caches and build output. It changes nothing."""

    def __init__(self, workspace: bytes, valuables: caches.Valuables, deadline: float) -> None:
        self.found: dict[bytes, Found] = {}
        self.unkept: list[Unkept] = []
        self._workspace = workspace
        self._valuables = valuables
        self._deadline = deadline

    def add(self, doomed: Doomed) -> None:
        try:
            top = resolved(os.fsencode(doomed.path), follows_link=doomed.is_overwritten)
            if not any(is_within(top, folder) for folder in _NOT_ON_A_DISK):
                self._walk(top, doomed)
        except OSError as error:
            self.unkept.append(Unkept(doomed.path, 0, _unreadable(error)))
        except ValueError:  # no file can have that name
            return

    def _walk(self, top: bytes, doomed: Doomed) -> None:
        found = states.lstat(top)
        if not found:
            self.found[top] = Found(top, None, is_overwritten=False)
            return
        spared = os.path.join(top, b".git") if doomed.spares_git else b""
        waiting = [(top, False)]
        while waiting:
            if time.monotonic() > self._deadline or len(self.found) > MAX_FILES:
                self.unkept.append(Unkept(doomed.path, 0, TOO_MANY))
                return
            path, is_in_cache = waiting.pop()
            try:
                if path != spared:
                    waiting += self._visit(path, is_in_cache, doomed.is_overwritten)
            except OSError as error:
                self.unkept.append(Unkept(os.fsdecode(path), 0, _unreadable(error)))

    def _visit(self, path: bytes, is_in_cache: bool, is_overwritten: bool) -> list[tuple[bytes, bool]]:
        """Gives what to visit next."""
        found = states.lstat(path)
        if not found:
            return []
        is_folder = stat.S_ISDIR(found.st_mode)
        if is_in_cache:
            is_in_cache = not self._valuables.is_one(path, found.st_ino)
        elif is_within(path, self._workspace):
            is_in_cache = caches.is_cache_or_build_output(path, self._workspace, self._valuables)
        elif is_folder:
            is_in_cache = caches.is_cache(path)
        if not is_in_cache or self._valuables.is_tracked(path):
            self._note(path, found, is_overwritten)
            names = os.listdir(path) if is_folder else []
            return [(os.path.join(path, name), is_in_cache) for name in names]
        if is_folder and self._valuables.may_hold_one(path):
            return [(one, False) for one in self._valuables_below(path)]
        return []

    def _valuables_below(self, cache_folder: bytes) -> Iterator[bytes]:
        """It looks at no file but those whose inode is suspect, so a large cache is quick."""
        waiting = [cache_folder]
        while waiting:
            if time.monotonic() > self._deadline:
                self.unkept.append(Unkept(os.fsdecode(cache_folder), 0, "it has too many files to check"))
                return
            with suppress(FileNotFoundError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    if self._valuables.is_one(entry.path, entry.inode()):
                        self._note_folders(cache_folder, entry.path)
                        yield entry.path
                    elif entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)

    def _note_folders(self, top: bytes, path: bytes) -> None:
        """Those on the way to a path, without which it could not be put back."""
        while path != top:
            path = os.path.dirname(path)
            self._note(path, os.lstat(path), is_overwritten=False)

    def _note(self, path: bytes, found: os.stat_result, is_overwritten: bool) -> None:
        if is_overwritten or path not in self.found:
            self.found[path] = Found(path, found, is_overwritten)


class Securing:
    """One try at keeping some paths, within one budget of time."""

    def __init__(self, keeper: Keeper, store: Store, open_steps: list[Step]) -> None:
        self._keeper = keeper
        self._store = store
        self._open_steps = open_steps
        self._deadline = time.monotonic() + SECURE_SECONDS
        self._kept_bytes = 0

    def secure(self, doomed: Sequence[Doomed], step: Step | None = None) -> list[Unkept]:
        """With no step, the contents are only reserved for a short while."""
        valuables = caches.Valuables(self._store, self._keeper.tracked, self._keeper.max_file_bytes)
        search = Search(self._keeper.workspace, valuables, self._deadline)
        for one in doomed:
            search.add(one)
        unkept = search.unkept
        for found in sorted(search.found.values(), key=_size_of):  # so source comes before data
            try:
                self._secure_one(found, step)
            except NotKeptError as error:
                unkept.append(Unkept(os.fsdecode(found.path), _size_of(found), str(error)))
        for path in (os.fsencode(one.path) for one in doomed if one.may_be_made):
            if step and not os.path.lexists(path):
                self._write_down(step, path, None, 0)
        return _largest(unkept)

    def watch(self, paths: Sequence[bytes], step: Step) -> None:
        """Notes what is at paths that a step only names. It does not look into folders, and copies no big file."""
        for path in paths:
            with suppress(OSError, ValueError, NotKeptError):
                on_disk = resolved(path, follows_link=False)
                is_inside = on_disk != self._keeper.workspace and is_within(on_disk, self._keeper.workspace)
                if is_inside and b".git" not in on_disk.split(b"/"):
                    self._secure_one(Found(on_disk, states.lstat(on_disk), False), step, keeps_big=False)

    def _secure_one(self, found: Found, step: Step | None, *, keeps_big: bool = True) -> None:
        if is_within(found.path, self._keeper.home) and not is_within(self._keeper.workspace, self._keeper.home):
            raise NotKeptError("it is shellgate's own")
        path = _stored_path(self._keeper.workspace, found.path)
        if not found.stat:
            if step and not os.path.isabs(path):
                self._write_down(step, path, None, 0)
            return
        if time.monotonic() > self._deadline:
            if stat.S_ISDIR(found.stat.st_mode):
                return
            raise NotKeptError(TOO_MANY)
        state = self._keeper.known_state(path, found.stat)
        content = None
        if not (state and self._is_held(state, found)):
            state, content = self._store.look(found.path, found.stat, self._keeper.max_file_bytes)
        if not state:
            return
        if step:
            self._write_down(step, path, state, states.inode_of(found.path, found.stat))
        else:
            self._store.reserve(state.digest)
        if not self._is_held(state, found) and (keeps_big or content is not None):
            self._keep(found, state, content)

    def _is_held(self, state: State, found: Found) -> bool:
        if state.is_unread:
            return self._store.big_files.has(state.digest, against_writing=found.is_overwritten)
        return state.is_folder or self._store.has(state.digest)

    def _keep(self, found: Found, state: State, content: bytes | None) -> None:
        assert found.stat
        size = found.stat.st_size
        if not self._keeper.find_room(self._store, size, beside_bytes=self._kept_bytes):
            raise NotKeptError(self._why_no_room(size))
        if content is None:
            may_link = not found.is_overwritten
            self._store.big_files.keep(found.path, state.digest, found.stat, may_link=may_link, deadline=self._deadline)
        else:
            self._store.keep(state.digest, content, is_data=room.is_data(found.path, content))
            self._store.commit_if_large()
        self._kept_bytes += size

    def _why_no_room(self, size: int) -> str:
        if size > self._store.max_bytes:
            return TOO_LARGE
        return FULL if self._store.used_bytes >= self._store.max_bytes * FULL_SHARE else TOO_LARGE_NOW

    def _write_down(self, step: Step, path: bytes, state: State | None, inode: int) -> None:
        is_followed = False
        if not (step.facts.not_covered or os.path.isabs(path)):
            if self._state_in_tree(path) != state:  # inotify may have missed a change
                for observed in self._keeper.changes({path: False}):
                    lay(self._store, observed, self._open_steps)
            if state:
                is_followed = self._state_in_tree(path) == state
            else:
                folder = os.path.dirname(path)
                is_followed = not folder or bool(self._state_in_tree(folder))
        self._store.put_secured(step.facts.number, Secured(path, state, inode, is_followed))

    def _state_in_tree(self, path: bytes) -> State | None:
        entry = self._store.entry(path)
        return entry.state if entry else None


def without_store(workspace: bytes, doomed: Sequence[Doomed], why: str) -> list[Unkept]:
    """All that would have had to be kept. For any thread."""
    search = Search(workspace, caches.Valuables(None, Tracked(), 0), time.monotonic() + SECURE_SECONDS)
    for one in doomed:
        search.add(one)
    for found in search.found.values():
        if found.stat and stat.S_IFMT(found.stat.st_mode) in (stat.S_IFREG, stat.S_IFLNK):
            search.unkept.append(Unkept(os.fsdecode(found.path), found.stat.st_size, why))
    return _largest(search.unkept)


def record(keeper: Keeper, store: Store, facts: Facts) -> None:
    """Adds the changes of a step's secured paths that the tree has not laid to it."""
    is_real = cache(lambda folder: os.path.realpath(folder) == folder)
    for path, old, old_inode, is_followed in store.secured(facts.number):
        if is_followed and not facts.not_covered:
            continue
        on_disk = os.path.join(keeper.workspace, path)
        try:
            found = states.lstat(on_disk) if is_real(os.path.dirname(on_disk)) else None
        except OSError:
            continue
        new, content = store.look(on_disk, found, keeper.max_file_bytes) if found else (None, None)
        if last := next(store.rows("step = ? AND path = ? ORDER BY id DESC", facts.number, path), None):
            old, old_inode = last.change.new, last.new_inode
        if new != old:
            new_inode = states.inode_of(on_disk, found) if found else 0
            store.add_change(facts.number, Change(path, old, new), [facts.number], (old_inode, new_inode))
            if new and content is not None:
                keeper.keep(new.digest, content, path)


def resolved(path: bytes, *, follows_link: bool) -> bytes:
    folder, name = os.path.split(path)
    if follows_link or name in (b"", b".", b".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)


def _stored_path(workspace: bytes, path: bytes) -> bytes:
    return path.removeprefix(os.path.join(workspace, b""))


def _size_of(found: Found) -> int:
    return found.stat.st_size if found.stat and not stat.S_ISDIR(found.stat.st_mode) else 0


def _largest(unkept: list[Unkept]) -> list[Unkept]:
    """What is of unknown size comes first, since it may be a whole folder."""
    return sorted(unkept, key=lambda one: (bool(one.size), -one.size))[:MAX_UNKEPT]


def _unreadable(error: OSError) -> str:
    return f"it cannot be read ({error.strerror})"
