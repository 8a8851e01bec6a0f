"""The daemon's end of one runner: a call like any other, whose command runs in the caller's process tree."""

import asyncio
import os
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

from .. import adapters
from ..adapters.adapter import Adapter, ShellStart
from ..agents.presence import Presence
from ..calls.call import Call, Clearance
from ..calls.pipeline import Pipeline
from ..calls.result import Result, Status
from ..calls.work import Plan, Start, Work, until_over
from ..client import frames
from ..errors import Refusal
from ..loop.sockets import write_if_open
from ..loop.tasks import Tasks
from ..places import Places
from ..policy.verdict import Level
from ..processes import sweep
from ..processes.external import External
from ..processes.host import CommandHost
from ..processes.identity import Client, label
from ..secrets.passwords import PASSWORD, PasswordLine
from ..tools.tool import Context
from .gate import Gate
from .plans import as_text

TOOL_NAME = "exec"
MAX_UNSENT_BYTES = 1 << 20  # of what a person types
STOP_AGAIN_SECONDS = 1.0
_UNKNOWN_WRAPPER = "No hook saw this command, so the steps that its client puts around it were assessed too."
_KILLED = "`shellgate exec` was killed while the command ran."


class _Masking(Enum):
    """Of which of a runner's streams. Secrets are hidden from a model, never from a person, a file or a program."""

    NONE = auto()
    ALL_BUT_FILES = auto()
    ALL = auto()  # a client may collect its command's output in a file


@dataclass(frozen=True, slots=True)
class _Request:
    client: str
    started: ShellStart
    cleared: Clearance | None
    cwd: str
    environment: Mapping[str, str]
    terminal: str  # the runner's: "caller's", "partly" or "none"
    masking: _Masking


