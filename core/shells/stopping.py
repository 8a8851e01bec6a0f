"""Stops a shell's command: ctrl+c first, and force if that is ignored."""

import asyncio
import os
import signal
from typing import Protocol

from ..processes import sweep
from ..processes.host import CommandHost
from .command import Command
from .process import ShellProcess

CTRL_C_SECONDS = 1.5
SHELL_SECONDS = 0.3


class Stoppable(Protocol):
    """What stopping a command needs of its shell."""

    host: CommandHost
    process: ShellProcess | None

    async def until_started(self) -> None: ...
    def send(self, data: bytes) -> None: ...


async def stop(shell: Stoppable, command: Command) -> None:
    """The shell is dealt with before the program, since it would otherwise go on to the rest of the command line."""
    await shell.until_started()
    if not (command.running and (process := shell.process)):
        return
    command.stopped = True
    process.terminal.discard_input()
    shell.send(b"\x03")
    if await command.changes.until(lambda: not command.running, CTRL_C_SECONDS) or process.terminal.closed:
        return
    group = process.terminal.foreground_group
    doomed = await asyncio.to_thread(sweep.family, lambda p: p.pid != process.pid and os.getpgid(p.pid) == group)
    for number, seconds in ((signal.SIGINT, SHELL_SECONDS), (signal.SIGKILL, sweep.KILL_SECONDS)):
        if command.running:
            process.send_signal(number)
            await command.changes.until(lambda: not command.running, seconds)
    await asyncio.to_thread(sweep.end, lambda: sweep.family(set(doomed).__contains__))
    shell.host.children.reap()
