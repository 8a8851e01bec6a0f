"""Folders that tools fill again by themselves, and the things in them that no tool would bring back."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ..settings.model import History
from . import file_systems, states
from .moves import is_within
from .store import Store
from .tracked import Tracked, ignored_in

NAMES = frozenset(map(os.fsencode, History().exclude))  # what a person adds to that setting is no cache
BUILD_NAMES = frozenset(
    b"dist build _build out target obj coverage htmlcov .next .nuxt .output .svelte-kit .build storybook-static".split()
)
_ALL_NAMES = NAMES | BUILD_NAMES
_BUILDS_IN_TARGET = (b"Cargo.toml", b"pom.xml")


def is_cache(folder: bytes) -> bool:
    above, name = os.path.split(folder)
    if name == b"target":
        return any(os.path.exists(os.path.join(above, sign)) for sign in _BUILDS_IN_TARGET)
    if name == b"venv":
        return os.path.exists(os.path.join(folder, b"pyvenv.cfg"))
    return name in NAMES


def may_be_in_cache(path: bytes) -> bool:
    """Or in build output."""
    return not _ALL_NAMES.isdisjoint(path.split(b"/"))


class Valuables:
    """What git tracks, what was moved in, and other file systems. For one look at the disk."""

    def __init__(self, store: Store | None, tracked: Tracked, max_file_bytes: int) -> None:
        self._store = store
        self._tracked = tracked
        self._max_file_bytes = max_file_bytes
        self._ignored: dict[bytes, frozenset[bytes]] = {}  # by folder for build output

    def is_one(self, path: bytes, inode: int) -> bool:
        """Whether a path in a cache counts with all that is below it. A tracked folder does not: its files do."""
        if path in self._mount_points:
            return True
        if inode not in self._departed:
            return False
        digest = self._departed[inode]
        if digest is None:
            return True
        found = states.lstat(path)  # the inode may have been used again
        if not (found and self._store):
            return False
        state = self._store.look(path, found, self._max_file_bytes)[0]
        return bool(state and (state.digest == digest or state.is_unread))

    def is_tracked(self, path: bytes) -> bool:
        return self._tracked.has(path) is not False

    def is_ignored(self, path: bytes, build_folder: bytes) -> bool:
        if build_folder not in self._ignored:
            self._ignored[build_folder] = ignored_in(build_folder)
        return is_within(path, self._ignored[build_folder])

    def may_hold_one(self, folder: bytes) -> bool:
        """But for tracked files."""
        return bool(self._departed) or any(file_systems.is_within(point, folder) for point in self._mount_points)

    @cached_property
    def _mount_points(self) -> frozenset[bytes]:
        return frozenset(file_systems.mounts())

    @cached_property
    def _departed(self) -> dict[int, bytes | None]:
        return self._store.departed() if self._store else {}


def is_cache_or_build_output(path: bytes, workspace: bytes, valuables: Valuables) -> bool:
    """Whether what is at this absolute path needs neither keeping nor a card. Such a folder may still hold valuables.

    Only folders below the workspace count: a project may live in `~/.cache`. It may run git, and raise an OSError.
    """
    inside = path.removeprefix(os.path.join(workspace, b""))
    if inside == path or not may_be_in_cache(inside):
        return False
    is_in_cache = False
    is_in_output = False
    reached = workspace
    for name in inside.split(b"/"):
        reached = os.path.join(reached, name)
        found = states.lstat(reached)
        if not found:
            return False
        is_folder = stat.S_ISDIR(found.st_mode)
        if is_folder and name in BUILD_NAMES and not (is_in_cache or is_in_output):
            is_in_output = valuables.is_ignored(path, reached)
        if (is_in_cache or is_in_output) and valuables.is_one(reached, found.st_ino):
            return False
        is_in_cache = is_in_cache or (is_folder and is_cache(reached))
    return (is_in_cache or is_in_output) and not valuables.is_tracked(path)


def inodes_at(paths: Iterable[bytes]) -> dict[bytes, int]:
    """Of absolute paths, with 0 where nothing is."""
    return {path: os.lstat(path).st_ino if os.path.lexists(path) else 0 for path in paths}


def moved_in(before: dict[bytes, int]) -> Iterator[int]:
    """The inodes of what a command has moved into a cache, by what was at the paths that it names before it ran."""
    now = inodes_at(before)
    gone: Sequence[bytes] = [path for path in before if before[path] and not now[path]]
    if not gone:
        return
    for target in filter(may_be_in_cache, before):
        if now[target] and now[target] != before[target]:
            yield now[target]
        elif now[target]:
            inside = inodes_at(os.path.join(target, os.path.basename(path)) for path in gone)
            yield from filter(None, inside.values())
