"""What a person does with the history: lists steps, reads one, and takes some back."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from itertools import islice

from ..calls.steps import Steps
from ..control.items import EditView
from ..control.replies import StepDetail, StepList, UndoReport
from ..control.requests import GetStep, GetSteps, Undo, UndoSteps
from ..errors import Refusal
from ..history import git_changes, git_restoring, listing, undo_records, undo_scope
from ..history.attribution import Step
from ..history.store import Facts, Row, Store
from ..history.timeline import Timeline
from ..history.undo_scope import UNDO
from ..history.undoing import Undoing
from ..processes.identity import Client
from ..records.audit import Audit
from ..records.masking import Masking
from ..wording.text import count, shorten, visible
from .history_views import heading_of, step_view
from .undo_plans import MAX_DIFF_CHARS, MAX_SHOWN_CHANGES, UndoPlan, UndoPlanner, edit_view, stored_path

MAX_EDITS = 500
NAMED_TO_AGENT = 20
_UNCHANGED = " Nothing was changed."
_EDIT_TOOLS = ("write_file", "apply_diff", "edit")  # the last for those that 0.1.0 stored
_EDITS = f"json_extract(facts, '$.tool_name') IN {_EDIT_TOOLS}"

log = logging.getLogger(__name__)


class HistoryRequests:
    def __init__(
        self, timeline: Timeline, steps: Steps, audit: Audit, new_id: Callable[[], str], masking: Masking
    ) -> None:
        self._timeline = timeline
        self._steps = steps
        self._audit = audit
        self._new_id = new_id
        self._masking = masking
        self._workspace = os.fsdecode(timeline.workspace)
        self._undoing = asyncio.Lock()

    async def step_list(self, request: GetSteps) -> StepList:
        """The newest steps that match, the oldest of them first, and the turns that they belong to."""
        state = self._timeline.state

        def find(store: Store) -> StepList:
            found = list(islice(self._matching(store, request), request.most))[::-1]
            turn_ids = dict.fromkeys(facts.turn_id for facts in found if facts.turn_id)
            turns = {turn_id: heading_of(store, turn_id, self._masking) for turn_id in turn_ids}
            for facts in found:
                if facts.turn_id and not turns[facts.turn_id]:
                    facts.turn_id = None
            steps = [step_view(store, facts, self._masking) for facts in found]
            return StepList(steps=steps, turns=list(filter(None, turns.values())), state=state)

        return await self._timeline.ask(find) if self._timeline.has_store else StepList(steps=[], state=state)

    async def step(self, request: GetStep) -> StepDetail:
        hide = self._masking.content if request.masked else self._masking.hide_known

        def read(store: Store) -> StepDetail:
            facts = undo_scope.find(store, request.call_id)
            condition = "step >= ?" if request.since else "step = ?"
            rows = store.rows(f"{condition} ORDER BY id", facts.number)
            diff = listing.diff(store, listing.net(rows), MAX_DIFF_CHARS)
            view = step_view(store, facts, self._masking, MAX_SHOWN_CHANGES)
            return StepDetail(step=view, output=hide(store.output(facts.number)), diff=hide(diff))

        return await self._timeline.ask(read)

    async def edits(self) -> list[EditView]:
        """The file tools' edits that have not been undone, the newest first."""

        def find(store: Store) -> list[EditView]:
            newest = islice(_edits_in(store), MAX_EDITS)
            return [edit_view(self._timeline.workspace, facts, row.change) for facts, row in newest]

        return await self._timeline.ask(find) if self._timeline.has_store else []

    async def undo(self, request: UndoSteps) -> UndoReport:
        """Takes steps back. With a conflict, an open question or `dry_run`, it only reports."""
        timeline = self._timeline
        if not timeline.is_enabled:
            raise Refusal("The history is off (history.enabled), so there is no edit to undo.")
        async with self._undoing:
            _, report = await timeline.ask(lambda store: self._plan(store, request))
            if request.dry_run or not _may_go_on(request, report):
                return report
            is_named = request.call_id or request.call_ids or request.turn_id or request.path
            if not is_named:  # a newer step may come meanwhile
                request = request.model_copy(update={"call_id": report.call_id})
            facts = Facts(
                self._new_id(), "you", UNDO, _subject(request, report), self._workspace, decided_by=request.by
            )
            step = await timeline.begin(facts, stores_itself=True)
            if not step:
                raise Refusal(f"The history is off, since {timeline.reason}. Nothing was changed.")
            try:
                plan, report = await timeline.ask(lambda store: self._carry_out(store, request, step))
            except Refusal as refusal:
                await timeline.end(step, "failed", None, str(refusal))
                if not (step.is_stale or step.summary.total):
                    raise Refusal(f"{str(refusal).removesuffix(_UNCHANGED)}{_UNCHANGED}") from None
                raise Refusal(
                    f"{refusal} The undo stopped there. Run it again to complete it; "
                    f"`shellgate show {facts.call_id}` has what it did."
                ) from None
            if not report.undo_id:
                timeline.discard(step)
                return report
            lines = [*(f"git: {line}" for line in _git_lines(report)), *report.left]
            await timeline.end(step, "completed", None, "".join(f"{line}\n" for line in lines))
        self._announce(plan.files, report, request.by)
        return report

    async def undo_edit(self, request: Undo) -> EditView:
        report = await self.undo(UndoSteps(call_id=request.call_id, by=request.by))
        if not (report.undo_id and report.edit):
            raise Refusal(" ".join(report.conflicts) or f"No edit of {report.call_id} is kept.")
        return report.edit

    def _matching(self, store: Store, request: GetSteps) -> Iterator[Facts]:
        conditions = ["started_at >= ?"]
        values: list[object] = [request.since]
        path = b"" if request.path is None else stored_path(self._timeline.workspace, request.path)
        if path:
            conditions.append(
                "EXISTS (SELECT 1 FROM changes WHERE step = +number AND (path = ? OR path BETWEEN ? AND ?))"
            )
            values += (path, path + b"/", path + b"/\xff")
        if request.text:
            conditions.append(
                "(instr(lower(json_extract(facts, '$.command', '$.client', '$.agent', '$.call_id') || output), ?) "
                "OR EXISTS "
                "(SELECT 1 FROM changes WHERE step = +number AND instr(lower(CAST(path AS TEXT)), ?)))"
            )
            text = request.text.lower()
            values += (text, text)
        for facts in store.steps(" AND ".join(conditions), *values):
            if request.failed and not facts.has_failed:
                continue
            if request.client in (None, facts.client, facts.agent):
                yield facts

    def _plan(self, store: Store, request: UndoSteps, own_step: int | None = None) -> tuple[UndoPlan, UndoReport]:
        planner = UndoPlanner(
            store, self._timeline.workspace, self._timeline.keeper.max_file_bytes, request, self._masking
        )
        plan = planner.plan(own_step)
        return plan, planner.report(plan)

    def _carry_out(self, store: Store, request: UndoSteps, step: Step) -> tuple[UndoPlan, UndoReport]:
        """Plans the undo again, stores it, and only then writes. So a crash leaves a step that can be undone."""
        facts = step.facts
        plan, report = self._plan(store, request, facts.number)
        if not _may_go_on(request, report):
            return plan, report
        step.paths = frozenset(change.path for change in plan.files.changes)
        step.is_stale = True
        workspace = self._timeline.workspace
        with git_restoring.undone(store, workspace, facts, plan.git) if plan.git_change else nullcontext():
            undo_records.carry_out(store, workspace, facts, plan.files, self._timeline.keeper.max_file_bytes)
        if plan.takes_git:
            git_changes.mark_undone(store, plan.git.steps, facts.call_id)
        return plan, report.model_copy(update={"undo_id": facts.call_id})

    def _announce(self, undoing: Undoing, report: UndoReport, by: str) -> None:
        """Tells the log, the agents whose steps were undone, and the audit trail."""
        named = [change.path for change in report.changes[:NAMED_TO_AGENT]]
        total = report.change_count
        paths = _listed(named, total) or "git's HEAD and index"
        log.info("%s undone by %s: %s", report.call_id, by, paths)

        what = report.call_id
        if report.step_count > 1:
            what = f"{count(report.step_count, 'step')} from {report.call_id} on"
        if report.turn_id:
            what = f"the work of {report.agent} for one prompt ({what})"

        def note(client: Client) -> str:
            put_back = _listed([client.from_start_folder(path) for path in named], total)
            text = f"The person undid {what}."
            if put_back:
                text = f"The person undid {what}, which put back: {put_back}. Read those again before you rely on them."
            if lines := _git_lines(report):
                text += f" In git, the undo was to {visible('; '.join(lines))}."
            return text

        self._steps.tell(note, [facts.client_id for facts in undoing.steps if facts.client_id])

        subject = report.edit.path if report.edit and total == 1 else paths
        about: dict[str, object] = {
            "callId": report.call_id,
            "client": undoing.steps[-1].client,
            "toolName": "undo",
            "command": f"undo {subject}",
            "reasons": [],
            "decidedBy": by,
            "undoId": report.undo_id,
        }
        if report.turn_id:
            about["turnId"] = report.turn_id
        with suppress(OSError):
            self._audit.write("undone", about, or_later=True)


