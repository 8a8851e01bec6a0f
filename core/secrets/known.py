"""The set of known values, kept in step with the files, environments and people that it comes from."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick

from ..output.sieve import Finder, Sieve, Table
from ..policy.zones import Zones, expand_tilde
from ..settings.live import LiveSettings
from ..settings.model import Secrets as Rules
from . import detection, sources
from .forms import forms_of
from .passwords import PASSWORD

MAX_VALUES = 2000  # that come from no file; the oldest goes
MAX_FILES = 500
WALK_SECONDS = 30.0  # between searches of the workspace for `.env` files, while calls come
TYPED = "typed by you"

log = logging.getLogger(__name__)


class Secret(NamedTuple):
    name: str
    value: str
    source: str


class Known:
    def __init__(self, settings: LiveSettings, zones: Callable[[], Zones]) -> None:
        self._settings, self._zones = settings, zones
        self._workspace, self._home = zones().workspace, zones().home
        self._rules = Rules()
        self._table: Table | None = None
        self._env_files: set[str] = set()
        self._files: dict[str, tuple[object, list[Secret]]] = {}  # with the stamp at which each was read
        self._learned: dict[Secret, None] = {}
        self._names: dict[str, list[str]] = {}  # by value, of all that have been known; the first name is the one shown
        self._judged: set[tuple[str, str]] = set()
        self._top_stamp: object = None
        self._walked_at = -WALK_SECONDS
        self._is_stale = False

    @property
    def is_on(self) -> bool:
        return self._settings.now.secrets.mask

    def table(self) -> Table | None:
        """None if nothing is to be hidden. Any thread may ask."""
        return self._table if self.is_on else None

    def sieve(self) -> Sieve:
        return Sieve(self.table)

    def all(self) -> list[Secret]:
        """Those that are in some place now."""
        return [*(secret for _, found in self._files.values() for secret in found), *self._learned]

    def forms_for_exec(self) -> dict[bytes, str]:
        """Any process can start an `exec`, so it gets none of the person's passwords."""
        if not (table := self.table()):
            return {}
        passwords = (one.value for one in self._learned if (one.name, one.source) == (PASSWORD, TYPED))
        typed = {form for value in passwords for form in forms_of(value)}
        return {form: name for form, name in table.names.items() if name != PASSWORD or form not in typed}

    async def search(self) -> None:
        """Before a call: looks for new `.env` files now and then."""
        if self.is_on and time.monotonic() > self._walked_at + WALK_SECONDS:
            found = await asyncio.to_thread(sources.env_files_in, self._workspace)
            self._env_files, self._walked_at = self._env_files | found, time.monotonic()

    def notice(self, path: str) -> None:
        """A path that has changed, or has been read. Any thread may tell."""
        if sources.is_env_file(path) and len(self._env_files) < MAX_FILES:
            self._env_files = self._env_files | {os.path.join(self._workspace, path)}

    def catch_up(self) -> None:
        """Reads the files that have changed."""
        if not (rules := self._settings.now.secrets).mask:
            return
        if rules != self._rules:
            self._rules, self._files, self._is_stale = rules, {}, True
            self._judged.clear()
            self._names.clear()
            kept = (
                one
                for one in self._learned
                if one.source == TYPED or any(detection.secrets_in(one.name, one.value, rules)) or "." in one.name
            )
            self._learned = dict.fromkeys(kept)
        if self._top_stamp != (stamp := _stamp(self._workspace)):
            self._top_stamp, self._env_files = stamp, self._env_files | sources.env_files_in(self._workspace, 1)
        added = (os.path.join(self._workspace, expand_tilde(path, self._home)) for path in rules.files)
        paths = (
            *sorted(self._env_files, key=len)[:MAX_FILES],
            *added,
            *(path for name in sources.IN_HOME for path in self._zones().at_home(name)),
        )
        stamps = {path: stamp for path in paths if (stamp := _stamp(path))}
        if stamps != {path: known[0] for path, known in self._files.items()}:
            self._files = {path: self._read(path, stamp) for path, stamp in stamps.items()}
            self._is_stale = True
        self._rebuild()

    def learn(self, pairs: Iterable[tuple[str, str]], source: str) -> bool:
        """Variables, of which some may be secrets. Says whether any is a new one."""
        if not self.is_on:
            return False
        if len(self._judged) > MAX_VALUES * 10:
            self._judged.clear()
        self._judged.update(new := [pair for pair in pairs if pair not in self._judged])
        rules = self._settings.now.secrets
        return self._add(Secret(*one, source) for pair in new for one in detection.secrets_in(*pair, rules))

    def learn_typed(self, name: str, value: str) -> Mapping[bytes, str]:
        """Gives its forms, unless it is too short or too common to hide."""
        if not (self.is_on and detection.is_telling(value, detection.MIN_NAMED_CHARS)):
            return {}
        self._add(Secret(*one, TYPED) for one in detection.with_lines(name, value))
        return dict.fromkeys(forms_of(value), name)

    def _add(self, secrets: Iterable[Secret]) -> bool:
        new = [secret for secret in secrets if secret not in self._learned]
        self._learned |= dict.fromkeys(new)
        for oldest in [*self._learned][:-MAX_VALUES]:
            log.warning("over %d secret values are known, so %s is no longer hidden", MAX_VALUES, oldest.name)
            del self._learned[oldest]
        before, self._is_stale = self._table, self._is_stale or bool(new)
        self._rebuild()
        return before is not self._table

    def _read(self, path: str, stamp: object) -> tuple[object, list[Secret]]:
        if (known := self._files.get(path)) and known[0] == stamp:
            return known
        shown = path.removeprefix(f"{self._workspace}/").replace(f"{self._home}/", "~/", 1)
        pairs = sources.pairs_in_file(path)
        found = (one for pair in pairs for one in detection.secrets_in(*pair, self._rules, is_from_file=True))
        return stamp, [Secret(*one, shown) for one in dict.fromkeys(found)][:MAX_VALUES]

    def _rebuild(self) -> None:
        """A value that has left its file is still in backups and diffs, so it stays hidden, under the same name."""
        if not self._is_stale:
            return
        self._is_stale, before = False, sum(map(len, self._names.values()))
        for secret in (current := self.all()):
            names = self._names.setdefault(secret.value, [])
            names += [secret.name] * (secret.name not in names)
        if before != sum(map(len, self._names.values())) or not before:
            in_use = {secret.value for secret in current}
            for value in [value for value in self._names if value not in in_use][:-MAX_VALUES]:
                del self._names[value]
            forms = {form: names[0] for value, names in self._names.items() for form in forms_of(value)}
            others = (name for names in self._names.values() for name in names)
            self._table = Table(forms, _finder, others) if forms else None


def _finder(patterns: Sequence[bytes]) -> Finder:
    automaton = BytesAhoCorasick(patterns)
    return lambda data: automaton.find_matches_as_indexes(data, overlapping=True)


def _stamp(path: str) -> object:
    if not os.access(path, os.F_OK):  # which is quicker than an error
        return None
    try:
        return (found := os.stat(path)).st_ino, found.st_size, found.st_ctime_ns
    except OSError:
        return None
