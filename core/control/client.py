"""A connection to a daemon's control socket."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from ..errors import Refusal
from ..loop.sockets import write_if_open
from .events import ANSWERS, Event
from .message import MAX_MESSAGE_BYTES
from .replies import RESTART_ADVICE, Refused, Reply
from .requests import GetStep, GetSteps, Request, UndoSteps
from .review import GetReview, GetUnreviewed, MarkSeen
from .turns import GetTurn, GetTurns

REPLY_SECONDS = 15.0
HISTORY_SECONDS = 600.0  # an undo may have thousands of files to put back
_SLOW = (GetSteps, GetStep, UndoSteps, GetTurns, GetTurn, GetReview, GetUnreviewed, MarkSeen)
MAX_UNANSWERED = 100_000  # a terminal without bracketed paste sends a paste key by key
Expected = TypeVar("Expected", bound=Reply)


class NotRunning(Refusal):
    """No daemon listens on the socket, or it went away."""


class ControlClient:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, on_event: Callable[[Event], object]
    ) -> None:
        self._writer, self._on_event = writer, on_event
        self._replies: deque[asyncio.Future[Reply | None]] = deque()
        self._reading = asyncio.create_task(self._read(reader))

    @classmethod
    async def connect(cls, socket: Path, on_event: Callable[[Event], object] = lambda _: None) -> "ControlClient":
        try:
            return cls(*await asyncio.open_unix_connection(socket, limit=MAX_MESSAGE_BYTES), on_event)
        except (FileNotFoundError, ConnectionError):
            raise NotRunning("The daemon is not running for this workspace. `shellgate` starts it.") from None

    async def ask(self, request: Request, expected: type[Expected]) -> Expected:
        try:
            reply = await asyncio.wait_for(
                self._send(request), HISTORY_SECONDS if isinstance(request, _SLOW) else REPLY_SECONDS
            )
        except TimeoutError:
            raise Refusal("The daemon does not answer. It may be suspended or overloaded.") from None
        if isinstance(reply, expected):
            return reply
        if isinstance(reply, Refused):
            raise Refusal(reply.reason)
        raise NotRunning("The daemon went away. `shellgate` starts it again.")

    def tell(self, request: Request, on_refusal: Callable[[str], object]) -> None:
        def check(future: asyncio.Future[Reply | None]) -> None:
            if isinstance(reply := future.result(), Refused):
                on_refusal(reply.reason)

        self._send(request).add_done_callback(check)

    async def until_closed(self) -> None:
        await asyncio.shield(self._reading)

    def close(self) -> None:
        self._writer.close()

    def _send(self, request: Request) -> asyncio.Future[Reply | None]:
        future: asyncio.Future[Reply | None] = asyncio.get_running_loop().create_future()
        if self._reading.done():
            future.set_result(None)
        elif len(self._replies) >= MAX_UNANSWERED:
            future.set_result(Refused(reason="The daemon is not keeping up, so this was not sent."))
        else:
            self._replies.append(future)
            write_if_open(self._writer, request.encode())
        return future

    async def _read(self, reader: asyncio.StreamReader) -> None:
        with suppress(ConnectionError):
            while (line := await reader.readline()).endswith(b"\n"):
                try:
                    message = ANSWERS.validate_json(line)
                except ValidationError:
                    message = Refused(reason=f"The daemon is another version. {RESTART_ADVICE}")
                if isinstance(message, Event):
                    self._on_event(message)
                elif self._replies and not (future := self._replies.popleft()).done():
                    future.set_result(message)
        for future in self._replies:
            if not future.done():
                future.set_result(None)
        self.close()
