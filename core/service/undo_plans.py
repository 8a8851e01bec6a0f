"""From a request to undo to its plan for the files and for git, and the report on that. For the keeper's thread."""

import hashlib
import os
from dataclasses import dataclass

from ..control.items import ChangeView, EditView, UndoGit, UndoPath
from ..control.replies import UndoReport
from ..control.requests import UndoSteps
from ..errors import Refusal
from ..history import git_planning, listing, recovery, turn_records, undo_scope
from ..history.git_changes import GitChange
from ..history.git_planning import GitUndoing
from ..history.moves import folders_above, is_within
from ..history.selection import Selection
from ..history.states import Change
from ..history.store import Facts, Store
from ..history.undo_scope import UNDO, agent_of
from ..history.undoing import EVERYTHING, Choice, Doubtful, Move, Planner, Undoing
from ..records.masking import Masking
from ..wording.text import iso_time

MAX_DIFF_CHARS = 200_000
MAX_SHOWN_CHANGES = 5000
MAX_SENTENCES = 50


@dataclass
class UndoPlan:
    files: Undoing
    git: GitUndoing
    takes_git: bool
    offered: list[Change]  # all that could be taken back, by path
    doubtful: list[Doubtful]
    left_out: set[bytes]  # of those offered, by choice or for doubt
    moves: list[Move]  # among those offered

    @property
    def git_change(self) -> GitChange | None:
        return self.git.change if self.takes_git else None

    @property
    def other_agents(self) -> list[str]:
        """Those whose work it takes back, other than the first step's."""
        steps = [facts for facts in reversed(self.files.steps) if facts.tool_name != UNDO]
        taken = {row.step for row in self.files.rows}
        if self.git_change:
            taken.update(facts.number for facts in self.git.steps)
        agents = {agent_of(facts) for facts in steps if facts.number in taken}
        return sorted(agents - {self.agent})

    @property
    def agent(self) -> str:
        steps = self.files.steps
        return agent_of(next((facts for facts in reversed(steps) if facts.tool_name != UNDO), steps[-1]))


