"""The control socket: the only way to decide an approval.

A process that a managed command or a hosted client started may ask for the status and nothing else. That stops
mistakes. It does not stop a hostile program, which as the same user could have another service start a process for it.
"""

import asyncio
import logging
from collections.abc import Callable

from pydantic import ValidationError

from ..control import replies, requests
from ..errors import Refusal, cause_and_advice
from ..keeper.peers import is_started_by_agent
from ..loop.sockets import write_if_open
from ..places import Places
from ..settings.live import LiveSettings
from ..wording.text import shorten
from .control_session import ControlSession
from .listener import TooLong, peer, read_line

log = logging.getLogger(__name__)


class ControlServer:
    def __init__(
        self,
        *,
        places: Places,
        settings: LiveSettings,
        restore_files: Callable[[], None],
        new_session: Callable[[asyncio.StreamWriter], ControlSession],
    ) -> None:
        self._places, self._settings = places, settings
        self._restore_files, self._new_session = restore_files, new_session

    @staticmethod
    def refusal(reason: str) -> bytes:
        return replies.Refused(reason=reason).encode()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        session = self._new_session(writer)
        self._restore_files()  # the daemon's lock shows what runs below it
        managed = await asyncio.to_thread(is_started_by_agent, peer(writer)[0], self._places)
        try:
            while line := await read_line(reader):
                self._restore_files()
                await self._settings.catch_up()
                write_if_open(writer, (await self._reply(line, session, managed)).encode())
                await writer.drain()
        except TooLong:
            write_if_open(writer, self.refusal("The message is too large: the limit is 16 MB."))
        finally:
            await session.leave()

    async def _reply(self, line: bytes, session: ControlSession, managed: bool) -> replies.Reply:
        try:
            request = requests.REQUESTS.validate_json(line)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "request"
            return replies.Refused(reason=f"The daemon cannot take this {where}: {shorten(problem['msg'], 200)}.")
        try:
            if managed and not isinstance(request, requests.GetStatus):
                log.warning("refused `%s` on the control socket from a process that a command started", request.type)
                raise Refusal("What runs in a shellgate shell cannot control shellgate. Use a terminal of your own.")
            return await session.carry_out(request) or replies.Done()
        except Refusal as refusal:
            return replies.Refused(reason=str(refusal))
        except OSError as error:
            return replies.Refused(reason=f"The daemon could not do this: {cause_and_advice(error)}")
