"""One mounted server: kept connected for as long as `keep_up` runs, whatever the server does."""

import asyncio
import logging
import math
import os
import time
from contextlib import suppress
from typing import Any, Literal, cast

import anyio
import httpx2
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import SERVER_INFO_META_KEY, Implementation, ToolListChangedNotification
from pydantic import ValidationError

from .. import __version__
from ..calls.result import Result, Status
from ..errors import Refusal
from ..loop.changes import Changes
from ..loop.tasks import Tasks
from ..loop.timers import time_limit
from ..processes import sweep
from ..processes.host import CommandHost
from ..settings.model import Server
from ..wording.text import count, shorten
from .process import ServerProcess
from .web import WebServer

START_SECONDS = 60.0  # `npx` and `uvx` may have to download the server first
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 1.0, 60.0
STEADY_SECONDS = 30.0  # after it was ready for this long, the pauses start from the first again
CHECK_SECONDS = 30.0  # between looks at an idle HTTP server, whose end nothing else would show
RELIST_SECONDS = 0.25  # at least, between two lists of its tools
LAST_WORDS_SECONDS = 3.0
MAX_TOOLS = 500
MAX_ERROR_CHARS, MAX_QUOTED_CHARS = 400, 2000

_LOST, _UNSURE = "the connection was lost", "It may have done the work."

State = Literal["starting", "ready", "failed"]
Mode = Literal["legacy", "auto"]
log = logging.getLogger(__name__)


