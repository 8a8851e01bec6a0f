"""A socket as the message streams that the MCP SDK reads and writes."""

import asyncio
import json
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Self

import anyio
from mcp.shared.message import SessionMessage
from pydantic_core import to_json

from .sockets import write_if_open


class Stream:
    async def aclose(self) -> None:
        """Does nothing: whoever opened the socket closes it."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class Outgoing(Stream):
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer

    async def send(self, item: SessionMessage, /) -> None:
        await self.send_message(**item.message.model_dump(by_alias=True, exclude_unset=True))

    async def send_message(self, **message: object) -> None:
        message = {"jsonrpc": "2.0", **message}
        try:
            line = to_json(message, inf_nan_mode="null")
        except ValueError:  # a path that is not UTF-8
            line = json.dumps(message, ensure_ascii=False).encode(errors="replace")
        await self.send_line(line + b"\n")

    async def send_line(self, line: bytes) -> None:
        self.write(line)
        await self.until_read()

    def write(self, line: bytes) -> None:
        write_if_open(self._writer, line)

    async def until_read(self) -> None:
        """Waits until the client has room for more. So one that does not read its replies is not read from either."""
        with suppress(ConnectionError):
            await self._writer.drain()


class Source(Stream, ABC):
    @abstractmethod
    async def receive(self) -> SessionMessage:
        """The next message. Raises `anyio.EndOfStream` at the end."""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None
