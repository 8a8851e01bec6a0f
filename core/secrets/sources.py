"""Finds the files that hold secrets, and reads each again when it has changed."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from .. import secret_files
from ..policy.reversible import CACHES
from ..policy.scripts import read_text
from ..policy.zones import Zones, expand_tilde
from ..settings.model import Secrets as Rules
from . import detection
from .formats import Pair, pairs_in_file
from .forms import forms_of

MAX_FILES = 500  # of the workspace
MAX_VALUES_IN_FILE = 2000
MAX_FOLDERS = 20_000  # that one walk looks through, the shallowest first
MAX_WALK_SECONDS = 3.0
MAX_OPENED_FILES = 2000  # JSON files that one walk opens, to see whether they are a service account's
MAX_TOP_ENTRIES = 1000  # of the workspace's own folder, that a call waits for
LARGE_FILE_BYTES = 128 << 10
LARGE_FILE_SECONDS = 30.0  # between readings of one, as a client rewrites its own all the time

Stamp = tuple[int, int, int]  # inode, size and time of change


class Secret(NamedTuple):
    name: str
    value: str
    source: str


class Reading(NamedTuple):
    stamp: Stamp
    rules: Rules
    at: float
    secrets: list[Secret]
    exempt: list[str]  # the values that the settings say are not to be hidden


class Sources:
    """`walk` and `notice` may run in any thread. So the set of paths is replaced, and never changed."""

    def __init__(self, zones: Callable[[], Zones]) -> None:
        self._zones = zones
        self._workspace = zones().workspace
        self._found: dict[str, str] = {}  # each path with its usual one, which tells its format
        self._at_home: dict[str, str] = {}
        self._listed_for: object = None
        self._last_readings: dict[str, Reading] = {}
        self.readings: dict[str, Reading] = {}  # of the files that are there now

    def notice(self, path: str) -> None:
        path = os.path.join(self._workspace, path)
        if path not in self._found and secret_files.may_hold_secrets(path):
            self._add(path, path)

    def walk(self, rules: Rules) -> None:
        """Looks through the workspace. It reads what it finds, so that little is left for `catch_up` to do."""
        self._listed_for = None
        for gone in [path for path in self._found if not os.access(path, os.F_OK)]:
            self._found = {path: usual for path, usual in self._found.items() if path != gone}
        for path, usual in _found_in(self._workspace, MAX_FOLDERS):
            if path not in self._found and len(self._found) < MAX_FILES:
                self._read(path, usual, rules)
                self._add(path, usual)

    def catch_up(self, rules: Rules) -> bool:
        """Says whether any file has changed."""
        zones = self._zones()
        self._list_top_folders(zones)
        named = [os.path.join(self._workspace, expand_tilde(path, zones.home)) for path in rules.files]
        paths = {path: path for path in named} | self._at_home | self._found
        readings = {}
        for path, usual in paths.items():
            if reading := self._read(path, usual, rules):
                readings[path] = reading
        if readings == self.readings:
            return False
        self.readings = readings
        self._last_readings = dict(readings)
        return True

    def _add(self, path: str, usual: str) -> None:
        if len(self._found) < MAX_FILES:
            self._found = self._found | {path: usual}

    def _list_top_folders(self, zones: Zones) -> None:
        """Most of the usual files are not there. They are looked for again when a folder above them has changed."""
        now = (zones, _stamp(zones.home), _stamp(self._workspace))
        if now == self._listed_for:
            return
        self._listed_for = now
        self._at_home = dict(_found_at_home(zones))
        for path, usual in _found_in(self._workspace, 1, MAX_TOP_ENTRIES):
            self._add(path, usual)

    def _read(self, path: str, usual: str, rules: Rules) -> Reading | None:
        stamp = _stamp(path)
        if not stamp:
            return None
        last = self._last_readings.get(path)
        if last and last.rules is rules:
            is_resting = last.stamp[1] > LARGE_FILE_BYTES and time.monotonic() < last.at + LARGE_FILE_SECONDS
            if last.stamp == stamp or is_resting:
                return last
        pairs = list(dict.fromkeys(pairs_in_file(path, usual)))
        secrets = _secrets_among(pairs, rules, self._zones().show(path))
        reading = Reading(stamp, rules, time.monotonic(), secrets, exempt_among(pairs, rules))
        self._last_readings[path] = reading
        return reading


def exempt_among(pairs: Iterable[Pair], rules: Rules) -> list[str]:
    return [value for name, value in pairs if detection.is_among(name, rules.exempt)]


def _secrets_among(pairs: list[Pair], rules: Rules, source: str) -> list[Secret]:
    secrets: dict[Secret, None] = {}
    for pair in pairs:
        for name, value in detection.secrets_in(*pair, rules, is_from_file=True):
            if len(secrets) >= MAX_VALUES_IN_FILE:
                return list(secrets)
            forms_of(value)  # which remembers them
            secrets[Secret(name, value, source)] = None
    return list(secrets)


def _found_at_home(zones: Zones) -> Iterator[tuple[str, str]]:
    """Each path with its usual one. In a folder that is there, a file need not be there yet."""
    for name in secret_files.VALUES_AT_HOME:
        usual, *moved = zones.at_home(name)
        if os.access(f"{zones.home}/{name.partition('/')[0]}", os.F_OK):
            yield usual, usual
        yield from ((path, usual) for path in moved)
    for folder in (".ssh", ".secrets"):  # whose files go by any name
        for entry in _entries_of(f"{zones.home}/{folder}", MAX_FILES):
            is_key = folder != ".ssh" or "PRIVATE KEY-----" in (read_text(entry.path) or "")
            if is_key and entry.is_file():
                yield entry.path, entry.path


def _found_in(top: str, max_folders: int, max_entries: int | None = None) -> Iterator[tuple[str, str]]:
    yield from _git_settings_above(top)
    deadline = time.monotonic() + MAX_WALK_SECONDS
    folders = deque([top])
    opened = 0
    for _ in range(max_folders):
        if not folders or time.monotonic() > deadline:
            return
        folder = folders.popleft()
        for entry in _entries_of(folder, max_entries):
            if entry.name == ".git":
                yield from _git_settings_of(folder)
            elif entry.is_dir(follow_symlinks=False):
                if entry.name not in CACHES and len(folders) < max_folders and not _is_left_to_home(entry.path):
                    folders.append(entry.path)
            elif secret_files.is_named_for_secrets(f"/{os.path.basename(folder)}/{entry.name}"):
                yield entry.path, entry.path
            elif entry.name.endswith(".json") and opened < MAX_OPENED_FILES:
                opened += 1
                if secret_files.is_service_account(entry.path):
                    yield entry.path, entry.path


def _is_left_to_home(folder: str) -> bool:
    """Such a folder has many files, and only a few well-known ones hold values."""
    return any(folder.endswith(f"/{name}") for name in secret_files.SECRET_FOLDERS if name not in (".ssh", ".secrets"))


def _entries_of(folder: str, most: int | None) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for number, entry in enumerate(entries):
            if number == most:
                return
            yield entry


def _git_settings_above(folder: str) -> Iterator[tuple[str, str]]:
    """Of the repository that a workspace lies in."""
    while not os.access(f"{folder}/.git", os.F_OK):
        folder, name = os.path.split(folder)
        if not name:
            return
    yield from _git_settings_of(folder)


def _git_settings_of(work_tree: str) -> Iterator[tuple[str, str]]:
    """In a worktree or a submodule, `.git` is a file that names the folder. A worktree shares most settings."""
    git = os.path.join(work_tree, ".git")
    usual = f"{git}/config"
    if link := read_text(git):
        git = os.path.join(work_tree, link.removeprefix("gitdir:").strip())
    shared = os.path.join(git, (read_text(f"{git}/commondir") or "").strip())
    for path in (f"{shared}/config", f"{git}/config.worktree"):
        if os.path.isfile(path):
            yield os.path.normpath(path), usual


def _stamp(path: str) -> Stamp | None:
    try:
        if not os.access(path, os.F_OK):  # which is quicker than an error
            return None
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns
