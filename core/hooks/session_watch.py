"""Reads clients' own records of their sessions, for secrets that went to a model by a way that no hook covers."""

import asyncio
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass

from ..adapters.adapter import Adapter
from ..adapters.session_records import MISSHAPEN
from ..loop.tasks import StartTask
from ..output.sieve import Table
from ..secrets.known import Known
from .exposures import Exposures, names_in

MAX_SESSIONS = 50  # the one that has been quiet for longest is let go
MAX_READ_BYTES = 16 << 20  # of one record at one look, from its end
LOOK_SECONDS = 2.0
FOLLOW_SECONDS = 40.0  # after a session's last event: a command that goes on gives its first output within this


@dataclass(slots=True)
class _Session:
    adapter: Adapter
    read_bytes: int = 0


class SessionWatch:
    def __init__(self, known: Known, exposures: Exposures, start_task: StartTask) -> None:
        self._known = known
        self._exposures = exposures
        self._start_task = start_task
        self._sessions: dict[str, _Session] = {}  # by the path of the record
        self._follows_until: float | None = None

    def follow(self, adapter: Adapter, path: str) -> None:
        if not (path and self._known.is_on):
            return
        self._sessions[path] = self._sessions.pop(path, _Session(adapter))
        if len(self._sessions) > MAX_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        if self._follows_until is None:
            self._start_task(self._keep_looking())
        self._follows_until = time.monotonic() + FOLLOW_SECONDS

    async def look(self) -> None:
        table = self._known.table()
        for path, session in [*self._sessions.items()]:
            if table and _size_of(path) not in (0, session.read_bytes):
                names = await asyncio.to_thread(_names_in_new_lines, path, session, table)
                self._exposures.note(session.adapter.name, names)

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            await self.look()
            if time.monotonic() > (self._follows_until or 0):
                self._follows_until = None
                return


def _size_of(path: str) -> int:
    with suppress(OSError, ValueError):
        return os.path.getsize(path) if os.path.isfile(path) else 0
    return 0


def _names_in_new_lines(path: str, session: _Session, table: Table) -> list[str]:
    names = []
    with suppress(OSError), open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        start = file.seek(max(session.read_bytes if session.read_bytes <= size else 0, size - MAX_READ_BYTES))
        *lines, unfinished = file.read(size - start).split(b"\n")
        session.read_bytes = size - len(unfinished)
        for line in lines:
            with suppress(*MISSHAPEN):
                names += names_in(table, session.adapter.sent_in(json.loads(line)))
    return names
