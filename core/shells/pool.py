"""All the shells: which one a command goes to, how many there may be, and when an idle one is put away."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import psutil

from ..errors import Refusal
from ..loop.changes import Changes
from ..output.screen import COLUMNS, ROWS
from ..output.transcript import Transcript
from ..processes import room
from ..processes.external import External
from ..processes.host import CommandHost
from ..processes.identity import Client
from ..processes.profiles import Profile
from ..wording.text import shorten
from .command import Command
from .consoles import Consoles
from .directories import check_can_start_in
from .parked import ParkedShells
from .process import State
from .roster import Roster
from .shell import MAX_HISTORY, Shell
from .watchable import Watchable

HISTORY_BUDGET = 4000  # commands, shared among the open shells; each takes about 3 KB of memory
MIN_HISTORY = 10
log = logging.getLogger(__name__)


class Target(NamedTuple):
    """Where a command would run. Choosing one changes nothing."""

    profile: Profile
    cwd: str
    mark: int
    shell: Shell | None = None  # None: a new one
    new_id: str | None = None
    is_default: bool = False
    stands_in_for: Shell | None = None  # the client's default shell, which is busy
    exports: bytes | None = None  # that the command would find


class _StandIn(NamedTuple):
    """A shell that takes a client's commands while its default shell is busy."""

    shell: Shell
    default: Shell
    during: Command | None  # what the default was running when its directory and variables were handed over


