"""What a person does with the history: lists steps, reads one, and takes some back."""

import asyncio
import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from ..calls.steps import Steps
from ..control.items import ChangeView, EditView, StepView
from ..control.replies import StepDetail, UndoReport
from ..control.requests import GetStep, GetSteps, Undo, UndoSteps
from ..errors import Refusal
from ..history import listing, recovery, undo_records
from ..history.attribution import Step
from ..history.listing import Summary
from ..history.states import Change
from ..history.store import Facts, Row, Store
from ..history.timeline import Timeline
from ..history.undoing import EVERYTHING, Choice, Planner, Undoing
from ..processes.identity import Client
from ..records.audit import Audit
from ..records.masking import mask
from ..wording.text import count, iso_time, shorten, visible

MAX_DIFF_CHARS = 200_000
MAX_SHOWN_CHANGES = 5000
MAX_SENTENCES = 50
MAX_EDITS = 500
NAMED_TO_AGENT = 20
_EDIT_TOOLS = ("write_file", "apply_diff", "edit")  # the last for those that 0.1.0 stored
_EDITS = f"json_extract(facts, '$.tool_name') IN {_EDIT_TOOLS}"

log = logging.getLogger(__name__)


class HistoryRequests:
    def __init__(self, timeline: Timeline, steps: Steps, audit: Audit, new_id: Callable[[], str]) -> None:
        self._timeline = timeline
        self._steps = steps
        self._audit = audit
        self._new_id = new_id
        self._workspace = os.fsdecode(timeline.workspace)
        self._undoing = asyncio.Lock()

    async def steps(self, request: GetSteps) -> list[StepView]:
        """The newest steps that match, the oldest of them first."""

        def find(store: Store) -> list[StepView]:
            newest = islice(self._matching(store, request), request.most)
            views = [_view(store, facts, listing.summary(store, facts)) for facts in newest]
            return views[::-1]

        return await self._timeline.ask(find) if self._timeline.has_store else []

    async def step(self, request: GetStep) -> StepDetail:
        hide = mask if request.masked else str

        def read(store: Store) -> StepDetail:
            facts = _find(store, request.call_id)
            condition = "step >= ?" if request.since else "step = ?"
            rows = store.rows(f"{condition} ORDER BY id", facts.number)
            diff = listing.diff(store, listing.net(rows), MAX_DIFF_CHARS)
            view = _view(store, facts, listing.summary(store, facts, MAX_SHOWN_CHANGES))
            return StepDetail(step=view, output=hide(store.output(facts.number)), diff=hide(diff))

        return await self._timeline.ask(read)

    async def edits(self) -> list[EditView]:
        """The file tools' edits that have not been undone, the newest first."""

        def find(store: Store) -> list[EditView]:
            newest = islice(_edits_in(store), MAX_EDITS)
            return [self._edit_view(facts, row.change) for facts, row in newest]

        return await self._timeline.ask(find) if self._timeline.has_store else []

    async def undo(self, request: UndoSteps) -> UndoReport:
        """Takes steps back. With a conflict, or with `dry_run`, it only reports."""
        timeline = self._timeline
        if not timeline.is_enabled:
            raise Refusal("The history is off (history.enabled), so there is no edit to undo.")
        async with self._undoing:
            _, report = await timeline.ask(lambda store: self._plan(store, request))
            if request.dry_run or not _may_go_on(request, report):
                return report
            subject = f"undo --since {report.call_id}" if request.since else f"undo {report.call_id}"
            facts = Facts(self._new_id(), "you", "undo", subject, self._workspace, decided_by=request.by)
            step = await timeline.begin(facts, stores_itself=True)
            if not step:
                raise Refusal(f"The history is off, since {timeline.reason}. Nothing was changed.")
            try:
                undoing, report = await timeline.ask(lambda store: self._carry_out(store, request, step))
            except Refusal as refusal:
                await timeline.end(step, "failed", None, str(refusal))
                raise Refusal(
                    f"{refusal} The undo stopped there; `shellgate show {facts.call_id}` has what it set out to do."
                ) from None
            if not report.undo_id:
                timeline.discard(step)
                return report
            await timeline.end(step, "completed", None, "".join(f"{line}\n" for line in report.left))
        self._announce(undoing, report, request.by)
        return report

    async def undo_edit(self, request: Undo) -> EditView:
        report = await self.undo(UndoSteps(call_id=request.call_id, by=request.by))
        if not (report.undo_id and report.edit):
            raise Refusal(" ".join(report.conflicts) or f"No edit of {report.call_id} is kept.")
        return report.edit

    def _matching(self, store: Store, request: GetSteps) -> Iterator[Facts]:
        conditions = ["started_at >= ?"]
        values: list[object] = [request.since]
        path = b"" if request.path is None else self._inside(request.path)
        if path:
            conditions.append(
                "EXISTS (SELECT 1 FROM changes WHERE step = number AND (path = ? OR path BETWEEN ? AND ?))"
            )
            values += (path, path + b"/", path + b"/\xff")
        if request.text:
            conditions.append(
                "(instr(lower(json_extract(facts, '$.command', '$.client', '$.agent', '$.call_id') || output), ?) "
                "OR EXISTS "
                "(SELECT 1 FROM changes WHERE step = number AND instr(lower(CAST(path AS TEXT)), ?)))"
            )
            text = request.text.lower()
            values += (text, text)
        for facts in store.steps(" AND ".join(conditions), *values):
            if request.failed and not facts.has_failed:
                continue
            if request.client in (None, facts.client, facts.agent):
                yield facts

    def _inside(self, path: str) -> bytes:
        """The path as the store has it: relative to the workspace, and empty for the workspace itself."""
        return b"" if path == self._workspace else recovery.path_in(self._workspace, path)

    def _choose(self, store: Store, request: UndoSteps) -> tuple[list[Facts], bytes | None]:
        """The steps to undo, the newest first, and the one path that they are limited to."""
        if request.path is not None and not (request.call_id and store.step(request.call_id)):
            path = self._inside(request.path)
            if not next(store.rows("path = ?", path), None):  # an edit through a link is its target's
                path = self._inside(os.path.realpath(request.path))
            for row in store.rows("path = ? AND undone_by IS NULL ORDER BY id DESC", path):
                facts = next(store.steps("number = ?", row.step))
                if facts.tool_name != "undo":
                    return [facts], path if facts.is_command else None
            raise Refusal(
                f"No edit of {request.call_id or request.path} is kept. `shellgate steps` shows the steps that are."
            )
        if not request.call_id:
            for newest, _ in _edits_in(store):
                return [newest], None
            raise Refusal("There is no edit to undo. For a command, give its id from `shellgate steps`.")
        first = _find(store, request.call_id)
        if request.since:
            return list(store.steps("number >= ?", first.number)), None
        return [first], None

    def _plan(self, store: Store, request: UndoSteps, but_for: Step | None = None) -> tuple[Undoing, UndoReport]:
        steps, only_path = self._choose(store, request)
        if but_for:
            steps = [facts for facts in steps if facts.number != but_for.facts.number]
        max_file_bytes = self._timeline.keeper.max_file_bytes
        choice = Choice(frozenset([only_path] if only_path else []), EVERYTHING if request.during else frozenset())
        undoing = Planner(store, self._timeline.workspace, max_file_bytes, choice).plan(steps)
        return undoing, self._report(store, request, steps, undoing)

    def _report(self, store: Store, request: UndoSteps, steps: list[Facts], undoing: Undoing) -> UndoReport:
        oldest = steps[-1]
        changes = undoing.changes[:MAX_SHOWN_CHANGES]
        views = [
            ChangeView(path=listing.shown(change.path), kind=change.kind, undoable=listing.is_undoable(store, change))
            for change in changes
        ]
        diff = ""
        if request.dry_run or request.only_if:
            diff = listing.diff(store, changes, MAX_DIFF_CHARS)
            if request.masked:
                diff = mask(diff)
        edit = None
        file = next((change for change in changes if not _is_of_folder(change)), None)
        if file:
            edit = self._edit_view(oldest, Change(file.path, file.new, file.old))
        return UndoReport(
            call_id=oldest.call_id,
            step_count=len(steps),
            changes=views,
            change_count=len(undoing.changes),
            conflicts=_bounded(undoing.conflicts),
            left=_bounded(undoing.left),
            diff=diff,
            plan_digest=hashlib.sha256(repr(undoing.changes).encode()).hexdigest(),
            edit=edit,
        )

    def _carry_out(self, store: Store, request: UndoSteps, step: Step) -> tuple[Undoing, UndoReport]:
        """Plans the undo again, stores it, and only then writes. So a crash leaves a step that can be undone."""
        undoing, report = self._plan(store, request, step)
        if not _may_go_on(request, report):
            return undoing, report
        facts = step.facts
        step.paths = frozenset(change.path for change in undoing.changes)
        step.is_stale = True
        max_file_bytes = self._timeline.keeper.max_file_bytes
        undo_records.carry_out(store, self._timeline.workspace, facts, undoing, max_file_bytes)
        return undoing, report.model_copy(update={"undo_id": facts.call_id})

    def _announce(self, undoing: Undoing, report: UndoReport, by: str) -> None:
        """Tells the log, the agents whose steps were undone, and the audit trail."""
        named = [change.path for change in report.changes[:NAMED_TO_AGENT]]
        total = report.change_count
        paths = _listed(named, total)
        log.info("%s undone by %s: %s", report.call_id, by, paths)

        what = report.call_id
        if report.step_count > 1:
            what = f"{count(report.step_count, 'step')} from {report.call_id} on"

        def note(client: Client) -> str:
            put_back = _listed([client.from_start_folder(path) for path in named], total)
            return f"The person undid {what}, which put back: {put_back}. Read those again before you rely on them."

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
        with suppress(OSError):
            self._audit.write("undone", about, or_later=True)

    def _edit_view(self, facts: Facts, change: Change) -> EditView:
        path = listing.shown(os.path.join(self._timeline.workspace, change.path))
        return EditView(
            call_id=facts.call_id, client=facts.client, path=path, at=iso_time(facts.started_at), created=not change.old
        )


