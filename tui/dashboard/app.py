"""The dashboard."""

from collections.abc import Callable
from functools import partial
from typing import Any

from textual import events
from textual.screen import Screen

from ...core.control.events import Event, Frame, LogLines, Notices
from ...core.wording.text import count
from .alerts import Alerts
from .board import Board
from .dialogs import Dialog, Finder, Picker, Prompt
from .hub import Hub
from .launcher import Launcher
from .lending import Lender
from .link import Link
from .shell_app import ShellApp
from .stage import Stage
from .start_form import StartForm
from .typing_guard import TypingGuard
from .undo_preview import UndoPreview

MAX_COPIED_CHARS = 70_000  # about what terminals take through OSC 52


class Dashboard(ShellApp):
    ENABLE_COMMAND_PALETTE = False
    # A toast goes where it covers neither a card nor the first rows of a list.
    CSS = """
    ToastRack { dock: top; align: right top; margin: 1 0 0 0; }
    FullScreen ToastRack { dock: bottom; align: right bottom; margin: 0 0 2 0; }
    Toast { padding: 0 1; }
    """

    def __init__(self, hub: Hub, *, tells_of_absence: bool = True, launcher: Launcher | None = None) -> None:
        super().__init__(hub)
        self._lender = Lender(self, self._look_away, self._look_again)
        self.board = Board(hub, self._lender, launcher or Launcher())
        self.board.agents_bar.tells_of_absence = tells_of_absence
        self._alerts = Alerts(hub, self._write_to_terminal)
        self._theme_setting = self.theme
        self.guard = TypingGuard(self._keep_view, self._say, self._show_coming)
        self._has_strayed = False  # a letter that means nothing here was typed, and only letters since

    @property
    def stage(self) -> Stage:
        return self.board.stage

    def get_default_screen(self) -> Screen[None]:
        return self.board

    def on_ready(self) -> None:
        self.hub.on_news = self._hear
        self.run_worker(self.hub.run())

    def exit(self, *arguments: Any, **options: Any) -> None:
        if self._lender.is_lent:
            self._lender.recall(then=partial(self.exit, *arguments, **options))
            return
        self.hub.on_news = lambda *_: None
        self._alerts.close()
        super().exit(*arguments, **options)

    async def on_event(self, event: events.Event) -> None:
        """What was typed right behind the key that lent the terminal was meant for the other program."""
        if not (self._lender.is_lent and isinstance(event, events.InputEvent | events.Paste)):
            await super().on_event(event)

    def press(self, event: events.Key) -> bool:
        self._alerts.note_presence()
        screen = self.screen
        if not isinstance(screen, Board | Dialog):
            return False

        def act() -> bool:
            if self._has_strayed and isinstance(screen, Picker | UndoPreview) and screen.is_confirmed_by(event):
                self._say(f"Other keys were typed first. Press {event.key} again to go on.")
                return True
            return screen.press(event)

        is_wanted_text = isinstance(screen, Prompt | Finder | StartForm)
        is_used = self.guard.press(event, screen.deed_of(event), act, is_wanted_text=is_wanted_text)
        self._has_strayed = event.is_printable and (self._has_strayed or not is_used)  # for those who type slowly
        return is_used or screen is self.board

    def paste(self) -> None:
        if not isinstance(self.screen, Prompt | StartForm):
            self.guard.ignore_paste()

    def _look_away(self) -> None:
        self.hub.on_news = lambda *_: None
        self.hub.look_away()
        self._alerts.close()

    def _look_again(self) -> None:
        self._alerts.update(rings=False)
        self.hub.on_news = self._hear
        self.hub.switch(self.hub.current)

    def _keep_view(self) -> Callable[[], None]:
        depth, theme, put_board_back = len(self.screen_stack), self.theme, self.board.keep_view()

        def put_back() -> None:
            while len(self.screen_stack) > depth:
                self.pop_screen()
            self.theme, self._has_strayed = theme, False
            put_board_back()

        return put_back

    def _say(self, text: str) -> None:
        self.clear_notifications()
        self.notify(text, timeout=3, markup=False)

    def _show_coming(self, label: str) -> None:
        if label:
            self.clear_notifications()
        if isinstance(screen := self.screen, Board | Dialog):
            screen.show_coming(label)

    def copy_to_clipboard(self, text: str) -> None:
        """Call this only for a key that the person pressed, never for something that a command printed."""
        super().copy_to_clipboard(text[-MAX_COPIED_CHARS:])
        amount = count(min(len(text), MAX_COPIED_CHARS), "character")
        self.notify(f"Copied the last {amount}." if len(text) > MAX_COPIED_CHARS else f"Copied {amount}.", timeout=2)

    def _write_to_terminal(self, text: str) -> None:
        if self._driver and not self._lender.is_lent:
            self._driver.write(text)

    def _hear(self, link: Link, event: Event | None) -> None:
        if isinstance(event, Notices) and link is self.hub.current and event.preferences.theme != self._theme_setting:
            self.theme = self._theme_setting = event.preferences.theme
        self.board.hear(link, event)
        if not isinstance(event, Frame | LogLines):
            self._alerts.update()
