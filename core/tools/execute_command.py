import errno
import signal
from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from pydantic import Field

from ..calls.result import Result, Status
from ..calls.work import Plan, Work, until_over
from ..errors import Refusal
from ..loop.timers import time_limit
from ..output.excerpts import Excerpt, chars_within, head_and_tail
from ..output.store import Output
from ..processes import room
from ..processes.piped import Piped
from ..sandbox.hints import is_bubblewraps_own
from ..settings.model import Settings
from ..shells.pool import Target
from . import surprises
from .reports import note_sandbox
from .tool import FOLDER_NAMES, TIME_NAMES, Context, MaxChars, Milliseconds, Text, Tool


class ExecuteCommand(Tool):
    """Run one command with no terminal, no input and no memory of earlier ones, and get stdout and stderr apart. At
    its deadline it is killed with everything it started. For servers and watchers use run_in_terminal."""

    tool_name = "execute_command"
    other_names = MappingProxyType({"path": FOLDER_NAMES, "timeout": TIME_NAMES})

    command: Text
    path: Text = Field(".", description="Directory to run in, relative to your start folder.")
    profile: str | None = Field(None, description="bash, zsh, sh or pwsh.")
    timeout: Milliseconds | None = Field(None, description="Deadline in milliseconds. 0 is the default one.")
    max_chars: MaxChars | None = Field(None, alias="maxChars", description="Longer output comes as head and tail.")

    async def plan(self, context: Context) -> Plan:
        host, call_id = context.host, context.call.id
        profile, cwd = host.profile(self.profile), context.folder("path", self.path)
        target = Target(profile, cwd, host.marks.new())

        async def start() -> Work:
            room.check_descriptors()
            stdout, stderr = host.new_output(call_id), host.new_output(f"{call_id}-stderr")
            process = Piped(self.command, call_id, cwd, (stdout, stderr), target.mark)
            process.new_sieve = host.secrets.sieve
            argv, process.bounds = profile.one_command(self.command), host.bounds
            try:
                argv = host.bubblewrap.wrap(process.bounds, argv, cwd) if process.bounds else argv
                process.start(host.children, argv, host.environment_of(context.call.client))
            except OSError as error:
                is_too_long = error.errno == errno.E2BIG
                advice = " Use execute_shell_command_code, which has no such limit." if is_too_long else ""
                raise Refusal(f"The command could not be started: {error.strerror}.{advice}") from None
            console = context.pool.consoles.show(context.call.client, process)
            context.pool.last_active, console.started_by = console.id, context.call.client
            return _PipedWork(context, process, self._deadline_ms(context), context.max_chars(self.max_chars))

        plan = await context.command_plan(start, self.command, cwd, target)
        return replace(plan, is_piped=True)

    @classmethod
    def input_schema(cls, settings: Settings) -> dict[str, Any]:
        schema = super().input_schema(settings)
        if longest := settings.timeouts.command_execution_max_ms:
            schema["properties"]["timeout"]["maximum"] = longest
        return schema

    def _deadline_ms(self, context: Context) -> int:
        timeouts = context.settings.timeouts
        wanted = self.timeout or timeouts.command_execution_ms
        allowed = min(wanted, timeouts.command_execution_max_ms or wanted)
        return round(context.call.within_deadline(allowed / 1000) * 1000)


class _PipedWork(Work):
    def __init__(self, context: Context, process: Piped, deadline_ms: int, max_chars: int) -> None:
        self._host, self._process, self._max_lines = context.host, process, context.call.client.max_lines
        self._client, self.execution = context.call.client, process
        self._deadline_ms, self._max_chars = deadline_ms, max_chars
        self._timed_out = False

    async def finish(self) -> Result:
        process = self._process
        with suppress(TimeoutError):
            async with time_limit(self._deadline_ms / 1000):
                await until_over(process.changes, lambda: not process.running or process.stopped, process.save)
        if process.running:
            self._host.children.reap()  # it may have ended, and the news not have been read yet
        if process.running:
            self._timed_out = not process.stopped
            process.stopped = True
            await process.kill()
            self._host.children.reap()
        result = self.so_far()
        if process.bounds and process.status and is_bubblewraps_own(result.fields["stderr"]):
            self._host.bubblewrap.proven = None  # so the next call tries it alone first
        for output in (process.stdout, process.stderr):
            self._host.outputs.finish(output)
        return result

    def abandon(self) -> None:
        self._process.stop()

    def so_far(self) -> Result:
        code = self._process.status
        fields: dict[str, Any] = {
            "cwd": self._process.cwd,
            "exitCode": self._process.exit_code,
            "signal": _signal_name(-code) if code and code < 0 else None,
            "durationMs": round(self._process.seconds * 1000),
            "timedOut": self._timed_out,
            **self._streams(),
        }
        status, state = self._state(fields["exitCode"], fields["signal"])
        state = self._host.usable(state).removesuffix(".")
        files = " and ".join(dict.fromkeys(filter(None, (fields.get("outputFile"), fields.get("stderrFile")))))
        stderr = f"[stderr]\n{fields['stderr']}" if fields["stderr"] else ""
        text = "".join(part.removesuffix("\n") + "\n" for part in (fields["stdout"], stderr) if part)
        if problem := self._process.stdout.problem or self._process.stderr.problem:
            state += f". Not all of the output could be kept: {problem}"
        if files:
            state += f". The full output is in {files}"
        text += f"[{state}]"
        if hint := note_sandbox(self._process.bounds, fields, fields["stdout"] + fields["stderr"]):
            text += f"\n[{hint}]"
        printed = fields["stdout"] + fields["stderr"]
        notes = surprises.of_command(self._process.text, fields["exitCode"], lambda: printed, self._variable)
        return Result(status, text, fields, unsuccessful=status is Status.STOPPED or bool(code)).with_notes(*notes)

    def _streams(self) -> dict[str, Any]:
        """The two share `max_chars`, and a short one leaves its room to the other."""
        stdout, stderr = self._process.stdout, self._process.stderr
        errors = self._excerpt(stderr, max(self._max_chars - stdout.size, self._max_chars // 2, 1))
        output = self._excerpt(stdout, max(self._max_chars - len(errors.text), 1))
        fields = {"stdout": output.text, "stderr": errors.text, "truncated": output.truncated or errors.truncated}
        if errors.truncated and (path := stderr.save()):
            fields["outputFile"] = fields["stderrFile"] = str(path)
        if output.truncated and (path := stdout.save()):
            fields["outputFile"] = str(path)
        return fields

    def _variable(self, name: str) -> str | None:
        return self._host.environment_of(self._client).get(name)

    def _excerpt(self, stream: Output, max_chars: int) -> Excerpt:
        output = stream.snapshot()
        return head_and_tail(output, chars_within(output, max_chars, self._max_lines and self._max_lines // 2))

    def _state(self, code: int | None, signal_name: str | None) -> tuple[Status, str]:
        if self._timed_out:
            return Status.STOPPED, (
                f"Timed out: killed at its deadline of {self._deadline_ms} ms, with everything it started. "
                "Give a longer `timeout`. Or use run_in_terminal"
            )
        if self._process.stopped:
            return Status.STOPPED, "Killed: a person stopped it, or the call was cancelled"
        if code is None:
            return Status.RUNNING, f'Still running. Call wait_for_call with callId "{self._process.call_id}"'
        return Status.COMPLETED, f"exit {code}" + (f", killed by {signal_name}" if signal_name else "")


def _signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), str(number))
