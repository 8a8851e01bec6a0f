"""`/mcp`: streamable HTTP in both eras, by the SDK."""

import asyncio
from typing import Any

import anyio
from mcp.server.context import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.subscriptions import InMemorySubscriptionBus, ToolsListChanged
from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, CallToolRequestParams, CallToolResult, NotificationParams
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ..agents.presence import Presence
from ..client import wire
from ..loop.changes import Changes
from ..loop.tasks import StartTask
from ..mcp_server.server import McpServer, client_name
from . import callers
from .guard import BODY, CUT_SHORT, ENDED, require_json, strict_json

MAX_SESSIONS = 1000


class McpRoute:
    def __init__(self, *, mcp: McpServer, presence: Presence, start_task: StartTask) -> None:
        self._mcp, self._presence, self._start_task = mcp, presence, start_task
        self._subscriptions = InMemorySubscriptionBus()
        self._tool_changes, self._told = Changes(), set[str]()
        self._posts, self._post_ended = 0, Changes()  # the open POSTs that belong to a session
        server = mcp.build(self._call_tool, self._subscriptions)
        server.add_notification_handler("notifications/initialized", NotificationParams, self._tell_of_changes)
        self._sessions = StreamableHTTPSessionManager(
            server, max_request_body_size=wire.MAX_MESSAGE_BYTES, max_sessions=MAX_SESSIONS
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST":
            require_json(Headers(scope=scope))
            try:
                strict_json(scope[BODY])
            except ValueError as error:
                refusal = wire.error(None, wire.PARSE_ERROR, f"The body is not JSON: {error}.")
                return await Response(refusal, 400, media_type="application/json")(scope, receive, send)
        if scope["method"] != "POST" or "mcp-session-id" not in Headers(scope=scope):
            return await self._sessions.handle_request(scope, receive, send)
        self._posts += 1
        try:
            return await self._sessions.handle_request(scope, receive, send)
        finally:
            self._posts -= 1
            self._post_ended.announce()

    async def start(self) -> None:
        started = asyncio.Event()
        self._running = self._start_task(self._run(started))
        await started.wait()

    async def stop(self, seconds: float) -> None:
        """Ending a session loses the replies that are on their way, so they get `seconds`."""
        await self._post_ended.until(lambda: not self._posts, seconds)
        self._running.cancel()
        await asyncio.wait([self._running])

    async def _run(self, started: asyncio.Event) -> None:
        async with self._sessions.run():
            started.set()
            async for _ in self._mcp.tools.changes():
                self._tool_changes.announce()
                await self._subscriptions.publish(ToolsListChanged())

    async def _tell_of_changes(self, request: ServerRequestContext[Any], _: NotificationParams) -> None:
        """The old era has no subscriptions. This lasts as long as its session, whose end cancels it."""
        session = request.request.headers.get("mcp-session-id") if request.request else None
        if not session or session in self._told or request.protocol_version not in HANDSHAKE_PROTOCOL_VERSIONS:
            return
        self._told.add(session)
        try:
            async for _change in self._tool_changes.each():
                await request.session.send_tool_list_changed()
        finally:
            self._told.remove(session)

    async def _call_tool(self, request: ServerRequestContext[Any], params: CallToolRequestParams) -> CallToolResult:
        """In the old era the SDK would let a call go on after its client has gone, and its card with it."""
        client = self._presence.seen(callers.named(client_name(request)))
        with anyio.CancelScope() as scope:
            assert request.request
            request.request.scope[ENDED].add_done_callback(lambda _: scope.cancel())
            return await self._mcp.call_tool(client, request, params)
        raise MCPError(code=INTERNAL_ERROR, message=CUT_SHORT)
