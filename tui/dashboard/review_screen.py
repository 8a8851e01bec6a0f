"""An agent's work since it was last seen: files on the left, a diff on the right.

What is shown holds still while the agent goes on, so that a comment or a mark is about what the person has read.
"""

from collections.abc import Callable

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from ...core.control.items import AgentView
from ...core.control.replies import StepDetail
from ...core.control.requests import GetStep, UndoSteps
from ...core.control.review import (
    Comment,
    FailedStep,
    GetReview,
    LastingStep,
    MarkedSeen,
    MarkSeen,
    Review,
    ReviewedFile,
)
from ...core.errors import Refusal
from ...core.wording.text import count
from . import keymap, review_texts
from .dialogs import Reader
from .diff_lines import Line
from .diff_view import DiffView
from .formats import plain
from .full_screen import FullScreen
from .link import Link
from .part import Part
from .review_comments import Commenting
from .review_list import ReviewList
from .typing_guard import Deed
from .undo_preview import ask_for_preview
from .widgets import Document

REFRESH_SECONDS = 1.0


def open_review(part: Part, link: Link, name: str, then: Callable[[], None] = lambda: None) -> None:
    """Brings the agent's workspace into view. `then` is called when the person leaves the review."""
    if link is not part.hub.current:
        part.hub.switch(link)
    part.app.push_screen(ReviewScreen(part, name), lambda _: then())