class UndoPlanner:
    def __init__(
        self, store: Store, workspace: bytes, max_file_bytes: int, request: UndoSteps, masking: Masking
    ) -> None:
        self._store = store
        self._workspace = workspace
        self._max_file_bytes = max_file_bytes
        self._request = request
        self._masking = masking
        self._turn_id = None if request.since else request.turn_id  # if the steps are one turn's

    def plan(self, own_step: int | None = None) -> UndoPlan:
        """`own_step` is the number of the undo's step, once that has begun."""
        request = self._request
        only = frozenset(self._inside(path) for path in request.paths)
        if request.call_ids:
            steps = [undo_scope.find(self._store, call_id) for call_id in set(request.call_ids)]
            steps.sort(key=lambda facts: facts.number, reverse=True)
        elif request.turn_id:
            steps = self._steps_of_turn(request.turn_id, own_step)
        elif request.path is not None and not (request.call_id and self._store.step(request.call_id)):
            return self._plan_file(request.path)
        elif not request.call_id:
            return self._plan_newest(only)
        else:
            steps = [undo_scope.find(self._store, request.call_id)]
            if request.since:
                steps = self._steps_since(steps[0], own_step)
        if request.agents:
            steps = undo_scope.of_agents(steps, request.agents)
        return self._plan(steps, only)

    def report(self, plan: UndoPlan) -> UndoReport:
        request, store, files = self._request, self._store, plan.files
        oldest = files.steps[-1]
        changes = files.changes[:MAX_SHOWN_CHANGES]
        views = [
            ChangeView(path=listing.shown(change.path), kind=change.kind, undoable=listing.is_undoable(store, change))
            for change in changes
        ]
        diff = ""
        if request.dry_run and not request.for_preview:
            diff = self._hidden(listing.diff(store, changes, MAX_DIFF_CHARS))
        file = next((change for change in changes if not _is_of_folder(change)), None)
        asks_who = request.since and not (request.agents or request.everyone)
        git = UndoGit(lines=plan.git.lines, is_taken=plan.takes_git, doubt=plan.git.doubt)
        return UndoReport(
            call_id=oldest.call_id,
            call_ids=[facts.call_id for facts in reversed(files.steps)],
            turn_id=self._turn_id,
            step_count=len(files.steps),
            command=self._masking.text(listing.shown(os.fsencode(oldest.command))),
            agent=plan.agent,
            other_agents=plan.other_agents if asks_who else [],
            changes=views,
            change_count=len(files.changes),
            paths=self._paths(plan),
            doubtful_count=sum(not one.is_included for one in plan.doubtful),
            git=git if plan.git.change else None,
            conflicts=_bounded(files.conflicts),
            left=_bounded(files.left) + plan.git.left + self._lost_steps(),
            diff=diff,
            plan_digest=hashlib.sha256(repr((files.changes, plan.git_change)).encode()).hexdigest(),
            edit=edit_view(self._workspace, oldest, Change(file.path, file.new, file.old)) if file else None,
        )

    def _steps_of_turn(self, turn_id: str, own_step: int | None) -> list[Facts]:
        turn = turn_records.find(self._store, turn_id)
        if self._request.since:
            first = turn_records.first_step_since(self._store, turn)
            steps = self._steps_since(first, own_step) if first else []
        else:
            steps = turn_records.steps_of(self._store, turn_id)
        if not steps:
            raise Refusal(f"{turn_id} has no step, so there is nothing to undo.")
        return steps

    def _steps_since(self, first: Facts, own_step: int | None) -> list[Facts]:
        return list(self._store.steps("number >= ? AND number IS NOT ?", first.number, own_step))

    def _lost_steps(self) -> list[str]:
        turn_id = self._request.turn_id
        if turn_id and turn_records.find(self._store, turn_id).has_lost_steps:
            return [f"The first steps of {turn_id} are no longer kept, so what they changed stays."]
        return []

    def _plan_file(self, given: str) -> UndoPlan:
        request = self._request
        if request.paths:  # then the first word had to be a step
            undo_scope.find(self._store, request.call_id or given)
        path = self._inside(given)
        if not next(self._store.rows("path = ?", path), None):  # an edit through a link is its target's
            path = self._inside(os.path.realpath(given))
        facts = undo_scope.last_to_change(self._store, path)
        if not facts:
            name = request.call_id or given
            raise Refusal(f"No edit of {name} is kept. `shellgate steps` shows the steps that are.")
        if request.agents:
            undo_scope.of_agents([facts], request.agents)
        is_whole = not facts.is_command  # an edit goes with the folders that it made
        return self._plan([facts], frozenset() if is_whole else frozenset([path]))

    def _plan_newest(self, only: frozenset[bytes]) -> UndoPlan:
        """Each time it goes further back. A step that cannot be undone stops it, since an older one was not meant."""
        agents = self._request.agents
        for facts in undo_scope.with_changes(self._store):
            if agents and agent_of(facts) not in agents:
                continue
            plan = self._plan([facts], only)
            if not self._is_dealt_with(facts, plan):
                return plan
        whose = f" of {' or '.join(agents)}" if agents else ""
        raise Refusal(f"There is no step{whose} to undo. `shellgate steps` shows those that are kept.")

    def _is_dealt_with(self, facts: Facts, plan: UndoPlan) -> bool:
        """An earlier undo has taken back all of it that can go back without a choice."""
        if plan.files.changes or plan.files.conflicts != plan.files.lacking or plan.git_change:
            return False
        if undo_scope.undone_by(self._store, facts):
            return True
        is_as_before = bool(plan.files.rows or plan.git.steps) and not (plan.left_out or plan.git.change)
        return is_as_before and undo_scope.is_before_an_undo(self._store, facts)

    def _plan(self, steps: list[Facts], only: frozenset[bytes]) -> UndoPlan:
        request = self._request
        offered = undo_scope.reversed_changes(self._store, steps)
        during = EVERYTHING if request.during else _named(offered, request.during_paths)
        files = self._plan_files(steps, Choice(only, during, self._turn_id))
        doubtful = files.doubtful
        changed = {change.path for change in files.changes}
        offered = [change for change in offered if not only or is_within(change.path, only) or change.path in changed]
        offered = sorted({change.path: change for change in (*offered, *files.changes)}.values())
        left_out = {one.path for one in doubtful if not one.is_included}
        moves = files.moves
        if request.kept_paths:
            left_out |= _with_dependents(_named(offered, request.kept_paths), offered, moves)
            left_out |= {folder for path in left_out for folder in folders_above(path)}  # each would choose all in it
            rows = Selection(self._store, self._workspace, steps, Choice(only, during, self._turn_id)).rows
            chosen = frozenset(row.change.path for row in rows) - left_out
            files = self._plan_files(steps, Choice(chosen, during, self._turn_id)) if chosen else Undoing(steps)

        git = git_planning.plan(self._store, self._workspace, steps, takes_doubtful=request.during)
        is_part = bool(only) and b"" not in only
        takes_git = request.git
        if takes_git is None:
            takes_git = not is_part and (request.during or not git.doubt)
            if is_part and git.change:
                git = GitUndoing(left=["git's HEAD and index stay as they are, since only some paths were named."])
        return UndoPlan(files, git, takes_git, offered, doubtful, left_out, moves)

    def _plan_files(self, steps: list[Facts], choice: Choice) -> Undoing:
        return Planner(self._store, self._workspace, self._max_file_bytes, choice).plan(steps)

    def _paths(self, plan: UndoPlan) -> list[UndoPath]:
        """For a preview all, and else only the doubtful."""
        for_preview = self._request.for_preview
        doubts = {one.path: one.why for one in plan.doubtful}
        changes = {change.path: change for change in plan.files.changes}
        offered = [change for change in plan.offered if for_preview or change.path in doubts]
        other_ends = {move.source: move.target for move in plan.moves} | {
            target: source for source, target in plan.moves
        }
        room = MAX_DIFF_CHARS
        paths = []
        for offer in offered[:MAX_SHOWN_CHANGES]:
            change = changes.get(offer.path, offer)
            diff = ""
            if for_preview:
                diff = listing.diff(self._store, [change], room) if room > 0 else "\n… too much to show"
                room -= len(diff)
            view = UndoPath(
                path=listing.shown(change.path),
                kind=change.kind,
                is_chosen=change.path in changes or change.path not in plan.left_out,
                is_taken=change.path in changes,
                doubt=doubts.get(change.path, ""),
                other_end=listing.shown(other_ends.get(change.path, b"")),
                diff=self._hidden(diff),
            )
            paths.append(view)
        return paths

    def _hidden(self, diff: str) -> str:
        return self._masking.content(diff) if self._request.masked else self._masking.hide_known(diff)

    def _inside(self, path: str) -> bytes:
        return stored_path(self._workspace, path)


