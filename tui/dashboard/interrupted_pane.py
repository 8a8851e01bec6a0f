"""Calls that a daemon's end cut short. Only the person runs one again."""

from collections.abc import Callable, Sequence
from functools import partial

from textual.content import Content

from ...core.control.items import InterruptedView
from ...core.control.replies import Done
from ...core.control.requests import Dismiss, EndSurvivors, RunAgain
from ...core.wording.text import count
from .cards import command_lines
from .dialogs import confirm
from .formats import MUTED, clock, empty_title, hints, in_folder, plain, plain_lines, spread
from .part import Part
from .widgets import Document, Listing


class InterruptedPane(Listing[InterruptedView], Part):
    DEFAULT_CSS = """
    InterruptedPane.pane { height: auto; max-height: 45%; padding: 0; }
    InterruptedPane.pane.-any { border-title-color: $text-error; }
    """
    item_height = 3

    def __init__(self, aside: Document, on_change: Callable[[], None]) -> None:
        super().__init__(id="interrupted", classes="pane")
        self._aside, self._on_change = aside, on_change

    def update(self) -> None:
        calls, chosen = self.hub.current.interrupted.calls, self.selected
        same = (index for index, call in enumerate(calls) if chosen and call.call_id == chosen.call_id)
        self.show(calls, next(same, None))
        self.refresh(layout=True)
        self.set_class(bool(calls), "-any")
        self.set_class(not calls, "-empty")
        title = "[3] Interrupted"
        self.border_title = Content(f"{title} ({len(calls)})") if calls else empty_title(title, "none")

    def picked(self) -> None:
        self._on_change()

    def draw(self, item: InterruptedView, width: int) -> Sequence[Content]:
        alive = Content.styled(f"{len(item.survivors)} alive", "bold $text-warning") if item.survivors else Content()
        reached = item.output.rstrip("\n").rpartition("\n")[2] or ("no output" if item.started else "never ran")
        return [
            spread(Content.styled("× ", "$text-error") + plain(item.args_preview), alive, width),
            spread(
                plain(f"  {item.agent or item.client}", MUTED),
                Content.styled(clock(item.started_at, "%H:%M"), MUTED),
                width,
            ),
            plain(f"  {reached}", f"italic {MUTED}"),
        ]

    def details(self) -> list[Content]:
        if not (call := self.selected):
            return []
        who = (call.agent or call.client) + in_folder(call.cwd, self.workspace)
        about = " · ".join(filter(None, (who, call.tool_name, clock(call.started_at, "%d %b %H:%M:%S"))))
        lines = [plain(about, MUTED), *command_lines(call.command or call.args_preview, []), Content()]
        if not call.started:
            return [*lines, Content("It was never approved, so nothing ran.")]
        if call.can_run_again:
            lines.append(hints(("b", "starts it again")))
        if call.survivors:
            alive = count(len(call.survivors), "process", "processes")
            lines.append(Content.styled(f"Still running: {alive}; s ends them", "bold $text-warning"))
            lines += [plain(f"  {process.pid}  {process.command}") for process in call.survivors]
        else:
            lines.append(Content.styled("No process survived.", MUTED))
        lines.append(Content())
        if call.output:
            lines.append(Content.styled("The output it had reached", "bold"))
        else:
            lines.append(Content.styled("It had printed nothing.", MUTED))
        return lines + plain_lines(call.output)

    def action_page_up(self) -> None:
        self._aside.action_page_up()

    def action_page_down(self) -> None:
        self._aside.action_page_down()

    def action_dismiss(self) -> None:
        if call := self.selected:
            dismiss = partial(self.hub.tell, Dismiss(call_id=call.call_id), self.hub.current)
            if call.survivors:
                details = [Content("Its processes keep running, and will not be listed again.")]
                self.app.push_screen(confirm("Dismiss this call?", details, "dismiss it", dismiss))
            else:
                dismiss()

    def action_end(self) -> None:
        if call := self.selected:
            end = partial(self.hub.tell, EndSurvivors(call_id=call.call_id), self.hub.current)
            details = [plain(f"{process.pid}  {process.command}") for process in call.survivors]
            self.app.push_screen(confirm("End these processes?", details, "end them", end))

    @property
    def to_run_again(self) -> InterruptedView | None:
        """The selected call. While the pane is not in focus, the newest server."""
        calls = [self.selected] if self.has_focus else [call for call in self.items if call.is_server]
        return next((call for call in calls if call and call.can_run_again), None)

    def action_again(self) -> None:
        if call := self.to_run_again:
            done = f"Started again: {call.args_preview}"
            self.ask(RunAgain(call_id=call.call_id), Done, lambda _: self.confirm(done))

    def action_copy(self) -> None:
        if call := self.selected:
            self.app.copy_to_clipboard(call.command or call.args_preview)
