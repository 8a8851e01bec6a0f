"""Works out what taking steps back would do. It changes nothing in the workspace.

Their changes are played backwards over the workspace as it is now. Where a path is no longer as a change left it, the
change is merged out of its lines, or else there is a conflict. What was moved goes back as it is now. All that the plan
removes is kept first, and all that it writes is known to be there.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import Refusal
from . import actions, in_use, listing, unlisted
from .actions import Action
from .listing import shown
from .merging import without
from .overlay import Overlay
from .selection import EVERYTHING, Choice, Doubtful, Selection
from .states import Change, State
from .store import Facts, Row, Store

__all__ = ["EVERYTHING", "Choice", "Doubtful", "Move", "Planner", "Undoing"]


class Move(NamedTuple):
    source: bytes
    target: bytes


@dataclass
class Undoing:
    steps: list[Facts]  # the newest first
    changes: list[Change] = field(default_factory=list)  # from the present state to the one that it will have
    rows: list[Row] = field(default_factory=list)  # that it takes back
    doubtful: list[Doubtful] = field(default_factory=list)  # what may be the person's, whether it is included or not
    conflicts: list[str] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)  # those of the conflicts that say what cannot come back
    left: list[str] = field(default_factory=list)  # sentences on what stays although it goes ahead
    actions: list[Action] = field(default_factory=list)  # that make the changes, in their order
    to_keep: dict[bytes, bytes] = field(default_factory=dict)  # digests of the big files that it removes, by path
    inodes: dict[bytes, tuple[int, int]] = field(default_factory=dict)  # before and after, of the ends of its moves

    @property
    def moves(self) -> list[Move]:
        return [Move(action.source, action.path) for action in self.actions if action.verb == "move"]


class Planner:
    """For one plan."""

    def __init__(self, store: Store, workspace: bytes, max_file_bytes: int, choice: Choice) -> None:
        self._store = store
        self._root = workspace
        self._choice = choice
        self._overlay = Overlay(store, workspace, max_file_bytes)
        self._conflicts: dict[bytes, str] = {}
        self._left: dict[bytes, str] = {}
        self._moved_away: dict[int, State] = {}  # by the id of a move's first row: what was moved, as it is now
        self._moved_here: dict[int, State] = {}  # by the id of its second

    def plan(self, steps: list[Facts]) -> Undoing:
        if not os.path.isdir(self._root):
            raise Refusal(f"The workspace {shown(self._root)} is gone, so nothing was changed.")
        selection = Selection(self._store, self._root, steps, self._choice)
        self._left.update(selection.left)
        undoing = Undoing(steps, doubtful=selection.doubtful)
        self._play_back(selection, undoing)
        self._check_folders(selection)
        undoing.changes = self._overlay.changes()
        self._plan_actions(undoing)
        self._check_databases(selection, undoing)
        undoing.conflicts = [*(self._conflicts | self._overlay.unreadable).values()]
        undoing.conflicts = undoing.conflicts or [*self._writers(undoing)]
        undoing.lacking = [*selection.lacking.values()]
        if undoing.lacking and undoing.changes:
            undoing.lacking.append(_how_to_take_the_rest(steps, self._choice.turn_id))
        undoing.conflicts += undoing.lacking
        undoing.left = [*self._left.values(), *self._other_names(undoing), *_beyond_files(steps)]
        return undoing

    def _play_back(self, selection: Selection, undoing: Undoing) -> None:
        newest = {row.step: row for row in reversed(selection.rows)}
        oldest = {row.step: row for row in selection.rows}
        for row in selection.rows:
            if row is newest[row.step]:
                self._lift_moved(selection, row.step)
            if row.change.path not in self._conflicts:
                if self._take_back(self._as_it_applies(selection, row)):
                    undoing.rows.append(row)
                else:
                    self._conflicts[row.change.path] = self._conflict(row)
            if row is oldest[row.step]:
                self._carry_the_rest(selection, row.step)

    def _lift_moved(self, selection: Selection, step: int) -> None:
        """Looks at all that the step moved at once, since things may have changed places."""
        sources = {}
        for move in selection.moves[step]:
            origin, arrival = move.paths
            before, after, now = move.origin.change.old, move.arrival.change.new, self._overlay.state(arrival)
            if before and after and now and now.kind == after.kind:
                self._overlay.state(origin)
                sources[origin] = self._overlay.source_of(arrival)
                if selection.takes(move.origin):
                    mode = before.mode if now.mode == after.mode else now.mode
                    self._moved_away[move.origin.id] = State(mode, now.digest)
                    self._moved_here[move.arrival.id] = now
        for move in selection.moves[step]:
            if move.is_of_folder and move.arrival.change.old and move.arrival.change.old.is_folder:
                self._carry_unfollowed(*move.paths)
        self._overlay.came_from.update(sources)

    def _carry_unfollowed(self, origin: bytes, arrival: bytes) -> None:
        """Out of a folder that took the place of another, and so stays."""
        for path in self._overlay.inside(arrival) if self._overlay.will_be_folder(arrival) else ():
            if self._is_unfollowed(path):
                self._carry(path, origin)

    def _is_unfollowed(self, path: bytes) -> bool:
        source = self._overlay.source_of(path)
        return os.path.lexists(self._overlay.on_disk(source)) and not self._store.entry(source)

    def _carry(self, path: bytes, folder: bytes) -> None:
        """A cache that cannot go back stays."""
        name = os.path.basename(path)
        target = os.path.join(folder, name)
        if not self._overlay.carry(path, target) and (name == b".git" or not self._is_unfollowed(path)):
            self._conflicts[path] = f"{shown(path)} cannot move back, since {shown(target)} is in the way."

    def _as_it_applies(self, selection: Selection, row: Row) -> Change:
        path, old, new = row.change
        if row.id in selection.lost:  # something was moved over it, and goes back
            old = None
        return Change(path, self._moved_away.get(row.id, old), self._moved_here.get(row.id, new))

    def _take_back(self, change: Change) -> bool:
        path, old, new = change
        now = self._overlay.state(path)
        if new and now and now.is_unread and self._overlay.has_digest(path, new.digest):
            new = State(new.mode, now.digest)
        if listing.is_same(now, old):
            return True
        if old and new and now and old.kind == new.kind == now.kind:
            then = without(self._store, Change(path, old, new), now)
            if then:
                self._overlay.put(path, then)
            return bool(then)
        if not new and old and now and old.is_folder and now.is_folder:  # it has been made again
            return True
        is_half_done = not now and old and new and old.is_folder != new.is_folder  # that takes two actions
        if not is_half_done and (now and (now.kind, now.digest)) != (new and (new.kind, new.digest)):
            return False
        self._overlay.put(path, old)
        return True

    def _carry_the_rest(self, selection: Selection, step: int) -> None:
        """A folder that moves back takes along what has no row: its `.git`, and what has been added since."""
        overlay = self._overlay
        folders = [move.paths for move in selection.moves[step] if move.is_of_folder]
        inodes = selection.inodes_before(step)
        for origin, arrival in sorted(folders, key=lambda paths: paths[1], reverse=True):
            if overlay.will_be_folder(arrival) or not overlay.will_be_folder(origin):
                continue
            for path in overlay.inside(arrival):
                target = os.path.join(origin, os.path.basename(path))
                if target in inodes and self._is_unfollowed(path) and overlay.future_inode(path) == inodes[target]:
                    overlay.forget(target)  # it was kept before the step, and only seemed to be deleted
                if path not in self._conflicts:
                    self._carry(path, origin)

    def _conflict(self, row: Row) -> str:
        path = row.change.path
        sentence = f"{shown(path)} has changed since, in a way that cannot be merged."
        later = next(self._store.rows("path = ? AND id > ? AND undone_by IS NULL ORDER BY id DESC", path, row.id), None)
        if later and listing.is_same(later.change.new, self._overlay.now[path]):
            facts = next(self._store.steps("number = ?", later.step), None)
            if facts and facts.tool_name != "undo":
                return f"{sentence} Undo {facts.call_id} first."
        return sentence

    def _check_folders(self, selection: Selection) -> None:
        """A folder goes only if it will be empty, and nothing is put into one that will not be there."""
        overlay = self._overlay
        moving_whole = {*overlay.unopened.values()}
        for path in sorted(overlay.then, reverse=True):  # what is in a folder before the folder
            now, then = overlay.now[path], overlay.then[path]
            if not (now and now.is_folder) or overlay.will_be_folder(path) or path in moving_whole:
                continue
            if maker := selection.maker_of(path):
                unlisted.remove_from(path, overlay, self._store, maker)
            if overlay.inside(path):
                overlay.put(path, now)
                if then:
                    self._conflicts[path] = f"{shown(path)} is now a folder with other files in it."
                else:
                    self._left[path] = f"The folder {shown(path)} stays, since it holds other files."
        for path, _, then in overlay.changes():
            folder = os.path.dirname(path)
            if then and not overlay.will_be_folder(folder):
                self._conflicts[folder] = f"The folder of {shown(path)} is gone. Put it back first."

    def _plan_actions(self, undoing: Undoing) -> None:
        if self._conflicts:
            return
        overlay = self._overlay
        sources = actions.sources_of(overlay)
        targets = {source: path for path, source in sources.items()}
        inodes = {source: overlay.present_inode(source) for source in targets}
        for path, now, then in undoing.changes:
            if path in sources or path in targets:
                undoing.inodes[path] = inodes.get(path, 0), inodes.get(sources.get(path, b""), 0)
            if now and then and now.digest == then.digest:
                continue
            if now and now.is_unread and path not in targets:
                undoing.to_keep[path] = now.digest
            if then and then.digest and path not in sources and not self._store.has(then.digest):
                self._conflicts[path] = f"What {shown(path)} held is not kept, and is no longer where it was moved to."
        try:
            undoing.actions = actions.in_order(overlay, self._store, undoing.changes, sources)
        except Refusal as refusal:
            self._conflicts[b""] = str(refusal)

    def _check_databases(self, selection: Selection, undoing: Undoing) -> None:
        """A database with a log of another time is corrupt."""
        taken = {row.change.path: row for row in undoing.rows}  # the oldest of each
        for path in {change.path for change in undoing.changes} & taken.keys():
            for part in in_use.database_parts(self._root, path):
                if part in taken or part.endswith(in_use.SHARED_MEMORY):
                    continue
                if selection.holds_back(part) or self._has_changed_since(part, taken[path]):
                    self._conflicts[part] = f"{shown(path)} goes together with {shown(part)}, which is of a later time."

    def _has_changed_since(self, path: bytes, row: Row) -> bool:
        now = self._overlay.state(path)
        found = self._overlay.found.get(path)
        if not (found and found.st_size):
            return False
        later = next(self._store.rows("path = ? AND id > ? ORDER BY id", path, row.id), None)
        if later and listing.is_same(later.change.old, now):
            return False
        return found.st_mtime > next(self._store.steps("number = ?", row.step)).started_at

    def _writers(self, undoing: Undoing) -> Iterator[str]:
        files = {change.path for change in undoing.changes if change.old and change.old.is_file}
        files |= {part for change in undoing.changes for part in in_use.database_parts(self._root, change.path)}
        return in_use.writers(self._root, files, {move.source for move in undoing.moves})

    def _other_names(self, undoing: Undoing) -> Iterator[str]:
        written = [action.path for action in undoing.actions if action.verb == "write" and action.found]
        names: dict[tuple[int, int], list[bytes]] = {}
        for path in written:
            found = self._overlay.found[path]
            names.setdefault((found.st_dev, found.st_ino), []).append(path)
        for paths in names.values():
            if self._overlay.found[paths[0]].st_nlink > len(paths):
                yield f"{shown(paths[0])} is a hard link. Its other names keep what they hold now."


def _how_to_take_the_rest(steps: list[Facts], turn_id: str | None) -> str:
    since = "--since " if len(steps) > 1 else ""
    what = turn_id or f"{since}{steps[-1].call_id}"
    return f"An undo is whole or nothing. `shellgate undo {what} PATH...` takes back the rest."


def _beyond_files(steps: list[Facts]) -> list[str]:
    left = [
        f"{facts.call_id} is not covered in full, since {facts.not_covered}." for facts in steps if facts.not_covered
    ]
    if any(facts.is_command for facts in steps):
        left.append(
            "What a command did outside the workspace or in a left-out folder, or with a push, is not taken back."
        )
    return left
