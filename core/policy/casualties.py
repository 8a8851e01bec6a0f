"""Holds a line's effects to the disk: which files and folders that are there now it would remove or overwrite."""

import glob
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch

from . import archives, git_casualties
from .effects import SEARCH, Copy, Effect, Effects, GitChange, Harm, Unpack, place_of
from .layout import Layout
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
    guessed: set[str] = field(default_factory=set)  # the possible ones among which some may be lost for good
    without_git: set[str] = field(default_factory=set)  # folders among those whose own `.git` does not count
    unexamined: list[str] = field(default_factory=list)  # where there was no time to find out
    doubt: str = ""  # why there may be more, as the end of a sentence
    named: list[str] = field(default_factory=list)
    removed: set[str] = field(default_factory=set)  # what a removal takes, among the sure and the guessed
    restored: set[str] = field(default_factory=set)  # the changed files that git puts back, also if they are not there


def is_quick(effects: Effects) -> bool:
    """Whether `find` needs only a few looks at the disk, so that an event loop may call it."""
    is_plain = all(isinstance(one, Harm) and not _is_pattern(one.pattern) for one in effects.destructive)
    return is_plain and len(effects.destructive) < 10 and not any(map(_WILDCARD.search, effects.named))


def find(effects: Effects, zones: Zones, environment: Mapping[str, str]) -> Casualties:
    """Reads the disk and may run git. What lies in the temp folder is nobody's loss."""
    finder = _Finder(zones, environment)
    for effect in effects.destructive:
        finder.add(effect)
    finder.add_repeats(effects.destructive)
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
        self._layout = Layout()
        self._is_removing = False  # the effect that is being added

    def add(self, effect: Effect) -> None:
        is_clean = isinstance(effect, GitChange) and effect.command == "clean"
        self._is_removing = is_clean or (isinstance(effect, Harm) and not effect.is_overwritten)
        try:
            if isinstance(effect, Harm):
                self._harm(effect)
                self._harm_arrivals(effect)
            elif isinstance(effect, Copy):
                self._copy(effect)
                self._follow(effect)
            elif isinstance(effect, Unpack):
                self._unpack(effect)
            else:
                self._git(effect)
        except _OutOfTime:
            self.found.doubt = "there are too many files to check"
            if not isinstance(effect, Harm) or effect.is_sure or effect.is_guess:
                self.found.unexamined.append(os.path.normpath(place_of(effect)))
        except (ValueError, RecursionError):
            self.found.doubt = "it has a path that the system cannot hold"

    def add_repeats(self, effects: tuple[Effect, ...]) -> None:
        """A part that comes twice, as in a loop, is listed once. So it may also come after a later move or link."""
        with suppress(_OutOfTime, ValueError, RecursionError):
            for effect in effects:
                if isinstance(effect, Harm):
                    self._harm_arrivals(effect._replace(is_sure=False, is_guess=False))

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
                self._take(
                    path,
                    harm.is_overwritten,
                    is_sure=harm.is_sure and name == "*",
                    is_guess=harm.is_sure or harm.is_guess,
                )
            else:
                for below in self._walk(path):
                    if fnmatch(os.path.basename(below).lower(), name.lower()):
                        self._take_if_harmed(below, harm)
        if "/**/" in root:  # any depth, in zsh and under globstar
            self._harm(harm._replace(pattern=root.partition("/**/")[0] + SEARCH + os.path.basename(root)))
        elif _WILDCARD.search(root) and not is_search:  # under dotglob
            for path in self._matches(root, include_hidden=True):
                self._take_if_harmed(path, harm._replace(is_sure=False, is_guess=False))

    def _take_if_harmed(self, path: str, harm: Harm) -> None:
        is_folder = os.path.isdir(path) and (harm.is_overwritten or not os.path.islink(path))
        if harm.takes_folders or not is_folder:
            self._take(path, harm.is_overwritten, is_sure=harm.is_sure, is_guess=harm.is_guess)

    def _harm_arrivals(self, harm: Harm) -> None:
        """What earlier parts of the line will have moved or linked to there."""
        if not self._layout:
            return
        self._check_time()
        root, is_search, name = harm.pattern.partition(SEARCH)
        takes_folders = harm.takes_folders or bool(is_search)
        for origin in self._layout.origins(root, is_followed=harm.is_overwritten, takes_folders=takes_folders):
            self._harm(harm._replace(pattern=origin + is_search + name))

    def _follow(self, copy: Copy) -> None:
        """It may replace what the line has put there, in an earlier part or in an earlier round of a loop."""
        if copy.leaves == "copy" and not self._layout:
            return
        target_now = self._layout.origin(copy.target, is_followed=True) or copy.target
        is_folder = copy.is_folder_made or copy.target.endswith("/") or os.path.isdir(target_now)
        goes_inside = copy.goes_into_folder and (is_folder or len(copy.sources) > 1)
        for pattern in copy.sources:
            if not os.path.isabs(pattern) and not pattern.startswith(UNKNOWN):
                pattern = os.path.join(copy.target if goes_inside else os.path.dirname(copy.target), pattern)
            if UNKNOWN in pattern:
                if not goes_inside:
                    self._land_unknown(pattern, copy)
                continue
            for source in self._matches(pattern) or [pattern]:
                is_contents = not goes_inside or (copy.is_sync and source.endswith("/"))
                name = os.path.basename(source.rstrip("/"))
                self._land(source, copy.target if is_contents else os.path.join(copy.target, name), copy)

    def _land(self, source: str, target: str, copy: Copy) -> None:
        self._check_time()
        if _WILDCARD.search(copy.target) and not os.path.lexists(copy.target):  # a name of its own in each round
            return
        origin = self._layout.origin(target, is_followed=copy.is_overwritten)
        if origin and copy.replaces and origin != source:
            self._replace(source, origin, copy)
            if copy.leaves == "original" and any(map(_WILDCARD.search, copy.sources)):  # the locale says which is last
                self._take(source, is_overwritten=False)
        if copy.leaves == "original" and self._zones.is_scratch(os.path.realpath(target)):  # where nothing guards it
            self._take(source, is_overwritten=False, is_sure=False, is_guess=True)
        if copy.leaves != "copy":
            self._layout.note(source, target, is_link=copy.leaves != "original")

    def _land_unknown(self, pattern: str, copy: Copy) -> None:
        self._land("/dev/null", copy.target, copy._replace(leaves="copy"))
        if copy.leaves == "original" and copy.replaces and not pattern.startswith(UNKNOWN):  # one over the other
            root, is_search, name = pattern.partition(SEARCH)
            widened = root.replace(UNKNOWN, "*") + is_search + name.replace(UNKNOWN, "*")
            self._harm(Harm(widened, is_sure=False, is_guess=True))

    def _unpack(self, unpack: Unpack) -> None:
        is_known = UNKNOWN not in unpack.archive
        for archive in (self._matches(unpack.archive) if is_known else []) or [""]:
            places = archives.places(unpack, archive, self._deadline)
            if places is None:
                self._take(os.path.join(unpack.folder, ""), unpack.is_overwritten, is_sure=False, is_guess=True)
                self.found.without_git.add(os.path.realpath(unpack.folder))
                self._harm_arrivals(Harm(unpack.folder, takes_folders=True, is_sure=False, is_guess=True))
            for place in places or ():
                self._check_time()
                harm = Harm(place, unpack.is_overwritten)
                self._take_if_harmed(place, harm)
                if origin := self._layout.origin(place, is_followed=unpack.is_overwritten):
                    self._take_if_harmed(origin, harm)

    def _copy(self, copy: Copy) -> None:
        for target in self._matches(copy.target) if copy.replaces else ():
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
            if change.command in ("restore", "checkout"):
                self.found.restored.add(path)
            is_link = os.path.islink(path)  # git replaces a link, and never writes through one
            self._take(path, one.is_overwritten and not is_link, is_sure=one.is_sure, even_in_temp=True)
            if one.spares_git:
                self.found.without_git.add(os.path.realpath(path))

    def _take(
        self,
        path: str,
        is_overwritten: bool,
        *,
        is_sure: bool = True,
        is_guess: bool = False,
        even_in_temp: bool = False,
    ) -> None:
        if not os.path.lexists(path):
            return
        folder, name = os.path.split(path)
        is_followed = is_overwritten or name in ("", ".", "..")
        path = os.path.realpath(path) if is_followed else os.path.join(os.path.realpath(folder), name)
        if even_in_temp or not self._zones.is_scratch(path):
            taken = self.found.sure if is_sure else self.found.possible
            taken[path] = is_overwritten or taken.get(path, False)
            if is_guess:
                self.found.guessed.add(path)
            if self._is_removing and (is_sure or is_guess):
                self.found.removed.add(path)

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


def _look_alike(one: str, other: str) -> bool:
    try:
        first, second = os.lstat(one), os.lstat(other)
    except OSError:
        return False
    return (first.st_size, first.st_mtime_ns) == (second.st_size, second.st_mtime_ns)
