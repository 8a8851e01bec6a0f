"""What a removal would take: how many files, their size, and whether git could bring them back."""

import glob
import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ..wording.text import count, size_in_words
from .reading.parts import UNKNOWN
from .repository import NoAnswerError, Repository
from .verdict import ALL_IN_GIT, NO_FILES

WALK_SHARE = 0.6  # of the time that is left; git gets the rest


@dataclass(slots=True)
class _Tally:
    """The files below some paths, as many as can be counted before the deadline."""

    deadline: float
    complete: bool = True
    size: int = 0
    seen: set[str] = field(default_factory=set)
    files: dict[str | None, list[str]] = field(default_factory=lambda: defaultdict(list))  # by repository

    def add(self, pattern: str) -> None:
        tops = [pattern] if os.path.lexists(pattern) else self._matches("/", pattern.strip("/").split("/"))
        for top in tops:
            files, folders = self.files[_repository_of(top)], [top]
            while folders:
                try:
                    self._visit(folders.pop(), files, folders)
                except OSError:
                    self.complete = False

    def _visit(self, path: str, files: list[str], folders: list[str]) -> None:
        if path in self.seen or self._is_late():
            return
        self.seen.add(path)
        status = os.lstat(path)
        if not stat.S_ISDIR(status.st_mode):
            files.append(path)
            self.size += status.st_size
            return
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    self._visit(entry.path, files, folders)
                if self._is_late():
                    return

    def _matches(self, folder: str, names: list[str]) -> Iterator[str]:
        """A level at a time, since one `glob` could search for long without a match."""
        for name in glob.iglob(names[0], root_dir=folder):
            if self._is_late():
                return
            path = os.path.join(folder, name)
            if names[1:]:
                yield from self._matches(os.path.realpath(path), names[1:])
            else:
                yield path

    def _is_late(self) -> bool:
        late = time.monotonic() > self.deadline
        self.complete = self.complete and not late
        return late


def describe(paths: list[str], environment: Mapping[str, str], deadline: float) -> Iterator[str]:
    known = [path for path in paths if UNKNOWN not in path]
    tally = _Tally(time.monotonic() + (deadline - time.monotonic()) * WALK_SHARE)
    for path in known:
        try:
            tally.add(path)
        except (ValueError, RecursionError):  # no path that the system could hold
            tally.complete = False
    total = sum(map(len, tally.files.values()))
    at_least = "" if tally.complete else "at least "
    if total:
        yield f"Removes {at_least}{count(total, 'file')}, {size_in_words(tally.size)}."
        try:
            kept = sum(
                _recoverable(Repository(root, environment, deadline), root, files)
                for root, files in tally.files.items()
                if root and files and os.path.join(root, ".git") not in tally.seen
            )
        except NoAnswerError:
            yield "git could not tell which of them it could bring back."
        else:
            if kept < total:
                yield f"git has no copy of {at_least}{count(total - kept, 'file')}."
            else:
                yield ALL_IN_GIT if tally.complete else "git has those that were counted."
    elif known:
        yield NO_FILES if tally.complete else "The files could not be counted."
    if len(known) < len(paths):
        yield "Paths that are not known until it runs are not counted."


def _repository_of(path: str) -> str | None:
    while (folder := os.path.dirname(path)) != path:
        if os.path.lexists(os.path.join(folder, ".git")):
            return folder
        path = folder
    return None


def _recoverable(git: Repository, root: str, files: list[str]) -> int:
    scope = f":(literal){os.path.relpath(os.path.commonpath(files), root)}"
    listed = git.entries("ls-files", "-z", "-v", "--cached", "--modified", "--", scope)
    # H is a file in the index. Any other tag says that it has changed, or that git was told not to look.
    unchanged = {entry[2:] for entry in listed} - {entry[2:] for entry in listed if entry[0] != "H"}
    return len({os.path.join(root, name) for name in unchanged}.intersection(files))
