"""What an undo would do: its paths as a list to mark, and the selected one's diff. Only enter carries it out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from textual import events
from textual.app import ComposeResult
from textual.content import Content

from ...core.control.items import UndoPath
from ...core.control.replies import UndoReport
from ...core.control.requests import UndoSteps
from ...core.errors import Refusal
from ...core.wording.text import count
from . import keymap
from .dialogs import Choice, Picker
from .formats import MUTED, hints, plain, spread
from .full_screen import FullScreen, MainList
from .part import Part
from .step_lines import SIGNS, diff_as_lines
from .widgets import Document

NOTES_IN_VIEW = 2  # with more, a row of the list shows them all
VERB_COLUMNS = 11
_VERBS = {"created": "bring back", "modified": "put back", "deleted": "remove"}
_NO_MARKS: dict[str, object] = {"kept_paths": [], "during_paths": [], "during": False, "git": None}
_DOUBT_HEADING = "May be your own work"
_ABOUT_DOUBT = "These changed while the step ran, but it may not have been the step. They stay unless you mark them."


@dataclass(eq=False)
class _Row:
    kind: Literal["path", "git", "text"]
    label: Content
    details: Callable[[], list[Content]]
    title: str = ""
    is_marked: bool = False
    is_doubtful: bool = False
    paths: list[str] = field(default_factory=list)  # its own, and the other end of its move


class _Rows(MainList[_Row]):
    empty = (" There is nothing to take back.",)

    def draw(self, item: _Row, width: int) -> Sequence[Content]:
        if item.kind == "text":
            return [item.label]
        if item.is_marked:
            return [Content("[x] ") + item.label]
        return [spread(plain(f"[ ] {item.label.plain}", MUTED), plain("stays", MUTED), width)]


class UndoPreview(FullScreen):
    DEFAULT_CSS = """
    UndoPreview .list { height: auto; max-height: 45%; }
    UndoPreview .notes { height: auto; max-height: 25%; padding: 0 1; }
    """

    def __init__(self, part: Part, request: UndoSteps, report: UndoReport, then: Callable[[], None]) -> None:
        self._part = part
        self._request = request
        self._report = report
        self._then = then
        self._kept: set[str] = set()
        self._is_waiting = False  # for the report on the marks
        self._is_confirmed = False  # meanwhile
        self.rows = _Rows(self._show_details)
        self.details = Document(hang=1, classes="details")
        self.notes = Document(hang=2, classes="notes")
        super().__init__(keymap.UNDO, self.rows)

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self.details
        yield self.notes
        yield self.footer

    def on_mount(self) -> None:
        self._show(self._report)
        self.rows.move(next((number for number, row in enumerate(self.rows.items) if row.kind != "text"), 0))

    def is_confirmed_by(self, event: events.Key) -> bool:
        return event.key == "enter"

    def action_mark(self) -> None:
        row = self.rows.selected
        if row and row.kind != "text":
            self._mark([row], not row.is_marked)

    def action_mark_all(self) -> None:
        """Those in doubt are not marked by it."""
        rows = [row for row in self.rows.items if row.kind != "text"]
        sure = [row for row in rows if not row.is_doubtful]
        if all(row.is_marked for row in sure):
            self._mark(rows, False)
        else:
            self._mark(sure, True)

    def action_during(self) -> None:
        rows = [row for row in self.rows.items if row.is_doubtful]
        if rows:
            is_on = not all(row.is_marked for row in rows)
            self._request = self._request.model_copy(update={"during": is_on})
            self._mark(rows, is_on)

    def action_page_down(self) -> None:
        self.details.action_page_down()

    def action_page_up(self) -> None:
        self.details.action_page_up()

    def action_confirm(self) -> None:
        self._is_confirmed = self._is_waiting
        if self._report.is_possible and not self._is_waiting:
            self.dismiss()
            _carry_out(self._part, self._request, self._report, self._then)

    def _mark(self, rows: list[_Row], is_on: bool) -> None:
        """A folder's mark goes for all in it."""
        tops = {path for row in rows for path in row.paths}
        rows = rows + [row for row in self.rows.items if row.paths and not tops.isdisjoint(_lineage(row.paths[0]))]
        for row in rows:
            row.is_marked = is_on
            if is_on:
                self._kept.difference_update(*map(_lineage, row.paths))
            else:
                self._kept.update(row.paths)
        marked = [row for row in self.rows.items if row.is_marked]
        marks = {
            "kept_paths": sorted(self._kept),
            "during_paths": [path for row in marked if row.is_doubtful for path in row.paths],
            "git": any(row.kind == "git" for row in marked),
        }
        self._request = self._request.model_copy(update=marks)
        self._is_confirmed = False
        self.rows.refresh()
        if not self._is_waiting:
            self._is_waiting = True
            self.run_worker(self._follow_marks())

    async def _follow_marks(self) -> None:
        asked = None
        try:
            while asked is not self._request:
                asked = self._request
                report = await self._part.hub.current.ask(asked, UndoReport)
        except Refusal as refusal:
            self._part.hub.on_refusal(str(refusal))
            if self.is_current:
                self.dismiss()
            return
        self._is_waiting = False
        self._show(report)
        if self._is_confirmed and self.is_current:
            self.action_confirm()

    def _show(self, report: UndoReport) -> None:
        self._report = report
        notes = _notes(report)
        self.rows.show(_rows(report, notes))
        self.rows.refresh(layout=True)
        self.rows.border_title = _title(self._request, report)
        self.rows.border_subtitle = plain(_outcome(report), "$text-error" if report.conflicts else "")
        self.notes.show(notes)
        self.notes.display = bool(notes)
        useless = set() if report.is_possible else {"undo.confirm"}
        if not any(row.is_doubtful for row in self.rows.items):
            useless.add("undo.during")
        keys = [(key.shown, key.label) for key in keymap.UNDO if key.label and key.action not in useless]
        self._hints = hints(*keys, ("esc", "back"))
        self.footer.update(self._hints)
        self._show_details()

    def _show_details(self) -> None:
        row = self.rows.selected
        self.details.border_title = plain(row.title if row else "")
        self.details.show(row.details() if row else ())
        self.details.action_home()