def _listed(paths: list[str], total: int) -> str:
    text = ", ".join(shorten(visible(path), 200) for path in paths)
    more = total - NAMED_TO_AGENT
    return f"{text}, and {more:,} more" if more > 0 else text


def _may_go_on(request: UndoSteps, report: UndoReport) -> bool:
    return report.is_possible and not report.other_agents and request.only_if in (None, report.plan_digest)


def _subject(request: UndoSteps, report: UndoReport) -> str:
    """The command of the undo's own step."""
    if request.since:
        return " ".join(["undo --since", report.call_id, *(f"--agent {name}" for name in request.agents)])
    if report.turn_id:
        return f"undo {report.turn_id}"
    later = report.step_count - 1
    return f"undo {report.call_id} and {count(later, 'later step')}" if later else f"undo {report.call_id}"


def _git_lines(report: UndoReport) -> list[str]:
    return report.git.lines if report.git and report.git.is_taken else []


def _edits_in(store: Store) -> Iterator[tuple[Facts, Row]]:
    """The edits that have not been undone, the newest first, each with the change to its file."""
    for facts in store.steps(_EDITS):
        if row := _file_of(store, facts):
            yield facts, row


def _file_of(store: Store, edit: Facts) -> Row | None:
    rows = store.rows("step = ? AND undone_by IS NULL", edit.number)
    return next((row for row in rows if row.change.new and row.change.new.is_file), None)
