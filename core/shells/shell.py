"""A shell as its users know it: an id, a directory, variables and a screen, which outlast any one process.

At most one command runs at a time. `last` takes all output until the next command starts, so what background jobs
print in between can still be read.
"""

import asyncio
import logging
import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count

import psutil

from ..errors import Refusal, cause_and_advice
from ..output.screen import BOLD, DIM, RED, Screen
from ..output.transcript import Transcript
from ..processes import room, sweep
from ..processes.host import CommandHost
from ..processes.identity import Client
from ..processes.profiles import Profile
from ..secrets.formats import pairs_in_exports
from . import background, bare_exec, exit_traps, stopping, waiting
from .command import Command
from .directories import check_can_start_in, directory_of, is_replaced
from .lookout import Lookout
from .process import ShellProcess, State
from .terminal import Terminal
from .waiting import Waiting
from .watchable import Status

START_SECONDS = 10.0
MAX_HISTORY = 200
MAX_UNREAD_BYTES = 16 << 10
MIN_DESCRIPTORS = 20  # that a shell needs to run a command: it keeps its own from 10 upwards
CLOSED_CODE = 129  # what a hang-up gives
_STARVED = (
    "This `ulimit -n` leaves the shell too few files to run a command, so it was restarted with only its directory "
    "and exported variables. Set such a limit in a subshell: `(ulimit -n 5; COMMAND)`."
)

log = logging.getLogger(__name__)
_process_numbers = count(1)


