"""The daemon's end of one `shellgate exec`: a call like any other, whose command runs in the caller's process tree."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from mcp_types import JSONRPCRequest, RequestParams
from pydantic import Field, ValidationError

from ..agents.presence import Presence
from ..calls.call import Call, Clearance
from ..calls.pipeline import Pipeline
from ..calls.result import Result, Status
from ..calls.work import Plan, Work, until_over
from ..client import frames, wire
from ..errors import Refusal
from ..loop.sockets import write_if_open
from ..loop.tasks import Tasks
from ..policy.verdict import Level, Verdict
from ..processes import sweep
from ..processes.external import External
from ..processes.host import CommandHost
from ..processes.identity import Client, label
from ..processes.marks import new_mark
from ..secrets.passwords import PASSWORD, PasswordLine
from ..service.own_tools import OwnTools
from ..tools.tool import Context, Text
from ..wording.problems import explain

TOOL_NAME = "exec"
MAX_UNSENT_BYTES = 1 << 20  # of what a person types
STOP_AGAIN_SECONDS = 1.0
_UNKNOWN_WRAPPER = "No hook saw this command, so the steps that its client puts around it were assessed too."
_KILLED = "`shellgate exec` was killed while the command ran."


class ExecRequest(RequestParams):
    client: str = Field(max_length=200)
    command: Text | None = None  # None: it only shows what a hook has let through, and has no say
    picks_up: str | None = None
    session: str | None = None
    wrapper: Text | None = None  # all that will run, if it has more than the command and steps that are known
    cwd: Text = Field(pattern="^/")
    environment: dict[str, str] = Field(default_factory=dict)
    terminal: Literal["caller's", "partly", "none"]


class ExecServer:
    def __init__(
        self, pipeline: Pipeline, own_tools: OwnTools, presence: Presence, context: Callable[[Call], Context]
    ) -> None:
        self._pipeline, self._own_tools, self._presence, self._context = pipeline, own_tools, presence, context

    async def serve(self, message: JSONRPCRequest, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Returns once the call is recorded."""
        link = _Link(message.id, reader, writer)
        link.write(wire.encode(method=wire.RECEIVED))
        try:
            request = ExecRequest.model_validate(message.params or {})
            cleared = None
            if request.picks_up:
                cleared = self._own_tools.pick_up(request.client, request.session, request.picks_up)
            if request.command is None and not cleared:
                link.answer()
                return
            call = self._begin(request, cleared, link)
        except (ValidationError, Refusal) as error:
            link.answer(refusal=explain(error, "field", []) if isinstance(error, ValidationError) else str(error))
            return
        async with Tasks() as tasks:
            tasks.start(link.follow(on_leave=lambda: self._pipeline.abandon(call)))
            result = await self._pipeline.outcome(call)
        if not link.command:
            news = [] if cleared or call.abandoned else self._pipeline.news_for(call.client)
            link.answer(refusal=" ".join([result.text, *news]))

    def _begin(self, request: ExecRequest, cleared: Clearance | None, link: "_Link") -> Call:
        async def plan(call: Call) -> Plan:
            context = self._context(call)

            async def start() -> Work:
                command = context.pool.show_external(call.client.name, text, call.id, request.cwd, call.client)
                link.notes = [] if cleared else self._pipeline.news_for(call.client)  # else its hook tells them
                is_watched = request.terminal == "none" and self._presence.dashboards > 0
                # A mark from no block of the daemon's, so that `stop` leaves the command to its caller.
                mark = new_mark(context.host.places.home_id)
                link.let_run(command, mark, request.terminal == "caller's" or is_watched, context.host)
                return _ExternalWork(context.host, command, mark, link)

            if cleared and request.command is None:
                return Plan(start, cleared.verdict, text, cleared.cwd, may_change=())
            if cleared:
                assessed = await context.line_plan(start, text, request.cwd)
                return replace(assessed, command=cleared.command) if cleared.covers(assessed) else assessed
            assessed = await context.line_plan(start, request.wrapper or text, request.cwd)
            return replace(assessed, command=text, verdict=_with_wrapper_noted(assessed.verdict, request))

        text = cleared.command if cleared and request.command is None else request.command or ""
        name = label(request.client)
        known = cleared.call.client if cleared else self._presence.seen(Client(f"exec-{name}", name))
        client = replace(known, environment=wire.decoded(request.environment))
        tool = cleared.call.tool_name if cleared else TOOL_NAME
        return self._pipeline.begin(client, tool, {"command": text}, plan, picks_up=cleared)


