"""A stdio server's process, as a transport for the SDK's client.

The SDK's own transport would leave its process unmarked, keep a line of any length, and log every line of noise.
"""

import asyncio
import codecs
import re
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO, Any

import anyio
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCError, JSONRPCResponse, jsonrpc_message_adapter

from ..client.wire import MAX_MESSAGE_BYTES
from ..errors import Refusal
from ..loop.mcp_streams import Outgoing, Source
from ..loop.tasks import StartTask
from ..processes.children import Children, shell_exit_code
from ..processes.marks import MARK_VARIABLE, marking

KEPT_ERROR_BYTES = 4000
READ_BYTES = 1 << 20
NOISE_PAUSE_SECONDS = 0.005  # so that a flood takes little of the daemon's time
NOISE_LINES_PER_PAUSE = 100
NOTICE_SECONDS = 0.1  # between a closed pipe and the news that its process has ended
EXIT_SECONDS = 0.5
TOO_LARGE = f"it sent a message over the limit of {MAX_MESSAGE_BYTES >> 20} MB"
_UNUSED = ("notifications/message", "notifications/progress")  # the SDK would start a task for each
_WORD, _HEADLINE = re.compile(r"\w"), re.compile(r"\w*Error\b")


class ServerProcess:
    def __init__(
        self,
        argv: list[str],
        cwd: str,
        environment: Mapping[str, str],
        mark: int,
        children: Children,
        on_end: Callable[[str], object],
        start_task: StartTask,
    ) -> None:
        self._argv, self._cwd, self._mark, self._children, self._on_end = argv, cwd, mark, children, on_end
        self._environment = {**environment, MARK_VARIABLE: str(mark)}
        self._start_task = start_task
        self._exited: asyncio.Future[int] = asyncio.Future()
        self._errors = b""
        self._ended_by_itself = False
        self._readers: list[asyncio.ReadTransport] = []

    def explain(self, error: str) -> str:
        """Its exit if it ended by itself, else `error`; and the line of its stderr that is likeliest to say why."""
        lines = [line.strip(" |") for line in self._errors.decode(errors="replace").splitlines() if _WORD.search(line)]
        said = "".join(lines[-1:])
        if said.startswith("Node.js v"):  # which follows the stack
            said = next(filter(_HEADLINE.match, reversed(lines)), said)
        if self._ended_by_itself:
            exited = f"it exited with code {self._exited.result()}"
            return f"{exited}: {said}" if said else exited
        return f"{error}; its stderr ends with: {said}" if said else error

    async def __aenter__(self) -> tuple["_Incoming", Outgoing]:
        pipe, loop = subprocess.PIPE, asyncio.get_running_loop()
        try:
            with marking(self._mark):
                self._process = process = subprocess.Popen(
                    self._argv,
                    stdin=pipe,
                    stdout=pipe,
                    stderr=pipe,
                    cwd=self._cwd,
                    env=self._environment,
                    start_new_session=True,
                )
        except (OSError, ValueError) as error:
            raise Refusal(f"`{self._argv[0]}` cannot be started: {getattr(error, 'strerror', error)}") from None
        self._children.watch(process.pid, self._on_exit)
        self._draining = self._start_task(self._keep_last_errors(await self._read(process.stderr)))
        reader = await self._read(process.stdout)
        flow = asyncio.StreamReaderProtocol(asyncio.StreamReader())
        transport, _ = await loop.connect_write_pipe(lambda: flow, process.stdin)
        self._writer = asyncio.StreamWriter(transport, flow, None, loop)
        return _Incoming(reader, self._on_end), Outgoing(self._writer)

    async def __aexit__(self, *_: object) -> None:
        """Gives it the chance to end by itself. Whoever has the mark ends what is left."""
        with anyio.CancelScope(shield=True):
            try:
                await asyncio.wait([self._exited], timeout=NOTICE_SECONDS)
                self._ended_by_itself = self._exited.done()
                self._writer.close()
                ends: list[asyncio.Future[Any]] = [self._exited, self._draining]
                await asyncio.wait(ends, timeout=EXIT_SECONDS)
            finally:
                self._writer.close()
                for transport in self._readers:
                    transport.close()

    async def _read(self, pipe: IO[bytes] | None) -> asyncio.StreamReader:
        reader, loop = asyncio.StreamReader(MAX_MESSAGE_BYTES), asyncio.get_running_loop()
        transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
        self._readers.append(transport)
        return reader

    def _on_exit(self, status: int) -> None:
        self._process.returncode = status
        self._exited.set_result(shell_exit_code(status))
        self._on_end("")

    async def _keep_last_errors(self, errors: asyncio.StreamReader) -> None:
        while said := await errors.read(READ_BYTES):
            self._errors = (self._errors + said)[-KEPT_ERROR_BYTES:]
            await asyncio.sleep(NOISE_PAUSE_SECONDS)


class _Incoming(Source):
    """Skips lines that are no messages: many servers print a banner. All but answers count as noise."""

    def __init__(self, reader: asyncio.StreamReader, on_end: Callable[[str], object]) -> None:
        self._reader, self._on_end = reader, on_end
        self._noise = 0

    async def receive(self) -> SessionMessage:
        while True:
            line = (await self._line()).removeprefix(codecs.BOM_UTF8)
            message = None
            if line.lstrip().startswith(b"{"):
                with suppress(ValueError):
                    message = jsonrpc_message_adapter.validate_json(line, by_name=False)
            if not isinstance(message, JSONRPCResponse | JSONRPCError):
                self._noise += 1
                if self._noise % NOISE_LINES_PER_PAUSE == 0:
                    await asyncio.sleep(NOISE_PAUSE_SECONDS)
            if message and getattr(message, "method", "") not in _UNUSED:
                return SessionMessage(message)

    async def _line(self) -> bytes:
        try:
            if line := await self._reader.readline():
                return line
            self._on_end("")
        except ValueError:  # nobody knows which call it answered, so all must hear of it
            self._on_end(TOO_LARGE)
        raise anyio.EndOfStream
