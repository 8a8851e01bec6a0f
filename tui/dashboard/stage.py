"""The terminals in view, one or a grid of them, and the person's hold on one.

Only the person ends a hold: with ctrl+], or by leaving their own shell. If the shell or the daemon goes away first,
the hold is lost, and keys go nowhere until ctrl+]. So what was meant for a shell is never taken for a decision.
"""

from collections.abc import Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.content import Content

from ...core.control.events import Frame, Released
from ...core.control.items import ShellView
from ...core.control.replies import Found
from ...core.control.requests import Find, GiveBack, TakeOver, Type, Watch
from . import keyboard
from .dialogs import Prompt
from .formats import MUTED, ending, folder, hints, plain
from .part import Part
from .terminal import Terminal

MAX_TERMINALS, MAX_NARROW_TERMINALS = 6, 4
WIDE_COLUMNS = 140
CONTEXT_ROWS = 2
WHEEL_ROWS = 3
LOST_SECONDS = 60
LOST = "You no longer have the shell, so keys go nowhere. Press ctrl+] to use the dashboard."


class Stage(Part):
    BLANK = True  # the terminals cover it, so Textual need not draw it
    DEFAULT_CSS = """
    Stage { height: 1fr; layout: grid; }
    Stage Terminal.-main { border: round $primary 60%; }
    Stage Terminal.-held { border: heavy $accent; border-title-color: $text-accent; }
    """

    def __init__(self, on_pick: Callable[[str | None], None]) -> None:
        """`on_pick` gets the shell that the person wants in view, or None for following activity again."""
        super().__init__(id="stage")
        self.as_grid = False
        self.held: str | None = None
        self.is_lost = False
        self._on_pick = on_pick
        self._terminals = [Terminal(self._on_move) for _ in range(MAX_TERMINALS)]
        self.main = self._terminals[0]
        self._shells: dict[str, ShellView] = {}
        # What the daemon was last told, so that only a change is sent.
        self._sent_watch: Watch | None = None
        self._sent_hold: TakeOver | None = None
        self._matches: list[int] = []
        self._match = 0
        self._is_dragging = False  # a press has gone to the program, and its release has not

    @property
    def being_read(self) -> str | None:
        """A shell that must stay in view, whatever happens in the others."""
        if self.held:
            return self.held
        return self.main.shell_id if self.main.top is not None or self.main.text_selection else None

    def compose(self) -> ComposeResult:
        yield from self._terminals

    def show(self, shells: Sequence[ShellView], selected: ShellView | None) -> None:
        if self.held and all(shell.id != self.held for shell in shells):
            self._lose()
        shown = self._page_of(shells, selected) if selected else []
        self._shells = {shell.id: shell for shell in shown}
        self.styles.grid_size_columns = self._columns_for(len(shown))
        for index, terminal in enumerate(self._terminals):
            terminal.show_shell(shown[index].id if index < len(shown) else None)
            terminal.display = index < max(len(shown), 1)
            fills_a_hole = len(shown) in (3, 5) and index == len(shown) - 1
            terminal.styles.column_span = 2 if fills_a_hole else 1
        self.main = self._terminals[shown.index(selected) if selected else 0]
        self._on_move()

    def show_frame(self, frame: Frame) -> None:
        for terminal in self._terminals:
            if terminal.shell_id == frame.shell_id:
                was_full_screen = terminal.is_full_screen
                terminal.show_frame(frame)
                if terminal.top is not None or terminal.is_full_screen != was_full_screen:
                    self._label(terminal)

    def reset(self) -> None:
        """For when another daemon comes into view, which knows nothing of what the last one was told."""
        self._sent_watch = self._sent_hold = None
        self.show([], None)

    def send(self, event: events.Key | events.Paste) -> None:
        if self.is_lost:
            self._say_lost()
            return
        if self.main.top is not None:
            self.main.go_to(None)
        self.hub.tell(keyboard.typed(event))

    def point(self, event: events.MouseEvent) -> bool:
        """Gives the mouse to the held program if it has asked for it, and says whether it has."""
        is_inside = self.main.content_region.contains_point(event.screen_offset)
        if not (self.held and self.main.wants_mouse and (is_inside or self._is_dragging)):
            self._is_dragging = False
            return False
        if isinstance(event, events.MouseDown | events.MouseUp):
            self._is_dragging = isinstance(event, events.MouseDown)
        self.hub.tell(keyboard.pointed(event, self.main.cell_at(event.screen_offset)))
        return True

    def released(self, event: Released) -> None:
        if event.shell_id == self.held:
            self.action_give_back()

    def on_click(self, event: events.Click) -> None:
        if isinstance(event.widget, Terminal) and not self.held and event.widget is not self.main:
            self._on_pick(event.widget.shell_id)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._turn_wheel(event, -WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._turn_wheel(event, WHEEL_ROWS)

    def back(self) -> bool:
        had_any = bool(self.main.searched) or self.main.top is not None
        self.main.searched = ""
        self.main.go_to(None)
        self.main.redraw()
        return had_any

    def action_take_over(self) -> None:
        self.back()
        self.held, self.is_lost = self.main.shell_id, False
        self._on_pick(self.held)

    def action_give_back(self) -> None:
        if self.is_lost:
            self.app.clear_notifications()
        if self.held:
            self.hub.tell(GiveBack())
        self.held = self._sent_hold = None
        self.is_lost = False
        self._on_pick(None)

    def action_search(self) -> None:
        terminal, shell_id = self.main, self.main.shell_id

        def find(text: str) -> None:
            def show(found: Found) -> None:
                terminal.searched, self._matches = text, found.rows
                self._go_to_match(len(found.rows) - 1)

            if text and shell_id:
                self.ask(Find(shell_id=shell_id, text=text), Found, show)

        self._on_pick(shell_id)
        self.app.push_screen(Prompt("Search the terminal", "search", find))

    def action_older_match(self) -> None:
        self._go_to_match(self._match - 1)

    def action_newer_match(self) -> None:
        self._go_to_match(self._match + 1)

    def _turn_wheel(self, event: events.MouseEvent, rows: int) -> None:
        """A full-screen program has no scrollback. If it is held, it gets arrow keys, as in other terminals."""
        if self.held and self.main.is_full_screen:
            for _ in range(abs(rows)):
                self.hub.tell(Type(key="up" if rows < 0 else "down"))
        elif isinstance(over := self.screen.get_widget_at(*event.screen_offset)[0], Terminal):
            over.scroll_rows(rows)

    def _go_to_match(self, index: int) -> None:
        if self._matches:
            self._match = index % len(self._matches)
            self.main.top = max(self._matches[self._match] - CONTEXT_ROWS, 0)
        self.main.redraw()
        self._on_pick(self.main.shell_id)

    def _columns_for(self, terminals: int) -> int:
        if terminals < 2 or (terminals == 2 and self.size.width < WIDE_COLUMNS):
            return 1
        return 2 if terminals <= MAX_NARROW_TERMINALS else 3

    def _page_of(self, shells: Sequence[ShellView], selected: ShellView) -> list[ShellView]:
        """The shells that are in view together with the selected one."""
        if self.held or not self.as_grid:
            return [selected]
        size = MAX_TERMINALS if self.size.width >= WIDE_COLUMNS else MAX_NARROW_TERMINALS
        start = shells.index(selected) // size * size
        return list(shells[start : start + size])

    def _on_move(self) -> None:
        """Tells the daemon which rows are wanted, and how large the shell that is held should be."""
        for terminal in self._terminals:
            self._label(terminal)
        watch = Watch(windows={terminal.shell_id: terminal.window for terminal in self._terminals if terminal.shell_id})
        columns, rows = self.main.size
        hold = TakeOver(shell_id=self.held, columns=max(columns, 2), rows=max(rows, 2)) if self.held else None
        watch_is_new, hold_is_new = watch != self._sent_watch, hold != self._sent_hold
        self._sent_watch, self._sent_hold = watch, hold
        if hold and hold_is_new:
            self.hub.current.tell(hold, self._on_refused)
        if watch_is_new:
            self.hub.tell(watch)

    def _on_refused(self, reason: str) -> None:
        if self.held:
            self._lose()
            self._on_pick(None)
        self.hub.on_refusal(reason)

    def _lose(self) -> None:
        self.held = self._sent_hold = None
        self.is_lost = True
        self.hub.current.tell(GiveBack(), lambda _: None)
        self._say_lost()

    def _say_lost(self) -> None:
        self.app.clear_notifications()
        self.notify(LOST, severity="warning", timeout=LOST_SECONDS, markup=False)

    def _label(self, terminal: Terminal) -> None:
        shell = self._shells.get(terminal.shell_id or "")
        is_held = bool(shell and shell.id == self.held)
        terminal.set_class(is_held, "-held")
        terminal.set_class(terminal is self.main and len(self._shells) > 1, "-main")
        title = subtitle = None
        if shell:
            name, owner = (shell.agent, "its screen") if shell.is_hosted else (shell.id, shell.agent or shell.client)
            about = plain(f" · {owner} · {folder(shell.cwd, self.workspace)}", f"not bold {MUTED}")
            title = Content.assemble("▶ " if terminal.has_class("-main") else "", plain(name), about)
            subtitle = self._state(terminal, shell, is_held)
            if terminal.shows_cursor != is_running(shell):
                terminal.shows_cursor = is_running(shell)
                terminal.redraw()
        terminal.label(title, subtitle)

    def _state(self, terminal: Terminal, shell: ShellView, is_held: bool) -> Content | None:
        if is_held:
            idle = [] if is_running(shell) else [("enter", "your own shell")]
            return hints(*idle, ("ctrl+]", "gives the shell back"))
        if terminal.searched:
            place = f"{self._match + 1} of {len(self._matches)}" if self._matches else "no match"
            keys = hints(("n", "older"), ("N", "newer"), ("esc", "live"))
            return plain(f"/{terminal.searched}: {place}  ", "$text") + keys
        if terminal.top is not None:
            return plain(f"{terminal.rows_back} rows back  ", "$text-warning") + hints(("esc", "live"))
        if shell.is_hosted:
            return hints(("enter", "attach"), (self.hub.current.notices.preferences.leave_key, "comes back"))
        if shell.secret_input:
            return Content.styled("A password is wanted: enter to type it", "bold $text-warning")
        if terminal.is_full_screen and shell.has_terminal and terminal is self.main:
            return hints(("enter", "fits it to the pane"))
        last = shell.last
        return ending(last.exit_code, stopped=last.stopped) if last and last.exit_code is not None else None


def is_running(shell: ShellView) -> bool:
    return shell.is_hosted or shell.status in ("busy", "waiting-for-input")