def _with_wrapper_noted(verdict: Verdict, request: ExecRequest) -> Verdict:
    if request.wrapper and verdict.level is Level.ASKS:
        return replace(verdict, reasons=(*verdict.reasons, _UNKNOWN_WRAPPER), risky_parts=())
    return verdict


class _Link:
    def __init__(self, request_id: wire.RequestId, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._request_id, self._reader, self._writer = request_id, reader, writer
        self.command: External | None = None
        self.was_killed = False
        self.notes: list[str] = []
        self._on_change: Callable[[], None] = lambda: None

    def answer(self, **result: object) -> None:
        self.write(wire.encode(id=self._request_id, result=result))

    def let_run(self, command: External, mark: int, has_terminal: bool, host: CommandHost) -> None:
        def type_into(data: bytes) -> None:
            if password := line.add(data, is_hidden=command.is_secret):
                forms = host.secrets.learn_typed(PASSWORD, password)
                self.send(frames.HIDE, json.dumps({form.decode("latin-1"): PASSWORD for form in forms}).encode())
            self.send(frames.INPUT, data)

        self.command, self._on_change, line = command, host.changes.announce, PasswordLine()
        if has_terminal:
            command.on_input = type_into
        self.answer(mark=mark, terminal=has_terminal, notes=self.notes, secrets=host.secrets.forms_for_exec())

    def send(self, kind: bytes, body: bytes = b"") -> None:
        if self._writer.transport.get_write_buffer_size() + len(body) > MAX_UNSENT_BYTES and kind == frames.INPUT:
            raise Refusal("The program is not reading its input, so nothing was typed.")
        self.write(frames.frame(kind, body))

    async def follow(self, on_leave: Callable[[], None]) -> None:
        """Nothing comes before the answer, but the end of the connection if `exec` is killed."""
        with suppress(asyncio.IncompleteReadError, ConnectionError, ValueError):
            while True:
                kind, length = frames.HEADER.unpack(await self._reader.readexactly(frames.HEADER.size))
                if length > frames.MAX_BYTES or not self.command:
                    break
                body = await self._reader.readexactly(length)
                if self.command.running:
                    self._take(self.command, kind, body)
                await asyncio.sleep(0)  # a flood must not hold up the loop
        if not self.command:
            on_leave()
        elif self.command.running:
            self.was_killed = self.command.stopped = True
            self.command.end(None)

    def _take(self, command: External, kind: bytes, body: bytes) -> None:
        if kind == frames.OUTPUT:
            command.feed(body)
        elif kind == frames.DROPPED:
            command.feed(b"\n[%d bytes came too fast to be shown here; the agent got them]\n" % int(body))
        elif kind == frames.SECRET:
            command.is_secret = bool(int(body))
            self._on_change()
        elif kind == frames.ORPHANED:
            self.was_killed = True
        elif kind == frames.ENDED:
            command.stopped = command.stopped or self.was_killed
            command.end(int(body))

    def write(self, data: bytes) -> None:
        write_if_open(self._writer, data)


class _ExternalWork(Work):
    def __init__(self, host: CommandHost, command: External, mark: int, link: _Link) -> None:
        self._host, self._command, self._mark, self._link = host, command, mark, link
        self.execution = command

    async def finish(self) -> Result:
        command = self._command
        await until_over(command.changes, lambda: not command.running or command.stopped, command.transcript.save)
        while command.running:
            self._link.send(frames.STOP)
            await asyncio.to_thread(sweep.end, lambda: sweep.marked({self._mark}))
            await command.changes.until(lambda: not command.running, STOP_AGAIN_SECONDS)
        self._host.outputs.finish(command.transcript.output)
        self._host.changes.announce()
        return self.so_far()

    def so_far(self) -> Result:
        command = self._command
        status = Status.RUNNING if command.running else Status.STOPPED if command.stopped else Status.COMPLETED
        fields = {"cwd": command.cwd, "exitCode": None if command.status is None else command.exit_code}
        return Result(status, f"[{status}]", {**fields, "reasons": [_KILLED]} if self._link.was_killed else fields)

    def abandon(self) -> None:
        """Its caller left just as it was let run."""
        if self._command.running:
            self._link.was_killed = self._command.stopped = True
            self._command.end(None)
