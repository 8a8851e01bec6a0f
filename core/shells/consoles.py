"""Where a person sees the commands that have no shell of shellgate's: `execute_command`, and a client's own."""

from collections import deque
from itertools import count

from ..loop.changes import Changes
from ..output.screen import BOLD, Screen
from ..processes.execution import Execution
from ..processes.external import External
from ..processes.identity import Client
from ..processes.piped import Piped
from .watchable import Status

MAX_CONSOLES = 24
MAX_HISTORY = 50


class Console:
    def __init__(self, client: Client, number: int = 1) -> None:
        self.id = _id(client, number)
        self.client = client.name
        self.started_by = client  # its last command
        self.held = False  # by a person
        self.screen = Screen(None)
        self.history: deque[Execution] = deque()

    @property
    def last(self) -> Execution:
        return next((command for command in reversed(self.history) if command.running), self.history[-1])

    @property
    def status(self) -> Status:
        if self.last.reads_secret:
            return "waiting-for-input"
        return "busy" if self.last.running else "idle"

    @property
    def has_terminal(self) -> bool:
        return bool(self.last.keyboard)

    @property
    def sandbox(self) -> str | None:
        return self.last.bounds.label if self.last.bounds else None

    def directory_now(self) -> str:
        return self.last.cwd


class Consoles:
    def __init__(self, changes: Changes) -> None:
        self.all: dict[str, Console] = {}
        self._changes = changes

    def show(self, client: Client, piped: Piped) -> Console:
        return self._show(self.all.get(_id(client, 1)) or Console(client), piped)

    def show_apart(self, client: Client, command: External) -> Console:
        """On a console where nothing else runs, so that a password is typed into the command that is in view."""
        number = next(n for n in count(1) if not ((taken := self.all.get(_id(client, n))) and taken.last.running))
        console = self.all.get(_id(client, number)) or Console(client, number)
        console.screen.reset_modes()
        return self._show(console, command)

    def close(self, console: Console) -> None:
        for command in console.history:
            command.stop()
        self.remove(console)

    def remove(self, console: Console) -> None:
        del self.all[console.id]
        self._changes.announce()

    def _show(self, console: Console, command: Piped | External) -> Console:
        self.all[console.id] = console
        console.history.append(command)
        if len(console.history) > MAX_HISTORY and not console.history[0].running:
            console.history.popleft()
        if len(self.all) > MAX_CONSOLES and (idle := [other for other in self.all.values() if not other.last.running]):
            self.remove(min(idle, key=lambda other: other.last.started_at))
        console.screen.caption(f"$ {command.text}", BOLD)
        command.on_output = console.screen.feed
        self._changes.announce()
        return console


def _id(client: Client, number: int) -> str:
    """Each agent has its own. No shell's id holds a colon."""
    return f"exec:{client.agent_name}" + (f":{number}" if number > 1 else "")
