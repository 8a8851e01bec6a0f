"""A Unix socket that only its owner can use, and the lines that come in on it."""

import asyncio
import logging
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from ..client.wire import EDGE_BYTES, MAX_MESSAGE_BYTES
from ..errors import Refusal, cause_and_advice
from ..loop.tasks import StartTask
from ..origins import peer_of
from ..places import Places
from ..processes import room

MAX_CONNECTIONS = 256
READ_AHEAD_BYTES = 128 << 10  # twice this is held for a client that is not being read from
FIRST_WORD_SECONDS = 0.25  # a client that is turned away before it has sent anything would miss the reason
RETRY_SECONDS = 0.25

Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]
log = logging.getLogger(__name__)


class Listener:
    def __init__(
        self,
        places: Places,
        path: Path,
        handler: Handler,
        refusal: Callable[[str], bytes],
        spare_descriptors: int,
        start_task: StartTask,
    ) -> None:
        """`refusal` gives the line for a connection that there is no room for."""
        self._places, self._path, self._name, self._handler = places, path, str(path), handler
        self._refusal, self._spare_descriptors, self._start_task = refusal, spare_descriptors, start_task
        self._accepting: asyncio.Task[None] | None = None
        self._connections: set[asyncio.Task[None]] = set()

    def listen(self) -> None:
        """The caller holds the daemon's lock, so a socket that is already there is stale."""
        self._places.make()
        self._path.unlink(missing_ok=True)
        with ExitStack() as on_failure:
            listening = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            listening.bind(str(self._path))
            self._path.chmod(0o600)
            listening.listen(MAX_CONNECTIONS)
            listening.setblocking(False)
            on_failure.pop_all()
        self.close()
        self._accepting = self._start_task(self._accept(listening))
        self._accepting.add_done_callback(lambda _: listening.close())

    def renew(self) -> None:
        """Listens again if the socket was removed, as cleaners of /tmp do."""
        if self._accepting and not os.access(self._name, os.F_OK):
            self.listen()

    def close(self) -> None:
        if self._accepting:
            self._accepting.cancel()
        self._accepting = None

    async def _accept(self, listening: socket.socket) -> None:
        """asyncio's own server floods the log when descriptors run out, and cannot count them."""
        failing = False
        while True:
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listening)
            except OSError as error:
                if not failing:
                    log.error("new connections must wait: %s", cause_and_advice(error))
                failing = True
                await asyncio.sleep(RETRY_SECONDS)
                continue
            failing = False
            try:
                self._check_room()
            except Refusal as refusal:
                await _turn_away(connection, self._refusal(str(refusal)))
            else:
                self._connections.add(task := self._start_task(self._serve(connection)))
                task.add_done_callback(self._connections.remove)

    def _check_room(self) -> None:
        if len(self._connections) >= MAX_CONNECTIONS:
            raise Refusal(f"The daemon has {MAX_CONNECTIONS} connections, its limit, so nothing ran. End some clients.")
        room.check_descriptors(self._spare_descriptors)

    async def _serve(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=connection, limit=READ_AHEAD_BYTES)
        try:
            if peer(writer)[1] == os.getuid():
                await self._handler(reader, writer)
        except ConnectionError:
            pass
        except Exception:  # the boundary: a fault in one connection must not reach the others
            log.exception("a connection failed inside shellgate")
        finally:
            writer.close()
        with suppress(OSError):
            await writer.wait_closed()  # until its last replies are read, it counts


async def _turn_away(connection: socket.socket, line: bytes) -> None:
    with connection, suppress(OSError):
        with suppress(TimeoutError):
            async with asyncio.timeout(FIRST_WORD_SECONDS):
                await asyncio.get_running_loop().sock_recv(connection, READ_AHEAD_BYTES)
        connection.send(line)
    await asyncio.sleep(0)  # a crowd must not hold up the loop


class TooLong(Exception):
    """A line over the limit was skipped. Its arguments are the line's two ends."""


async def read_line(reader: asyncio.StreamReader) -> bytes:
    """A whole line, or nothing once the client has gone."""
    await asyncio.sleep(0)  # the previous line is acted on first, and other clients get their turn
    line, start = bytearray(), b""
    while not line.endswith(b"\n"):
        try:
            line += await reader.readuntil(b"\n")
        except asyncio.LimitOverrunError as overrun:
            line += await reader.readexactly(overrun.consumed)
        except (asyncio.IncompleteReadError, ConnectionError):
            return b""
        if start or len(line) > MAX_MESSAGE_BYTES + 1:  # too long, so only its two ends are kept
            start, line = start or bytes(line[:EDGE_BYTES]), line[-EDGE_BYTES:]
    if start:
        raise TooLong(start, bytes(line))
    return bytes(line)


def peer(writer: asyncio.StreamWriter) -> tuple[int, int]:
    """The pid and uid at the other end."""
    return peer_of(writer.get_extra_info("socket"))
