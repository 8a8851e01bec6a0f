"""The timeline: every step with its output and its diff, and taking steps back."""

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from ...core.control.items import StepView
from ...core.control.replies import StepDetail, StepList
from ...core.control.requests import GetStep, GetSteps
from ...core.wording.text import count
from . import keymap, step_lines
from .dialogs import Prompt
from .formats import plain
from .full_screen import FullScreen, MainList
from .part import Part
from .undo_preview import offer_undo
from .widgets import Document

MAX_STEPS = 500  # the newest that fit the filters; `shellgate steps` has the rest
REFRESH_SECONDS = 1.0


class _Steps(MainList[StepView]):
    item_height = 2

    def draw(self, item: StepView, width: int) -> Sequence[Content]:
        return step_lines.row(item, width)


class Timeline(FullScreen):
    DEFAULT_CSS = """
    Timeline Horizontal { height: 1fr; }
    Timeline #steps { width: 38%; min-width: 30; max-width: 60; }
    Timeline #step { width: 1fr; }
    """

    def __init__(self, part: Part, call_id: str | None = None) -> None:
        """`part` is any pane, through which the daemon is asked. `call_id` is the step to start at."""
        self._part, self._wanted = part, call_id
        self.steps, self.detail = _Steps(self._load_detail, id="steps"), Document(id="step", hang=1, classes="details")
        self._only_failed = self._since = False
        self._text = ""
        self._shown: tuple[StepView, bool] | None = None
        super().__init__(keymap.TIMELINE, self.steps)

    def compose(self) -> ComposeResult:
        yield Horizontal(self.steps, self.detail)
        yield self.footer

    def on_mount(self) -> None:
        self._load()
        self.set_interval(REFRESH_SECONDS, self._load)

    def press(self, event: events.Key) -> bool:
        if event.key != "escape" or not (self._text or self._only_failed):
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

    def action_undo(self) -> None:
        if step := self.steps.selected:
            offer_undo(self._part, step.call_id, then=self._load)

    def action_rewind(self) -> None:
        if step := self.steps.selected:
            offer_undo(self._part, step.call_id, since=True, then=self._load)

    def action_page_down(self) -> None:
        self.detail.action_page_down()

    def action_page_up(self) -> None:
        self.detail.action_page_up()

    def _load(self) -> None:
        if self._part.hub.current.connected:
            self._part.ask(GetSteps(failed=self._only_failed, text=self._text, most=MAX_STEPS), StepList, self._show)

    def _show(self, listed: StepList) -> None:
        """The selection stays on its step, so that a key never acts on one that has just arrived."""
        if not self.is_attached:
            return
        ids = [step.call_id for step in listed.steps]
        if self._wanted and self._wanted not in ids:
            self.notify("That line is of no step that is listed here.", timeout=3)
        kept, self._wanted = self._wanted or (self.steps.selected and self.steps.selected.call_id), None
        is_filtered = self._text or self._only_failed
        self.steps.empty = (
            " No step matches. esc shows all." if is_filtered else " Commands and edits will show here.",
        )
        self.steps.show(listed.steps, ids.index(kept) if isinstance(kept, str) and kept in ids else len(ids) - 1)
        waiting = len(self._part.hub.inbox)
        parts = [
            "Timeline",
            "failures" * self._only_failed,
            self._text and f"/{self._text}",
            listed.state * (listed.state != "ready"),
        ]
        self.steps.border_title = plain(" · ".join(filter(None, parts)))
        self.steps.border_subtitle = (
            plain(f"{count(waiting, 'approval')}: esc", "bold $text-warning") if waiting else None
        )
        self._load_detail()

    def _load_detail(self) -> None:
        def show(detail: StepDetail) -> None:
            if self.is_attached and self._shown == wanted:
                self.detail.border_title = plain(detail.step.call_id)
                self.detail.show(step_lines.detail_lines(detail, self._part.workspace, since=self._since))

        before, wanted = self._shown, (self.steps.selected, self._since) if self.steps.selected else None
        self._shown = wanted
        if not wanted:
            self.detail.show(())
        elif wanted != before:
            self.detail.action_home()
            self._part.ask(GetStep(call_id=wanted[0].call_id, since=self._since), StepDetail, show)
