"""Serves the connection of a hook or a runner: one request, a receipt, and an answer."""

import asyncio
import os
import time
from collections.abc import Mapping
from contextlib import suppress

from .. import adapters, addresses
from ..adapters.adapter import PROMPT, Adapter, Answer, Moment, cause_of, hook_output
from ..adapters.session_records import MISSHAPEN
from ..adapters.sessions import Happening, SessionEvent
from ..client import fallback, frames
from ..errors import Refusal
from ..loop.sockets import write_if_open
from ..loop.tasks import Tasks
from ..places import Places
from ..processes.callers import PEER_ANCESTORS
from .exec_session import ExecServer
from .gate import Gate
from .plans import checked
from .session_news import SessionNews
from .session_watch import SessionWatch

QUICK_BYTES = 64 << 10  # a longer event is read in a thread


class HookServer:
    def __init__(
        self, places: Places, gate: Gate, execs: ExecServer, sessions: SessionWatch, news: SessionNews
    ) -> None:
        self._places = places
        self._gate = gate
        self._execs = execs
        self._sessions = sessions
        self._news = news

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
        PEER_ANCESTORS.set([int(pid) for pid in request.get("ancestors", b"").split()])
        sent_at = min(float(request.get("sent_at", "inf")), time.time())
        if isinstance(event, SessionEvent):
            return await self._hear(adapter, event, environment, sent_at)
        if event.moment is not Moment.READ:
            event = checked(event)
        if event.step.tool != PROMPT and adapter.sessions.happenings:
            await self._news.hear_of_tool(adapter, event, environment, sent_at)
        answer = await self._gate.answer(adapter, event, environment, float(request["seconds"]))
        if event.step.tool == PROMPT and answer == Answer() and (prompt := adapter.sessions.read(event.fields)):
            return await self._hear(adapter, prompt, environment, sent_at)
        return answer

    async def _hear(self, adapter: Adapter, event: SessionEvent, environment: dict[str, str], sent_at: float) -> Answer:
        """The person's messages go along with a prompt, but only if its hook is sure to be waiting still."""
        await self._news.hear(adapter, event, environment, sent_at)
        takes_notes = event.happening is Happening.PROMPTED and adapter.sessions.takes_notes_with_prompt
        is_waiting = time.time() < sent_at + frames.NEWS_SECONDS * 0.6
        if takes_notes and is_waiting and not event.subagent and (messages := self._news.messages_for(event.session)):
            return hook_output(event.fields["hook_event_name"], additionalContext=" ".join(messages))
        return Answer()


def _decoded(packed: bytes) -> dict[str, str]:
    variables = frames.unpack_pairs(packed).items()
    usable = ((name, value) for name, value in variables if name and b"=" not in name and b"\0" not in name + value)
    return {os.fsdecode(name): os.fsdecode(value) for name, value in usable}


async def _until_gone(reader: asyncio.StreamReader) -> None:
    with suppress(ConnectionError):
        await reader.read(1)