class Shell:
    has_terminal = True

    def __init__(
        self, host: CommandHost, shell_id: str, profile: Profile, state: State, client: str, mark: int
    ) -> None:
        self.host, self.id, self.profile, self.state, self.client = host, shell_id, profile, state, client
        self.name = shell_id
        self.mark = mark
        self.started_by = Client("", client)  # whose environment it gets, until it has variables of its own
        self.created_at = self.last_used_at = time.time()
        self.last_used = time.monotonic()
        self.screen = Screen(self._answer_program)
        self.history: deque[Command] = deque()
        self.max_history = MAX_HISTORY
        self.unread = ""  # what background jobs printed before the last command, and no call has shown
        self.process: ShellProcess | None = None
        self.crashed = self.closed = False
        self.held = False  # by a person
        self.is_terminal = False  # opened by run_in_terminal, so it is not where its client works
        self.is_lost = False  # an earlier daemon had it, and where it was is not known
        self.notes: list[str] = []  # for the result of its next command
        self.on_change: Callable[[Shell, State], None] = lambda *_: None  # keeps what it would come back with
        self.given: dict[str, str] = {}  # secrets that a person has typed for it, which are never saved
        self._exports_seen: bytes | None = None
        self._sent: Command | None = None  # the command that the process is running
        self._old_terminals: list[Terminal] = []
        self._lookout = Lookout(self.look, while_busy=self.save)

    @property
    def last(self) -> Command | None:
        return self.history[-1] if self.history else None

    @property
    def running(self) -> Command | None:
        return self.last if self.last and self.last.running else None

    @property
    def is_free(self) -> bool:
        return not (self.running or self.held)

    @property
    def status(self) -> Status:
        if command := self.running:
            return "busy" if command.waiting is Waiting.NO else "waiting-for-input"
        return "crashed" if self.crashed else "idle"

    @property
    def sandbox(self) -> str | None:
        bounds = self.process.bounds if self.process else self.host.bounds
        return bounds.label if bounds else None

    def directory_now(self) -> str:
        """`state.cwd` is as old as the last command's end, and so misses `cd app && npm start`."""
        if not (command := self.running):
            return self.state.cwd
        if self._sent and self.process and self.process.has_begun:
            return directory_of(self.process.pid, command.cwd, self.state.cwd) or command.cwd
        return command.cwd

    def check_directory(self) -> None:
        """A shell that cannot start where it was never starts anywhere else, unless a command says where."""
        if self.is_lost:
            raise Refusal(
                f"{self.id} was lost with an earlier daemon, and its directory is not known, so nothing ran. "
                f"Its commands are refused until one gives `cwd`; the workspace is {self.host.places.workspace}."
            )
        if not self.process:
            check_can_start_in(self.host, self.state.cwd, self.id)

    def save(self) -> None:
        if self.process or not self.running:  # else it was retired in mid-command, and can no longer be asked
            self.on_change(self, self.state._replace(cwd=self.directory_now()))

    def touch(self) -> None:
        self.last_used_at, self.last_used = time.time(), time.monotonic()
        self.host.changes.announce()

    async def run(
        self, text: str, call_id: str, cwd: str | None, timer_seconds: float | None, *, personal: str = ""
    ) -> Command:
        """Starts a command. The shell is busy from this call on.

        With `personal`, that script runs in place of `text`: it starts a person's own shell, which no agent sees.
        """
        if renewed := bool(self.process and not self.process.keeps_to(self.host.bounds)):
            self.retire()
            self.screen.caption("restarted to bring the sandbox up to date", DIM)
        if not self.process:
            self._start(cwd)
        transcript = Transcript(
            self.host.new_output(call_id), self.screen.columns, self.screen.rows, self.host.secrets.sieve()
        )
        self._learn_exports()
        command = Command(text, call_id, cwd or self.state.cwd, transcript, timer_seconds, personal=bool(personal))
        command.bounds, command.renewed_shell, command.on_stop = self.host.bounds, renewed, self._stop
        self.on_change(self, self.state._replace(cwd=command.cwd))
        self._remember(command)
        self.touch()
        try:
            await self.host.changes.until(lambda: not self.process or self.process.ready, START_SECONDS)
            if not command.running:
                raise Refusal(f"{self.id} was closed before the command started, so nothing ran.")
            if not (self.process and self.process.ready):
                self.host.bubblewrap.proven = None  # if that is what broke, the next call says so
                where = " in the sandbox" if command.bounds else ""
                raise Refusal(f"{self.id} did not start, so nothing ran. Check that {self.profile.path} works{where}.")
            self.process.give(self.given)
            if not cwd and is_replaced(self.process.pid, self.state.cwd):
                cwd = self.state.cwd
            self.process.run(personal or background.without_input(text), cwd)
        except BaseException:
            self._abandon(command)
            raise
        self._sent = command
        if personal:
            self.screen.caption("your own shell", DIM)
        else:
            self.screen.caption(f"$ {text}", BOLD)
            command.notes, self.notes = self.notes, []
        self._lookout.activity()
        self.host.changes.announce()
        return command

    def refuse_if_held(self) -> None:
        if self.held:
            raise Refusal(
                f"A person has taken over {self.id}, so nothing was done. Wait for them, or use another shell."
            )

    async def until_started(self) -> None:
        """A command that waits for a new process cannot be typed into or stopped yet."""
        await self.host.changes.until(lambda: self._sent or not self.running)

    def send(self, data: bytes) -> None:
        """Types into the running command."""
        if not (self.process and self._sent):
            raise Refusal(f"{self.id} is not running a command, so nothing was sent.")
        terminal = self.process.terminal
        if data == b"\x03" and terminal.is_full:
            terminal.discard_input()  # else the ctrl+c would queue behind input that nobody reads
        terminal.write(data)
        self._sent.had_input = True
        self._sent.restart_timer(self.host.settings.now.timeouts.interactive_ms / 1000)
        self._set_waiting(self._sent, Waiting.NO)
        self._lookout.activity()
        self.touch()

    def look(self) -> None:
        """Finds out whether the command waits for input."""
        if not (self.process and (command := self._sent)) or self.process.terminal.closed:
            return
        self.process.on_quiet()
        self.save()  # `cd app && npm start` has moved it by now
        terminal, in_mid_line = self.process.terminal, bool(command.transcript.page.draft)
        try:
            seen, after_seconds = waiting.look_at(terminal, self._lookout.quiet_seconds, in_mid_line)
        except OSError:  # no descriptor to look with; the next look may have one
            return
        if terminal.drain() or not command.running:
            return
        self._lookout.saw(reading=seen is not Waiting.NO)
        if self._lookout.reading_seconds < after_seconds:
            seen = Waiting.NO
        if seen is not Waiting.NO and not self.process.may_open(3):  # it cannot even get its own input back
            self.state = self.state._replace(cwd=self.directory_now())
            command.notes.append(_STARVED)
            self.retire()
            self._end(command, 1)
        elif seen is not Waiting.NO and (state := bare_exec.state_of_stranger(self.process)):
            self.state = state
            self.retire()
            command.transcript.page.drop_line()
            self._restart_after(command, 0)
        else:
            self._set_waiting(command, seen)

    async def settle(self, command: Command, seconds: float | None = None) -> None:
        """Returns when the command ends or waits for input; else after `seconds`, or when its timer runs out."""

        def settled() -> bool:
            return not command.running or command.waiting is not Waiting.NO

        if command.waiting is not Waiting.NO:
            self.look()
        with self._lookout.watched():
            if seconds is not None:
                await command.changes.until(settled, seconds)
                return
            while (left := command.seconds_left) != 0 and not await command.changes.until(settled, left):
                pass  # input may have restarted the timer

    def resize(self, columns: int, rows: int) -> None:
        self.screen.resize(columns, rows)
        if self.last:
            self.last.transcript.page.columns, self.last.transcript.page.rows = columns, rows
        if self.process:
            self.process.terminal.resize(columns, rows)

    def leftovers(self) -> list[psutil.Process]:
        """Every process of this shell but the shell itself. Call it in a thread."""
        own = self.process.own_pids if self.process else ()
        return [process for process in sweep.marked({self.mark}) if process.pid not in own]

    def retire(self) -> None:
        """Ends the process alone. The next command starts another, with the same directory and variables."""
        process, self.process = self.process, None
        if process:
            process.kill()  # first, so that it cannot go on to the rest of its command line
            self._old_terminals = [*(old for old in self._old_terminals if not old.closed), process.terminal]

    async def close(self) -> list[psutil.Process]:
        """Ends everything the shell started and removes its files. Gives back what could not be ended."""
        self.closed = True
        self.retire()
        if command := self.running:
            command.stopped = True
            self._end(command, CLOSED_CODE)
        survivors = await asyncio.to_thread(sweep.end, lambda: sweep.marked({self.mark}))
        self.host.children.reap()
        self.put_away()
        return survivors

    def put_away(self) -> None:
        """Gives up all but its directory and variables."""
        self.retire()
        while self._old_terminals:
            self._old_terminals.pop().close()
        while self.history:
            self.history.pop().transcript.output.remove()
        self.screen.clear()

    def on_output(self, data: bytes) -> None:
        if command := self._sent:
            self._lookout.activity()
            self._set_waiting(command, Waiting.NO)
        if (command := self.last) and not command.personal:
            command.transcript.feed(data)
            command.changes.announce()
        self.screen.feed(data)

    def on_done(self, process: ShellProcess, exit_code: int) -> None:
        if process is not self.process:
            return
        is_unsaved = process.state is self.state  # as on a full disk
        if is_unsaved and (now := directory_of(process.pid, self.state.cwd)) not in ("", self.state.cwd):
            process.state = self.state._replace(cwd=now)
        self.state = process.state
        if command := self._sent:
            process.terminal.discard_input()
            if not process.may_open(MIN_DESCRIPTORS):
                command.notes.append(_STARVED)
                self.retire()
            elif self._start_exit_trap(process, command, exit_code):
                return
            self._end(command, exit_code)
        self.host.changes.announce()

    def on_death(self, process: ShellProcess, exit_code: int) -> None:
        if process is not self.process:
            return
        was_saved, self.state = process.state is not self.state, process.state
        self.retire()
        if command := self._sent:
            command.notes += ["If this command changed the directory or variables, that is lost."] * (not was_saved)
            self._restart_after(command, exit_code)
        else:
            self.crashed = True
            self.notes.append(f"{self.id} had died, and was restarted with only its directory and exported variables.")
            log.warning("%s died with code %d while it ran no command", self.id, exit_code)
        self.host.changes.announce()

    def _start(self, cwd: str | None = None) -> None:
        state = self.state._replace(cwd=cwd or self.state.cwd)
        if cwd:
            check_can_start_in(self.host, cwd, self.id)
        else:
            self.check_directory()
        room.check_for_shell()
        files = self.host.places.shell_files / f"{os.getpid()}-{next(_process_numbers)}"
        last_code = self.last.exit_code if self.last else None
        process = ShellProcess(self.profile, files, state, self, last_code or 0)
        try:
            process.start(
                self.host, self.mark, (self.screen.columns, self.screen.rows), self.host.environment_of(self.started_by)
            )
        except OSError as error:
            self.crashed = True
            raise Refusal(f"{self.id} could not be started, so nothing ran. {cause_and_advice(error)}") from None
        self.process, self.state = process, state
        self.crashed = self.is_lost = False

    def _start_exit_trap(self, process: ShellProcess, command: Command, exit_code: int) -> bool:
        """If the command has set one. It then runs as the command's last part."""
        if (
            command.is_in_exit_trap
            or process.traps is None
            or not (script := exit_traps.script_for(process.traps, exit_code))
        ):
            return False
        command.is_in_exit_trap = True
        with suppress(OSError):
            process.run(script, None)
            self._set_waiting(command, Waiting.NO)
            self._lookout.activity()
            return True
        return False

    def _restart_after(self, command: Command, exit_code: int) -> None:
        command.ended_shell = True
        self._end(command, exit_code)
        self.crashed = True
        if self.host.can_enter(self.state.cwd):
            with suppress(Refusal):
                self._start()

    def _end(self, command: Command, exit_code: int) -> None:
        self._sent = None
        self._lookout.stop()
        self.screen.reset_modes()
        if command.personal:
            self.history.remove(command)
            self.screen.caption("end of your own shell", DIM)
        elif exit_code:
            self.screen.caption("stopped" if command.stopped else f"exit {exit_code}", RED)
        command.cwd = self.state.cwd
        if not os.path.isdir(self.host.resolve(command.cwd) if self.host.bounds else command.cwd):
            command.notes.append(
                f"{command.cwd}, the directory of {self.id}, no longer exists. Give an absolute `cwd`."
            )
        self.on_change(self, self.state)  # before any reply says where it is
        command.end(exit_code)
        if self._learn_exports() and (table := self.host.secrets.table()):
            self.host.start_task(asyncio.to_thread(command.transcript.output.hide(table)))
            command.end_of_output = command.transcript.output.size
        self.touch()

    def _learn_exports(self) -> bool:
        if (exports := self.state.exports) in (None, self._exports_seen):
            return False
        self._exports_seen = exports
        return self.host.secrets.learn(pairs_in_exports(exports or b""), "exported in a shell")

    def _stop(self, command: Command) -> None:
        self.host.start_task(stopping.stop(self, command))

    def _abandon(self, command: Command) -> None:
        """The command never reached the shell."""
        if command in self.history:
            self.history.remove(command)
        if not (self.process and self.process.ready):
            self.retire()
            self.crashed = True
        self.host.changes.announce()

    def _remember(self, command: Command) -> None:
        if (previous := self.last) and not command.personal:
            transcript = previous.transcript
            transcript.end_command()
            if (start := previous.end_of_output) is not None and start < (end := transcript.output.size):
                printed = transcript.snapshot().read(max(start, end - MAX_UNREAD_BYTES), end).decode(errors="ignore")
                self.unread = (self.unread + printed)[-MAX_UNREAD_BYTES:]
            output = transcript.snapshot()
            previous.places = {client: place.for_good(output) for client, place in previous.places.items()}
            self.host.outputs.finish(transcript.output)
        self.history.append(command)
        while len(self.history) > self.max_history:
            self.history.popleft().transcript.output.remove()

    def _set_waiting(self, command: Command, seen: Waiting) -> None:
        if command.waiting is not seen:
            command.waiting = seen
            command.changes.announce()
            self.host.changes.announce()

    def _answer_program(self, answer: bytes) -> None:
        if self.process and self._sent:
            with suppress(Refusal):
                self.process.terminal.write(answer)