def offer_undo(
    part: Part,
    call_id: str | None = None,
    *,
    turn_id: str | None = None,
    since: bool = False,
    then: Callable[[], None] = lambda: None,
) -> None:
    """With no id, of the newest step that changed something."""
    request = UndoSteps(
        call_id=call_id, turn_id=turn_id, since=since, dry_run=True, for_preview=True, masked=False, by="dashboard"
    )
    ask_for_preview(part, request, then)


def ask_for_preview(part: Part, request: UndoSteps, then: Callable[[], None]) -> None:
    def show(report: UndoReport) -> None:
        pinned = request.model_copy(update={"call_ids": report.call_ids})  # so that no newer step joins in
        if report.other_agents:
            part.app.push_screen(_whose_steps(part, pinned, report, then))
        else:
            part.app.push_screen(UndoPreview(part, pinned, report, then))

    part.ask(request, UndoReport, show)


def _whose_steps(part: Part, request: UndoSteps, report: UndoReport, then: Callable[[], None]) -> Picker[UndoSteps]:
    others = " and ".join(report.other_agents)
    choices = [
        Choice(request.model_copy(update={"agents": [report.agent]}), [plain(f"Only those of {report.agent}")]),
        Choice(request.model_copy(update={"everyone": True}), [plain(f"Everyone's, also those of {others}")]),
    ]
    intro = [plain(f"The steps from here on are not only of {report.agent}, but also of {others}.")]
    return Picker("Undo whose steps?", choices, "preview", lambda chosen: ask_for_preview(part, chosen, then), intro)


