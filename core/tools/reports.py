"""Results about a shell's command: the facts, and a text that says what to do next."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..calls.result import Result, Status
from ..calls.work import Work, until_over
from ..output.excerpts import Excerpt, Limits, chars_within, head_and_tail
from ..sandbox.bounds import Bounds
from ..sandbox.hints import explain
from ..shells.background import AMPERSAND
from ..shells.command import EXPIRING_SOON_SECONDS, Command
from ..shells.jobs import Job
from ..shells.shell import Shell
from ..shells.waiting import Waiting
from ..wording.text import iso_time, shorten
from . import surprises
from .delivery import Delivery, as_lines, the_rest

LISTED_COMMAND_CHARS = 300
EXPLAINED_CHARS = 20_000
_RENEWED = "To bring the sandbox up to date, it was first restarted with only its directory and exported variables."


class CommandWork(Work):
    def __init__(
        self,
        shell: Shell,
        command: Command,
        max_chars: int,
        *,
        silent: bool = False,
        max_lines: int | None,
    ) -> None:
        self._shell, self._command, self._max_chars, self._silent = shell, command, max_chars, silent
        self._note = ""
        self._max_lines, self._waited_for = max_lines, False
        self.execution = command
        self.notes: list[str] = []
        self._only_starts = command.timer_seconds is None

    async def finish(self) -> Result:
        command = self._command
        await until_over(command.changes, lambda: not command.running, command.transcript.save)
        return self.so_far()

    async def pause(self) -> bool:
        """The timer bounds the first wait only. Whoever waits again wants the end, or a prompt that they can answer."""
        command, is_first = self._command, not self._waited_for
        self._waited_for = True
        if not is_first:
            self._only_starts = False
            await self._until_end_or_own_prompt()
        elif command.timer_seconds is not None:
            await self._shell.settle(command)
        return command.running

    async def jobs(self) -> Callable[[], bool] | None:
        left = await asyncio.to_thread(self._shell.leftovers) if AMPERSAND.search(self._command.text) else []
        return (lambda: any(process.is_running() for process in left)) if left else None

    async def _until_end_or_own_prompt(self) -> None:
        """A password, or any prompt in a shell that is taken over, is the person's to answer."""
        shell, command = self._shell, self._command
        while command.running:
            await shell.host.changes.until(lambda: not (command.running and _is_up_to_the_person(shell, command)))
            await shell.settle(command, math.inf)
            if not _is_up_to_the_person(shell, command):
                return

    def so_far(self) -> Result:
        shell, command = self._shell, self._command
        excerpt = None
        if not self._silent:
            output = command.transcript.snapshot()
            max_chars = chars_within(output, self._max_chars, self._max_lines)
            excerpt = screen_of(shell, command, self._max_chars) or head_and_tail(output, max_chars)
        result = report(shell, command, excerpt, save=self._silent, note=self._note, notes=self.notes)
        if self._only_starts and command.running and command.waiting is Waiting.NO:
            # Whatever it has printed by now is left for the wait that follows, which could not match it otherwise.
            return delivering(result, Limits(self._max_chars), is_silent=True, moves_place=False)
        return delivering(result, Limits(self._max_chars), is_silent=self._silent)


def _is_up_to_the_person(shell: Shell, command: Command) -> bool:
    return shell.held or command.waiting is Waiting.SECRET


def screen_of(shell: Shell, command: Command, max_chars: int) -> Excerpt | None:
    """What a full-screen program shows, if one is running."""
    if not (command.running and command.transcript.full_screen):
        return None
    text = shell.screen.emulator.text()
    return Excerpt(text[:max_chars], len(text) > max_chars)


def report(
    shell: Shell,
    command: Command,
    excerpt: Excerpt | None,
    *,
    save: bool = False,
    note: str = "",
    notes: Sequence[str] = (),
) -> Result:
    """`note` is for the text alone. `notes` tell of surprises, and are a field too."""
    truncated = bool(excerpt and excerpt.truncated)
    happened = [*command.notes, *[_RENEWED] * command.renewed_shell, *notes, *_surprises(shell, command)]
    fields: dict[str, Any] = {
        "shellId": shell.id,
        "session_id": shell.id,
        "cwd": command.cwd,
        "exitCode": command.exit_code,
        "durationMs": round(command.seconds * 1000),
        "timedOut": command.seconds_left == 0 and command.waiting is Waiting.NO,
        "truncated": truncated,
        "secretInput": command.reads_secret,
        "notes": happened,
    }
    if excerpt:
        fields["output"] = excerpt.text
    hint, rest = "", ""
    if command.bounds:
        hint = note_sandbox(command.bounds, fields, _explained(command) if command.exit_code else "")
    if save or truncated:
        path = command.transcript.save()
        fields["outputFile"] = str(path) if path else None
        if truncated or not excerpt:
            rest = the_rest(shell, command, excerpt, fields["outputFile"])
    shown = excerpt.text if excerpt else ""
    remark = shell.host.usable(_state(shell, command))
    if more := " ".join(filter(None, (*happened, shell.host.usable(f". {note}")[2:] if note else "", hint))):
        remark = f"{remark.removesuffix('.')}. {more}"  # the state may end in a path, which must not run on
    return Result(
        _status(command),
        f"{as_lines(shown)}[{remark}]{rest}",
        fields,
        about_call=command.call_id,
        deliver=Delivery(shell, command, shown, command.transcript.size, rest),
    )


def delivering(result: Result, limits: Limits | None, **options: Any) -> Result:
    """A report, whose text is to hold the output that is new to its client. With no `limits` it stays as it is."""
    assert isinstance(result.deliver, Delivery)
    return replace(result, deliver=limits and replace(result.deliver, limits=limits, **options))


def _surprises(shell: Shell, command: Command) -> list[str]:
    notes = surprises.of_command(command.text, command.exit_code, lambda: _explained(command), shell.state.variable)
    if command.ended_shell:
        again = "The next command starts it again" if shell.crashed else "It was restarted"
        notes.append(f"This ended the shell. {again} with its directory and exported variables, but nothing else.")
    return [*notes, f"A person has taken over {shell.id}."] if shell.held else notes


def _explained(command: Command) -> str:
    return head_and_tail(command.transcript.snapshot(), EXPLAINED_CHARS).text


def note_sandbox(bounds: Bounds | None, fields: dict[str, Any], output: str) -> str:
    """Adds to a result's fields, and gives a sentence if the sandbox may be why the command failed."""
    if not bounds:
        return ""
    fields["sandbox"] = bounds.label
    if hint := explain(bounds, output) if fields["exitCode"] else "":
        fields["reasons"] = [hint]
    return hint


def describe(shell: Shell, jobs: Sequence[Job] = ()) -> dict[str, Any]:
    """A shell as `list_active_shells` gives it."""
    left = shell.running.seconds_left if shell.running else None
    return {
        "shellId": shell.id,
        "name": shell.name,
        "status": shell.status,
        "cwd": shell.directory_now(),
        "command": shorten(shell.running.text, LISTED_COMMAND_CHARS) if shell.running else None,
        "client": shell.client,
        "jobs": [job._asdict() for job in jobs],
        "profile": shell.profile.name,
        "takenOver": shell.held,
        "sandbox": shell.sandbox,
        "createdAt": iso_time(shell.created_at),
        "lastUsedAt": iso_time(shell.last_used_at),
        "timeoutRemainingMs": None if left is None else round(left * 1000),
        "expiringSoon": left is not None and left < EXPIRING_SOON_SECONDS,
    }


def listing(shells: list[dict[str, Any]]) -> str:
    lines: list[str] = []
    for shell in shells:
        line = f"{shell['shellId']}: {shell['status']} in {shell['cwd']}"
        if shell["takenOver"]:
            line += ", taken over by a person"
        elif shell["command"] is not None:
            line += f", running `{shell['command']}`"
        if (left := shell["timeoutRemainingMs"]) is not None:
            warning = " (expiring soon; the command will go on)" if shell["expiringSoon"] else ""
            line += f", {left / 1000:.0f} s left on its timer{warning}" if left else ", its timer has run out"
        lines += (line, *(f"  background job {job['pid']}: {job['command']}" for job in shell.get("jobs", ())))
    return "\n".join(lines) or "No shells are open. execute_shell_command_code opens one."


def _status(command: Command) -> Status:
    if not command.running:
        return Status.STOPPED if command.stopped else Status.COMPLETED
    return Status.RUNNING if command.waiting is Waiting.NO else Status.WAITING_FOR_INPUT


def _state(shell: Shell, command: Command) -> str:
    if command.running and command.personal:
        return f"{shell.id} runs something that a person started. Use another shell."
    if command.waiting is Waiting.SECRET:
        asking = f"{shell.id} is reading a password. Ask the person to type it in the shellgate dashboard"
        if command.is_lasting:
            return f"{asking}. Then read on with terminal_session."
        return f'{asking}. Then call wait_for_call with callId "{command.call_id}".'
    if command.running and command.is_lasting and command.waiting is Waiting.NO:
        return f"{shell.id} is running it. terminal_session can wait for a line of its output, read it, or stop it."
    if command.waiting is Waiting.INPUT:
        return f"{shell.id} is waiting for input. Answer with send_input_to_shell. Or stop it with terminal_session."
    if command.running:
        return (
            f"{shell.id} is still running it after {command.seconds:.0f} s. Call wait_for_call with callId "
            f'"{command.call_id}" to wait for the end. terminal_session can read or stop it.'
        )
    stopped = "stopped, " if command.stopped else ""
    return f"{shell.id}: {stopped}exit {command.exit_code}, in {command.cwd}"
