"""Which agent started a process, by its mark. It is stored, since a process may outlive the daemon.

A shell has one mark, which passes from hand to hand: other agents may use the shell, and the person may take it over.
The commands that a client runs itself take their marks from a block that is their agent's alone.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple, TypeVar

import psutil
from pydantic import BaseModel

from ..errors import Refusal
from ..origins import mark_of
from ..places import Places
from ..records import stored
from .callers import PEER_PID
from .identity import Agent
from .marks import BLOCK_MARKS, block_of, new_mark
from .sweep import TICK_SECONDS, start_time

MAX_KEPT = 20_000  # marks of piped commands, and as many runners; the oldest is forgotten
MAX_STORED = 1000  # shells, and as many blocks
MAX_HANDOVERS = 20  # of one shell
_Value = TypeVar("_Value")


class StoredAgent(BaseModel):
    since: float  # by which it is found again after a change of name
    name: str


class Stored(BaseModel):
    v: Literal[1] = 1
    blocks: dict[int, StoredAgent] = {}
    shells: dict[int, list[tuple[float, StoredAgent | None]]] = {}


class Handover(NamedTuple):
    at: float
    to: Agent | None  # None: the person


class Owners:
    def __init__(self, places: Places) -> None:
        self._path = places.state_file("owners")
        self._home_id = places.home_id
        self._blocks: dict[int, Agent] = {}
        self._shells: dict[int, list[Handover]] = {}  # by mark
        self._piped: dict[int, Agent | None] = {}  # by mark
        self._runners: dict[int, Agent | None] = {}  # by the hash of its command line
        self._last_marks: dict[Agent, int] = {}

    def recover(self, agents: Iterable[Agent]) -> None:
        known = {agent.since: agent for agent in agents}

        def found(kept: StoredAgent) -> Agent:
            return known.setdefault(kept.since, Agent(kept.name, "", kept.since))

        content = stored.load(self._path, Stored)
        self._blocks = {block: found(kept) for block, kept in content.blocks.items()}
        for mark, handovers in content.shells.items():
            self._shells[mark] = [Handover(at, found(kept) if kept else None) for at, kept in handovers]

    def new_mark(self, agent: Agent | None) -> int:
        """For a command that its caller runs. It is from no block of the daemon's, so `stop` spares the command."""
        if not agent:
            return new_mark(self._home_id)
        mark = self._last_marks.get(agent, -1) + 1
        if mark % BLOCK_MARKS == 0 or block_of(mark) not in self._blocks:
            block = block_of(new_mark(self._home_id))
            mark = block * BLOCK_MARKS
            _put(self._blocks, block, agent, MAX_STORED)
            self._last_marks = {one: last for one, last in self._last_marks.items() if block_of(last) in self._blocks}
            self.save()
        self._last_marks[agent] = mark
        return mark

    def note_shell(self, mark: int, agent: Agent | None) -> None:
        """Something starts in the shell with this mark. With no agent, it is the person's."""
        handovers = self._shells.get(mark, [])
        if handovers and handovers[-1].to is agent:
            return
        if len(handovers) == MAX_HANDOVERS:
            del handovers[1]
        _put(self._shells, mark, [*handovers, Handover(time.time(), agent)], MAX_STORED)
        self.save()

    def note_piped(self, mark: int, agent: Agent | None) -> None:
        _put(self._piped, mark, agent, MAX_KEPT)

    def note_runner(self, agent: Agent | None) -> None:
        """The `exec` that is being served. It has no mark, but `pkill -f` finds its command in its arguments."""
        if pid := PEER_PID.get():
            with suppress(psutil.Error, OSError):
                _put(self._runners, _line_hash(psutil.Process(pid)), agent, MAX_KEPT)

    def sure_owner(self, process: psutil.Process) -> Agent | None:
        """What runs in a shell that has changed hands is nobody's."""
        if process.pid == os.getpid():
            return None
        if len(self._shells.get(mark_of(process) or 0, ())) > 1:
            return None
        with suppress(psutil.Error, OSError):
            return self.starter_of(process) or self._runners.get(_line_hash(process))
        return None

    def starter_of(self, process: psutil.Process) -> Agent | None:
        """In a shell, the agent that had it when the process started."""
        mark = mark_of(process)
        if mark is None:
            return None
        handovers = self._shells.get(mark)
        if not handovers:
            return self._blocks.get(block_of(mark)) or self._piped.get(mark)
        started_at = start_time(process) + TICK_SECONDS
        earlier = [handover for handover in handovers if handover.at <= started_at]
        return earlier[-1].to if earlier else handovers[0].to

    def save(self) -> None:
        content = Stored(blocks={block: _as_stored(agent) for block, agent in self._blocks.items()})
        for mark, handovers in self._shells.items():
            content.shells[mark] = [(at, _as_stored(agent) if agent else None) for at, agent in handovers]
        with suppress(Refusal):  # a full disk must not stop a command
            stored.save(self._path, content)


def _as_stored(agent: Agent) -> StoredAgent:
    return StoredAgent(since=agent.since, name=agent.name)


def _line_hash(process: psutil.Process) -> int:
    return hash(tuple(process.cmdline()) or process.pid)


def _put(owners: dict[int, _Value], key: int, value: _Value, most: int) -> None:
    owners.pop(key, None)
    owners[key] = value
    if len(owners) > most:
        del owners[next(iter(owners))]
