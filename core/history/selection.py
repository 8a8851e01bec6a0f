"""Which rows of some steps an undo takes back, and why not the others. It changes nothing.

A row that is held back holds back the older rows of its path too, and the other end of its move.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..errors import Refusal
from ..files.reading import binary_kind
from . import births, doubts, in_use, listing, states
from .listing import shown
from .moves import Moved, folders_above, is_within, moves_in, with_other_ends
from .states import Change
from .store import Facts, Row, Store

EVERYTHING = frozenset({b""})
_MOVES = re.compile(r"\bmv\b|\b(?:move|rename)\(")
_TOO_BIG = "is too big to be kept (history.maxFileMb, history.maxMb), or could not be read"


@dataclass(frozen=True)
class Choice:
    """Of files or folders, as the store has their paths."""

    only: frozenset[bytes] = frozenset()  # empty for all. A file that is named here is taken back even if in doubt.
    during: frozenset[bytes] = frozenset()  # the doubtful paths to take back too
    turn_id: str | None = None  # if the steps are one turn's, which is then their name in messages


class Doubtful(NamedTuple):
    """A path whose change may be the person's, or another agent's."""

    path: bytes
    kind: str  # what taking it back does
    why: str  # ends a sentence that starts with the path
    is_included: bool


class Selection:
    def __init__(self, store: Store, root: bytes, steps: list[Facts], choice: Choice) -> None:
        self._store = store
        self._root = root
        self._choice = choice
        self._steps = {facts.number: facts for facts in steps}
        self._owners: dict[int, Facts | None] = {**self._steps}
        rows = [row for row in store.rows("step >= ? ORDER BY id DESC", min(self._steps)) if row.step in self._steps]
        self._by_step: dict[int, list[Row]] = {number: [] for number in self._steps}
        for row in rows:
            self._by_step[row.step].append(row)
        self._all_moves = [move for own in self._by_step.values() for move in moves_in(own)]
        self._written_moves = [move for number in self._steps for move in self._moved_and_written(number)]
        self._all_moves += self._written_moves
        self._arrivals = {move.arrival.id for move in self._all_moves}
        self._origins = {move.origin.id for move in self._all_moves}
        self._unnamed = {facts.number: doubts.unnamed_paths(facts, self._by_step[facts.number]) for facts in steps}
        self._known = {row.change.old.digest for row in rows if row.change.old}
        self._old_inodes = {(row.step, row.old_inode) for row in rows if row.old_inode}
        self.lost = {row.id for row in rows if row.id not in self._origins and listing.is_lost(store, row.change)}
        self._losses = {row.step: row.change.path for row in rows if row.id in self.lost}  # one for each such step
        self._held: set[bytes] = set()
        self._doubtful: dict[bytes, Doubtful] = {}
        self.left: dict[bytes, str] = {}
        self.lacking: dict[bytes, str] = {}  # what was asked for and cannot go back, so that nothing may

        undos = {None, *(facts.call_id for facts in steps)}  # the other rows have been taken back already
        self.rows = self._select([row for row in rows if row.undone_by in undos], {row.change.path for row in rows})
        self._taken = {row.id for row in self.rows}
        self.moves: defaultdict[int, list[Moved]] = defaultdict(list)  # by step: those that go back
        for move in self._all_moves:
            if self.takes(move.arrival):
                self.moves[move.arrival.step].append(move)
        for move in self._written_moves:
            if self.takes(move.arrival):
                origin = move.origin.change.path
                self.left[origin] = f"{shown(origin)} moves back with what the step wrote into it, as it {_TOO_BIG}."
        self._born = {row.change.path: row.step for row in self.rows if row.is_born and row.id not in self._arrivals}
        self._may_have_moved_in = {number for number in {*self._born.values()} if self._may_move_unseen(number)}

    @property
    def doubtful(self) -> list[Doubtful]:
        return sorted(self._doubtful.values())

    def takes(self, row: Row) -> bool:
        return row.id in self._taken

    def holds_back(self, path: bytes) -> bool:
        return path in self._held

    def inodes_before(self, step: int) -> dict[bytes, int]:
        return {row.change.path: row.old_inode for row in self._by_step[step]}

    def maker_of(self, folder: bytes) -> Facts | None:
        """The step that made this folder and all that it held then, if none of that can be the only copy."""
        number = self._born.get(folder)
        return None if number is None or number in self._may_have_moved_in else self._steps[number]

    def _moved_and_written(self, number: int) -> Iterator[Moved]:
        """Big files that are not kept. Their digests differ, so only a birth before the step proves the move."""
        rows = self._by_step[number]
        ends = {row.id for move in self._all_moves for row in move}
        gone = {
            row.old_inode: row
            for row in rows
            if row.id not in ends and row.old_inode != row.new_inode and listing.is_lost(self._store, row.change)
        }
        for row in rows:
            path, _, new = row.change
            if row.id in ends or row.new_inode not in gone or not (new and new.is_unread):
                continue
            on_disk = os.path.join(self._root, path)
            with suppress(OSError):
                found = os.lstat(on_disk)
                is_same_file = states.inode_of(on_disk, found) == row.new_inode != row.old_inode
                if is_same_file and births.is_older(on_disk, found, self._steps[number].started_at):
                    yield Moved(gone.pop(row.new_inode), row)

    def _select(self, rows: list[Row], changed: set[bytes]) -> list[Row]:
        """The newest first."""
        self._check_choice(changed)
        only = self._widened(self._choice.only, changed) or EVERYTHING
        named = {row.change.path for row in rows if row.change.path in self._choice.only and not _stays_folder(row)}
        during = self._widened(self._choice.during | named, changed)
        needed = self._folders_for(rows, only)
        needed_in_doubt = self._folders_for(rows, during)
        taken = []
        for row in rows:
            path = row.change.path
            if path in self._held or not (is_within(path, only) or row.id in needed):
                continue
            if why := self._why_left(row):
                is_asked_for = is_within(path, during) or not self._why_doubtful(row)
                sentences = self.lacking if is_asked_for else self.left
                sentences[path] = f"{shown(path)} {why}"
                self._held.add(path)
                continue
            if why := self._why_doubtful(row):
                is_included = is_within(path, during) or row.id in needed or row.id in needed_in_doubt
                kind = Change(path, row.change.new, row.change.old).kind
                self._doubtful[path] = Doubtful(path, kind, why, is_included)
                if not is_included:
                    self._held.add(path)
                    continue
            if row.id in self.lost:
                sentences = self.left if path in self._choice.only else self.lacking
                sentences[path] = f"What {shown(path)} held before {_TOO_BIG}, so it does not come back."
            taken.append(row)
        return self._without_half_moves(taken, {row.id for row in rows})

    def _check_choice(self, changed: set[bytes]) -> None:
        if self._choice.only:
            known = changed | {folder for path in changed for folder in folders_above(path)}
            for path in sorted(self._choice.only - known - EVERYTHING):
                turn_id = self._choice.turn_id
                name = turn_id or self._steps[min(self._steps)].call_id
                steps = name if turn_id or len(self._steps) == 1 else f"The steps from {name} on"
                raise Refusal(f"{steps} did not change {shown(path)}. `shellgate show {name}` lists its changes.")

    def _widened(self, paths: frozenset[bytes], changed: set[bytes]) -> frozenset[bytes]:
        """With what would be wrong to leave."""
        if not paths or b"" in paths:
            return paths
        wider = {*paths}
        for path in changed:
            parts = in_use.database_parts(self._root, path) if path.endswith(in_use.LOG_SUFFIXES) else []
            parts = parts or (in_use.database_parts(self._root, path) if path in paths else [])
            if paths.intersection(parts):
                wider.update(parts)
        return frozenset(with_other_ends(wider, self._all_moves))

    def _folders_for(self, rows: list[Row], paths: frozenset[bytes]) -> set[int]:
        """The rows that bring back the folders above these paths."""
        above = {folder for path in paths for folder in folders_above(path)}
        gone = [row for row in rows if row.change.path in above and not _stays_folder(row)]
        return {row.id for row in gone if row.change.old and row.change.old.is_folder}

    def _without_half_moves(self, taken: list[Row], pending: set[int]) -> list[Row]:
        ids = {row.id for row in taken}
        moves = [move for move in self._all_moves if {move.origin.id, move.arrival.id} <= pending]
        while halves := [
            move
            for move in moves
            if (move.origin.id in ids) != (move.arrival.id in ids) and not (move.is_of_folder and move.origin.id in ids)
        ]:
            for move in halves:
                ids -= {move.origin.id, move.arrival.id}
                origin, arrival = move.paths
                self.left.setdefault(arrival, f"{shown(arrival)} does not move back to {shown(origin)}, as one stays.")
        return [row for row in taken if row.id in ids]

    def _why_left(self, row: Row) -> str:
        path, old, new = row.change
        if row.id in self._arrivals:
            return ""
        if row.id in self.lost:
            return f"{_TOO_BIG}, so it stays as it is."
        if not new or (old and old.digest == new.digest):
            return ""
        if new.is_unread and not self._can_keep(row.change):
            return f"{_TOO_BIG}, so it stays as it is."
        if path in self._choice.only or (new.digest and new.digest in self._known and not new.is_unread):
            return ""
        if row.step in self._losses and new.is_file and not (old and self._is_text(new.digest)):
            return f"may be the only copy of {shown(self._losses[row.step])}, which is not kept, so it stays."
        if self._may_be_moved_here(row):
            return "may have been moved here from a place that is not kept, so it stays. Move it back yourself."
        return ""

    def _can_keep(self, change: Change) -> bool:
        assert change.new
        if self._store.has(change.new.digest):
            return True
        with suppress(OSError):
            if found := states.lstat(on_disk := os.path.join(self._root, change.path)):
                return os.access(on_disk, os.R_OK) and self._store.has_room_for(found.st_size)
        return True

    def _is_text(self, digest: bytes) -> bool:
        content = self._store.content(digest)
        return content is not None and not binary_kind(content)

    def _may_be_moved_here(self, row: Row) -> bool:
        """Then it is the only copy. A move keeps a file's birth, and between file systems at least its time."""
        facts = self._steps[row.step]
        path, old, new = row.change
        if old or not new or new.is_folder or not facts.is_command:
            return False
        if (row.step, row.new_inode) in self._old_inodes:  # it comes from the workspace, and was changed on the way
            return False
        on_disk = os.path.join(self._root, path)
        try:
            found = os.lstat(on_disk)
        except OSError:
            return False
        is_older = found.st_nlink == 1 and births.is_older(on_disk, found, facts.started_at)
        looks_older = _MOVES.search(facts.command) and found.st_mtime < facts.started_at - births.CLOCK_SECONDS
        return bool(is_older or looks_older) and new.digest not in self._held_elsewhere

    @cached_property
    def _held_elsewhere(self) -> set[bytes]:
        """The digests of the files that the steps did not change. `mv a b; cp b a` leaves no row for `a`."""
        changed = {row.change.path for rows in self._by_step.values() for row in rows}
        entries = self._store.db.execute("SELECT folder, name, digest FROM tree")
        return {digest for folder, name, digest in entries if os.path.join(folder, name) not in changed}

    def _may_move_unseen(self, number: int) -> bool:
        """`cp -a lib copy; rm -rf lib` moves a `.git`, and has rows for that only if it was kept beforehand."""
        gone = [row.change for row in self._by_step[number] if not row.change.new and row.id not in self._origins]
        if number in self._losses:
            return True
        if any(b"/.git/" in change.path for change in gone):
            return False
        return any(change.old and change.old.is_folder for change in gone)

    def _why_doubtful(self, row: Row) -> str:
        owners = [facts for facts in map(self._owner, row.owners) if facts]
        commands = [facts for facts in owners if not doubts.is_server(facts)]
        during = " and ".join(facts.call_id for facts in owners)
        if not commands or any(facts.number not in self._steps for facts in commands):
            return f"changed during {during}, and may be somebody else's work"
        if all(row.change.path in self._unnamed[facts.number] for facts in commands):
            return f"changed during {during}, which does not name it"
        return ""

    def _owner(self, number: int) -> Facts | None:
        if number not in self._owners:
            self._owners[number] = next(self._store.steps("number = ?", number), None)
        return self._owners[number]


def _stays_folder(row: Row) -> bool:
    _, old, new = row.change
    return bool(old and new and old.is_folder and new.is_folder)
