"""Whether what is at a path is surely the work of agents' steps alone. For the keeper's thread.

Only steps' changes are stored. So the person's show as a gap: a step found other bytes than the one before it left.
"""

import os
import re
from collections.abc import Collection, Iterator
from functools import cache

from ..processes.identity import PERSON_ID
from . import births, doubts
from .states import State, digest_of
from .store import Facts, Row, Store

# What such a command makes may be the only copy of something that came from elsewhere.
_BRINGS_FILES = re.compile(
    r"\b(?:mv|ln|stash(?! list| show)|g(?:un)?zip|b(?:un)?zip2|(?:un)?(?:xz|zstd|lzma))\b"
    r"|--remove-(?:source-)?files|\b(?:move|rename)\w*\(|\bos\.replace\("
)
_EMPTY = digest_of(b"")


class Authorship:
    def __init__(self, store: Store, paths: Collection[bytes]) -> None:
        """`paths` are those that will be asked about, as the store has them."""
        self._store = store
        self._facts = cache(self._read_facts)
        self._unnamed = cache(self._read_unnamed)
        self._is_persons_content = cache(self._was_taken_from_person)
        self._rows: dict[bytes, list[Row]] = {path: [] for path in paths}
        if paths:
            for row in store.rows("path BETWEEN ? AND ? ORDER BY id", min(paths), max(paths)):
                if row.change.path in self._rows:
                    self._rows[row.change.path].append(row)
        self._deleted: dict[bytes, list[Row]] | None = None

    def is_made(self, path: bytes, state: State, on_disk: bytes) -> bool:
        """Whether a step made it, and did not move it here, and only steps have changed it since."""
        creation = self._creation(self._rows[path], state)
        facts = self._facts(creation.step) if creation else None
        if not facts or births.is_older(on_disk, os.lstat(on_disk), facts.started_at):
            return False
        return state.is_folder or state.digest == _EMPTY or not self._is_persons_content(state.digest)

    def earlier_states(self, path: bytes, state: State | None) -> Iterator[State | None]:
        """What was there before each change, back to the latest one that may be the person's."""
        return (row.change.old for row in self._unbroken(self._rows[path], state))

    def _creation(self, rows: list[Row], state: State | None) -> Row | None:
        return next((row for row in self._unbroken(rows, state) if not row.change.old), None)

    def _unbroken(self, rows: list[Row], state: State | None) -> Iterator[Row]:
        """The sure changes that lead to this state with no gap, the newest first."""
        later = None
        for row in filter(self._is_sure, reversed(rows)):
            if later and row.change == later.change:  # as two steps that overlapped have it
                continue
            if _content(row.change.new) != _content(state):
                return
            yield row
            later = row
            state = row.change.old

    def _is_sure(self, row: Row) -> bool:
        facts = self._facts(row.step)
        if not facts or facts.client_id == PERSON_ID or facts.tool_name == "undo":
            return False
        if not facts.is_command:
            return facts.status == "completed"
        if doubts.is_server(facts) or _BRINGS_FILES.search(facts.command):
            return False
        return row.change.path not in self._unnamed(row.step)

    def _was_taken_from_person(self, digest: bytes) -> bool:
        """As by a copy whose original was then removed."""
        if self._deleted is None:
            self._deleted = {}
            for row in self._store.rows("new_mode IS NULL AND length(old_digest)"):
                self._deleted.setdefault(row.change.old.digest if row.change.old else b"", []).append(row)
        for deletion in self._deleted.get(digest, ()):
            path = deletion.change.path
            if path not in self._rows:
                self._rows[path] = list(self._store.rows("path = ? ORDER BY id", path))
            before = [row for row in self._rows[path] if row.id < deletion.id and row.change != deletion.change]
            if not self._creation(before, deletion.change.old):
                return True
        return False

    def _read_facts(self, step: int) -> Facts | None:
        return next(self._store.steps("number = ?", step), None)

    def _read_unnamed(self, step: int) -> set[bytes]:
        facts = self._facts(step)
        return doubts.unnamed_paths(facts, list(self._store.rows("step = ?", step))) if facts else set()


def _content(state: State | None) -> tuple[int, bytes] | None:
    return (state.kind, state.digest) if state else None
