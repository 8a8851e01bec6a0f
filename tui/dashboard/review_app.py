"""`shellgate review` on a terminal: the dashboard, opened at a review and left with it."""

from textual import events

from ...core.control.review import GetUnreviewed, Unreviewed
from .app import Dashboard
from .dialogs import Choice, Picker
from .formats import MUTED, plain
from .hub import Hub
from .review_screen import ReviewScreen, open_review

CONNECTION_POLL_SECONDS = 0.02


class ReviewApp(Dashboard):
    def __init__(self, hub: Hub, name: str | None) -> None:
        """With no name, the person picks one agent after the other."""
        super().__init__(hub, tells_of_absence=False)
        self._only_agent = name
        self._has_opened = False

    def on_mount(self) -> None:
        self._connecting = self.set_interval(CONNECTION_POLL_SECONDS, self._open_if_connected)

    def press(self, event: events.Key) -> bool:
        """A key that comes before the review is open is not meant for the board."""
        if self._has_opened:
            return super().press(event)
        if event.key in ("q", "escape", "ctrl+c"):
            self.exit()
        return True

    def _open_if_connected(self) -> None:
        if not self.hub.current.connected:
            return
        self._connecting.stop()
        if self._only_agent:
            self._open(self._only_agent)
        else:
            self._ask_who()

    def _open(self, name: str) -> None:
        self._has_opened = True
        open_review(self.stage, self.hub.current, name, self.exit if self._only_agent else self._ask_who)

    def _ask_who(self) -> None:
        self._has_opened = False
        self.stage.ask(GetUnreviewed(), Unreviewed, self._offer)

    def _offer(self, found: Unreviewed) -> None:
        def leave_unless_picked(_: None) -> None:
            if not isinstance(self.screen, ReviewScreen):
                self.exit()

        if not found.agents:
            self.exit()
            return
        self._has_opened = True
        width = max(map(len, found.agents)) + 2
        choices = [
            Choice(name, [plain(name.ljust(width), "bold") + plain(summary, MUTED)])
            for name, summary in found.agents.items()
        ]
        self.push_screen(Picker("Review whose work?", choices, "review", self._open), leave_unless_picked)