def _listed(paths: list[str], total: int) -> str:
    text = ", ".join(shorten(visible(path), 200) for path in paths)
    more = total - NAMED_TO_AGENT
    return f"{text}, and {more:,} more" if more > 0 else text


def _may_go_on(request: UndoSteps, report: UndoReport) -> bool:
    return bool(report.changes) and not report.conflicts and request.only_if in (None, report.plan_digest)


def _find(store: Store, call_id: str) -> Facts:
    if facts := store.step(call_id):
        return facts
    raise Refusal(f"No step {shorten(call_id, 80)} is kept. `shellgate steps` shows those that are.")


def _edits_in(store: Store) -> Iterator[tuple[Facts, Row]]:
    """The edits that have not been undone, the newest first, each with the change to its file."""
    for facts in store.steps(_EDITS):
        if row := _file_of(store, facts):
            yield facts, row


def _is_of_folder(change: Change) -> bool:
    state = change.old or change.new
    return bool(state and state.is_folder)


def _file_of(store: Store, edit: Facts) -> Row | None:
    rows = store.rows("step = ? AND undone_by IS NULL", edit.number)
    return next((row for row in rows if row.change.new and row.change.new.is_file), None)


def _bounded(sentences: list[str]) -> list[str]:
    """At most MAX_SENTENCES of them. The last two always stay, since they are about the steps as a whole."""
    if len(sentences) <= MAX_SENTENCES:
        return sentences
    first = sentences[: MAX_SENTENCES - 3]
    last = sentences[-2:]
    left_out = len(sentences) - len(first) - len(last)
    return [*first, f"There are {left_out:,} more.", *last]


def _view(store: Store, facts: Facts, summary: Summary) -> StepView:
    undone = store.db.execute(
        "SELECT undone_by FROM changes WHERE step = ? AND undone_by NOT NULL", (facts.number,)
    ).fetchone()
    return StepView(
        call_id=facts.call_id,
        client=facts.client,
        agent=facts.agent or facts.client,
        tool_name=facts.tool_name,
        command=listing.shown(os.fsencode(facts.command)),
        cwd=facts.cwd and listing.shown(os.fsencode(facts.cwd)),
        status=facts.status,
        exit_code=facts.exit_code,
        started_at=iso_time(facts.started_at),
        ended_at=None if facts.ended_at is None else iso_time(facts.ended_at),
        duration_ms=None if facts.ended_at is None else round((facts.ended_at - facts.started_at) * 1000),
        decided_by=facts.decided_by and mask(facts.decided_by),
        changes=[ChangeView(**change._asdict()) for change in summary.changes],
        change_count=summary.total,
        not_covered=facts.not_covered or None,
        head=dict(zip(("from", "to"), facts.head_move, strict=True)) if facts.head_move else None,
        undone_by=undone and undone[0],
    )
