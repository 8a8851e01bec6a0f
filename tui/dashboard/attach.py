"""`shellgate attach`: one shell, full screen, with the keyboard.

The shell is drawn from the daemon's emulator like any other, so nothing that it prints reaches the real terminal.
"""

from textual import events
from textual.app import ComposeResult

from ...core.control.events import Event, Frame, Released, Shells
from ...core.control.replies import Done
from ...core.control.requests import GiveBack
from .hub import Hub
from .link import Link
from .shell_app import ShellApp
from .stage import Stage


class Attach(ShellApp):
    ENABLE_COMMAND_PALETTE = False
    CSS = "Terminal { border: none; border-bottom: heavy $accent; padding: 0; }"

    def __init__(self, hub: Hub, shell_id: str) -> None:
        super().__init__(hub)
        self.problem = ""
        self._shell_id = shell_id
        self._stage = Stage(lambda _: self._leave())  # it asks for another shell only when this one is given back
        self._stage.hub = hub
        hub.on_refusal = self._fail

    @property
    def stage(self) -> Stage:
        return self._stage

    def compose(self) -> ComposeResult:
        yield self._stage

    def on_ready(self) -> None:
        self.hub.on_news = self._hear
        self.run_worker(self.hub.run(other_workspaces=False))

    def press(self, event: events.Key) -> bool:
        if event.key == "ctrl+c":
            self.exit()
        return True

    def _hear(self, link: Link, event: Event | None) -> None:
        if isinstance(event, Frame):
            self._stage.show_frame(event)
        elif isinstance(event, Released):
            self.exit()
        elif isinstance(event, Shells):
            if shell := next((shell for shell in event.shells if shell.id == self._shell_id), None):
                self._stage.held = shell.id
                self._stage.show([shell], shell)
            elif self._stage.held:
                self._fail(f"{self._shell_id} was closed.")
            else:
                valid = ", ".join(shell.agent if shell.is_hosted else shell.id for shell in event.shells) or "none"
                self._fail(f"There is no shell or agent {self._shell_id!r}. Open here: {valid}.")
        elif event is None and not link.connected:
            self._fail(link.refusal or "The daemon has stopped.")

    def _leave(self) -> None:
        """Exits only after the daemon's answer, since it drops the last keys of a connection that closes under it."""
        self.hub.on_news = lambda *_: None
        self._stage.ask(GiveBack(), Done, lambda _: self.exit())

    def _fail(self, reason: str) -> None:
        self.problem = self.problem or reason
        self.exit()
