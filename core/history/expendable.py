"""Whether nobody would miss what a line removes or restores. Any doubt is a no.

A file is expendable if agents' steps made it, if it is committed and unchanged, or if git ignores it in a cache or in
build output. A restore may take back only what agents' steps have changed.
"""

import os
import stat
import time
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..policy.repository import NoAnswerError
from . import caches, states
from .authorship import Authorship
from .file_systems import is_within
from .git_copies import GitCopies, is_blob
from .keeper import Keeper
from .states import State
from .store import Store
from .tracked import Tracked

MAX_COMMITTED_FILES = 20
MAX_COMMITTED_BYTES = 64 << 20  # of one file
MAX_SECONDS = 3.0


class Question(NamedTuple):
    removed: Collection[str]  # absolute, each with all that is below it
    restored: Collection[str]  # files that git puts back as its index has them
    roots: Sequence[str]  # the workspace, then the worktrees that count as it
    environment: Mapping[str, str]  # for git


def is_expendable(question: Question, keeper: Keeper, store: Store | None) -> bool:
    """With a store, for the keeper's thread. Without one, only what git has committed is."""
    try:
        return _Look(question, keeper, store).is_expendable()
    except (_Doubt, NoAnswerError, OSError, ValueError):
        return False


class _Doubt(Exception):
    pass


class _Look:
    def __init__(self, question: Question, keeper: Keeper, store: Store | None) -> None:
        self._removed = [os.fsencode(path) for path in question.removed]
        self._restored = [os.fsencode(path) for path in question.restored]
        self._roots = [os.fsencode(root) for root in question.roots]
        self._keeper = keeper
        self._store = store
        self._deadline = time.monotonic() + MAX_SECONDS
        self._git = GitCopies(question.environment, MAX_SECONDS)
        self._tracked = keeper.tracked if store else Tracked()
        self._valuables = caches.Valuables(store, self._tracked, keeper.max_file_bytes)
        self._found: dict[bytes, os.stat_result] = {}  # what is removed, but for caches and build output

    def is_expendable(self) -> bool:
        for top in self._removed:
            self._walk(top)
        stored_paths = [self._as_stored(path) for path in (*self._found, *self._restored)]
        authorship = Authorship(self._store, stored_paths) if self._store else None
        others = [path for path in self._found if not self._is_made(path, authorship)]
        folders = {path for path in others if stat.S_ISDIR(self._found[path].st_mode)}
        files = [path for path in others if path not in folders]
        return (
            len(files) <= MAX_COMMITTED_FILES
            and all(map(self._tracked.has, folders))
            and all(map(self._is_committed, files))
            and all(self._has_only_agents_changes(path, authorship) for path in self._restored)
        )

    def _walk(self, top: bytes) -> None:
        root = self._root_of(top)
        waiting = [top]
        while waiting:
            self._check_time()
            path = waiting.pop()
            found = states.lstat(path)
            if not found:
                continue
            if os.path.basename(path) == b".git":
                raise _Doubt
            is_folder = stat.S_ISDIR(found.st_mode)
            if self._store and self._is_output(path, root):
                if is_folder:
                    self._check_output(path)
                continue
            self._found[path] = found
            if is_folder:
                waiting += (os.path.join(path, name) for name in os.listdir(path))

    def _is_output(self, path: bytes, root: bytes) -> bool:
        return caches.is_cache_or_build_output(path, root, self._valuables) and self._git.is_ignored(path)

    def _check_output(self, folder: bytes) -> None:
        """Somebody's repository may be in there, or a file that was moved in."""
        waiting = [folder]
        while waiting:
            self._check_time()
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    if entry.name == b".git" or self._valuables.is_one(entry.path, entry.inode()):
                        raise _Doubt
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)

    def _is_made(self, path: bytes, authorship: Authorship | None) -> bool:
        if not authorship:
            return False
        state = self._state_of(path)
        return bool(state and authorship.is_made(self._as_stored(path), state, path))

    def _is_committed(self, path: bytes) -> bool:
        content = states.look(path, self._found[path], MAX_COMMITTED_BYTES)[1]
        return content is not None and self._git.is_committed(path, content)

    def _has_only_agents_changes(self, path: bytes, authorship: Authorship | None) -> bool:
        self._root_of(path)
        if not (authorship and self._store):
            return False
        blob = self._git.staged_blob(path)
        now = self._state_of(path)
        for state in (now, *authorship.earlier_states(self._as_stored(path), now)):
            self._check_time()
            content = self._store.content(state.digest) if state else None
            if content is not None and is_blob(blob, content):
                return True
        return False

    def _state_of(self, path: bytes) -> State | None:
        self._check_time()
        found = states.lstat(path)
        if not (found and self._store):
            return None
        known = self._keeper.known_state(self._as_stored(path), found)
        return known or self._store.look(path, found, self._keeper.max_file_bytes)[0]

    def _root_of(self, path: bytes) -> bytes:
        for root in self._roots:
            if is_within(path, root):
                return root
        raise _Doubt

    def _as_stored(self, path: bytes) -> bytes:
        return path.removeprefix(os.path.join(self._keeper.workspace, b""))

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise _Doubt
