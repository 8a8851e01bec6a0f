"""What git has of some files. It compares bytes, since git can be told not to look at a file."""

import hashlib
import os
import time
from collections.abc import Mapping
from functools import cache

from ..policy.repository import Repository
from .moves import is_within

_SHA1_CHARS = 40


class GitCopies:
    """For one look at the disk. Paths are absolute. Any method may raise `NoAnswerError`."""

    def __init__(self, environment: Mapping[str, str], seconds: float) -> None:
        self._environment = environment
        self._deadline = time.monotonic() + seconds
        self._open = cache(self._open_repository)
        self._ignored = cache(self._list_ignored)

    def is_ignored(self, path: bytes) -> bool:
        root = _work_tree_of(path)
        return bool(root) and is_within(path, self._ignored(root))

    def is_committed(self, path: bytes, content: bytes) -> bool:
        listed = self._entries(path, "ls-tree", "-z", "HEAD")
        return len(listed) == 1 and is_blob(listed[0].split()[2], content)

    def staged_blob(self, path: bytes) -> str:
        """Its name, or nothing, as in a conflict."""
        listed = self._entries(path, "ls-files", "-z", "--stage")
        return listed[0].split()[1] if len(listed) == 1 else ""

    def _entries(self, path: bytes, *words: str) -> list[str]:
        root = _work_tree_of(path)
        if not root:
            return []
        return self._open(root).entries(*words, "--", ":(literal)" + os.fsdecode(os.path.relpath(path, root)))

    def _list_ignored(self, root: bytes) -> frozenset[bytes]:
        names = self._open(root).entries("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return frozenset(os.path.join(root, os.fsencode(name).rstrip(b"/")) for name in names)

    def _open_repository(self, root: bytes) -> Repository:
        return Repository(os.fsdecode(root), self._environment, self._deadline)


def is_blob(name: str, content: bytes) -> bool:
    algorithm = "sha1" if len(name) == _SHA1_CHARS else "sha256"
    return hashlib.new(algorithm, b"blob %d\0" % len(content) + content).hexdigest() == name


def _work_tree_of(path: bytes) -> bytes:
    while (folder := os.path.dirname(path)) != path:
        if os.path.lexists(os.path.join(folder, b".git")):
            return folder
        path = folder
    return b""
