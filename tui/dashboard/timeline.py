"""The timeline: every turn and step with its output and its diff, and taking them back."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from ...core.control.replies import StepDetail, StepList
from ...core.control.requests import GetStep, GetSteps
from ...core.control.turns import GetTurn, TurnDetail
from ...core.wording.text import count
from . import keymap, step_lines, turn_lines
from .dialogs import Prompt
from .formats import plain
from .full_screen import FullScreen, MainList
from .part import Part
from .timeline_rows import Fold, Heading, Row, Step, grouped, index_of
from .undo_preview import offer_undo
from .widgets import Document

MAX_STEPS = 500  # the newest that fit the filters; `shellgate steps` has the rest
REFRESH_SECONDS = 1.0
STILL_SECONDS = 0.5  # after a key
INDENT = Content.styled("│ ", "$foreground 30%")
NOTHING_YET = " Commands and edits will show here."
NO_MATCH = " No step matches. esc shows all."
_Shown = tuple[Row, bool]  # the row whose details are in view, and whether as the diff since it


class _Rows(MainList[Row]):
    item_height = 2

    def __init__(self, on_pick: Callable[[], None], on_open: Callable[[], None]) -> None:
        super().__init__(on_pick, id="steps")
        self._on_open = on_open

    def draw(self, item: Row, width: int) -> Sequence[Content]:
        match item:
            case Heading(turn):
                return turn_lines.heading(turn, width)
            case Fold(_, steps):
                return [INDENT + line for line in turn_lines.fold(steps)]
            case Step(step, None):
                return step_lines.row(step, width)
            case _:
                return [INDENT + line for line in step_lines.row(item.step, width - len(INDENT), is_in_turn=True)]

    def is_steady(self, item: Row) -> bool:
        return True

    def opened(self) -> None:
        self._on_open()


class Timeline(FullScreen):
    DEFAULT_CSS = """
    Timeline Horizontal { height: 1fr; }
    Timeline #steps { width: 42%; min-width: 30; max-width: 64; }
    Timeline #step { width: 1fr; }
    """

    def __init__(self, part: Part, call_id: str | None = None) -> None:
        """`part` is any pane, through which the daemon is asked. `call_id` is the step to start at."""
        self._part, self._wanted = part, call_id
        self.rows = _Rows(self._load_detail, self.action_fold)
        self.detail = Document(id="step", hang=1, classes="details")
        self._only_failed = self._since = False
        self._text = ""
        self._listed: StepList | None = None
        self._unfolded: set[str] = set()  # turn ids
        self._shown: _Shown | None = None
        self._pressed_at = 0.0
        super().__init__(keymap.TIMELINE, self.rows)

    def compose(self) -> ComposeResult:
        yield Horizontal(self.rows, self.detail)
        yield self.footer

    def on_mount(self) -> None:
        self._load()
        self.set_interval(REFRESH_SECONDS, self._load_if_still)

    def press(self, event: events.Key) -> bool:
        self._pressed_at = time.monotonic()
        if event.key != "escape" or not self._is_filtered:
            return super().press(event)
        self._text, self._only_failed = "", False
        self._load()
        return True

    def action_failures(self) -> None:
        self._only_failed = not self._only_failed
        self._load()

    def action_search(self) -> None:
        def apply(text: str) -> None:
            self._text = text
            self._load()

        self.app.push_screen(Prompt("Find in commands, paths and output", "find", apply))

    def action_since(self) -> None:
        self._since = not self._since
        self._load_detail()

    def action_fold(self) -> None:
        """Unfolds the quiet steps of the selected row's turn, or folds them again."""
        row = self.rows.selected
        if not (row and row.turn) or self._is_filtered:
            return
        self._unfolded ^= {row.turn.turn_id}
        self._arrange(row.steps[0].call_id if isinstance(row, Fold) else row.key, reveals=False)

    def action_undo(self) -> None:
        self._offer_undo(since=False)

    def action_rewind(self) -> None:
        self._offer_undo(since=True)

    def action_page_down(self) -> None:
        self.detail.action_page_down()

    def action_page_up(self) -> None:
        self.detail.action_page_up()

    @property
    def _is_filtered(self) -> bool:
        return bool(self._text or self._only_failed)

    def _offer_undo(self, *, since: bool) -> None:
        match self.rows.selected:
            case Heading(turn):
                offer_undo(self._part, turn_id=turn.turn_id, since=since, then=self._load)
            case Step(step):
                offer_undo(self._part, step.call_id, since=since, then=self._load)
            case Fold():
                self._part.confirm("These steps changed nothing. To undo the turn, go up to its prompt.")

    def _load_if_still(self) -> None:
        """While the person moves through the list it stays as it is, and no key waits for it to be read anew."""
        if time.monotonic() - self._pressed_at > STILL_SECONDS:
            self._load()

    def _load(self) -> None:
        if self._part.hub.current.connected:
            self._part.ask(GetSteps(failed=self._only_failed, text=self._text, most=MAX_STEPS), StepList, self._show)

    def _show(self, listed: StepList) -> None:
        """The selection stays on its row, so that a key never acts on one that has just arrived."""
        if not self.is_attached:
            return
        wanted, self._wanted = self._wanted, None
        if wanted and all(step.call_id != wanted for step in listed.steps):
            self.notify("That line is of no step that is listed here.", timeout=3)
        self._listed = listed
        selected = self.rows.selected
        self._arrange(wanted or (selected.key if selected else ""), reveals=True)
        self._show_titles(listed.state)

    def _arrange(self, key: str, *, reveals: bool) -> None:
        """Selects the row with this key. With `reveals`, a step is not folded away under the selection."""
        if not self._listed:
            return
        steps, turns = self._listed.steps, self._listed.turns
        unfolded = {turn.turn_id for turn in turns} if self._is_filtered else set(self._unfolded)
        if reveals and any(step.call_id == key for step in steps):
            unfolded.add(key)
        rows = grouped(steps, turns, unfolded)
        self.rows.empty = (NO_MATCH if self._is_filtered else NOTHING_YET,)
        if rows != self.rows.items or not rows:
            self.rows.show(rows, index_of(rows, key))
        self._load_detail()

    def _show_titles(self, state: str) -> None:
        parts = ["Timeline"]
        if self._only_failed:
            parts.append("failures")
        if self._text:
            parts.append(f"/{self._text}")
        if state != "ready":
            parts.append(state)
        self.rows.border_title = plain(" · ".join(parts))
        waiting = len(self._part.hub.inbox)
        self.rows.border_subtitle = (
            plain(f"{count(waiting, 'approval')}: esc", "bold $text-warning") if waiting else None
        )

    def _load_detail(self) -> None:
        row, before = self.rows.selected, self._shown
        self._shown = (row, self._since) if row else None
        if self._shown == before:
            return
        if not (row and before and (row.key, self._since) == (before[0].key, before[1])):
            self.detail.action_home()  # but not for news of the same row, which is being read
        match row:
            case Heading(turn):
                turn_request = GetTurn(turn_id=turn.turn_id, since=self._since)
                self._part.ask(turn_request, TurnDetail, partial(self._show_turn, self._shown))
            case Step(step):
                step_request = GetStep(call_id=step.call_id, since=self._since)
                self._part.ask(step_request, StepDetail, partial(self._show_step, self._shown))
            case Fold(turn, steps):
                self._show_detail(turn.turn_id, turn_lines.fold_details(steps))
            case None:
                self._show_detail("", [])

    def _show_turn(self, wanted: _Shown | None, detail: TurnDetail) -> None:
        if self.is_attached and wanted == self._shown:
            self._show_detail(detail.turn.turn_id, turn_lines.detail_lines(detail, since=self._since))

    def _show_step(self, wanted: _Shown | None, detail: StepDetail) -> None:
        if self.is_attached and wanted == self._shown:
            lines = step_lines.detail_lines(detail, self._part.workspace, since=self._since)
            self._show_detail(detail.step.call_id, lines)

    def _show_detail(self, title: str, lines: list[Content]) -> None:
        self.detail.border_title = plain(title)
        self.detail.show(lines)
