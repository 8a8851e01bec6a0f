"""The set of known values, kept in step with the files, environments and people that it comes from.

Values are collected whatever `secrets.mask` says. That decides only whether a model is kept from them: our own records
always are. A value that has left its file is still in backups and diffs, so it stays hidden, under the same name.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from ahocorasick_rs import BytesAhoCorasick

from ..client import frames
from ..loop.tasks import StartTask
from ..output import tokens
from ..output.sieve import Finder, Sieve, Table
from ..policy.zones import Zones
from ..settings.live import LiveSettings
from . import detection
from .committed import Committed
from .forms import forms_of
from .passwords import PASSWORD
from .sources import Secret, Sources, exempt_among

MAX_VALUES = 2000  # that come from no file; the oldest goes
MAX_FILE_VALUES = 4000  # of all files together; those of the longest files go
MAX_JUDGED = 20_000  # variables that need not be looked at again
WALK_SECONDS = 30.0  # between walks through the workspace, while calls come
FIRST_WALK_WAIT_SECONDS = 0.3  # a walk that takes longer goes on behind the calls
WALK_WAIT_SECONDS = 0.02
TYPED = "typed by you"

log = logging.getLogger(__name__)


class Known:
    def __init__(
        self, settings: LiveSettings, zones: Callable[[], Zones], committed: Committed, start_task: StartTask
    ) -> None:
        self._settings = settings
        self._committed = committed
        self._start_task = start_task
        self._workspace = zones().workspace
        self._sources = Sources(zones)
        self._rules = settings.now.secrets
        self._learned: dict[Secret, None] = {}
        self._exempt: set[str] = set()  # values of variables
        self._judged: set[tuple[str, str]] = set()
        self._names: dict[str, list[str]] = {}  # by value, of all that have been known; the first name is the one shown
        self._sure: set[str] = set()  # values that the person has typed or named, which no commit makes harmless
        self._unasked: list[str] = []  # values that have yet to be looked for in the repository
        self._table = Table({}, _finder)
        self._table_is_of: object = ({}, set())
        self._answers_used = (committed.values, committed.tokens)
        self._packed: tuple[Table, bytes] | None = None
        self._walked = asyncio.Event()
        self._next_walk = 0.0
        self._wait_for_walk_until = 0.0

    @property
    def is_on(self) -> bool:
        return self._settings.now.secrets.mask

    def table(self) -> Table | None:
        """For what goes to a model. None if masking is off. Any thread may ask."""
        return self._table if self.is_on else None

    def table_for_records(self) -> Table:
        """For what is logged, stored or shown on a card, whatever the setting. Any thread may ask."""
        return self._table

    def sieve(self) -> Sieve:
        return Sieve(self.table)

    def all(self) -> list[Secret]:
        """Those that are in some place now."""
        return [secret for secret in self._candidates() if not self._is_harmless(secret.value)]

    def forms_for_exec(self) -> dict[bytes, str]:
        """Each form with its name, and each harmless token with none. Empty only if masking is off.

        Any process can start an `exec`, so it gets none of the person's passwords.
        """
        table = self.table()
        if not table:
            return {}
        passwords = (one.value for one in self._learned if (one.name, one.source) == (PASSWORD, TYPED))
        typed = {form for value in passwords for form in forms_of(value)}
        forms = {form: name for form, name in table.names.items() if name != PASSWORD or form not in typed}
        return dict.fromkeys((b"", *table.harmless), "") | forms

    def packed_for_exec(self) -> bytes:
        """`forms_for_exec` as a frame's field, which is slow to make for every command."""
        if not self.is_on:
            return b""
        if not self._packed or self._packed[0] is not self._table:
            self._packed = self._table, frames.pack_fields(self.forms_for_exec())
        return self._packed[1]

    async def search(self) -> None:
        """Before a call: looks for new files now and then."""
        now = time.monotonic()
        if now >= self._next_walk:
            self._wait_for_walk_until = now + (WALK_WAIT_SECONDS if self._next_walk else FIRST_WALK_WAIT_SECONDS)
            self._next_walk = float("inf")
            self._walked.clear()
            self._start_task(self._walk())
        if now < self._wait_for_walk_until and not self._walked.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._walked.wait(), self._wait_for_walk_until - now)

    async def drop_harmless(self) -> None:
        """Before a call, once its values are known: has the new ones looked for in the repository."""
        unasked = self._unasked
        self._unasked = []
        self._committed.ask_about(unasked, self._sources.readings)
        await self._committed.wait()
        if self._answers_used != (self._committed.values, self._committed.tokens):
            self._rebuild()

    def notice(self, path: str) -> None:
        """A path that has changed, or has been read. Any thread may tell."""
        self._sources.notice(path)

    def catch_up(self) -> None:
        """Reads the files that have changed."""
        has_new_rules = self._settings.now.secrets != self._rules
        if has_new_rules:
            self._take_new_rules()
        if self._sources.catch_up(self._rules) or has_new_rules:
            self._rebuild()

    def learn(self, pairs: Iterable[tuple[str, str]], source: str) -> bool:
        """Variables, of which some may be secrets. Says whether any is a new one."""
        new = [pair for pair in pairs if pair not in self._judged]
        if not new:
            return False
        if len(self._judged) > MAX_JUDGED:
            self._judged.clear()
            self._exempt.clear()
        self._judged.update(new)
        self._exempt.update(exempt_among(new, self._rules))
        return self._add(Secret(*found, source) for pair in new for found in detection.secrets_in(*pair, self._rules))

    def learn_typed(self, name: str, value: str) -> Mapping[bytes, str]:
        """Gives the forms that a model is not to see: none if masking is off, or it is too short or too common."""
        if not detection.is_telling(value, detection.MIN_NAMED_CHARS):
            return {}
        self._add(Secret(*found, TYPED) for found in detection.with_lines(name, value))
        return dict.fromkeys(forms_of(value), name) if self.is_on else {}

    async def _walk(self) -> None:
        try:
            await asyncio.to_thread(self._sources.walk, self._rules)
        finally:
            self._next_walk = time.monotonic() + WALK_SECONDS
            self._walked.set()

    def _take_new_rules(self) -> None:
        """All is judged again, unless only `mask` has changed."""
        old = self._rules
        self._rules = rules = self._settings.now.secrets
        if old.model_copy(update={"mask": rules.mask}) == rules:
            return
        for judged in (self._judged, self._exempt, self._names, self._sure):
            judged.clear()

        def still_counts(secret: Secret) -> bool:
            name = secret.name.partition(".")[0]
            was_only_named = detection.is_among(name, old.names) and not any(detection.secrets_in(*secret[:2], rules))
            return secret.source == TYPED or not (was_only_named or detection.is_among(name, rules.exempt))

        self._learned = dict.fromkeys(filter(still_counts, self._learned))

    def _add(self, secrets: Iterable[Secret]) -> bool:
        self._learned |= dict.fromkeys(secrets)
        for oldest in list(self._learned)[:-MAX_VALUES]:
            log.warning("over %d secret values are known, so %s is no longer hidden", MAX_VALUES, oldest.name)
            del self._learned[oldest]
        before = self._table
        self._rebuild()
        return self._table is not before

    def _candidates(self) -> list[Secret]:
        """With the harmless ones. A project's name for a value comes before the same value's in the home folder."""
        kept: list[Secret] = []
        for reading in sorted(self._sources.readings.values(), key=lambda reading: len(reading.secrets)):
            kept += reading.secrets
        in_files = sorted(kept[:MAX_FILE_VALUES], key=lambda one: (one.source.startswith(("~", "/")), len(one.source)))
        return [*in_files, *self._learned]

    def _is_harmless(self, value: str) -> bool:
        """Hiding a part of the workspace's path would spoil every path."""
        return value not in self._sure and (value in self._committed.values or value in self._workspace)

    def _rebuild(self) -> None:
        self._note_names()
        self._answers_used = (self._committed.values, self._committed.tokens)
        hidden = {value: list(names) for value, names in self._names.items() if not self._is_harmless(value)}
        harmless = self._harmless_tokens()
        if (hidden, harmless) == self._table_is_of:
            return
        self._table_is_of = (hidden, harmless)
        forms = {form: names[0] for value, names in hidden.items() for form in forms_of(value)}
        other_names = (name for names in hidden.values() for name in names)
        self._table = Table(forms, _finder, other_names, harmless)

    def _note_names(self) -> None:
        current = self._candidates()
        for name, value, source in current:
            if value not in self._names:
                self._names[value] = []
                self._unasked.append(value)
            if name not in self._names[value]:
                self._names[value].append(name)
            if source == TYPED or detection.is_among(name, self._rules.names):
                self._sure.add(value)
        in_use = {secret.value for secret in current}
        for value in [value for value in self._names if value not in in_use][:-MAX_VALUES]:
            del self._names[value]
            self._sure.discard(value)
        self._unasked = [value for value in self._unasked if value in self._names and value not in self._sure]

    def _harmless_tokens(self) -> set[bytes]:
        exempt = [value for reading in self._sources.readings.values() for value in reading.exempt]
        harmless = set(self._committed.tokens)
        for value in (*exempt, *self._exempt):
            text = value.encode(errors="replace")
            spans, _ = tokens.find(text)
            harmless.update(text[start:end] for start, end, _ in spans)
        return harmless


def _finder(patterns: Sequence[bytes]) -> Finder:
    automaton = BytesAhoCorasick(patterns)
    return lambda data: automaton.find_matches_as_indexes(data, overlapping=True)
