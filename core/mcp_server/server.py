"""The SDK's server with the daemon's tools, for any transport."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import count
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp_types import CallToolRequestParams, CallToolResult, ListToolsResult
from pydantic_core import to_json

from .. import __version__, adapters
from ..agents.sessions import MAX_ID_CHARS
from ..calls.pipeline import Pipeline
from ..calls.result import OwnReply
from ..mounts import eras
from ..processes.identity import Client
from ..wording.advice import without_disabled
from . import client_limits
from .tool_list import ToolList

INSTRUCTIONS = (
    "Real shells that a person can watch. Use execute_shell_command_code for most commands. Use run_in_terminal for "
    "servers. Use send_input_to_shell when one waits for input. If a call answers running or awaiting-approval, never "
    "send it twice. Then use wait_for_call."
)
Request = ServerRequestContext[Any]
ToolResult = CallToolResult | dict[str, Any]  # the SDK takes either, and checks both against the client's version


class _Server(Server[Any]):
    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        """The SDK's HTTP transport passes no options, and would tell old-era clients that the tools never change."""
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


class McpServer:
    def __init__(self, pipeline: Pipeline, tools: ToolList) -> None:
        self.tools, self._pipeline = tools, pipeline

    def build(
        self,
        on_call: Callable[[Request, CallToolRequestParams], Awaitable[ToolResult]],
        subscriptions: InMemorySubscriptionBus,
        is_terminal_only: Callable[[], bool] = lambda: False,
    ) -> Server[Any]:
        """`on_call` finds out who calls, which depends on the transport, and passes that to `answer`."""
        server = _Server(
            "shellgate",
            version=__version__,
            instructions=without_disabled(INSTRUCTIONS, self.tools.disabled),
            get_tool_input_schema=self.tools.mounted_schema,  # else all tools are listed for every HTTP call's headers
            on_list_tools=lambda request, _: self._list_tools(request, is_terminal_only()),
            on_subscriptions_listen=ListenHandler(subscriptions),
        )
        server.add_request_handler("tools/call", CallToolRequestParams, on_call)
        server.middleware.clear()  # tracing spans, which nothing here collects
        return server

    async def call_tool(self, client: Client, request: Request, params: CallToolRequestParams) -> CallToolResult:
        """As `answer`, for a client of which only the name is known."""
        client = client_limits.with_habits(client)
        result = await self.answer(client, request, params)
        return CallToolResult.model_validate(result)

    async def answer(self, client: Client, request: Request, params: CallToolRequestParams) -> ToolResult:
        """Runs a call. Our own result is fitted to the client's limits, and a mounted server's to its version."""
        steps = count(1)

        async def progress(message: str) -> None:
            await request.session.report_progress(next(steps), message=message)

        name = params.name
        arguments = params.arguments or {}
        if client_limits.CLIENTS_OWN_ARGUMENTS.intersection(arguments):
            arguments = client_limits.without_clients_own(arguments, self.tools.mounted_schema(name))
        result = await self._pipeline.call(_with_session(client, request), name, arguments, progress)
        if isinstance(result, OwnReply):
            result = client_limits.fitted(result, client)
            return _as_utf8({"resultType": "complete", **result})
        result = eras.result_for(request.protocol_version, result)
        return CallToolResult.model_validate(_as_utf8(result))

    async def _list_tools(self, request: Request, is_terminal_only: bool) -> ListToolsResult:
        listed = client_limits.terminal_tools(self.tools.now()) if is_terminal_only else await self.tools.when_listed()
        tools = eras.tools_for(request.protocol_version, listed)
        return ListToolsResult.model_validate({"tools": list(tools)})


def client_name(request: Request) -> str:
    said = request.session.client_params
    return said.client_info.name if said else ""


def _with_session(client: Client, request: Request) -> Client:
    adapter = adapters.by_mcp_name(client.name)
    key = adapter.sessions.meta_key if adapter else ""
    session = dict(request.meta or {}).get(key) if key else None
    is_an_id = isinstance(session, str) and len(session) <= MAX_ID_CHARS and session.isascii()
    return replace(client, session=str(session)) if is_an_id else client


def _as_utf8(result: dict[str, Any]) -> dict[str, Any]:
    """With `?` for each byte of a path that is not UTF-8, which the SDK would refuse to send."""
    try:
        to_json(result)
    except ValueError:
        encoded = json.dumps(result, ensure_ascii=False).encode(errors="replace")
        return dict(json.loads(encoded))
    return result
