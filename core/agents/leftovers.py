"""What agents' commands have left running, such as a dev server or a watcher. `shellgate servers` lists them.

One process stands for its descendants. A shell that only carries a command line is passed over for what it runs.
"""

import asyncio
import logging
import math
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import psutil

from .. import adapters
from ..calls.call import Call
from ..calls.pipeline import Pipeline
from ..control.leftovers import LeftoverView, StopLeftover
from ..errors import Refusal
from ..origins import mark_of
from ..processes import sweep
from ..processes.identity import Agent
from ..processes.profiles import is_managed_shell
from ..shells.pool import Pool
from ..wording.text import decodable, iso_time, shorten
from .registry import Agents, session_key

MAX_LISTED = 500  # the oldest
MAX_READ_CHARS = 4096  # of a command line
SHOWN_CHARS = 300
_SHELL = re.compile(r"-?(?:ba|da|z|k)?sh")
_COMMAND_OPTION = re.compile(r"-[a-z]*c[a-z]*")
_SANDBOX = re.compile(r"bwrap|.*-sandbox")

log = logging.getLogger(__name__)
_Children = Mapping[int, list[psutil.Process]]


class _Leftover(NamedTuple):
    agent: Agent
    process: psutil.Process
    family: list[psutil.Process]  # all that stopping it ends
    words: list[str]
    started_at: float
    ports: list[int]


class Leftovers:
    def __init__(self, agents: Agents, pipeline: Pipeline, pool: Pool) -> None:
        self._agents = agents
        self._pipeline = pipeline
        self._pool = pool
        self._host = pool.host
        self._own_scripts = f"{pool.host.places.home}/clients/"
        self._own_mark = mark_of(psutil.Process())  # None, unless a daemon of another home has started this one

    async def all(self) -> list[LeftoverView]:
        return [self._view(leftover) for leftover in await self._find()]

    async def stop(self, request: StopLeftover) -> None:
        for leftover in await self._find():
            if (leftover.process.pid, leftover.process.create_time()) == (request.pid, request.birth):
                break
        else:
            raise Refusal(f"Process {request.pid} has ended, or is not one that an agent left running.")
        family = set(leftover.family)
        survivors = await asyncio.to_thread(sweep.end, lambda: sweep.family(family.__contains__))
        if survivors:
            raise Refusal(f"Process {survivors[0].pid} could not be ended. It may be another user's.")
        log.info("process %d of %s stopped by a person", request.pid, leftover.agent.name)

    async def _find(self) -> list[_Leftover]:
        """What a command has started while its agent still waits for it counts only if it listens on a port."""
        waiting_since: dict[Agent | None, float] = {}
        for call in filter(_is_waited_for, self._pipeline.open):
            waiting_since.setdefault(call.client.agent, call.received_at)
        shells = {pid for shell in self._pool.shells.values() if shell.process for pid in shell.process.own_pids}
        left = [
            leftover
            for leftover in await asyncio.to_thread(self._scan, shells)
            if leftover.ports or leftover.started_at + sweep.TICK_SECONDS < waiting_since.get(leftover.agent, math.inf)
        ]
        return sorted(left, key=lambda leftover: leftover.started_at)[:MAX_LISTED]

    def _scan(self, shells: set[int]) -> list[_Leftover]:
        """It reads every process on the machine, so call it in a thread."""
        children: dict[int, list[psutil.Process]] = defaultdict(list)
        pids = set()
        for process in sweep.family(lambda process: bool(self._agent_of(process))):
            with suppress(psutil.Error):
                children[process.ppid()].append(process)
                pids.add(process.pid)
        tops = [process for parent, below in children.items() if parent not in pids for process in below]
        return [leftover for top in tops for leftover in self._found_at(top, children, shells, [])]

    def _found_at(
        self, process: psutil.Process, children: _Children, shells: set[int], carriers: list[psutil.Process]
    ) -> Iterator[_Leftover]:
        """`carriers` are the shells above it that run nothing else. They end with it, since a loop would restart it."""
        below = children.get(process.pid, [])
        with suppress(psutil.Error, OSError):
            words = process.cmdline() or [process.name()]
            is_ours = process.pid in shells or self._is_our_program(words)
            if is_ours or (below and _only_carries(words)):
                ends_too = len(below) == 1 and not is_ours
                for child in below:
                    yield from self._found_at(child, children, shells, [*carriers, process] if ends_too else [])
            elif agent := self._agent_of(process):
                family = [process]
                for member in family:  # which grows meanwhile
                    family += children.get(member.pid, [])
                started_at = sweep.start_time(process)
                yield _Leftover(agent, process, [*carriers, *family], words, started_at, _ports_of(family))

    def _agent_of(self, process: psutil.Process) -> Agent | None:
        """A command that no shell of ours has started has no mark, but its client's variables."""
        if mark_of(process) != self._own_mark:
            return self._host.owners.starter_of(process)
        environment = process.environ()
        for adapter in adapters.ALL:
            if adapter.use_variable in environment:
                session = environment.get(adapter.session_variable or adapter.sign, "")
                return self._agents.of_key(session_key(session))
        return None

    def _is_our_program(self, words: list[str]) -> bool:
        """A client's shell or hook, or a daemon that one of those has started."""
        return any(word.startswith(self._own_scripts) or word == "shellgate.core.daemon" for word in words[:5])

    def _view(self, leftover: _Leftover) -> LeftoverView:
        line = "(a subshell)" if is_managed_shell(leftover.words) else " ".join(leftover.words)
        command = self._host.masking.text(decodable(line[:MAX_READ_CHARS]))
        return LeftoverView(
            agent=leftover.agent.name,
            command=shorten(command, SHOWN_CHARS),
            pid=leftover.process.pid,
            ports=leftover.ports,
            started_at=iso_time(leftover.started_at),
            age_seconds=max(round(time.time() - leftover.started_at), 0),
            workspace=decodable(self._host.places.workspace),
            birth=leftover.process.create_time(),
        )


def _is_waited_for(call: Call) -> bool:
    if not (call.plan and call.step and call.work):
        return False
    return not (call.plan.is_server or call.plan.in_background or call.step.facts.outlasted_call)


def _only_carries(words: list[str]) -> bool:
    program = os.path.basename(words[0])
    if _SANDBOX.fullmatch(program) or is_managed_shell(words):
        return True
    return bool(_SHELL.fullmatch(program)) and any(map(_COMMAND_OPTION.fullmatch, words[1:4]))


def _ports_of(family: list[psutil.Process]) -> list[int]:
    ports = set()
    for process in family:
        with suppress(psutil.Error, OSError):
            ports |= {one.laddr.port for one in process.net_connections("tcp") if one.status == psutil.CONN_LISTEN}
    return sorted(ports)