class ReviewScreen(FullScreen):
    DEFAULT_CSS = """
    ReviewScreen Horizontal { height: 1fr; }
    ReviewScreen Horizontal > .pane { width: 1fr; height: 1fr; max-height: 100%; padding: 0; }
    ReviewScreen Horizontal > #entries { width: 32%; min-width: 24; max-width: 48; }
    ReviewScreen Horizontal > #about { padding: 0 1; }
    """

    def __init__(self, part: Part, name: str) -> None:
        self._part = part
        self._name_of_agent = name
        self._review: Review | None = None
        self._agent_when_loaded: AgentView | None = None
        self._file: ReviewedFile | None = None  # the one in the diff view
        self._lines: list[Line] = []
        self._commenting = Commenting(part, name, self._show_comments)
        self.headline = Static()
        self.entries = ReviewList(self._show_entry)
        self.diff = DiffView(self.action_comment)
        self.about = Document(id="about", hang=1, classes="pane")  # in the diff's place, for all but a file
        super().__init__(keymap.REVIEW, self.entries)

    def compose(self) -> ComposeResult:
        yield self.headline
        yield Horizontal(self.entries, self.diff, self.about)
        yield self.footer

    def on_mount(self) -> None:
        self.entries.border_title = "Files"
        self._show_text("", [plain("Reading the history…")])
        self.action_reload()
        self.set_interval(REFRESH_SECONDS, self._show_headline)

    def press(self, event: events.Key) -> bool:
        if event.key == "escape" and self.body is not self.entries:
            self.action_switch()
            return True
        return super().press(event)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """A click moves the focus too."""
        self.body = self.focused or self.entries

    def deed_of(self, event: events.Key) -> Deed | None:
        if event.key == "m" and self._review and self._review.has_work:
            return Deed("mark it as seen", self._mark_seen)
        if event.key == "x" and (comment := self._comment_here()) and comment.text:
            return Deed("remove the comment", lambda: self._commenting.remove(comment))
        return None

    def action_switch(self) -> None:
        self.entries.display = True
        self._focus_on(self._right_side if self.body is self.entries else self.entries)

    def action_zoom(self) -> None:
        self.entries.display = not self.entries.display
        self._focus_on(self._right_side)

    def action_next_hunk(self) -> None:
        if not (self.diff.display and self.diff.jump(1)):
            self.entries.go_to_file(1, with_hunks=True)
        self._focus_on(self._right_side)

    def action_previous_hunk(self) -> None:
        if not (self.diff.display and self.diff.jump(-1)) and self.entries.go_to_file(-1, with_hunks=True):
            self.diff.go_to_last_hunk()
        self._focus_on(self._right_side)

    def action_next_file(self) -> None:
        self.entries.go_to_file(1)

    def action_previous_file(self) -> None:
        self.entries.go_to_file(-1)

    def action_page_down(self) -> None:
        if self.diff.display:
            self.diff.turn_page(1)
        else:
            self.about.action_page_down()

    def action_page_up(self) -> None:
        if self.diff.display:
            self.diff.turn_page(-1)
        else:
            self.about.action_page_up()

    def action_comment(self) -> None:
        if comment := self._comment_here():
            self._commenting.edit(comment)
        else:
            self._part.confirm("Select a file or a line to comment on.")

    def action_drop_comment(self) -> None:
        """With a comment, `deed_of` takes this key."""
        self._part.confirm("No comment is here.")

    def action_send(self) -> None:
        self._commenting.offer_to_send(self._review.comments if self._review else [], self._agent)

    def action_undo(self) -> None:
        file = self.entries.selected
        if not isinstance(file, ReviewedFile):
            self._part.confirm("Select a file to take back.")
            return
        request = UndoSteps(
            call_ids=file.steps, paths=[file.path], dry_run=True, for_preview=True, masked=False, by="dashboard"
        )
        ask_for_preview(self._part, request, self.action_reload)

    def action_seen(self) -> None:
        """With something to mark, `deed_of` takes this key."""
        self._part.confirm("There is nothing new to mark as seen.")

    def action_reload(self) -> None:
        self.run_worker(self._load())

    def action_help(self) -> None:
        self.app.push_screen(Reader("Keys of the review", review_texts.keys(), hang=review_texts.KEY_COLUMNS))

    @property
    def _right_side(self) -> DiffView | Document:
        return self.diff if self.diff.display else self.about

    @property
    def _agent(self) -> AgentView | None:
        return next((one for one in self._part.hub.current.agents.agents if one.name == self._name_of_agent), None)

    def _focus_on(self, pane: ReviewList | DiffView | Document) -> None:
        self.body = pane
        self.set_focus(pane)

    async def _load(self) -> None:
        self._agent_when_loaded = self._agent
        try:
            review = await self._part.hub.current.ask(GetReview(name=self._name_of_agent), Review)
        except Refusal as refusal:
            self._part.hub.on_refusal(str(refusal))
            if not self._review:
                self._show_text("", [plain(f"{refusal} Press r to try again.", "$text-warning")])
        else:
            self._show(review)

    def _show(self, review: Review) -> None:
        self._review = review
        self.entries.show_review(review)
        self._show_headline()
        self._show_entry()

    def _show_comments(self, comments: list[Comment]) -> None:
        if self._review and self.is_attached:
            self._show(self._review.model_copy(update={"comments": comments}))

    def _show_headline(self) -> None:
        if not self._review:
            return
        now = self._agent
        then = self._agent_when_loaded = self._agent_when_loaded or now
        has_gone_on = bool(now and then and review_texts.progress(now) != review_texts.progress(then))
        cards = len(self._part.hub.inbox)
        width = self.size.width - 2
        self.headline.update(review_texts.headline(self._review, width, has_gone_on=has_gone_on, cards=cards))

    def _show_entry(self) -> None:
        review, entry = self._review, self.entries.selected
        if not review:
            return
        self.entries.border_subtitle = review_texts.position(review, self.entries.index)
        match entry:
            case ReviewedFile():
                self._show_file(entry, [one for one in review.comments if one.path == entry.path])
            case FailedStep() | LastingStep():
                self._show_step(entry)
            case Comment():
                self._show_text("Comment", review_texts.comment_lines(entry))
            case _:
                self._show_text("", review_texts.nothing_new(review))
        if self.body is not self.entries:
            self._focus_on(self._right_side)

    def _show_file(self, file: ReviewedFile, comments: list[Comment]) -> None:
        if file != self._file:
            self._file = file
            self._lines = review_texts.file_lines(file)
        self.about.display, self.diff.display = False, True
        self.diff.border_title = plain(file.heading.removeprefix("=== "))
        self.diff.show_lines(self._lines, comments)

    def _show_step(self, step: FailedStep | LastingStep) -> None:
        def show(detail: StepDetail) -> None:
            if self.is_attached and self.entries.selected == step:
                self._show_text(step.call_id, review_texts.step_details(step, detail, self._part.workspace))

        self._show_text(step.call_id, review_texts.verdict(step))
        self._part.ask(GetStep(call_id=step.call_id), StepDetail, show)

    def _show_text(self, title: str, lines: list[Content]) -> None:
        self.about.display, self.diff.display = True, False
        self.about.border_title = plain(title)
        self.about.show(lines)
        self.about.action_home()

    def _comment_here(self) -> Comment | None:
        """The one at the cursor, with no text if it is new. In the list it is about the whole file."""
        entry = self.entries.selected
        if isinstance(entry, Comment):
            return entry
        if not (self._review and isinstance(entry, ReviewedFile)):
            return None
        new = Comment(path=entry.path, text="")
        line = self.diff.line if self.body is self.diff else None
        if line and line.number:
            new = Comment(
                path=entry.path, line=line.number, is_removed=line.kind == "removed", quote=line.text, text=""
            )
        return next((one for one in self._review.comments if one.place == new.place), new)

    def _mark_seen(self) -> None:
        def done(marked: MarkedSeen) -> None:
            newer = f" {count(marked.newer_steps, 'step')} came meanwhile." if marked.newer_steps else ""
            self._part.confirm(f"Marked as seen.{newer}")
            if self.is_attached:
                self.action_reload()

        if self._review:
            self._part.ask(MarkSeen(name=self._name_of_agent, mark=self._review.mark), MarkedSeen, done)
