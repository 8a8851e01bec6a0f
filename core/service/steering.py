"""What one person does with shells: looks back, stops a command, opens, closes and takes over."""

import logging
from collections.abc import Callable

from ..agents.registry import PERSON
from ..control import requests
from ..errors import Refusal
from ..loop.tasks import StartTask
from ..output.excerpts import head_and_tail
from ..processes.execution import Execution
from ..shells.pool import Pool
from ..shells.takeover import ConsoleTakeover, Takeover
from ..shells.watchable import Watchable

MAX_OUTPUT_CHARS = 1_000_000

log = logging.getLogger(__name__)


class Steering:
    def __init__(self, pool: Pool, start_task: StartTask, on_released: Callable[[str], object]) -> None:
        """`on_released` gets the id of a shell that was taken over, when the person leaves their own shell in it."""
        self._pool, self._start_task, self._on_released = pool, start_task, on_released
        self._takeover: Takeover | ConsoleTakeover | None = None

    def shown(self, shell_id: str) -> Watchable:
        return self._pool.watchable().get(shell_id) or self._pool.get(shell_id)

    def output(self, shell_id: str, call_id: str) -> str:
        streams = self._command(shell_id, call_id).snapshots()
        return "".join(head_and_tail(stream, MAX_OUTPUT_CHARS // len(streams)).text for stream in streams)

    def open_new(self) -> str:
        return self._pool.take(self._pool.choose_new(None), PERSON).id

    def stop(self, shell_id: str, call_id: str) -> None:
        """By its call, so that it cannot hit a command that has started since the person looked."""
        command = self._command(shell_id, call_id)
        if not command.running:
            raise Refusal("That command has ended by itself.")
        log.info("%s stopped by a person", call_id)
        command.stop()

    def close(self, shell_id: str) -> None:
        self._pool.close_for_person(shell_id)

    async def take_over(self, request: requests.TakeOver) -> None:
        """Sent again, it only resizes."""
        if not self.shown(request.shell_id).has_terminal:
            raise Refusal("That command runs on pipes, so there is no terminal to take over.")
        if console := self._pool.consoles.all.get(request.shell_id):
            if not (self._takeover and self._takeover.shell is console):
                await self.give_back()
                changes = self._pool.host.changes
                self._takeover = ConsoleTakeover(console, changes, lambda: self._on_released(console.id))
            return
        shell = self._pool.get(request.shell_id)
        if self._takeover and self._takeover.shell is shell:
            shell.resize(request.columns, request.rows)
            return
        await self.give_back()
        self._pool.open(shell)
        self._takeover = takeover = Takeover(shell, lambda: self._on_released(shell.id))
        shell.resize(request.columns, request.rows)
        await takeover.open_own_shell()

    async def type(self, request: requests.Type) -> None:
        if not self._takeover:
            raise Refusal("No shell is taken over, so nothing was typed.")
        await self._takeover.type(request)

    async def give_back(self) -> None:
        takeover, self._takeover = self._takeover, None
        if takeover:
            await takeover.give_back()
            self._start_task(takeover.end_own_shell())

    def _command(self, shell_id: str, call_id: str) -> Execution:
        for command in self.shown(shell_id).history:
            if command.call_id == call_id:
                return command
        raise Refusal("That command is no longer kept.")
