"""What the dashboard and `attach` share: the themes, the hub, and a keyboard that a shell can be given."""

import asyncio
import gc
import signal
import sys
import time
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from textual import events
from textual.app import App
from textual.filter import LineFilter, NoColor

from ...core.wording.text import visible
from . import keyboard, themes
from .hub import Hub
from .keymap import LEAVE_KEY
from .stage import Stage

STRAY_SECONDS = 0.5  # keys that follow those for a shell this closely were meant for it too, and are dropped
THREAD_TURN_SECONDS = 0.0005  # Textual reads keys and writes pictures in threads, which else wait 5 ms for each turn


class ShellApp(App[None]):
    TITLE = "shellgate"
    SCOPED_CSS = False
    DEFAULT_CSS = """
    * { scrollbar-color: $foreground 25%; scrollbar-background: $background; }
    .pane {
        background: $background; padding: 0 1; border: round $foreground 22%;
        border-title-color: $text; border-title-style: bold; border-subtitle-color: $text-muted;
    }
    .pane:focus { border: heavy $primary; border-title-color: $text-primary; }
    /* With a percentage, its height is measured at a greater width than it gets, and the last line is lost. */
    ToastRack Toast { max-width: 50vw; }
    """

    def __init__(self, hub: Hub) -> None:
        super().__init__()
        keyboard.keep_alt_keys()
        self.hub = hub
        hub.on_refusal = lambda reason: self.notify(visible(reason), severity="warning", markup=False)
        self.animation_level = "none"
        self.ansi_theme_dark, self.ansi_theme_light = themes.DARK_TERMINAL, themes.LIGHT_TERMINAL
        for theme in (themes.DARK, themes.LIGHT):
            self.register_theme(theme)
        self.theme = "dark"
        self._typed_at = 0.0
        self._no_colour = NoColor()

    @property
    @abstractmethod
    def stage(self) -> Stage: ...

    @abstractmethod
    def press(self, event: events.Key) -> bool:
        """Handles a key that is not for a shell, and says whether it has been used."""

    def paste(self) -> None:
        """Text has been pasted that is not for a shell."""

    def run(self, **options: Any) -> Any:
        if options.get("headless"):
            return super().run(**options)
        keyboard.report_modified_keys(True)
        try:
            return super().run(**options)
        finally:
            with suppress(OSError):  # the window may have been closed
                keyboard.report_modified_keys(False)

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Under NO_COLOR, Textual by itself would still paint in greys."""
        return [self._no_colour] if self.no_color else super().get_line_filters()

    def clear_notifications(self) -> None:
        """In turn with `notify`, which only queues. Else one that was asked for earlier would come after this."""
        self.call_later(self._clear_toasts)

    def _clear_toasts(self) -> None:
        """Textual leaves an empty row for each cleared toast, which would push later ones off the screen."""
        super().clear_notifications()
        for screen in self.screen_stack:
            screen.query("ToastHolder").remove()

    def on_app_blur(self, event: events.AppBlur) -> None:
        """Textual would take the focus from its pane while another window is in front, and the log would jump."""
        event.prevent_default()

    def on_load(self) -> None:
        if self.is_headless:
            return
        gc.freeze()  # else a full collection walks every imported module, and a key waits for it
        sys.setswitchinterval(THREAD_TURN_SECONDS)
        # Left to itself, `kill` would leave the real terminal raw and reporting the mouse.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, partial(self.exit, return_code=1))

    async def on_event(self, event: events.Event) -> None:
        """Keys are dealt with here, one by one, so that those right behind `enter` already go to the shell."""
        if isinstance(event, events.MouseEvent) and not event.is_forwarded and self.stage.point(event):
            return
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
        elif self.stage.held or self.stage.is_lost:
            self._type(event)
        elif time.monotonic() - self._typed_at < STRAY_SECONDS:
            self._typed_at = time.monotonic()  # typed on past the `exit` of their own shell
        elif isinstance(event, events.Paste):
            self.paste()
            await super().on_event(event)
        elif not self.press(event):
            await super().on_event(event)

    def _type(self, event: events.Key | events.Paste) -> None:
        if isinstance(event, events.Key) and event.key == LEAVE_KEY:
            self._typed_at = 0.0
            self.stage.action_give_back()
        else:
            self._typed_at = time.monotonic()
            self.stage.send(event)