def _carry_out(part: Part, request: UndoSteps, shown: UndoReport, then: Callable[[], None]) -> None:
    def done(report: UndoReport) -> None:
        if report.undo_id:
            part.confirm(f"Undone: {_taken(report, names_one=True)}. The undo is a step too.")
            then()
        else:
            part.confirm("Something has changed meanwhile, so nothing was undone. Look again.")
            ask_for_preview(part, request.model_copy(update=_NO_MARKS), then)

    real = {"dry_run": False, "for_preview": False, "only_if": shown.plan_digest}
    part.ask(request.model_copy(update=real), UndoReport, done)


def _rows(report: UndoReport, notes: list[Content]) -> list[_Row]:
    rows = [_path_row(one, has_conflicts=bool(report.conflicts)) for one in report.paths]
    if git := report.git:
        details = [plain(f"git {git.doubt}.", "$text-warning")] if git.doubt else []
        details += [plain(f"· {line}") for line in git.lines]
        label = Content.assemble((f"{'git':{VERB_COLUMNS}}", "$text-accent"), plain(git.lines[0], "bold"))
        rows.append(_Row("git", label, lambda: details, "HEAD and the index", git.is_taken, bool(git.doubt)))
    doubtful = [row for row in rows if row.is_doubtful]
    rows = [row for row in rows if not row.is_doubtful]
    if doubtful:
        rows += [_Row("text", plain(_DOUBT_HEADING, "bold $text-warning"), lambda: [plain(_ABOUT_DOUBT)]), *doubtful]
    if len(notes) > NOTES_IN_VIEW:
        rows.append(_Row("text", plain(f"All {len(notes)} notes", MUTED), lambda: notes, "Notes"))
    return rows


def _path_row(one: UndoPath, *, has_conflicts: bool) -> _Row:
    def details() -> list[Content]:
        remarks = [plain(f"It {one.doubt}.", "$text-warning")] if one.doubt else []
        if one.other_end:
            return [*remarks, plain(f"It moves back {'to' if one.kind == 'deleted' else 'from'} {one.other_end}.")]
        return remarks + diff_as_lines(body)

    heading, _, body = one.diff.partition("\n")
    verb, style = _VERBS[one.kind], SIGNS[one.kind][1]
    if one.other_end:
        verb = "move from" if one.kind == "deleted" else "move to"
    if one.is_chosen and not one.is_taken:
        verb, style = ("blocked", "$text-error") if has_conflicts else ("no change", MUTED)
    label = Content.assemble((f"{verb:{VERB_COLUMNS}}", style), plain(one.path, "bold"))
    title = heading.removeprefix(f"=== {one.kind} ") or one.path
    paths = [one.path, one.other_end] if one.other_end else [one.path]
    return _Row("path", label, details, title, one.is_chosen, bool(one.doubt), paths)


def _notes(report: UndoReport) -> list[Content]:
    conflicts = [plain(f"× {conflict}", "$text-error") for conflict in report.conflicts]
    return conflicts + [plain(f"· {line}", MUTED) for line in report.left]


def _title(request: UndoSteps, report: UndoReport) -> Content:
    if request.paths:
        return plain(f"Take back {', '.join(request.paths)[:200]}?")
    if request.turn_id and not request.since:
        return plain(f"Undo this turn? {report.agent}: {count(report.step_count, 'step')}")
    if report.step_count > 1:
        return plain(f"Undo {count(report.step_count, 'step')}? From {report.command[:200]}")
    return plain(f"Undo this step? {report.agent}: {report.command[:200]}")


def _outcome(report: UndoReport) -> str:
    if report.conflicts:
        return "a conflict, so nothing would change"
    return f"takes back {_taken(report)}" if report.is_possible else "nothing would change"


def _taken(report: UndoReport, *, names_one: bool = False) -> str:
    parts = []
    if report.change_count:
        is_named = names_one and report.change_count == 1
        parts.append(report.changes[0].path if is_named else count(report.change_count, "path"))
    if report.git and report.git.is_taken:
        parts.append("the change to git")
    return " and ".join(parts)


def _lineage(path: str) -> list[str]:
    """The path, and the folders above it."""
    names = path.split("/")
    return ["/".join(names[:depth]) for depth in range(1, len(names) + 1)]
