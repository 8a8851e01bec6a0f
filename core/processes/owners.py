"""Which agent started a process, by its mark. A mark that two agents or the person have used is nobody's."""

import os
from contextlib import suppress

import psutil

from .callers import PEER_PID
from .identity import Agent
from .marks import mark_of

MAX_KEPT = 20_000  # marks, and as many runners; the oldest is forgotten


class Owners:
    def __init__(self) -> None:
        self._by_mark: dict[int, Agent | None] = {}
        self._by_runner: dict[int, Agent | None] = {}  # by the hash of its command line

    def note_mark(self, mark: int, agent: Agent | None) -> None:
        """Something starts under this mark. With no agent, it is the person's."""
        is_shared = self._by_mark.get(mark, agent) is not agent
        _put(self._by_mark, mark, None if is_shared else agent)

    def note_runner(self, agent: Agent | None) -> None:
        """The `exec` that is being served. It has no mark, but `pkill -f` finds its command in its arguments."""
        if pid := PEER_PID.get():
            with suppress(psutil.Error, OSError):
                _put(self._by_runner, _line_hash(psutil.Process(pid)), agent)

    def of(self, process: psutil.Process) -> Agent | None:
        if process.pid == os.getpid():
            return None
        mark = mark_of(process)
        if mark is not None and mark in self._by_mark:
            return self._by_mark[mark]
        with suppress(psutil.Error, OSError):
            return self._by_runner.get(_line_hash(process))
        return None


def _line_hash(process: psutil.Process) -> int:
    return hash(tuple(process.cmdline()) or process.pid)


def _put(owners: dict[int, Agent | None], key: int, agent: Agent | None) -> None:
    owners.pop(key, None)
    owners[key] = agent
    if len(owners) > MAX_KEPT:
        del owners[next(iter(owners))]
