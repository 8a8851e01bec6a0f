"""The list of shells. It follows the one that was last active, until the person picks one."""

from collections.abc import Callable, Sequence
from functools import partial

from textual.content import Content

from ...core.control.items import AgentView, CommandView, ShellView
from ...core.control.replies import CommandOutput, History, Opened
from ...core.control.requests import CloseShell, GetHistory, GetOutput, NewShell, StopCommand
from ...core.wording.text import duration, iso_time, shorten
from . import agent_lines
from .dialogs import Choice, Picker, Reader, confirm
from .formats import MUTED, clock, empty_title, ending, folder, plain, plain_lines, spread, took
from .part import Part
from .stage import Stage
from .widgets import Listing

EXPIRING_SECONDS = 5


class ShellsPane(Listing[ShellView], Part):
    DEFAULT_CSS = "ShellsPane.pane { height: 1fr; padding: 0; }"
    item_height = 3

    def __init__(self, stage: Stage, on_change: Callable[[], None]) -> None:
        super().__init__(id="shells", classes="pane")
        self.pinned: str | None = None
        self._stage, self._on_change = stage, on_change

    @property
    def shows_selection(self) -> bool:
        return True

    def update(self) -> None:
        state = self.hub.current.shells
        ids = [shell.id for shell in state.shells]
        if self.pinned not in ids and self.selected and self.pinned == self.selected.id:
            self.pinned = None
        asking = [shell.id for shell in state.shells if shell.secret_input]
        # The first of these that names an open shell is selected.
        wanted = (self._stage.held, self.pinned, self._stage.being_read, *asking, state.last_active, *reversed(ids))
        self.show(state.shells, next((ids.index(name) for name in wanted if name in ids), 0))
        self.border_title = Content("[1] Shells") if ids else empty_title("[1] Shells", "c opens one")
        self.set_class(not ids, "-empty")
        mode = "esc: show the newest" if self.pinned else "showing the newest"
        self.border_subtitle = mode if len(ids) > 1 else None
        self._stage.show(state.shells, self.selected)

    def pin(self, shell_id: str | None) -> None:
        self.pinned = shell_id
        self.update()
        self._on_change()

    def picked(self) -> None:
        if self.selected and not self._stage.held:
            self.pin(self.selected.id)
        else:
            self.update()

    def opened(self) -> None:
        if not (self.selected and self.selected.is_hosted):
            self.action_history()

    def back(self) -> bool:
        was_pinned = self.pinned is not None
        self.pin(None)
        return was_pinned

    def draw(self, item: ShellView, width: int) -> Sequence[Content]:
        if item.is_hosted and (owner := self.hub.owner_of(item)):
            return self._draw_agent(owner.agent, item, width)
        glyph, state, style = _describe(item)
        head = Content.assemble((f"{glyph} ", style.replace("reverse ", "")), plain(item.id, "bold"))
        if item.sandbox:
            head += Content.styled(" confined", "$text-success")
        place = plain(f"  {item.agent or item.client} · {folder(item.cwd, self.workspace)}", MUTED)
        command = plain(f"  {item.last.text}") if item.last else Content.styled("  no command yet", MUTED)
        timing, detail = self._times(item)
        return [
            spread(head, Content.styled(state, style), width),
            spread(command, timing, width),
            spread(place, detail, width),
        ]

    def _draw_agent(self, agent: AgentView, screen: ShellView, width: int) -> Sequence[Content]:
        look = agent_lines.look_of(agent)
        head = Content.assemble((f"{look.sign} ", look.style), plain(agent.name, "bold"))
        return [
            spread(head, Content.styled(look.word, look.style), width),
            Content("  ") + agent_lines.gist(agent, width - 2),
            plain(f"  its screen · {folder(screen.cwd, self.workspace)}", MUTED),
        ]

    def is_steady(self, item: ShellView) -> bool:
        if item.is_hosted:  # it shows its agent's state
            return False
        return item.last is None or item.last.exit_code is not None  # else it shows a clock

    def _times(self, shell: ShellView) -> tuple[Content, Content]:
        if not (last := shell.last):
            return Content(), Content()
        if last.exit_code is not None:
            return ending(last.exit_code, stopped=last.stopped), Content.styled(took(last.seconds), MUTED)
        elapsed = Content.styled(duration(self.hub.now() - last.started_at), "$text-primary")
        if shell.timer_ends_at is None:
            return elapsed, Content()
        left = shell.timer_ends_at - self.hub.now()
        if 0 < left < EXPIRING_SECONDS:
            return elapsed, Content.styled("reply soon", MUTED)
        return elapsed, Content.styled("agent waits" if left > 0 else "runs on", MUTED)

    def action_page_up(self) -> None:
        self._stage.main.scroll_pages(-1)

    def action_page_down(self) -> None:
        self._stage.main.scroll_pages(1)

    def action_home(self) -> None:
        self._stage.main.go_to(0)

    def action_end(self) -> None:
        self._stage.main.go_to(None)

    def action_new(self) -> None:
        self.ask(NewShell(), Opened, lambda opened: self.pin(opened.shell_id))

    def action_stop(self) -> None:
        if (shell := self.selected) and shell.last:
            stop = partial(self.hub.tell, StopCommand(shell_id=shell.id, call_id=shell.last.call_id), self.hub.current)
            self.app.push_screen(
                confirm("Stop this command?", [plain(f"{shell.id}: {shell.last.text}")], "stop it", stop)
            )

    def action_close(self) -> None:
        if shell := self.selected:
            details = [plain(f"{shell.id} of {shell.agent or shell.client} ends, with everything it started.")]
            close = partial(self.hub.tell, CloseShell(shell_id=shell.id), self.hub.current)
            self.app.push_screen(confirm("Close this shell?", details, "close it", close))

    def action_copy(self) -> None:
        if (shell := self.selected) and shell.last:
            request = GetOutput(shell_id=shell.id, call_id=shell.last.call_id)
            self.ask(request, CommandOutput, lambda output: self.app.copy_to_clipboard(output.text))

    def action_history(self) -> None:
        if shell := self.selected:
            self.ask(GetHistory(shell_id=shell.id), History, partial(self._show_history, shell.id))

    def _show_history(self, shell_id: str, history: History, start: int = 0) -> None:
        def open_output(command: CommandView) -> None:
            def show(output: CommandOutput) -> None:
                lines = plain_lines(output.text) if output.text else [Content.styled("It printed nothing.", MUTED)]
                self.app.push_screen(Reader(plain(shorten(command.text, 60)), lines, output.text))

            self._show_history(shell_id, history, history.commands[::-1].index(command))
            self.ask(GetOutput(shell_id=shell_id, call_id=command.call_id), CommandOutput, show)

        choices = [Choice(command, [_history_line(command)]) for command in reversed(history.commands)]
        intro = [] if choices else [Content.styled("It has run no command yet.", MUTED)]
        self.app.push_screen(
            Picker(plain(f"Commands of {shell_id}"), choices, "output", open_output, intro, start=start)
        )


def _describe(shell: ShellView) -> tuple[str, str, str]:
    """A glyph, a word and a style, so that no state is told by colour alone."""
    if shell.secret_input:
        return "!", " PASSWORD ", "bold reverse $text-warning"
    if shell.taken_over:
        return "@", "taken over", "bold $text-accent"
    return {
        "idle": ("○", "idle", MUTED),
        "busy": ("●", "busy", "$text-primary"),
        "waiting-for-input": ("?", "needs input", "bold $text-warning"),
        "crashed": ("×", "crashed", "bold $text-error"),
    }[shell.status]


def _history_line(command: CommandView) -> Content:
    outcome = ending(command.exit_code, stopped=command.stopped).truncate(11, pad=True)
    spent = "" if command.exit_code is None else took(command.seconds)
    return Content.assemble(
        (f"{clock(iso_time(command.started_at))}  ", MUTED), outcome, (f"{spent:>6}  ", MUTED), plain(command.text)
    )