class ExecServer:
    def __init__(
        self, places: Places, pipeline: Pipeline, gate: Gate, presence: Presence, context: Callable[[Call], Context]
    ) -> None:
        self._places = places
        self._pipeline = pipeline
        self._gate = gate
        self._presence = presence
        self._context = context

    async def serve(
        self,
        fields: Mapping[str, bytes],
        environment: Mapping[str, str],
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        """Returns once the call is recorded."""
        request = self._read(fields, environment)
        link = _Link(request.started.argv, request.masking, reader, writer)
        if request.started.command is None and not request.cleared:
            link.answer()
            return
        try:
            call = self._begin(request, link)
        except Refusal as refusal:
            link.answer(refusal=as_text(str(refusal)))
            return
        async with Tasks() as tasks:
            tasks.start(link.follow(on_leave=lambda: self._pipeline.abandon(call)))
            result = await self._pipeline.outcome(call)
        if not link.command:
            news = [] if request.cleared or call.abandoned else self._pipeline.news_for(call.client)
            link.answer(refusal=as_text(" ".join([result.text, *news])))

    def _read(self, fields: Mapping[str, bytes], environment: Mapping[str, str]) -> _Request:
        name = as_text(os.fsdecode(fields["client"]))
        arguments = [os.fsdecode(word) for word in frames.unpack(fields["arguments"])]
        cleared = None
        if "shell" in fields:
            adapter = adapters.BY_NAME[name]
            started = adapter.read_shell(os.fsdecode(fields["shell"]), arguments, environment)
            subjects = tuple(map(as_text, started.subjects))
            cleared = self._gate.pick_up(adapter, started._replace(subjects=subjects))
            masking = _Masking.ALL
        else:
            running_in = adapters.running_in(environment)
            masking = self._masking_of_exec(bool(name), running_in, bool(fields.get("is_nested")))
            name = name or (running_in.name if running_in else "cli")
            argv = ["bash", *arguments]
            has_names = len(arguments) > 2  # the policy cannot know what stands in $1, so it is shown that too
            started = ShellStart(argv, shlex.join(argv) if has_names else arguments[1])
        cwd = as_text(os.fsdecode(fields["cwd"]))
        return _Request(label(name), started, cleared, cwd, environment, fields["terminal"].decode(), masking)

    def _masking_of_exec(self, names_a_client: bool, running_in: Adapter | None, is_nested: bool) -> _Masking:
        """Inside a model's command, what reaches the model is masked further out, by its shell or its hook."""
        is_nested = is_nested or bool(running_in and self._gate.has_command_under_way(running_in.name))
        if names_a_client:
            return _Masking.ALL_BUT_FILES if is_nested else _Masking.ALL
        is_set_up = running_in and (self._places.home / "clients" / running_in.name).is_dir()
        return _Masking.ALL_BUT_FILES if is_set_up and not is_nested else _Masking.NONE

    def _begin(self, request: _Request, link: "_Link") -> Call:
        cleared = request.cleared
        text = cleared.command if cleared else as_text(request.started.command or "")

        async def start() -> Work:
            context = self._context(call)
            shown = call.plan.command if call.plan else text
            command = context.pool.show_external(shown, call.id, request.cwd, call.client)
            link.notes = [] if cleared else self._pipeline.news_for(call.client)  # else its hook tells them
            is_watched = request.terminal == "none" and self._presence.dashboards > 0
            mark = context.host.owners.new_mark(call.client.agent)
            link.let_run(command, mark, request.terminal == "caller's" or is_watched, context.host)
            return _ExternalWork(context.host, command, mark, link)

        async def plan(call: Call) -> Plan:
            context = self._context(call)
            context.host.owners.note_runner(call.client.agent)
            return await _plan(context, request, start)

        if cleared:
            client = cleared.call.client
            tool = cleared.call.tool_name
        else:
            client = self._presence.seen(Client(f"exec-{request.client}", request.client))
            tool = TOOL_NAME
        client = replace(client, environment=request.environment)
        call = self._pipeline.begin(client, tool, {"command": text}, plan, picks_up=cleared)
        return call


async def _plan(context: Context, request: _Request, start: Start) -> Plan:
    """What surrounds a command is the client's business once a hook has let the command through."""
    started = request.started
    if cleared := request.cleared:
        if started.command is None:
            return Plan(start, cleared.verdict, cleared.command, cleared.cwd, may_change=())
        is_unchanged = cleared.command in map(as_text, started.subjects)
        line = cleared.command if is_unchanged else as_text(started.command)
        plan = await context.line_plan(start, line, request.cwd)
        return replace(plan, command=cleared.command) if cleared.covers(plan) else plan
    command = as_text(started.command or "")
    plan = await context.line_plan(start, as_text(started.wrapper or command), request.cwd)
    verdict = plan.verdict
    if started.wrapper and verdict.level is Level.ASKS:
        verdict = replace(verdict, reasons=(*verdict.reasons, _UNKNOWN_WRAPPER), risky_parts=())
    return replace(plan, command=command, verdict=verdict)


class _Link:
    """The connection to one runner."""

    def __init__(
        self, argv: list[str], masking: _Masking, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._argv = argv
        self._masking = masking
        self._reader = reader
        self._writer = writer
        self.command: External | None = None
        self.was_killed = False
        self.notes: list[str] = []
        self._on_change: Callable[[], None] = lambda: None

    def answer(self, **fields: str | bytes) -> None:
        self.send(frames.ANSWER, frames.pack_fields({"argv": frames.pack(self._argv), **fields}))

    def let_run(self, command: External, mark: int, has_terminal: bool, host: CommandHost) -> None:
        def type_into(data: bytes) -> None:
            if password := line.add(data, is_hidden=command.is_secret):
                forms = host.secrets.learn_typed(PASSWORD, password)
                if is_for_a_model:
                    self.send(frames.HIDE, frames.pack_fields(forms))
            self.send(frames.INPUT, data)

        is_for_a_model = self._masking is not _Masking.NONE and host.secrets.is_on
        line = PasswordLine()
        self.command = command
        self._on_change = host.changes.announce
        if has_terminal:
            command.on_input = type_into
        self.answer(
            mark=str(mark),
            terminal="1" if has_terminal else "",
            notes=frames.pack(map(as_text, self.notes)),
            secrets=host.secrets.packed_for_exec() if is_for_a_model else b"",
            spares_files="1" if self._masking is _Masking.ALL_BUT_FILES else "",
        )

    def send(self, kind: bytes, body: bytes = b"") -> None:
        if self._writer.transport.get_write_buffer_size() + len(body) > MAX_UNSENT_BYTES and kind == frames.INPUT:
            raise Refusal("The program is not reading its input, so nothing was typed.")
        write_if_open(self._writer, frames.frame(kind, body))

    async def follow(self, on_leave: Callable[[], None]) -> None:
        """Nothing comes before the answer, but the end of the connection if `exec` is killed."""
        with suppress(asyncio.IncompleteReadError, ConnectionError, ValueError):
            while True:
                header = await self._reader.readexactly(frames.HEADER_BYTES)
                length = frames.length_of(header)
                if length > frames.MAX_BYTES or not self.command:
                    break
                body = await self._reader.readexactly(length)
                if self.command.running:
                    self._take(self.command, header[:1], body)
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


class _ExternalWork(Work):
    def __init__(self, host: CommandHost, command: External, mark: int, link: _Link) -> None:
        self._host = host
        self._command = command
        self._mark = mark
        self._link = link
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
