"""A connection to the tool socket, as the two streams of messages that the MCP SDK's server runs on.

The SDK leaves a line that it cannot parse unanswered, and names no cause for a misshapen call. Both are answered here.
"""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import anyio
from mcp.shared.message import SessionMessage
from mcp_types import CONNECTION_CLOSED, JSONRPCError, JSONRPCMessage, JSONRPCNotification, JSONRPCRequest
from pydantic import Field, TypeAdapter, ValidationError

from ..client import wire
from ..loop.mcp_streams import Outgoing, Source
from .listener import TooLong, read_line

# Nearly all are requests, which come first, so the other kinds need not be tried too.
_MESSAGES: TypeAdapter[JSONRPCMessage] = TypeAdapter(Annotated[JSONRPCMessage, Field(union_mode="left_to_right")])


class Replies(Outgoing):
    """When a connection ends, the SDK answers each open request with "Connection closed".

    That is sent to a client that has closed its own end, and may still read. When the daemon stops there is no
    answer, as after a crash, so that the client says what became of the call.
    """

    has_client_closed = False

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message
        says_closed = isinstance(message, JSONRPCError) and message.error.code == CONNECTION_CLOSED
        if says_closed and not self.has_client_closed:
            return
        await super().send(item)


class Incoming(Source):
    def __init__(
        self,
        reader: asyncio.StreamReader,
        outgoing: Replies,
        on_hello: Callable[[dict[str, Any]], None],
        first_line: bytes | TooLong,
    ) -> None:
        self._reader, self._outgoing, self._on_hello = reader, outgoing, on_hello
        self._read_ahead = [first_line]

    async def receive(self) -> SessionMessage:
        while True:
            await self._outgoing.until_read()
            if not (line := (await self._line()).strip()):
                continue
            try:
                message = _MESSAGES.validate_json(line.removeprefix(b"\xef\xbb\xbf"), by_name=False)
            except ValidationError as error:
                await self._outgoing.send_line(_refusal(line, error))
                continue
            if isinstance(message, JSONRPCNotification) and message.method == wire.HELLO:
                self._on_hello(message.params or {})
            elif isinstance(message, JSONRPCRequest) and _is_misshapen_call(message):
                advice = "tools/call takes `name`, a string, and `arguments`, a JSON object. Nothing ran."
                await self._outgoing.send_line(wire.error(message.id, wire.INVALID_PARAMS, advice))
            else:
                return SessionMessage(message)

    async def _line(self) -> bytes:
        try:
            line = self._read_ahead.pop() if self._read_ahead else await read_line(self._reader)
            if isinstance(line, TooLong):
                raise line
            if line:
                return line
        except TooLong as skipped:
            await self._outgoing.send_line(wire.too_long(*skipped.args))
            return b""
        self._outgoing.has_client_closed = True
        raise anyio.EndOfStream


def _is_misshapen_call(request: JSONRPCRequest) -> bool:
    params = request.params or {}
    is_sound = isinstance(params.get("name"), str) and isinstance(params.get("arguments"), dict | None)
    return request.method == "tools/call" and not is_sound


def _refusal(line: bytes, error: ValidationError) -> bytes:
    request_id = None
    with suppress(ValueError, RecursionError, AttributeError):
        request_id = found if isinstance(found := json.loads(line).get("id"), int | str) else None
    problem = error.errors(include_input=False)[0]
    if problem["type"] == "json_invalid":
        return wire.error(request_id, wire.PARSE_ERROR, f"{problem['msg']}. Send one JSON object a line.")
    where = ".".join(map(str, problem["loc"][1:])) or "the message"
    return wire.error(request_id, wire.INVALID_REQUEST, f"Not a JSON-RPC 2.0 message: {where}: {problem['msg']}.")
