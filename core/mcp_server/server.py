"""The SDK's server with the daemon's tools, for any transport."""

from collections.abc import Awaitable, Callable
from itertools import count
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp_types import CallToolRequestParams, CallToolResult, ListToolsResult
from mcp_types.methods import serialize_server_result

from .. import __version__
from ..calls.call import Progress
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


class _Server(Server[Any]):
    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        """The SDK's HTTP transport passes no options, and would tell old-era clients that the tools never change."""
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


class McpServer:
    def __init__(self, pipeline: Pipeline, tools: ToolList) -> None:
        self.tools, self._pipeline = tools, pipeline

    def build(
        self,
        on_call: Callable[[Request, CallToolRequestParams], Awaitable[CallToolResult]],
        subscriptions: InMemorySubscriptionBus,
        is_terminal_only: Callable[[], bool] = lambda: False,
    ) -> Server[Any]:
        """`on_call` finds out who calls, which depends on the transport, and passes that to `call_tool`."""
        server = _Server(
            "shellgate",
            version=__version__,
            instructions=without_disabled(INSTRUCTIONS, self.tools.disabled),
            get_tool_input_schema=self.tools.mounted_schema,  # else all tools are listed for every HTTP call's headers
            on_list_tools=lambda request, _: self._list_tools(request, is_terminal_only()),
            on_call_tool=on_call,
            on_subscriptions_listen=ListenHandler(subscriptions),
        )
        server.middleware.clear()  # tracing spans, which nothing here collects
        return server

    async def call_tool(self, client: Client, request: Request, params: CallToolRequestParams) -> CallToolResult:
        steps = count(1)

        async def progress(message: str) -> None:
            await request.session.report_progress(next(steps), message=message)

        client = client_limits.with_habits(client)
        result = await self.answer(client, params.name, params.arguments, progress, request.protocol_version)
        return CallToolResult.model_validate(result)

    async def answer(
        self, client: Client, name: str, arguments: dict[str, Any] | None, progress: Progress, version: str
    ) -> dict[str, Any]:
        """A call's result as it goes on the wire. That of a mounted server is fitted to the client's version."""
        if arguments and client_limits.CLIENTS_OWN_ARGUMENTS.intersection(arguments):
            arguments = client_limits.without_clients_own(arguments, self.tools.mounted_schema(name))
        result = await self._pipeline.call(client, name, arguments or {}, progress)
        if isinstance(result, OwnReply):
            return client_limits.fitted(result, client)
        fitted = CallToolResult.model_validate(eras.result_for(version, result))
        return serialize_server_result("tools/call", version, fitted.model_dump(by_alias=True, exclude_none=True))

    async def _list_tools(self, request: Request, is_terminal_only: bool) -> ListToolsResult:
        listed = client_limits.terminal_tools(self.tools.now()) if is_terminal_only else await self.tools.when_listed()
        tools = eras.tools_for(request.protocol_version, listed)
        return ListToolsResult.model_validate({"tools": list(tools)})


def client_name(request: Request) -> str:
    said = request.session.client_params
    return said.client_info.name if said else ""
