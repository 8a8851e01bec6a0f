"""Holds a line's effects to the disk: which files and folders that are there now it would remove or overwrite."""

import glob
import os
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch

from . import git_casualties
from .effects import SEARCH, Copy, Effect, Effects, GitChange, Harm
from .reading.parts import UNKNOWN
from .repository import NoAnswerError, Repository
from .zones import Zones, within

MAX_SECONDS = 5.0
MAX_NAMED = 10_000
_WILDCARD = re.compile(r"[*?[]")


@dataclass(slots=True)
class Casualties:
    # By absolute path, with no link on the way: whether it is written into, and not only unlinked.
    sure: dict[str, bool] = field(default_factory=dict)
    possible: dict[str, bool] = field(default_factory=dict)
    without_git: set[str] = field(default_factory=set)  # folders among those whose own `.git` does not count
    unexamined: list[str] = field(default_factory=list)  # where there was no time to find out
    doubt: str = ""  # why there may be more, as the end of a sentence
    named: list[str] = field(default_factory=list)


def is_quick(effects: Effects) -> bool:
    """Whether `find` needs only a few looks at the disk, so that an event loop may call it."""
    is_plain = all(isinstance(one, Harm) and not _is_pattern(one.pattern) for one in effects.destructive)
    return is_plain and len(effects.destructive) < 10 and not any(map(_WILDCARD.search, effects.named))


def find(effects: Effects, zones: Zones, environment: Mapping[str, str]) -> Casualties:
    """Reads the disk and may run git. What lies in the temp folder is nobody's loss."""
    finder = _Finder(zones, environment)
    for effect in effects.destructive:
        finder.add(effect)
    finder.name(effects.named)
    return finder.found


class _OutOfTime(Exception):
    pass


