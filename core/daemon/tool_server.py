"""MCP on the tool socket, in both protocol eras."""

import asyncio
import secrets
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, Literal

from mcp.server.subscriptions import InMemorySubscriptionBus, ToolsListChanged
from mcp_types import CallToolRequestParams, NotificationParams
from pydantic import BaseModel, Field, ValidationError

from ..agents.presence import Presence
from ..client import frames, wire
from ..hooks.server import HookServer
from ..loop.sockets import write_if_open
from ..mcp_server import client_limits
from ..mcp_server.server import McpServer, Request, ToolResult, client_name
from ..policy.zones import MAX_PATH_CHARS
from ..processes.callers import PEER_PID
from ..processes.identity import Client, label
from ..wording.advice import UNLISTED
from ..wording.text import visible
from .listener import TooLong, peer, read_line
from .mcp_stream import Incoming, Replies


class _Hello(BaseModel):
    id: str = Field(max_length=64)
    name: str | None = None
    max_chars: int | None = Field(default=None, alias="maxChars", ge=1)
    environment: dict[str, str] | None = None
    text_only: bool | None = Field(default=None, alias="textOnly")
    tools: Literal["all", "terminal"] = "all"
    start_folder: str = Field(default="", alias="startFolder", max_length=MAX_PATH_CHARS)


class ToolServer:
    def __init__(
        self,
        *,
        mcp: McpServer,
        hooks: HookServer,
        presence: Presence,
        restore_files: Callable[[], None],
        on_start: Callable[[Mapping[str, str]], None],
    ) -> None:
        self._mcp, self._hooks, self._presence, self._restore_files = mcp, hooks, presence, restore_files
        self._on_start = on_start
        self._connections: set[_Connection] = set()

    @staticmethod
    def refusal(reason: str) -> bytes:
        return wire.error(None, wire.TURNED_AWAY, reason)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._restore_files()
        PEER_PID.set(peer(writer)[0])
        first_line: bytes | TooLong
        try:
            first_line = await read_line(reader)
        except TooLong as skipped:
            first_line = skipped
        if first_line == frames.GREETING:
            await self._hooks.serve(reader, writer)
            return
        connection = _Connection(self._mcp, self._presence, writer, self._on_start)
        self._connections.add(connection)
        try:
            await connection.serve(reader, first_line)
        finally:
            self._connections.remove(connection)
            connection.leave()

    async def announce_tool_changes(self) -> None:
        """Runs for ever."""
        async for _ in self._mcp.tools.changes():
            for connection in tuple(self._connections):
                await connection.tools_changed()


class _Connection:
    """One client. Its first request fixes the era."""

    def __init__(
        self,
        mcp: McpServer,
        presence: Presence,
        writer: asyncio.StreamWriter,
        on_start: Callable[[Mapping[str, str]], None],
    ) -> None:
        self._mcp, self._presence, self._writer, self._on_start = mcp, presence, writer, on_start
        self._client = Client(secrets.token_hex(8), "")
        self._shook_hands = False  # the old era, where a server may notify unasked
        self._subscriptions = InMemorySubscriptionBus()
        self._present = ExitStack()
        self._present.enter_context(presence.connected(self._client))
        self._server = mcp.build(self._call_tool, self._subscriptions, lambda: self._client.terminal_only)
        self._server.add_notification_handler("notifications/initialized", NotificationParams, self._on_initialized)
        self._handshake = self._server.create_initialization_options()

    async def serve(self, reader: asyncio.StreamReader, first_line: bytes | TooLong) -> None:
        """Until the client has gone."""
        replies = Replies(self._writer)
        incoming = Incoming(reader, replies, self._on_hello, first_line)
        await self._server.run(incoming, replies, self._handshake)

    async def tools_changed(self) -> None:
        if self._shook_hands:
            write_if_open(self._writer, wire.encode(method="notifications/tools/list_changed"))
        await self._subscriptions.publish(ToolsListChanged())

    def leave(self) -> None:
        self._present.close()

    async def _on_initialized(self, _: Request, __: NotificationParams) -> None:
        self._shook_hands = True

    def _on_hello(self, params: dict[str, Any]) -> None:
        with suppress(ValidationError):
            hello = _Hello.model_validate(params)
            self.leave()
            environment = None if hello.environment is None else wire.decoded(hello.environment)
            self._on_start(environment or {})
            is_terminal_only = hello.tools == "terminal"
            self._client = Client(
                hello.id,
                label(hello.name or ""),
                hello.max_chars,
                environment,
                hello.text_only,
                is_terminal_only,
                start_folder=wire.decoded_start_folder(hello.start_folder),
            )
            if is_terminal_only:
                self._set_instructions(client_limits.TERMINAL_INSTRUCTIONS)
                UNLISTED.set(client_limits.NOT_FOR_TERMINAL)  # for each request's task, which this one starts
            if folder := self._client.start_folder:
                note = f"Your start folder is {visible(folder)}, below the repository's root."
                self._set_instructions(f"{self._server.instructions} {note}")
            if hello.name:
                self._presence.seen(self._client)
            self._present.enter_context(self._presence.connected(self._client))

    def _set_instructions(self, instructions: str) -> None:
        self._server.instructions = instructions  # for the new era
        self._handshake.instructions = instructions  # for the old one

    async def _call_tool(self, request: Request, params: CallToolRequestParams) -> ToolResult:
        if not self._client.name:
            name = label(client_name(request)) or "agent"
            self._client = client_limits.with_habits(replace(self._client, name=name))
        return await self._mcp.answer(self._client, request, params)
