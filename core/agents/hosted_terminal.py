"""The daemon's connection to one keeper: a copy of the client's screen, and the way to paste into it."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from ..keeper import launch, protocol
from ..keeper.protocol import Typing
from ..loop.changes import Changes
from ..loop.sockets import write_if_open
from ..output.rows import Row
from ..output.screen import Screen
from ..places import Places
from ..processes.execution import Execution
from ..processes.identity import Agent, Client
from ..processes.session import Hosting
from ..shells.watchable import Status

READ_BYTES = 64 << 10
ANSWER_SECONDS = 5.0
_ANSWERS = (protocol.PASTED, protocol.ENTERED, protocol.DECLINED)


class HostedTerminal:
    """A person can watch it as they do a shell. It is not in the pool, so no tool can reach it."""

    held = False
    has_terminal = True
    sandbox: str | None = None
    history: Sequence[Execution] = ()
    last: Execution | None = None

    def __init__(self, agent: Agent, hosting: Hosting) -> None:
        self.agent = agent
        self.hosting = hosting
        self.screen = Screen(lambda _: None)  # the keeper answers the client's questions
        self.typing: Typing | None = None  # None while there is no connection
        self.changes = Changes()  # of the above, but for the screen
        self._writer: asyncio.StreamWriter | None = None
        self._answer: bytes | None = None

    @property
    def id(self) -> str:
        return f"agent:{self.agent.name}"

    @property
    def client(self) -> str:
        return self.agent.client

    @property
    def started_by(self) -> Client:
        return Client(self.id, self.agent.client, agent=self.agent)

    @property
    def status(self) -> Status:
        if self.agent.session.dialog:
            return "waiting-for-input"
        return "busy" if self.agent.session.is_in_turn else "idle"

    def directory_now(self) -> str:
        return self.hosting.folder

    @property
    def cursor(self) -> tuple[int, int]:
        return self.screen.emulator.cursor

    def lines(self) -> list[str]:
        return ["".join(text for text, _ in row.runs) for row in self.screen.emulator.rows()]

    def lines_without_hints(self) -> list[str]:
        return [_without_hints(row) for row in self.screen.emulator.rows()]

    async def watch(self, places: Places) -> None:
        """Returns when the connection ends. Raises a refusal if there can be none."""
        connection = await asyncio.to_thread(launch.connect, places, self.hosting.keeper)
        reader, writer = await asyncio.open_unix_connection(sock=connection)
        self._writer = writer
        decoder = protocol.Decoder()
        try:
            self.send(protocol.frame(protocol.WATCH))
            with suppress(ConnectionError):
                while data := await reader.read(READ_BYTES):
                    for kind, body in decoder.feed(data):
                        self._take_in(kind, body)
                    await asyncio.sleep(0)  # a read need not yield, and a flood must not hold up calls
        finally:
            writer.close()
            self._writer = None
            self.typing = None
            self.changes.announce()

    def send(self, frame: bytes) -> None:
        if self._writer:
            write_if_open(self._writer, frame)

    async def ask(self, frame: bytes) -> bytes | None:
        """The kind of the keeper's answer, or None if it gives none."""
        self._answer = None
        self.send(frame)
        await self.changes.until(lambda: self._answer or not self._writer, ANSWER_SECONDS)
        return self._answer

    def _take_in(self, kind: bytes, body: bytes) -> None:
        if kind == protocol.OUTPUT:
            self.screen.feed(body)
        elif kind == protocol.REDRAW:
            size, drawing = protocol.split_redraw(body)
            self.screen.clear()
            self.screen.resize(*size)
            self.screen.feed(drawing)
        elif kind == protocol.RESIZED:
            self.screen.resize(*protocol.Size.unpack(body))
        elif kind == protocol.TYPING:
            self.typing = Typing.unpack(body)
            self.changes.announce()
        elif kind in _ANSWERS:
            self._answer = kind
            self.changes.announce()


def _without_hints(row: Row) -> str:
    """What is dim in a client's input was not typed. A cursor that the client draws may cover the first letter."""
    kept = []
    for (text, style), (_, next_style) in pairwise([*row.runs, ("", "")]):
        is_hint = "dim" in style.split() or ("reverse" in style.split() and "dim" in next_style.split())
        kept.append(re.sub(r"[^─]", " ", text) if is_hint else text)  # a rule may be dim too
    return "".join(kept)
