"""Which paths git tracks or ignores. For the former, git is asked once for each state of a repository's index."""

import os
import time
from bisect import bisect_left
from contextlib import suppress

from ..policy.repository import NoAnswerError, Repository

GIT_SECONDS = 2.0
MAX_REPOSITORIES = 32
MAX_LINK_BYTES = 4096

IndexStamp = tuple[int, int, int]


class Tracked:
    def __init__(self) -> None:
        self._listed: dict[bytes, tuple[IndexStamp, list[bytes] | None]] = {}

    def has(self, path: bytes) -> bool | None:
        """Whether git tracks this absolute path, or something below it. None if git does not say."""
        root = _work_tree_of(os.path.dirname(path))
        stamp = _stamp_in(root) if root else None
        if not (root and stamp):
            return False
        if root not in self._listed or self._listed[root][0] != stamp:
            if len(self._listed) >= MAX_REPOSITORIES:
                self._listed.clear()
            self._listed[root] = stamp, _list(root)
        names = self._listed[root][1]
        if names is None:
            return None
        wanted = path[len(root) :].lstrip(b"/") + b"/"
        place = bisect_left(names, wanted)
        return place < len(names) and names[place].startswith(wanted)


def index_stamp(folder: bytes) -> IndexStamp | None:
    """What changes whenever git may have begun to track something in this folder."""
    root = _work_tree_of(folder)
    return _stamp_in(root) if root else None


def ignored_in(folder: bytes) -> frozenset[bytes]:
    """The absolute paths that git ignores there. A folder stands for all in it. Empty if git does not say."""
    root = _work_tree_of(folder)
    if not root or root == folder:  # a repository of its own is somebody's work
        return frozenset()
    words = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--")
    wanted = ":(literal)" + os.fsdecode(os.path.relpath(folder, root))
    try:
        listed = Repository(os.fsdecode(root), os.environ, time.monotonic() + GIT_SECONDS).entries(*words, wanted)
    except NoAnswerError:
        return frozenset()
    return frozenset(os.path.join(root, os.fsencode(name).rstrip(b"/")) for name in listed)


def _work_tree_of(folder: bytes) -> bytes | None:
    while not os.access(folder + b"/.git", os.F_OK):
        folder, name = os.path.split(folder)
        if not name:
            return None
    return folder


def _stamp_in(root: bytes) -> IndexStamp | None:
    git = root + b"/.git"
    with suppress(OSError, ValueError):
        if os.path.isfile(git):  # as a worktree or a submodule has it
            with open(git, "rb") as file:
                git = os.path.join(root, file.read(MAX_LINK_BYTES).removeprefix(b"gitdir: ").strip())
        found = os.stat(git + b"/index")
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def _list(root: bytes) -> list[bytes] | None:
    """Sorted, and each with a slash at its end, so that one search finds a file or a folder."""
    try:
        listed = Repository(os.fsdecode(root), os.environ, time.monotonic() + GIT_SECONDS).run("ls-files", "-z")
    except NoAnswerError:
        return None
    return sorted(name + b"/" for name in os.fsencode(listed).split(b"\0") if name)
