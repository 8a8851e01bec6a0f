import asyncio
from dataclasses import replace
from types import MappingProxyType

import regex
from pydantic import Field

from ..calls.result import Result
from ..calls.work import Plan, Work
from ..output import excerpts
from ..shells import watching
from ..shells.command import Command
from ..shells.shell import Shell
from .reports import CommandWork
from .terminal_session import MATCHED, NOT_MATCHED
from .tool import FOLDER_NAMES, TIME_NAMES, Context, Milliseconds, Text, Tool

EARLY_EXIT_SECONDS = 0.3  # it is watched this long even if nobody waits, since most failures to start come at once
MAX_LATER_WAIT_SECONDS = 3600  # the reply's own limit comes first


class RunInTerminal(Tool):
    """Start something long-lived, such as a dev server or a watcher, in a new shell that has your exported variables
    and no deadline. Give wait_for to wait until it is ready. Gives its session_id. Follow it with terminal_session."""

    tool_name = "run_in_terminal"
    other_names = MappingProxyType({"path": FOLDER_NAMES, "wait_ms": TIME_NAMES})

    command: Text
    path: Text = Field(".", description="Directory to run in, relative to your start folder.")
    profile: str | None = Field(None, description="bash, zsh or sh.")
    auto_focus: bool = Field(True, description="Show it in the person's dashboard.")
    wait_for: str | None = Field(None, description="Regex: wait until the output matches.")
    wait_ms: Milliseconds | None = Field(None, description="The longest to wait.")

    async def plan(self, context: Context) -> Plan:
        call, pool = context.call, context.pool
        pattern = excerpts.compile_pattern("wait_for", self.wait_for) if self.wait_for else None
        own = pool.working_shell(call.client)
        target = pool.choose_new(self.profile or (own.profile.name if own else None))._replace(
            cwd=context.folder("path", self.path)
        )
        if own and own.profile.name == target.profile.name:  # each shell writes its variables in its own words
            target = target._replace(exports=own.state.exports)

        async def start() -> Work:
            shell = pool.take(target, call.client)
            shell.is_terminal, shell.given = True, dict(own.given if own else {})
            if self.auto_focus:
                pool.last_active = shell.id
            command = await shell.run(self.command, call.id, None, None)
            command.is_lasting = True
            work = _Start(context, shell, command, pattern, self._seconds(context))
            if own and own.profile.name != target.profile.name:
                work.notes.append(f"It lacks the variables of {own.id}, which is a {own.profile.name}.")
            return work

        return replace(await context.command_plan(start, self.command, target.cwd, target), is_server=True)

    def _seconds(self, context: Context) -> float:
        usual = context.settings.timeouts.shell_ms / 1000 if self.wait_for else EARLY_EXIT_SECONDS
        return context.call.within_deadline(usual if self.wait_ms is None else self.wait_ms / 1000)


class _Start(CommandWork):
    """Its first wait ends when the program is ready, asks or ends."""

    def __init__(
        self, context: Context, shell: Shell, command: Command, pattern: regex.Pattern[str] | None, seconds: float
    ) -> None:
        client = context.call.client
        super().__init__(shell, command, context.max_chars(), max_lines=client.max_lines)
        self._client_id, self._pattern, self._seconds = client.id, pattern, seconds
        self._is_starting, self._has_matched = True, False
        self._only_starts = not pattern and seconds <= EARLY_EXIT_SECONDS

    async def pause(self) -> bool:
        if not self._is_starting:
            self._waited_for = True
            if self._pattern and not self._has_matched:
                await self._until_ready(MAX_LATER_WAIT_SECONDS)
                return self._command.running
            return await super().pause()
        await self._until_ready(max(self._seconds - self._command.seconds, 0))
        self._is_starting = not self._command.running
        return self._command.running

    async def finish(self) -> Result:
        await super().finish()
        command = self._command
        has_jobs = self._is_starting and bool(await asyncio.to_thread(self._shell.leftovers))
        if not self._has_matched:
            await self._until_ready(max(self._seconds - command.seconds, 0) if has_jobs else 0)
        if self._is_starting and command.stopped:
            self.notes.append("It was stopped.")
        elif has_jobs:
            self.notes.append("The command has ended, and what it started goes on in the background.")
        elif self._is_starting:
            self.notes.append(f"It ended by itself after {command.seconds:.1f} s, so it no longer runs.")
        return self.so_far()

    def so_far(self) -> Result:
        outcome = "" if not self._pattern else MATCHED if self._has_matched else NOT_MATCHED
        self._note = f'{outcome} Its session_id is "{self._shell.id}".'.lstrip()
        result = super().so_far()
        return replace(result, fields={**result.fields, "matched": self._has_matched}) if self._pattern else result

    async def _until_ready(self, seconds: float) -> None:
        shell, command = self._shell, self._command
        if not self._pattern:
            await shell.settle(command, seconds)
        elif await watching.until_match(shell, command, self._client_id, self._pattern, seconds, ends_at_prompt=True):
            self._has_matched = True