class Pool:
    def __init__(self, host: CommandHost) -> None:
        self.host = host
        self.shells: dict[str, Shell] = {}
        self.consoles = Consoles(host.changes)
        self.last_active: str | None = None
        self.closings = Changes()
        self._stand_ins: dict[str, _StandIn] = {}
        self.roster = Roster(host.places.state_file("shells"))
        self._parked = ParkedShells(host, self.roster)
        self._reserved: dict[str, asyncio.Event] = {}  # each is set when its reservation ends

    def watchable(self) -> dict[str, Watchable]:
        return {**self.shells, **self.consoles.all}

    def show_external(self, text: str, call_id: str, cwd: str, by: Client) -> External:
        """Lists a command that a client runs itself."""
        command = External(
            text, call_id, cwd, Transcript(self.host.new_output(call_id), COLUMNS, ROWS, self.host.secrets.sieve())
        )
        console = self.consoles.show_apart(by, command)
        self.last_active, console.started_by = console.id, by
        return command

    def get(self, shell_id: str) -> Shell:
        if shell := self._find(shell_id):
            return shell
        valid = f"Valid ids: {', '.join(self.shells)}." if self.shells else "There are no shells; run a command first."
        raise Refusal(f"There is no shell {shorten(shell_id, 80)!r}. {valid}")

    def working_shell(self, client: Client) -> Shell | None:
        """The one that the client last sent a command to, its terminals and stand-ins aside."""
        own = (shell for shell in self.shells.values() if shell.started_by.id == client.id and not shell.is_terminal)
        last = max((shell for shell in own if shell.id not in self._stand_ins), key=_last_start, default=None)
        return last or next(map(self._find, self.roster.defaults_of(client.id)), None)

    def get_for_agent(self, shell_id: str) -> Shell:
        shell = self.get(shell_id)
        shell.refuse_if_held()
        return shell

    async def reserve(self, client: Client, shell_id: str | None, profile: str | None, until: ExitStack) -> Target:
        """Chooses, and keeps the choice from other calls until the stack is closed. They wait, and then choose anew."""
        while True:
            target = self.choose(client, shell_id, profile)
            name = target.shell.id if target.shell else target.new_id or (target.is_default and f"default:{client.id}")
            if not name:  # a new shell, which nobody else can name
                return target
            if name not in self._reserved:
                until.enter_context(self._reservation(name))
                return target
            await self._reserved[name].wait()

    def choose(self, client: Client, shell_id: str | None, profile: str | None) -> Target:
        if shell_id is None:
            return self._choose_default(client, profile)
        if not (shell := self._find(shell_id)):
            return self.choose_new(profile)._replace(cwd=self.host.start_folder_of(client), new_id=shell_id)
        _check_free(shell)
        if profile and profile != shell.profile.name:
            raise Refusal(f"{shell.id} runs {shell.profile.name}, not {profile}. Give a new shellId for {profile}.")
        return _in(shell)

    def choose_new(self, profile: str | None) -> Target:
        found = self.host.profile(profile)
        found.dialect  # noqa: B018 - refuses a profile that cannot be a shell
        return Target(found, str(self.host.places.workspace), self.host.marks.new())

    def check_directory(self, target: Target) -> None:
        """For a command that names no directory of its own."""
        if target.shell and not target.stands_in_for:
            target.shell.check_directory()
        else:
            check_can_start_in(self.host, target.cwd, target.stands_in_for.id if target.stands_in_for else "the shell")

    def take(self, target: Target, client: Client) -> Shell:
        """The target's shell, made or brought back if need be. A reservation does not keep a person from it."""
        if shell := target.shell:
            _check_free(shell)
            self.open(shell)
        else:
            shell = self._create(target, client)
        if (default := target.stands_in_for) and not self._is_up_to_date(shell, default):
            shell.retire()
            shell.state, shell.notes = State(target.cwd, target.exports), []
            self._stand_ins[shell.id] = _StandIn(shell, default, default.running)
        shell.client, shell.started_by = client.name, client
        shell.max_history = max(MIN_HISTORY, min(MAX_HISTORY, HISTORY_BUDGET // len(self.shells)))
        shell.touch()
        return shell

    def open(self, shell: Shell) -> None:
        """Brings it back, if it is parked."""
        if shell.id not in self.shells:
            self._check_room()
            self._parked.enrol(shell, self.roster.owner_of(shell.id), self.shells)
            self.shells[shell.id] = shell

    async def close(self, shell: Shell, *, by_person: bool = False) -> list[psutil.Process]:
        """An agent that did not close its shell itself still counts on it, so that one comes back on its next use."""
        if not shell.closed:
            self._take_away(shell, by_person)
        log.info("%s closed%s", shell.id, " by a person" if by_person else "")
        self.host.changes.announce()
        try:
            return await shell.close()
        finally:
            self.closings.announce()

    def close_for_person(self, shell_id: str) -> None:
        if console := self.consoles.all.get(shell_id):
            self.consoles.close(console)
        else:
            self.host.start_task(self.close(self.get(shell_id), by_person=True))

    def save_all(self) -> None:
        self._parked.assume_unsaved()
        for shell in self.shells.values():
            shell.save()

    async def clean_up_idle(self) -> None:
        """Runs for ever, and sleeps until the next shell is due."""
        while True:
            limit = self._idle_seconds()
            due = min((shell.last_used for shell in self.shells.values() if shell.is_free), default=None)
            if due is None or due + limit > time.monotonic():
                await self._sleep(None if due is None else due + limit - time.monotonic(), limit)
                continue
            for shell in tuple(self.shells.values()):
                if shell.last_used <= due and shell.is_free:
                    await self._park_if_alone(shell)

    async def _sleep(self, seconds: float | None, limit: float) -> None:
        """With no `seconds`, until a shell is idle."""
        if seconds is None:
            await self.host.changes.until(lambda: any(shell.is_free for shell in self.shells.values()))
        else:
            await self.host.settings.changes.until(lambda: limit != self._idle_seconds(), seconds)

    def _idle_seconds(self) -> float:
        return self.host.settings.now.shells.cleanup_minutes * 60

    async def _park_if_alone(self, shell: Shell) -> None:
        used = shell.last_used
        if await asyncio.to_thread(shell.leftovers):
            shell.last_used = time.monotonic()
        elif shell.last_used == used and self.shells.get(shell.id) is shell:
            self._parked.park(self.shells.pop(shell.id), "it had been closed for idleness")
            log.info("%s closed for idleness; it comes back on its next use", shell.id)
            shell.put_away()
            self.closings.announce()
            self.host.changes.announce()

    def _choose_default(self, client: Client, profile: str | None) -> Target:
        own = map(self.get, self.roster.defaults_of(client.id))
        default = next((shell for shell in own if profile in (None, shell.profile.name)), None)
        if default is None:
            return self.choose_new(profile)._replace(cwd=self.host.start_folder_of(client), is_default=True)
        if default.is_free:
            return _in(default)
        free = (entry.shell for entry in self._stand_ins.values() if entry.default is default)
        spare = next((shell for shell in free if shell.is_free and self._find(shell.id) is shell), None)
        model = spare if spare and self._is_up_to_date(spare, default) else default
        mark = spare.mark if spare else self.host.marks.new()
        return Target(default.profile, model.directory_now(), mark, spare, None, False, default, model.state.exports)

    def _is_up_to_date(self, shell: Shell, default: Shell) -> bool:
        """A stand-in keeps its own changes for as long as the default runs one command."""
        return shell.id in self._stand_ins and self._stand_ins[shell.id].during is default.running

    def _find(self, shell_id: str) -> Shell | None:
        return self.shells.get(shell_id) or self._parked.find(shell_id)

    @contextmanager
    def _reservation(self, name: str) -> Iterator[None]:
        self._reserved[name] = asyncio.Event()
        try:
            yield
        finally:
            self._reserved.pop(name).set()

    def _create(self, target: Target, client: Client) -> Shell:
        self._check_room()
        if (shell_id := target.new_id or self.roster.new_id()) in self.roster:
            raise Refusal(f"{shell_id} was just given out to another call, so nothing ran. Choose another shellId.")
        shell = Shell(self.host, shell_id, target.profile, State(target.cwd, target.exports), client.name, target.mark)
        try:
            self._parked.enrol(shell, client.id if target.is_default else None, self.shells)
        except Refusal:
            self._parked.forget(shell_id)
            raise
        self.shells[shell_id] = shell
        log.info("%s opened for %s (%s)", shell_id, client.name, target.profile.name)
        return shell

    def _check_room(self) -> None:
        if len(self.shells) >= (limit := self.host.settings.now.shells.max):
            idle = ", ".join(shell.id for shell in self.shells.values() if not shell.running) or "none"
            raise Refusal(f"The limit of {limit} shells (shells.max) is reached. Idle: {idle}. Use close_shell.")
        room.check_for_shell()

    def _take_away(self, shell: Shell, by_person: bool) -> None:
        self.shells.pop(shell.id, None)
        self._stand_ins = {
            key: entry for key, entry in self._stand_ins.items() if shell not in (entry.shell, entry.default)
        }
        if by_person:
            state = shell.state._replace(cwd=shell.directory_now())
            successor = Shell(self.host, shell.id, shell.profile, state, shell.client, self.host.marks.new())
            successor.is_lost = shell.is_lost
            self._parked.park(successor, "a person closed it")
        else:
            self._parked.forget(shell.id)


def _last_start(shell: Shell) -> float:
    return shell.last.started_at if shell.last else 0


def _in(shell: Shell) -> Target:
    return Target(shell.profile, shell.state.cwd, shell.mark, shell, exports=shell.state.exports)


def _check_free(shell: Shell) -> None:
    shell.refuse_if_held()
    if shell.closed:
        raise Refusal(f"{shell.id} was closed before the command started, so nothing ran.")
    if (command := shell.running) and command.personal:
        raise Refusal(f"{shell.id} runs something that a person started, so nothing ran. Use another shell.")
    if command:
        raise Refusal(
            f"{shell.id} is {shell.status} with `{shorten(command.text, 80)}`, so nothing ran. Leave out shellId to "
            "use another shell. Answer it with send_input_to_shell. Or stop it with terminal_session."
        )
