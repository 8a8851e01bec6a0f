"""A person's hold on a shell. While it lasts they have the keyboard, and agents are kept out.

What the person types goes to the terminal and nowhere else. In an idle shell they get their own `$SHELL`, run as a
command whose output no agent sees.
"""

import asyncio
import logging
import secrets
import shlex
import signal
from collections.abc import Callable
from contextlib import suppress

import psutil

from ..control.requests import Type
from ..errors import Refusal
from ..loop.changes import Changes
from ..output.screen import COLUMNS, ROWS, Screen
from ..processes.environment import NO_WAITING
from ..secrets.passwords import ASKS_FOR_ONE, PASSWORD, PasswordLine
from .command import Command
from .consoles import Console
from .keys import encode_key, key_that_sends
from .mouse import encode_mouse
from .shell import Shell
from .waiting import Waiting

HANG_UP_SECONDS = 1.0
FIRST_LOOK_SECONDS, LATER_LOOK_SECONDS = 0.05, 0.5

log = logging.getLogger(__name__)


class Takeover:
    def __init__(self, shell: Shell, on_exit: Callable[[], object]) -> None:
        """`on_exit` is called when the person leaves their own shell."""
        if shell.held:
            raise Refusal(f"{shell.id} is already taken over, in another window.")
        self.shell, self._on_exit = shell, on_exit
        self._own = shell.running if shell.running and shell.running.personal else None
        self._password = PasswordLine()
        shell.held = True
        shell.host.owners.note_shell(shell.mark, None)
        shell.host.changes.listeners.add(self._check)
        shell.touch()
        log.info("%s taken over by a person", shell.id)

    async def open_own_shell(self) -> None:
        shell = self.shell
        await shell.until_started()
        if not shell.running:
            program = shell.host.environment["SHELL"]
            script = shlex.join(["env", *(f"-u{name}" for name in NO_WAITING), program, "-i"])
            self._own = await shell.run(program, f"person-{secrets.token_hex(4)}", None, None, personal=script)

    async def type(self, typed: Type) -> None:
        shell = self.shell
        await shell.until_started()
        if not shell.running:  # what was meant for a command that has just ended, perhaps a password, is dropped
            if not typed.pasted and (typed.text == "\r" or typed.key == "enter"):
                await self.open_own_shell()
            return
        if usual := _usual_bytes(shell.screen, typed):
            terminal = shell.process.terminal if shell.process else None
            asks = ASKS_FOR_ONE.search(shell.running.transcript.page.draft[-200:])
            is_hidden = bool(terminal and not terminal.closed and not terminal.echoes and (terminal.line_mode or asks))
            if password := self._password.add(usual, is_hidden=is_hidden):
                shell.host.secrets.learn_typed(PASSWORD, password)
        if data := _bytes_for_program(shell.screen, typed):
            shell.send(data)

    async def give_back(self) -> None:
        """Their own shell ends with the hold. If it is running something, that is left to `end_own_shell`."""
        shell = self.shell
        shell.host.changes.listeners.discard(self._check)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(HANG_UP_SECONDS):
                    while self._own and self._own.running and not self._runs_a_program():
                        await self._hang_up_at_prompt(self._own, FIRST_LOOK_SECONDS)
        finally:
            shell.held = False
            if not shell.closed:
                shell.resize(COLUMNS, ROWS)
            shell.touch()
            log.info("%s given back", shell.id)

    async def end_own_shell(self) -> None:
        """Waits for what they left running, so that the agent gets its shell back in the end."""
        while self._own and self._own.running and not self.shell.held:
            await self._hang_up_at_prompt(self._own, LATER_LOOK_SECONDS)

    def _runs_a_program(self) -> bool:
        """Whether something that their own shell started has the terminal."""
        with suppress(psutil.Error, OSError):
            if process := self.shell.process:
                front = psutil.Process(process.terminal.foreground_group)
                return process.pid not in (front.pid, front.ppid())
        return False

    async def _hang_up_at_prompt(self, own: Command, patience_seconds: float) -> None:
        self.shell.look()
        if own.running and own.waiting is not Waiting.NO and (process := self.shell.process):
            with suppress(psutil.Error, OSError):
                front = psutil.Process(process.terminal.foreground_group)
                if front.ppid() == process.pid:
                    front.send_signal(signal.SIGHUP)
        await own.changes.until(lambda: not own.running, patience_seconds)

    def _check(self) -> None:
        if self._own and not self._own.running:
            own, self._own = self._own, None
            if not own.stopped:
                self._on_exit()


class ConsoleTakeover:
    """A hold on the terminal of one command that a client runs itself. It ends with that command."""

    def __init__(self, console: Console, changes: Changes, on_exit: Callable[[], object]) -> None:
        if console.held:
            raise Refusal(f"{console.id} is already taken over, in another window.")
        self.shell, self._command, self._changes, self._on_exit = console, console.last, changes, on_exit
        console.held = True
        self._command.changes.listeners.add(self._check)
        changes.announce()
        log.info("%s taken over by a person", console.id)

    async def type(self, typed: Type) -> None:
        """What was meant for a command that has just ended, perhaps a password, is dropped."""
        if keyboard := self._command.keyboard:
            keyboard(_bytes_for_program(self.shell.screen, typed))

    async def give_back(self) -> None:
        self._command.changes.listeners.discard(self._check)
        self.shell.held = False
        self._changes.announce()

    async def end_own_shell(self) -> None:
        """There is none."""

    def _check(self) -> None:
        if not self._command.running:
            self._command.changes.listeners.discard(self._check)
            self._on_exit()


def _bytes_for_program(screen: Screen, typed: Type) -> bytes:
    """In the encoding that the program has asked for."""
    if typed.mouse:
        return encode_mouse(typed.mouse, screen)
    emulator = screen.emulator
    kitty_flags, modify_other_keys = emulator.kitty_flags, emulator.modify_other_keys
    key = None if typed.pasted else typed.key or key_that_sends(typed.text)
    if key and (kitty_flags or modify_other_keys):
        with suppress(Refusal):
            arrows = emulator.application_cursor
            return encode_key(key, arrows, kitty_flags=kitty_flags, modify_other_keys=modify_other_keys)
    return _usual_bytes(screen, typed)


def _usual_bytes(screen: Screen, typed: Type) -> bytes:
    if typed.key:
        with suppress(Refusal):  # a key that terminals cannot send, such as shift alone
            return encode_key(typed.key, screen.emulator.application_cursor)
        return b""
    text = typed.text
    if typed.pasted:
        text = text.replace("\r\n", "\n").replace("\n", "\r")
        if screen.emulator.bracketed_paste:
            text = "\x1b[200~" + text.replace("\x1b", "") + "\x1b[201~"
    return text.encode()
