"""What some steps, such as a turn's, changed in the end, without anybody else's work. For the keeper's thread.

Only steps' changes are stored, so other work shows as a gap: a step found other bytes than the one before it left.
A *run* is a series of changes to a path with no gap. A file's diff ends at the file as the steps last left it, and
starts at that same text with their runs merged out. Runs that cannot be merged out are shown one after the other.
This changes nothing in the store.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..wording.text import count
from . import doubts, listing
from .listing import Listed
from .merging import merged
from .states import Change, State
from .store import Facts, Row, Store

MAX_REMEMBERED_MERGES = 4096


class FileWork(NamedTuple):
    """What the steps did to one path, which may also be a folder or a link."""

    runs: tuple[Change, ...]  # the oldest first
    steps: tuple[Facts, ...]  # that changed it, the oldest first
    during: bool  # some of it may be the person's or another agent's, so an undo would ask

    @property
    def change(self) -> Change:
        """From the first state to the last. Its two contents may also differ by others' work."""
        return Change(self.runs[0].path, self.runs[0].old, self.runs[-1].new)


def files(store: Store, steps: Iterable[Facts], *, without_undone: bool = False) -> list[FileWork]:
    """By path. A path that the steps changed and changed back is left out."""
    owners = _Owners(store, steps)
    by_path: dict[bytes, list[Row]] = {}
    for row in owners.rows:
        if without_undone and row.undone_by:
            continue
        if not owners.is_of_another(row) and not listing.is_mount_point(row.change):
            by_path.setdefault(row.change.path, []).append(row)
    found = []
    for _, rows in sorted(by_path.items()):
        runs = _runs(rows)
        if runs and not (len(runs) > 1 and _cancel_out(store, runs)):
            makers = tuple(owners.own[number] for number in sorted({row.step for row in rows}))
            found.append(FileWork(runs, makers, any(map(owners.is_doubtful, rows))))
    return found


def listed(store: Store, work: Sequence[FileWork]) -> list[Listed]:
    """A path cannot be undone if one of its steps says so."""
    steps = {facts.number: facts for file in work for facts in file.steps}
    lasting = {path for facts in steps.values() for path in listing.not_undoable(store, facts)}
    return [
        Listed(listing.shown(file.change.path), file.change.kind, file.change.path not in lasting, file.during)
        for file in work
    ]


def diff(store: Store, work: Sequence[FileWork], max_chars: int) -> str:
    """In the form of a step's diff."""
    parts = []
    for number, file in enumerate(work):
        if max_chars <= 0:
            parts.append(f"… and {count(len(work) - number, 'more path')}, too much to show")
            break
        text = "\n".join(filter(None, (listing.heading(file.change), hunks(store, file, max_chars))))
        parts.append(text)
        max_chars -= len(text)
    return "\n".join(parts)


def hunks(store: Store, file: FileWork, max_chars: int) -> str:
    """One file's unified diff, with no heading. A line that starts with `…` is a remark."""
    if len(file.runs) > 1 and (texts := _merged_out(store, file.runs)):
        return listing.compared(*texts, max_chars)
    parts = []
    for run in file.runs:
        if max_chars <= 0:
            parts.append("… and later changes, too much to show")
            break
        if parts:
            parts.append("… then somebody else changed it, and after that:")
        parts.append(listing.body(store, run, max_chars))
        max_chars -= len(parts[-1])
    return "\n".join(filter(None, parts))


class _Owners:
    """Whose a change is. One that came while several steps were under way is stored for each of them."""

    def __init__(self, store: Store, steps: Iterable[Facts]) -> None:
        self._store = store
        self.own = {facts.number: facts for facts in steps}
        self._facts: dict[int, Facts | None] = dict(self.own)
        self._unnamed: dict[int, set[bytes]] = {}
        self.rows = list(store.rows(f"step IN ({', '.join(map(str, self.own))}) ORDER BY id"))
        self._rows_by_step: dict[int, list[Row]] = {}
        for row in self.rows:
            self._rows_by_step.setdefault(row.step, []).append(row)

    def is_of_another(self, row: Row) -> bool:
        """Whether these steps merely ran while another made the change. In doubt it is not another's."""
        if len(row.owners) == 1:
            return False
        path = row.change.path
        ours = [self.own[number] for number in row.owners if number in self.own]
        if any(_names(facts, path) and not doubts.is_server(facts) for facts in ours):
            return False
        others = [facts for facts in self._commands_of(row) if facts.number not in self.own]
        if all(facts.is_server for facts in ours):
            return bool(others)
        return any(_names(facts, path) and not doubts.is_long(facts) for facts in others)

    def is_doubtful(self, row: Row) -> bool:
        """By the rule that an undo goes by."""
        commands = self._commands_of(row)
        if not commands or any(facts.number not in self.own for facts in commands):
            return True
        return all(row.change.path in self._unnamed_by(facts) for facts in commands)

    def _commands_of(self, row: Row) -> list[Facts]:
        """The steps that were under way, other than servers."""
        for number in row.owners:
            if number not in self._facts:
                self._facts[number] = next(self._store.steps("number = ?", number), None)
        owners = (self._facts[number] for number in row.owners)
        return [facts for facts in owners if facts and not doubts.is_server(facts)]

    def _unnamed_by(self, facts: Facts) -> set[bytes]:
        if facts.number not in self._unnamed:
            self._unnamed[facts.number] = doubts.unnamed_paths(facts, self._rows_by_step.get(facts.number, ()))
        return self._unnamed[facts.number]


def _names(facts: Facts, path: bytes) -> bool:
    """An edit has rows only for its own paths."""
    return not facts.is_command or os.fsdecode(path) in (facts.named_paths or ())


def _runs(rows: Collection[Row]) -> tuple[Change, ...]:
    """Of one path's rows, in their order."""
    runs: list[Change] = []
    last = None
    for row in rows:
        if last and last.step != row.step and (last.change, last.owners) == (row.change, row.owners):
            continue  # one change, as two steps that overlapped have it
        last = row
        change = row.change
        if runs and listing.is_same(runs[-1].new, change.old):
            change = change._replace(old=runs.pop().old)
        if not listing.is_same(change.old, change.new):
            runs.append(change)
    return tuple(runs)


@lru_cache(MAX_REMEMBERED_MERGES)  # each list of turns asks again
def _cancel_out(store: Store, runs: tuple[Change, ...]) -> bool:
    """Whether the later runs only took the earlier ones back."""
    before, after = runs[0].old, runs[-1].new
    if not (before and after) or not listing.is_same(before._replace(digest=b""), after._replace(digest=b"")):
        return False
    growth = sum(_size(store, new) - _size(store, old) for _, old, new in runs)
    if growth:  # which spares nearly every merge
        return False
    texts = _merged_out(store, runs)
    return texts is not None and texts[0] == texts[1]


def _size(store: Store, state: State | None) -> int:
    content = store.content(state.digest) if state else None
    return len(content or b"")


def _merged_out(store: Store, runs: tuple[Change, ...]) -> tuple[bytes, bytes] | None:
    """The last text without the runs, and with them. None if others' work touches the same lines."""
    last = runs[-1].new
    after = store.content(last.digest) if last and last.is_file else None
    text = after
    for _, old, new in reversed(runs):
        if text is None or not (new and new.is_file) or (old and not old.is_file):
            return None
        found = store.content(old.digest) if old else b""
        left = store.content(new.digest)
        if found is None or left is None:
            return None
        text = found if text == left else merged(left, text, found)
    return None if text is None or after is None else (text, after)
