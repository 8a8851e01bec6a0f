"""Serves the connection of a hook or a runner: one request, a receipt, and an answer."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress

from .. import adapters, addresses
from ..adapters.adapter import Adapter, Answer, Moment, SessionEvent, cause_of
from ..adapters.session_records import MISSHAPEN
from ..client import fallback, frames
from ..errors import Refusal
from ..loop.sockets import write_if_open
from ..loop.tasks import Tasks
from ..places import Places
from .exec_session import ExecServer
from .gate import Gate
from .plans import checked
from .session_watch import SessionWatch

QUICK_BYTES = 64 << 10  # a longer event is read in a thread


class HookServer:
    def __init__(self, places: Places, gate: Gate, execs: ExecServer, sessions: SessionWatch) -> None:
        self._places = places
        self._gate = gate
        self._execs = execs
        self._sessions = sessions

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """After the greeting."""
        try:
            header = await reader.readexactly(frames.HEADER_BYTES)
            if frames.length_of(header) > frames.MAX_REQUEST_BYTES:
                return
            request = frames.unpack_fields(await reader.readexactly(frames.length_of(header)))
            environment = _decoded(request.pop("environment"))
        except (asyncio.IncompleteReadError, ValueError, KeyError):
            return
        write_if_open(writer, frames.frame(frames.RECEIVED))
        if header.startswith(frames.EXEC):
            await self._execs.serve(request, environment, reader, writer)
            return
        async with Tasks() as tasks:
            answering = tasks.start(self._answer(request, environment, writer))
            leaving = tasks.start(_until_gone(reader))
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)

    async def _answer(
        self, request: dict[str, bytes], environment: dict[str, str], writer: asyncio.StreamWriter
    ) -> None:
        adapter = adapters.for_hook(request["client"].decode())
        try:
            answer = await self._answer_event(adapter, request, environment)
        except (Refusal, *MISSHAPEN) as error:
            given = request["event"], environment, os.fsdecode(request["cwd"]), str(self._places.home)
            answer = await asyncio.to_thread(fallback.answer, adapter, *given, cause_of(error))
        fields: Mapping[str, str | bytes] = {"elsewhere": ""}
        if answer is not None:
            out, err = (text.encode(errors="replace") for text in (answer.out, answer.err))
            fields = {"code": str(answer.code), "out": out, "err": err}
        write_if_open(writer, frames.frame(frames.ANSWER, frames.pack_fields(fields)))

    async def _answer_event(
        self, adapter: Adapter, request: dict[str, bytes], environment: dict[str, str]
    ) -> Answer | None:
        """None if the client works in another workspace."""
        given = request["event"], environment, os.fsdecode(request["cwd"])
        is_long = len(request["event"]) > QUICK_BYTES
        event = await asyncio.to_thread(adapter.read, *given) if is_long else adapter.read(*given)
        if not event:
            return Answer()
        if not request["is_sure"]:
            workspace = addresses.workspace_above(adapter.project_of(event.fields, environment))
            if workspace != str(self._places.workspace):
                return None
        self._sessions.follow(adapter, str(event.fields.get("transcript_path") or ""))
        if isinstance(event, SessionEvent):  # it has started this daemon, which is all that it is for
            return Answer()
        if event.moment is not Moment.READ:
            event = checked(event)
        return await self._gate.answer(adapter, event, environment, float(request["seconds"]))


def _decoded(packed: bytes) -> dict[str, str]:
    variables = frames.unpack_pairs(packed).items()
    usable = ((name, value) for name, value in variables if name and b"=" not in name and b"\0" not in name + value)
    return {os.fsdecode(name): os.fsdecode(value) for name, value in usable}


async def _until_gone(reader: asyncio.StreamReader) -> None:
    with suppress(ConnectionError):
        await reader.read(1)
