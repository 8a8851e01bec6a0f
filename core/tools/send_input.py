from dataclasses import dataclass, replace
from types import MappingProxyType

from pydantic import Field

from ..calls.result import Result, Status
from ..calls.work import HIDDEN, Plan, Watch, Work
from ..errors import Refusal
from ..output.excerpts import Limits, last_lines
from ..output.transcript import new_since
from ..policy import typed_input
from ..policy.typed_input import Line, Readers, Typing
from ..policy.verdict import Level, Verdict
from ..shells import readers
from ..shells.command import Command
from ..shells.keys import encode_key
from ..shells.shell import Shell
from ..wording.text import shorten
from .delivery import Delivery
from .reports import delivering, report, screen_of
from .tool import SHELL_NAMES, TIME_NAMES, Context, Count, Milliseconds, Tool

MAX_KEYS = 1000
LAST_WORDS_CHARS = 2000  # of a command that has ended unseen


class SendInputToShell(Tool):
    """Type into the program running in a shell: answer a prompt, drive a REPL or an editor, or press keys such as
    ctrl+c. Returns the new output once it ends or waits again. Leave passwords to the person."""

    tool_name = "send_input_to_shell"
    other_names = MappingProxyType({"shellId": SHELL_NAMES, "waitTimeMs": (*TIME_NAMES, "wait_ms")})

    shell_id: str = Field(alias="shellId")
    input: str | None = Field(None, description="Text to type. An empty one only presses enter.")
    include_newline: bool = Field(True, alias="includeNewline", description="Press enter after input.")
    keys: list[str] | None = Field(
        None, max_length=MAX_KEYS, description="Pressed after input: enter, escape, tab, up, ctrl+c, ..."
    )
    wait_time_ms: Milliseconds = Field(3000, alias="waitTimeMs", description="The longest to wait for a response.")
    tail_lines: Count = Field(50, alias="tailLines")
    save_output: bool = Field(True, alias="saveOutput", description="Also give outputFile.")
    capture_output: bool = Field(True, alias="captureOutput", description="False returns at once, with no output.")

    async def plan(self, context: Context) -> Plan:
        shell = context.pool.get_for_agent(self.shell_id)
        context.refuse_placeholders(self.input or "", "nothing was sent")
        data, command = self._bytes(shell), shell.running
        rests_on: dict[str, object] = {
            f"The command in {shell.id} that this input was for has ended, so nothing was sent.": command
        }
        if command and command.personal:
            raise Refusal(
                f"{shell.id} runs something that a person started there, so nothing was sent. Use another shell."
            )
        if not command:
            return Plan(lambda: _nothing_is_running(shell), command=HIDDEN, private=True)
        if (bounds := context.host.bounds) and bounds != command.bounds:
            raise Refusal(f"{shell.id} started this outside the present sandbox, so nothing was sent. Stop it.")
        who, keys = readers.find(shell.process, command), typed_input.follow(command.typed, data.decode())
        rests_on[f"The line in {shell.id} has changed, so nothing was sent. Read it first."] = command.typed
        if who.shell != 0:  # 0 is a shell that is yet to start, whatever its pid will be
            rests_on[f"The line's reader in {shell.id} has changed, so nothing was sent. Read it first."] = who.shell
        verdict = typed_input.assess(context.policy(shell), keys, who)
        start = _Delivery(self, context, shell, command, command.typed, who)
        private = who.hidden or command.typed.hidden
        if private and verdict.level is not Level.ASKS:
            return Plan(start, _without_the_text(verdict), HIDDEN, who.cwd, private=True, rests_on=rests_on)
        return Plan(start, verdict, self._shown(keys), who.cwd, private=private, rests_on=rests_on)

    def _shown(self, keys: Typing) -> str:
        """The whole of each line that it enters, and the keys by name."""
        lines = [text for text in (keys.text, keys.left.text) if text]
        named = ", ".join(key for key in self.keys or () if len(key) > 1)
        return ("\n".join(lines) + (f" (keys: {named})" if named else "")).lstrip(" ") or "(no text)"

    async def deliver(self, planned: "_Delivery") -> Work | Result:
        context, shell, command = planned.context, planned.shell, planned.command
        await shell.until_started()
        if not shell.running:
            return await _nothing_is_running(shell)
        if shell.running is not command:
            raise Refusal(f"{shell.id} has gone on to another command, so nothing was sent. Read it first.")
        data = self._bytes(shell)
        keys = typed_input.follow(command.typed, data.decode())
        overtaken = command.typed != planned.before
        if overtaken and typed_input.assess(context.policy(shell), keys, planned.who).level is not Level.ALLOWED:
            raise Refusal(f"Another call typed into {shell.id} first, so nothing was sent. Read it, and send again.")
        before = command.transcript.bookmark()
        context.pool.last_active = shell.id
        if self.input and not planned.who.hidden:
            command.expect_echo(self.input.encode())
        shell.send(data)
        command.typed = keys.left._replace(hidden=keys.left.hidden or (planned.who.hidden and bool(keys.left.text)))
        if not self.capture_output:
            return delivering(report(shell, command, None), None)

        def so_far() -> Result:
            now, max_chars = command.transcript.snapshot(), context.max_chars()
            new = screen_of(shell, command, max_chars) or last_lines(
                now, self.tail_lines, max_chars, new_since(before, now)
            )
            return delivering(report(shell, command, new, save=self.save_output), Limits(max_chars, self.tail_lines))

        async def wait() -> Result:
            await shell.settle(command, self.wait_time_ms / 1000)
            return so_far()

        return Watch(wait(), so_far)

    def _bytes(self, shell: Shell) -> bytes:
        typed = self.input or ""
        if self.include_newline and (typed or not self.keys):
            typed += "\n"
        arrows = bool(self.keys) and shell.screen.emulator.application_cursor
        keys = b"".join(encode_key(key, arrows) for key in self.keys or ())
        return typed.replace("\r\n", "\n").replace("\n", "\r").encode() + keys  # the enter key sends a return


@dataclass(frozen=True, slots=True)
class _Delivery:
    """A plan's `start`. Another call may type into the shell before it, while the shell is still starting."""

    tool: SendInputToShell
    context: Context
    shell: Shell
    command: Command
    before: Line
    who: Readers

    async def __call__(self) -> Work | Result:
        return await self.tool.deliver(self)


def _without_the_text(verdict: Verdict) -> Verdict:
    reasons = (f"The hidden input is refused by the {verdict.rule or 'policy'}.",) if verdict.reasons else ()
    return replace(verdict, reasons=reasons, risky_parts=(), losses=())


async def _nothing_is_running(shell: Shell) -> Result:
    last = shell.last
    ending = f" Its last command, `{shorten(last.text, 80)}`, ended with exit code {last.exit_code}." if last else ""
    advice = " Use execute_shell_command_code to run another."
    reason = shell.host.usable(f"{shell.id} is {shell.status}, so nothing was sent.{ending}{advice}")
    fields = {"reasons": [reason], "shellId": shell.id, "exitCode": last.exit_code if last else None}
    result = Result(Status.FAILED, reason, fields)
    return (
        replace(result, deliver=Delivery(shell, last, "", 0, "", Limits(LAST_WORDS_CHARS), says_if_none=False))
        if last
        else result
    )
