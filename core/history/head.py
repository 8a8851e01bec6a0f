"""Where git's HEAD, branches and index are, read from its files: running git would take longer than a step.

git replaces each of these by a rename. So while the times of their folders are the same, nothing is read again, and an
index that is held open keeps its content for free.
"""

import os
import re
import stat
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

BRANCHES = "refs/heads/"
MAX_PACKED_BYTES = 16 << 20
MAX_LOOSE_BRANCHES = 2000
MAX_BRANCH_FOLDERS = 200
SETTLED_NS = 20_000_000  # a folder that changed more recently may change again and keep its time
_REFTABLE = "refs/heads/.invalid"  # what HEAD's file says where the branches are in a database
_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}

_Stamp = tuple[int, int, int] | None


class IndexFile:
    """The index as it was when it was opened. It is closed with its last user."""

    def __init__(self, path: str) -> None:
        self.descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        weakref.finalize(self, os.close, self.descriptor)
        found = os.fstat(self.descriptor)
        self.size = found.st_size
        self.stamp = _stamp_of(found)


class Position(NamedTuple):
    head: str  # a branch's full name, or the commit of a detached HEAD
    branches: Mapping[str, str] | None  # each one's commit by its full name; None if they could not all be read
    commit: str  # empty before the first
    index_file: IndexFile | None
    operation: str  # that is under way, such as "merge"

    @property
    def label(self) -> str:
        """The branch and the commit."""
        if not self.head.startswith("refs/"):
            return self.head[:12]
        return f"{self.head.removeprefix(BRANCHES)} {self.commit[:12]}".strip()


class Head:
    """For one thread."""

    def __init__(self, workspace: str) -> None:
        self._git = f"{workspace}/.git"
        self._position: Position | None = None
        self._stamps: dict[str, _Stamp] = {}  # of all that the position was read from; empty if it may be stale
        self._packed: tuple[_Stamp, dict[str, str]] = (None, {})

    def now(self) -> str:
        """The branch and the commit. Empty with no repository."""
        return label_of(self.position())

    def position(self) -> Position | None:
        """The same object for as long as nothing has changed. None with no repository."""
        if self._stamps and all(_stamp(path) == stamp for path, stamp in self._stamps.items()):
            return self._position
        settled = time.time_ns() - SETTLED_NS
        self._stamps = {}
        self._position = self._read_position()
        if any(stamp and stamp[0] > settled for stamp in self._stamps.values()):
            self._stamps = {}
        return self._position

    def _read_position(self) -> Position | None:
        own = common = self._watch(self._git)
        link = _read(own)
        if link.startswith("gitdir: "):  # as a worktree has it
            own = self._watch(os.path.join(os.path.dirname(own), link.removeprefix("gitdir: ")))
            common = self._watch(os.path.normpath(os.path.join(own, _read(f"{own}/commondir"))))
        head = _read(f"{own}/HEAD").removeprefix("ref: ")
        if not head:
            return None
        packed = self._packed_branches(f"{common}/packed-refs")
        loose = self._loose_branches(common)
        commit = head
        if head.startswith("refs/"):
            commit = _read(self._watch(f"{common}/{head}")) or packed.get(head, "")
        branches = None if loose is None or head == _REFTABLE else packed | loose
        operation = next((name for file, name in _OPERATIONS.items() if os.path.lexists(f"{own}/{file}")), "")
        return Position(head, branches, commit, self._index(f"{own}/index"), operation)

    def _watch(self, path: str) -> str:
        self._stamps[path] = _stamp(path)
        return path

    def _index(self, path: str) -> IndexFile | None:
        held = self._position.index_file if self._position else None
        if held and held.stamp == _stamp(path):
            return held
        with suppress(OSError, ValueError):
            if stat.S_ISREG(os.stat(path).st_mode):
                return IndexFile(path)
        return None

    def _loose_branches(self, common: str) -> dict[str, str] | None:
        branches: dict[str, str] = {}
        folders = [BRANCHES]
        for folder in folders:
            with suppress(OSError, ValueError), os.scandir(self._watch(f"{common}/{folder}")) as entries:
                for entry in islice(entries, MAX_LOOSE_BRANCHES + MAX_BRANCH_FOLDERS + 1):
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{folder}{entry.name}/")
                    else:
                        branches[folder + entry.name] = _read(entry.path)
            if len(branches) > MAX_LOOSE_BRANCHES or len(folders) > MAX_BRANCH_FOLDERS:
                return None
        return branches

    def _packed_branches(self, path: str) -> dict[str, str]:
        stamp = _stamp(path)
        if stamp != self._packed[0]:
            lines = re.findall(rf"(?m)^(\w+) ({BRANCHES}.+)$", _read(path, MAX_PACKED_BYTES))
            self._packed = stamp, {name: commit for commit, name in lines}
        return self._packed[1]


def label_of(position: Position | None) -> str:
    return position.label if position else ""


def _stamp(path: str) -> _Stamp:
    try:
        return _stamp_of(os.stat(path))
    except (OSError, ValueError):
        return None


def _stamp_of(found: os.stat_result) -> _Stamp:
    return found.st_mtime_ns, found.st_ino, found.st_size


def _read(path: str, max_bytes: int = 4096) -> str:
    try:
        file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.read(file, max_bytes).decode(errors="replace").strip()
        finally:
            os.close(file)
    except (OSError, ValueError):
        return ""