class Mount:
    def __init__(self, server_id: str, settings: Server, host: CommandHost, changes: Changes) -> None:
        self.id, self.settings, self._host, self._changes = server_id, settings, host, changes
        self.mark = host.marks.new()
        self.mounted_at = time.monotonic()
        self.state: State = "starting"
        self.error = ""
        self.is_removed = False
        self.tools: dict[str, dict[str, Any]] = {}  # by their own names; kept while it is down
        self._is_web = settings.type == "http" if settings.type else bool(settings.url)
        self._client: Client | None = None
        self._transport: ServerProcess | WebServer | None = None
        self._ready_at = math.inf  # until this connection is ready
        self._lost = ""  # why the connection was lost; empty while it holds
        self._is_stale = False  # the server has said that its tools changed
        self._open_calls = 0

    async def keep_up(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while True:
            # Many old stdio servers crash at the new era's probe, so those get the handshake first.
            if self._is_web or await self._attempt("legacy"):
                await self._attempt("auto")
            error = shorten(self._host.masking.text(self._explain(self._lost or _LOST)), MAX_ERROR_CHARS)
            if (self.state, self.error) != ("failed", error):
                log.warning("server %s failed, and will be started again: %s", self.id, error)
            self._become("failed", error)
            if time.monotonic() - self._ready_at > STEADY_SECONDS:
                pause = FIRST_RETRY_SECONDS
            await asyncio.sleep(pause)
            pause = min(pause * 2, LAST_RETRY_SECONDS)

    async def call(self, tool: str, arguments: dict[str, Any], seconds: float) -> Result:
        """The server's result. A call that may have run is never sent again."""
        if not (client := self._client):
            raise Refusal(self.why_down())
        self._open_calls += 1
        try:
            async with time_limit(seconds):
                result = await client.call_tool(tool, arguments)
        except TimeoutError:
            setting = "toolTimeoutMs" if seconds >= self.settings.tool_timeout_ms / 1000 else "timeouts.toolCallMs"
            limit = f"{seconds * 1000:.0f} ms ({setting})"
            raise Refusal(f"The server {self.id} gave no answer within {limit}. {_UNSURE}") from None
        except (ConnectionClosedError, SessionNotFoundError) as fault:
            if self._client is client:
                self._lose(_cause(fault))
            await self._changes.until(lambda: self.error or self.is_removed, LAST_WORDS_SECONDS)
            why = "it was taken out of the settings, or changed there" if self.is_removed else self.error or _LOST
            raise Refusal(f"The server {self.id} went away during this call: {why.rstrip('.')}. {_UNSURE}") from None
        except Exception as fault:  # its words may quote the arguments, and reasons are recorded
            reason = f"The server {self.id} answered with an error"
            said = shorten(self._explain(_cause(fault)) if self._is_web else _cause(fault), MAX_QUOTED_CHARS)
            return Result(Status.FAILED, f"{reason}: {said}", {"reasons": [f"{reason}."]})
        finally:
            self._open_calls -= 1
        answer = result.model_dump(mode="json", by_alias=True, exclude_unset=True)
        meta = answer.pop("_meta", None) or {}
        meta.pop(SERVER_INFO_META_KEY, None)  # it names the other end of one connection
        status = Status.FAILED if result.is_error else Status.COMPLETED
        return Result(status, "", unchanged={**answer, "_meta": meta} if meta else answer)

    def why_down(self) -> str:
        error = self.error.rstrip(".") or _LOST
        cause = "has not started yet" if self.state == "starting" else f"is down, and is being started again: {error}"
        return f"The server {self.id} {cause}. Nothing was sent to it. Try again later."

    async def _attempt(self, mode: Mode) -> bool:
        """One connection, to its end. True if the server was there, but refused to begin."""
        self._lost, self._transport, self._ready_at = "", None, math.inf
        try:
            await self._serve(mode)
        except Exception as fault:  # the boundary: whatever a server does must not reach the daemon
            first = _first(fault)
            self._lose(_cause(first))
            is_answer = isinstance(first, MCPError) and not isinstance(first, ConnectionClosedError)
            return is_answer and self._ready_at == math.inf
        finally:
            await asyncio.shield(asyncio.to_thread(sweep.end, lambda: sweep.marked({self.mark})))
        return False

    async def _serve(self, mode: Mode) -> None:
        self._transport = self._new_transport()
        client = Client(
            cast(Any, self._transport),
            mode=mode,
            client_info=Implementation(name="shellgate", version=__version__),
            message_handler=self._on_message,
            validate_tool_results=False,
            cache=None,
        )
        with anyio.fail_after(START_SECONDS) as start:
            async with client:
                await self._list_tools(client)
                start.deadline = math.inf  # the limit is on starting only
                self._client, self._ready_at = client, time.monotonic()
                log.info("server %s is ready, with %s", self.id, count(len(self.tools), "tool"))
                self._become("ready")
                async with Tasks() as tasks:
                    tasks.start(self._listen(client))
                    try:
                        await self._follow(client)
                    finally:
                        self._client = None

    async def _follow(self, client: Client) -> None:
        """Keeps the list of tools fresh, and returns when the connection is lost."""
        patience = CHECK_SECONDS if self._is_web else None
        while not await self._changes.until(lambda: self._lost, RELIST_SECONDS):
            await self._changes.until(lambda: self._lost or self._is_stale, patience)
            if not self._lost and (self._is_stale or not self._open_calls):
                await self._list_tools(client)

    def _new_transport(self) -> ServerProcess | WebServer:
        settings, host = self.settings, self._host

        def on_end(why: str) -> None:
            if transport is self._transport:
                self._lose(why or _LOST)

        transport: ServerProcess | WebServer
        if self._is_web:
            if not (settings.url or "").lower().startswith(("http://", "https://")):
                raise Refusal(f"servers.{self.id} needs a `url` that starts with http:// or https://")
            transport = WebServer(settings.url or "", settings.headers, on_end)
        elif settings.command:
            argv, environment = [os.path.expanduser(settings.command), *settings.args], host.environment | settings.env
            cwd = str(host.places.workspace)
            transport = ServerProcess(argv, cwd, environment, self.mark, host.children, on_end, host.start_task)
        else:
            raise Refusal(f"servers.{self.id} needs a `command` or a `url`")
        return transport

    def _explain(self, error: str) -> str:
        return self._transport.explain(error) if self._transport else error

    async def _list_tools(self, client: Client) -> None:
        self._is_stale = False
        tools, cursor = [], None
        async with asyncio.timeout(START_SECONDS):
            while (page := await client.list_tools(cursor=cursor)).tools:
                tools += page.tools
                if len(tools) > MAX_TOOLS:
                    raise Refusal(f"it has more than {MAX_TOOLS} tools, which is the limit")
                if not (cursor := page.next_cursor):
                    break
        self.tools = {tool.name: tool.model_dump(mode="json", by_alias=True, exclude_unset=True) for tool in tools}
        self._changes.announce()

    async def _listen(self, client: Client) -> None:
        """In the new era a server says that its tools have changed only if it is asked to."""
        with suppress(Exception):  # an old server, or one that does not offer it
            async with client.listen(tools_list_changed=True) as events:
                async for _ in events:
                    self._go_stale()

    async def _on_message(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self._go_stale()

    def _go_stale(self) -> None:
        self._is_stale = True
        self._changes.announce()

    def _lose(self, why: str) -> None:
        self._lost = self._lost or why
        self._changes.announce()

    def _become(self, state: State, error: str = "") -> None:
        self.state, self.error = state, error
        self._changes.announce()


def _first(fault: BaseException) -> BaseException:
    return _first(fault.exceptions[0]) if isinstance(fault, BaseExceptionGroup) else fault


def _cause(fault: BaseException) -> str:
    if isinstance(fault, TimeoutError):
        return f"it did not answer within {START_SECONDS:.0f} s"
    if isinstance(fault, httpx2.ConnectError | httpx2.ConnectTimeout):
        return f"{fault.request.url.netloc.decode()} cannot be reached: {str(fault) or 'no answer'}"
    if isinstance(fault, ValidationError):
        problem = fault.errors(include_input=False)[0]
        return f"its answer is not valid MCP: {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    return str(fault) or repr(fault)