class _Finder:
    def __init__(self, zones: Zones, environment: Mapping[str, str]) -> None:
        self.found = Casualties()
        self._zones = zones
        self._environment = environment
        self._deadline = time.monotonic() + MAX_SECONDS

    def add(self, effect: Effect) -> None:
        try:
            if isinstance(effect, Harm):
                self._harm(effect)
            elif isinstance(effect, Copy):
                self._copy(effect)
            else:
                self._git(effect)
        except _OutOfTime:
            self.found.doubt = "there are too many files to check"
            if not isinstance(effect, Harm) or effect.is_sure:
                self.found.unexamined.append(_place_of(effect))
        except (ValueError, RecursionError):
            self.found.doubt = "it has a path that the system cannot hold"

    def name(self, patterns: tuple[str, ...]) -> None:
        """The workspace as a whole says nothing of who changed a file in it."""
        paths = [*patterns]
        try:
            for pattern in filter(_WILDCARD.search, patterns):
                paths += self._matches(pattern)
        except (_OutOfTime, ValueError, RecursionError):
            pass
        paths += [*self.found.sure]
        named = (path for path in dict.fromkeys(paths) if not within(self._zones.workspace, path))
        self.found.named = list(named)[:MAX_NAMED]

    def _harm(self, harm: Harm) -> None:
        root, is_search, name = harm.pattern.partition(SEARCH)
        for path in self._matches(root):
            if not is_search:
                self._take_if_harmed(path, harm)
            elif name == "*" or "/" in name:
                self._take(path, harm.is_overwritten, is_sure=harm.is_sure and name == "*")
            else:
                for below in self._walk(path):
                    if fnmatch(os.path.basename(below).lower(), name.lower()):
                        self._take_if_harmed(below, harm)
        if "/**/" in root:  # any depth, in zsh and under globstar
            self._harm(harm._replace(pattern=root.partition("/**/")[0] + SEARCH + os.path.basename(root)))
        elif _WILDCARD.search(root) and not is_search:  # under dotglob
            for path in self._matches(root, include_hidden=True):
                self._take_if_harmed(path, harm._replace(is_sure=False))

    def _take_if_harmed(self, path: str, harm: Harm) -> None:
        is_folder = os.path.isdir(path) and (harm.is_overwritten or not os.path.islink(path))
        if harm.takes_folders or not is_folder:
            self._take(path, harm.is_overwritten, is_sure=harm.is_sure)

    def _copy(self, copy: Copy) -> None:
        for target in self._matches(copy.target):
            if not os.path.isdir(target) or (os.path.islink(target) and not copy.goes_into_folder):
                self._take(target, copy.is_overwritten)
                continue
            for pattern in copy.sources:
                if UNKNOWN in pattern:
                    if copy.deletes:
                        self._take(os.path.join(target, ""), copy.is_overwritten)
                    continue
                for source in self._matches(pattern) or [pattern]:  # an earlier part may make it
                    is_contents = not copy.goes_into_folder or (copy.is_sync and source.endswith("/"))
                    name = "" if is_contents else os.path.basename(source.rstrip("/"))
                    self._replace(source, os.path.join(target, name), copy)

    def _replace(self, source: str, target: str, copy: Copy) -> None:
        if not os.path.isdir(target):
            if not (copy.is_sync and _look_alike(source, target)):
                self._take(target, copy.is_overwritten)
            return
        for name in self._names_in(target):
            if any(fnmatch(name, pattern.strip("/")) for pattern in copy.excluded):
                continue
            below = os.path.join(target, name)
            if not os.path.lexists(os.path.join(source, name)):
                if copy.deletes:
                    self._take(below, is_overwritten=False)
            elif os.path.islink(below):
                self._take_if_harmed(below, Harm(below, copy.is_overwritten))
            else:
                self._replace(os.path.join(source, name), below, copy)

    def _git(self, change: GitChange) -> None:
        try:
            taken = git_casualties.find(change, lambda folder: Repository(folder, self._environment, self._deadline))
        except NoAnswerError:
            self._check_time()
            self.found.doubt = "git could not tell what it would change"
            return
        for one in taken:
            path = one.path.rstrip("/")
            is_link = os.path.islink(path)  # git replaces a link, and never writes through one
            self._take(path, one.is_overwritten and not is_link, is_sure=one.is_sure, even_in_temp=True)
            if one.spares_git:
                self.found.without_git.add(os.path.realpath(path))

    def _take(self, path: str, is_overwritten: bool, *, is_sure: bool = True, even_in_temp: bool = False) -> None:
        if not os.path.lexists(path):
            return
        folder, name = os.path.split(path)
        is_followed = is_overwritten or name in ("", ".", "..")
        path = os.path.realpath(path) if is_followed else os.path.join(os.path.realpath(folder), name)
        if even_in_temp or not self._zones.is_scratch(path):
            taken = self.found.sure if is_sure else self.found.possible
            taken[path] = is_overwritten or taken.get(path, False)

    def _matches(self, pattern: str, *, include_hidden: bool = False) -> list[str]:
        """A level at a time, since one `glob` could search for long. The pattern may also have been quoted."""
        literal = [pattern] if os.path.lexists(pattern) else []
        if not _WILDCARD.search(pattern):
            return literal
        paths = ["/"]
        for name in pattern.replace("[^", "[!").lstrip("/").split("/"):
            below = []
            for path in paths:
                self._check_time()
                names = glob.glob(name, root_dir=path, include_hidden=include_hidden) if name else [""]
                below += [os.path.join(path, one) for one in names]
            paths = below
        return literal + [path for path in paths if os.path.lexists(path)]

    def _walk(self, top: str) -> Iterator[str]:
        yield top
        for folder, folders, files in os.walk(top):
            self._check_time()
            yield from (os.path.join(folder, name) for name in (*folders, *files))

    def _names_in(self, folder: str) -> list[str]:
        self._check_time()
        try:
            return os.listdir(folder)
        except OSError:
            self.found.doubt = "a folder cannot be read"
            return []

    def _check_time(self) -> None:
        if time.monotonic() >= self._deadline:
            raise _OutOfTime


def _is_pattern(path: str) -> bool:
    return SEARCH in path or bool(_WILDCARD.search(path))


def _place_of(effect: Effect) -> str:
    if isinstance(effect, Harm):
        return os.path.normpath(effect.pattern.partition(SEARCH)[0])
    return os.path.normpath(effect.target if isinstance(effect, Copy) else effect.cwd)


def _look_alike(one: str, other: str) -> bool:
    try:
        first, second = os.lstat(one), os.lstat(other)
    except OSError:
        return False
    return (first.st_size, first.st_mtime_ns) == (second.st_size, second.st_mtime_ns)