def stored_path(workspace: bytes, path: str) -> bytes:
    """As the store has it: relative to the workspace, and empty for the workspace itself."""
    root = os.fsdecode(workspace)
    return b"" if path == root else recovery.path_in(root, path)


def edit_view(workspace: bytes, facts: Facts, change: Change) -> EditView:
    path = listing.shown(os.path.join(workspace, change.path))
    return EditView(
        call_id=facts.call_id, client=facts.client, path=path, at=iso_time(facts.started_at), created=not change.old
    )


def _named(changes: list[Change], names: list[str]) -> frozenset[bytes]:
    """By the names that a report gave them, which for a path that is not UTF-8 are not its own."""
    wanted = set(names)
    return frozenset(change.path for change in changes if listing.shown(change.path) in wanted)


def _with_dependents(kept: frozenset[bytes], offered: list[Change], moves: list[Move]) -> set[bytes]:
    """Also both ends of a move that one of them is part of, and all that is in a folder."""
    touched = kept | {folder for path in kept for folder in folders_above(path)}
    paths = set(kept)
    for move in moves:
        if any(end in touched or is_within(end, kept) for end in move):
            paths.update(move)
    return paths | {change.path for change in offered if is_within(change.path, paths)}


def _is_of_folder(change: Change) -> bool:
    state = change.old or change.new
    return bool(state and state.is_folder)


def _bounded(sentences: list[str]) -> list[str]:
    """At most MAX_SENTENCES of them. The last two always stay, since they are about the steps as a whole."""
    if len(sentences) <= MAX_SENTENCES:
        return sentences
    first = sentences[: MAX_SENTENCES - 3]
    last = sentences[-2:]
    left_out = len(sentences) - len(first) - len(last)
    return [*first, f"There are {left_out:,} more.", *last]
