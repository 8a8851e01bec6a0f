"""The workspace as an undo would leave it, laid over the workspace as it is. It changes nothing in the workspace.

A path is read from the disk once, never through a link, and its content is then kept, whatever room there is.
"""

import os
from collections import defaultdict

from ..files.disk import MAX_EDITED_BYTES
from . import states
from .listing import shown
from .states import Change, State
from .store import Store


class Overlay:
    def __init__(self, store: Store, root: bytes, max_file_bytes: int) -> None:
        self._store = store
        self._root = root
        self._max_file_bytes = max_file_bytes
        self.now: dict[bytes, State | None] = {}
        self.then: dict[bytes, State | None] = {}
        self.found: dict[bytes, os.stat_result] = {}
        self.came_from: dict[bytes, bytes] = {}  # by future path: the present path of what a move takes there
        self.unreadable: dict[bytes, str] = {}  # a sentence for each
        self._read_in: defaultdict[bytes, set[bytes]] = defaultdict(set)  # by folder
        # Folders that move with all that is in them, none of which has been read. They are opened once it is.
        self.unopened: dict[bytes, bytes] = {}  # by future path, the present one
        self._unopened_targets: dict[bytes, bytes] = {}  # the other way round

    def on_disk(self, path: bytes) -> bytes:
        return os.path.join(self._root, path)

    def state(self, path: bytes) -> State | None:
        """As it will be after what has been taken back so far."""
        folder = os.path.dirname(path)
        if path not in self.now and folder not in (b"", b"/"):
            self.state(folder)
            self._open(folder)
        if path not in self.now:
            self.now[path] = self.then[path] = self._read(path)
            self._read_in[folder].add(path)
        return self.then[path]

    def put(self, path: bytes, state: State | None) -> None:
        self.state(path)
        self._open(path)
        self.then[path] = state

    def will_be_folder(self, path: bytes) -> bool:
        return path in (b"", b"/") or _is_folder(self.state(path))

    def inside(self, folder: bytes) -> list[bytes]:
        """What the folder will hold. Nothing of it is read."""
        self._open(folder)
        paths = {*self._read_in[folder]}
        if _is_folder(self.now.get(folder)):
            try:
                paths |= {os.path.join(folder, name) for name in os.listdir(self.on_disk(folder))}
            except OSError as error:
                self._note_unreadable(folder, error)
        return sorted(path for path in paths if self.then.get(path, True))

    def has_digest(self, path: bytes, digest: bytes) -> bool:
        """For a big file that an edit wrote, since an edit knows the digest of its content whatever the size."""
        found = self.found.get(path)
        if not found or self.then[path] != self.now[path] or State(0, digest).is_unread:
            return False
        state = states.look(self.on_disk(path), found, MAX_EDITED_BYTES)[0]
        return bool(state and state.digest == digest)

    def source_of(self, path: bytes) -> bytes:
        return self.came_from.get(path, path)

    def present_inode(self, path: bytes) -> int:
        self.state(path)
        return states.inode_of(self.on_disk(path), self.found[path]) if path in self.found else -1

    def future_inode(self, path: bytes) -> int:
        return self.present_inode(self.source_of(path))

    def forget(self, path: bytes) -> None:
        """Nothing is to be put back at it, or below it."""
        self.state(path)
        self.put(path, self.now[path])
        for inner in [*self._read_in[path]]:
            self.forget(inner)

    def carry(self, path: bytes, to: bytes) -> bool:
        """Moves it, with all that is in it. False if something is in the way."""
        state = self.state(path)
        if self.state(to):
            return False
        self.put(to, state)
        source = self.unopened.get(path, path)
        self.came_from[to] = self.source_of(path)
        is_unread = _is_folder(self.now[source]) and not self._read_in[path] and path not in self._unopened_targets
        if _is_folder(state) and is_unread and not (self.now[to] or self._read_in[to]):
            self.unopened.pop(path, None)
            self.unopened[to] = source
            self._unopened_targets[source] = to
        elif _is_folder(state):
            for inner in self.inside(path):
                if not self.carry(inner, os.path.join(to, os.path.basename(inner))):
                    return False
        self.then[path] = None
        return True

    def changes(self) -> list[Change]:
        return sorted(Change(path, self.now[path], then) for path, then in self.then.items() if then != self.now[path])

    def _open(self, folder: bytes) -> None:
        """If it is either end of a folder's move, what the folder holds moves one by one."""
        target = self._unopened_targets.get(folder, folder)
        if target in self.unopened:
            source = self.unopened.pop(target)
            del self._unopened_targets[source]
            for inner in self.inside(source):
                self.carry(inner, os.path.join(target, os.path.basename(inner)))

    def _read(self, path: bytes) -> State | None:
        folder = os.path.dirname(path)
        if folder not in (b"", b"/") and not _is_folder(self.now[folder]):
            return None
        try:
            found = states.lstat(self.on_disk(path))
        except OSError as error:
            self._note_unreadable(path, error)
            return None
        if not found:
            return None
        self.found[path] = found
        state, content = self._store.look(self.on_disk(path), found, self._max_file_bytes)
        if state and content is not None and not self._store.has(state.digest):
            self._store.keep(state.digest, content)
        return state or State(found.st_mode)  # a socket or the like, which is in the way

    def _note_unreadable(self, path: bytes, error: OSError) -> None:
        self.unreadable[path] = f"{shown(path)} cannot be read: {error.strerror}."


def _is_folder(state: State | None) -> bool:
    return bool(state and state.is_folder)
